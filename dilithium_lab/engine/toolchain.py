"""Build C and assembly into a bare image for a Cortex-M, with no start-up code."""

import functools
import importlib.util
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from allocator.errors import InputError
from dilithium_lab.engine.targets import DEFAULT_TARGET, Target, core

__all__ = ["Build", "BuildError", "build", "require_emulator"]

COMPILER = "arm-none-eabi-gcc"
_INSTALL = "sudo apt install gcc-arm-none-eabi libnewlib-arm-none-eabi"
_COMPILED = (".c", ".S", ".s", ".o", ".a")
_LINKER_SCRIPT = """
SECTIONS {
  . = 0x08000000;
  .text : { *(.text*) }
  .rodata : { *(.rodata*) }
  .ARM.exidx : { *(.ARM.exidx*) }
  . = 0x20000000;
  .data : { *(.data*) }
  .bss : { *(.bss*) *(COMMON) }
}
"""

Sources = Mapping[str, str | bytes] | Iterable[str | os.PathLike[str]]


class BuildError(InputError):
    """The message is the compiler's first error; `log` is all that it said."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log


@dataclass(frozen=True)
class Build:
    """A linked image, with what must be quoted beside any figure taken from it."""

    elf: bytes = field(repr=False)
    target: str
    compiler: str
    flags: tuple[str, ...]


def build(
    sources: Sources,
    target: str | Target = DEFAULT_TARGET,
    *,
    flags: Sequence[str] = (),
    keep: Iterable[str] = (),
) -> Build:
    """Compile and link `sources`: paths, or a mapping from file names to their contents.

    `flags` follow `-mcpu=T -mthumb`, and `-O2` unless they name another level. Every function is
    linked, unless `keep` names the entry points: then sections that they don't reach are dropped.
    `-flto` needs `keep`.
    """
    chosen = core(target)
    version = compiler_version()
    level = () if any(flag.startswith("-O") for flag in flags) else ("-O2",)
    quoted = (f"-mcpu={chosen.cpu}", "-mthumb", *level, *flags)
    roots = [f"-Wl,--require-defined={name}" for name in keep]
    link = ["-nostartfiles", "-Wl,--entry=0", *roots, *(["-Wl,--gc-sections"] if roots else [])]
    with tempfile.TemporaryDirectory(prefix="dilithium-lab-") as scratch:
        folder = Path(scratch)
        files = [name for name in _stage(sources, folder) if name.endswith(_COMPILED)]
        (folder / "image.ld").write_text(_LINKER_SCRIPT)
        command = [COMPILER, *quoted, *files, *link, "-T", "image.ld", "-o", "image.elf"]
        done = subprocess.run(
            command,
            cwd=folder,
            capture_output=True,
            text=True,
            errors="replace",
            env=os.environ | {"LC_ALL": "C"},
        )
        if done.returncode:
            raise BuildError(_first_error(done.stderr, chosen), done.stderr)
        return Build((folder / "image.elf").read_bytes(), chosen.name, version, quoted)


def compiler_version() -> str:
    """The cross-compiler's name and version, such as `arm-none-eabi-gcc 12.2.1`."""
    path = shutil.which(COMPILER)
    if not path:
        raise InputError(f"{COMPILER} is not installed; on Debian or Ubuntu: {_INSTALL}")
    return _version(path)


def require_emulator() -> None:
    """Give the install line if the packages of the `emulator` extra are missing."""
    packages = {"unicorn": "unicorn", "capstone": "capstone", "elftools": "pyelftools"}
    missing = [name for module, name in packages.items() if not importlib.util.find_spec(module)]
    if missing:
        raise InputError(
            f"the emulator needs {', '.join(missing)}; "
            'in a clone of Dilithium Lab, run: pip install ".[emulator]"'
        )


@functools.cache
def _version(path: str) -> str:
    done = subprocess.run([path, "-dumpversion"], capture_output=True, text=True)
    return f"{COMPILER} {done.stdout.strip()}"


def _stage(sources: Sources, folder: Path) -> list[str]:
    """Name the sources so that gcc takes none of them for an option."""
    if not isinstance(sources, Mapping):
        return [str(Path(path).resolve()) for path in sources]
    for name, content in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return [f"./{name}" for name in sources]


def _first_error(log: str, chosen: Target) -> str:
    if re.search(r"string\.h: No such file|cannot find -lc\b", log):
        return f"{COMPILER} has no C library; on Debian or Ubuntu: {_INSTALL}"
    lines = log.splitlines() or ["the compiler gave no reason"]
    cause = re.compile(r"error|undefined reference|multiple definition|not defined", re.IGNORECASE)
    first = next((line for line in lines if cause.search(line)), lines[0])
    return f"the build for {chosen.name} failed: {first.strip()}"
