import _thread
import os
import re
import signal
import tempfile
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from dilithium_lab.cli import main

# What tests measure is shared by all of them, and stays out of the user's own cache.
if "XDG_CACHE_HOME" not in os.environ:
    _CACHE = tempfile.TemporaryDirectory(prefix="dilithium-lab-tests-")
    os.environ["XDG_CACHE_HOME"] = _CACHE.name

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Of a slow test with a `sample`, the cases whose ids do not match it are `long`."""
    for item in items:
        sample = item.get_closest_marker("slow") and item.get_closest_marker("sample")
        if sample and not re.search(sample.args[0], item.callspec.id):
            item.add_marker("long")


@pytest.fixture
def cli(capsys):
    """Run `dilithium-lab` in this process, and give its status, out and err."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture
def ctrl_c():
    """Press Ctrl-C. A job in a shell's background ignores it, so its handler is put in place."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield _thread.interrupt_main
    signal.signal(signal.SIGINT, before)
