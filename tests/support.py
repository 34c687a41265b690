"""What tests need from outside the checkout."""

import importlib.util
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def shared(relative):
    """A path in the reference data beside the checkout; the test skips aloud without it."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"../shared/{relative} is not here", allow_module_level=True)
    return path


def need(*tools, modules=()):
    """Skip aloud where a program or a module is missing, except in CI, which must have them all."""
    missing = [tool for tool in tools if not shutil.which(tool)]
    missing += [module for module in modules if not importlib.util.find_spec(module)]
    if missing and os.environ.get("CI"):
        pytest.fail(f"CI must install {', '.join(missing)}")
    if missing:
        pytest.skip(f"not installed: {', '.join(missing)}", allow_module_level=True)
