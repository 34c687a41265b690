"""What tests need from outside the checkout."""

import importlib.util
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
OPERATIONS = ("keygen", "sign", "verify")
CORES = ("cortex-m4", "cortex-m3", "cortex-m0plus")
"""The quick tests run on these."""
OTHER_CORES = ("cortex-m33+nodsp", "cortex-m23", "rv32imc")
"""With those, these have every set of features by which C is chosen."""
EVERY_BUILD = bool(os.environ.get("EVERY_BUILD"))
"""The `make check-*` targets set this. Tests that take a sample of a matrix then take all of it."""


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


def link(target, calls=(), code="", public_code="", forms=()):
    """The C for some calls, then `code`, which may use any `$name` of ML-DSA's; and its linker."""
    from dilithium_lab.engine import targets
    from dilithium_lab.engine.c.library import Dialect
    from dilithium_lab.engine.c.linker import Linker
    from dilithium_lab.kernels.libraries import ROUNDING, SAMPLING

    chosen = targets.target(target)
    linker = Linker(Dialect(chosen, forms=forms), calls)
    for_public = Linker(Dialect(chosen, public=True, forms=forms))
    texts = {linker: code, for_public: public_code}
    more = [each.fragment(text, ROUNDING, SAMPLING) for each, text in texts.items()]
    return linker.whole(*more), linker
