from functools import cache

import pytest
from primitives import harness
from support import CORES

_core = cache(harness.Core)


@pytest.fixture(params=CORES)
def core(request):
    """Calls a probe of the harness on each emulated core."""
    return _core(request.param)


@pytest.fixture(scope="session", params=[*CORES, "host"])
def probe(request):
    """Calls a probe of the harness on each emulated core, and on the host."""
    if request.param in CORES:
        yield _core(request.param)
    else:
        host = harness.Host("gcc", "-O0")
        yield host
        host.close()
