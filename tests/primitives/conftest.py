import pytest
from primitives import harness

from dilithium_lab.device.targets import CORES


def _slow(*values):
    return pytest.param(values, marks=pytest.mark.slow, id=" ".join(values))


@pytest.fixture(
    scope="session",
    params=[
        *(pytest.param((target,), id=target) for target in CORES),
        pytest.param(("gcc", "-O0"), id="gcc"),
    ],
)
def probe(request):
    """Calls a probe of the harness, on each core and on the host."""
    name, *flags = request.param
    if name in CORES:
        yield harness.core(name)
    else:
        host = harness.Host(name, *flags)
        yield host
        host.close()
