import pytest
from support import CORES
from twins import catalogue, runners


@pytest.fixture(scope="session", params=["gcc", *CORES])
def run(request):
    """Calls the catalogue's core instances, on the host and on each core."""
    return catalogue.runner("core", request.param)


@pytest.fixture(scope="session", autouse=True)
def _close_hosts():
    yield
    while runners.Host.running:
        runners.Host.running.pop().communicate()
