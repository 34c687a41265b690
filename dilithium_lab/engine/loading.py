"""Import a scheme of the user's. Only what the user names is run."""

import hashlib
import importlib.util
import os
import sys
import traceback
from pathlib import Path
from types import ModuleType

from allocator.errors import InputError
from dilithium_lab.engine.scheme import Scheme

_MODULES = ("__init__.py", "scheme.py")
_loaded: dict[str, Scheme] = {}
_folders: set[Path] = set()


def load_scheme(where: Scheme | str | os.PathLike[str]) -> Scheme:
    """The `SCHEME` of a Python file, or of a folder's `__init__.py` or `scheme.py`.

    The folder is imported as a package, so its files can import each other as `from . import x`.
    It is imported again once any of its Python or C files has changed.
    """
    if isinstance(where, Scheme):
        return where
    if not isinstance(where, str | os.PathLike):
        raise InputError(f"a scheme is a Scheme, or the path of its folder, not {where!r}")
    path = Path(where).resolve()
    files = [path] if path.is_file() else [path / x for x in _MODULES if (path / x).is_file()]
    if not files or files[0].suffix != ".py":
        raise InputError(
            f"{os.fspath(where)!r} holds no scheme; name a Python file that defines SCHEME, "
            "or a folder whose __init__.py or scheme.py does"
        )
    folder = files[0].parent
    _folders.add(folder)
    state = [(each, each.stat().st_mtime_ns) for each in sorted(folder.glob("*.[pc]*"))]
    package = f"_scheme_{hashlib.sha256(repr((path, state)).encode()).hexdigest()[:12]}"
    if package not in _loaded:
        found = (getattr(_import(package, file), "SCHEME", None) for file in files)
        scheme = next((each for each in found if isinstance(each, Scheme)), None)
        if not scheme:
            raise InputError(f"{str(files[-1])!r} has no `SCHEME = Scheme(...)`; add one")
        _loaded[package] = scheme
    return _loaded[package]


def _import(package: str, file: Path) -> ModuleType:
    if package not in sys.modules:
        sys.modules[package] = ModuleType(package)
        sys.modules[package].__path__ = [str(file.parent)]
    name = package if file.name == "__init__.py" else f"{package}.{file.stem}"
    if name != package and name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        for each in [each for each in sys.modules if each.partition(".")[0] == package]:
            del sys.modules[each]
        if isinstance(error, InputError):
            raise
        raise InputError(describe_failure(error) or str(error)) from error
    return module


def describe_failure(error: BaseException) -> str | None:
    """One line for an exception from the code of a loaded scheme, or None for any other."""
    lines = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        lines.append((error.filename, error.lineno))
    own = [(Path(file), line) for file, line in lines if Path(file).parent in _folders]
    if not own:
        return None
    message = error.msg if isinstance(error, SyntaxError) else " ".join(str(error).split())
    return f"{own[-1][0].name}:{own[-1][1]}: {type(error).__name__}: {message}; mend that line"
