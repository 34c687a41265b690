"""Compile a C file for the host on first use, and let Unicorn call it with no Python in between."""

import ctypes
import hashlib
import os
import platform
import shutil
import subprocess
import tempfile
from ctypes import c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from unicorn.unicorn_py3 import unicorn as binding
from unicorn.unicorn_py3.unicorn import Uc

__all__ = ["add_c_hook", "hook_library", "unicorn_function"]

_HookAdd = ctypes.CFUNCTYPE(
    c_int, c_void_p, c_void_p, c_int, c_void_p, c_void_p, c_uint64, c_uint64
)


def hook_library(source: Path) -> ctypes.CDLL | None:
    """`source` as a shared library, cached by its hash, or None if this host cannot build it."""
    digest = hashlib.sha256(source.read_bytes()).hexdigest()[:16]
    name = f"{source.stem}-{platform.system()}-{platform.machine()}-{digest}.so"
    try:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        return _load(source, cache / "dilithium-lab" / name)
    except (OSError, RuntimeError):
        pass
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        try:
            return _load(source, Path(scratch) / name)
        except OSError:
            return None


def unicorn_function(name: str) -> int:
    """The address of a function of Unicorn's, such as `uc_reg_read`, for a hook to call."""
    return ctypes.cast(getattr(binding.uclib, name), c_void_p).value or 0


def add_c_hook(uc: Uc, kind: int, hook: Any, data: Any, begin: int = 1, end: int = 0) -> None:
    """As `Uc.hook_add`, which would wrap the hook in a Python function. Keep `data` alive."""
    add = _HookAdd(unicorn_function("uc_hook_add"))
    if add(uc._uch, ctypes.byref(c_size_t()), kind, ctypes.cast(hook, c_void_p), data, begin, end):
        raise RuntimeError("Unicorn refused a hook")


def _load(source: Path, path: Path) -> ctypes.CDLL:
    if not path.exists():
        _compile(source, path)
    return ctypes.CDLL(str(path))


def _compile(source: Path, path: Path) -> None:
    compiler = next(filter(None, map(shutil.which, ("cc", "gcc", "clang"))), None)
    if compiler is None:
        raise OSError("no C compiler")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch) / path.name
        command = [compiler, "-std=c99", "-O2", "-shared", "-fPIC", str(source), "-o", str(draft)]
        if subprocess.run(command, capture_output=True).returncode:
            raise OSError("the C compiler failed")
        draft.replace(path)
