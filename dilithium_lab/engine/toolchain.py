"""Build C and assembly into a bare image for a core, with no start-up code."""

import hashlib
import importlib.util
import os
import re
import shlex
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import count, repeat
from pathlib import Path

from allocator.errors import InputError
from allocator.text import read_text
from dilithium_lab.engine import compilers, targets
from dilithium_lab.engine.compilers import BuildError
from dilithium_lab.engine.targets import DEFAULT_TARGET, Target

__all__ = ["Build", "BuildError", "Toolchain", "build", "require_emulator"]

COMPILER = targets.ARM.gcc
_COMPILED, _LINKED = (".c", ".S", ".s"), (".o", ".a")
_LINKER_FLAG = re.compile(r"-Wl,|-[lL].|--?specs=|-nostdlib|-nodefaultlibs|-nolibc")
_MOST_NESTED_FILES = 8
# Firmware brings its own. Those of the C library would need an operating system.
_STACK_PROTECTOR = """
__attribute__((weak, used)) const unsigned long __stack_chk_guard = 0x600dcafe;
__attribute__((weak, used)) void __stack_chk_fail(void) { __builtin_trap(); }
"""
_LINKER_SCRIPT = """
SECTIONS {
  . = 0x08000000;
  .text : { *(.text*) }
  .rodata : { *(.rodata*) *(.srodata*) }
  .ARM.exidx : { *(.ARM.exidx*) }
  . = 0x20000000;
  .got : { *(.got.plt) *(.got) }
  .data : { *(.data*) *(.sdata*) }
  .bss : { *(.bss*) *(.sbss*) *(COMMON) }
}
"""

Sources = Mapping[str, str | bytes] | Iterable[str | os.PathLike[str]]


@dataclass(frozen=True)
class Build:
    """A linked image, with what must be quoted beside any figure taken from it."""

    elf: bytes = field(repr=False)
    target: str
    compiler: str
    flags: tuple[str, ...]
    core: Target | None = field(default=None, repr=False)
    """The core that `target` names, with the features that `flags` left it."""


@dataclass(frozen=True, init=False)
class Toolchain:
    """A target, a compiler and its flags. Making one runs nothing, and needs no compiler.

    `cc` is the name or the path of a GCC or a clang; by default, and for `gcc`, it is the target's
    GCC. Clang borrows that GCC's C library and linker. `cflags` follow the target's own flags, and
    `-O2` unless they name another level. A string is split at its spaces, outside quotes, and
    `@FILE` stands for the flags in that file.
    """

    target: Target
    cc: str
    cflags: tuple[str, ...]
    is_default: bool
    """Whether neither was named. Then shipped costs serve, whichever GCC is installed, if any."""

    def __init__(
        self,
        target: str | Target = DEFAULT_TARGET,
        cc: str | os.PathLike[str] | None = None,
        cflags: str | Iterable[str] | None = None,
    ) -> None:
        object.__setattr__(self, "target", targets.target(target))
        object.__setattr__(self, "cflags", _split(cflags or ()))
        object.__setattr__(self, "is_default", not cc and not self.cflags)
        object.__setattr__(self, "cc", os.fspath(cc or "gcc"))
        if self.cc == "gcc":
            object.__setattr__(self, "cc", self._base.family.gcc)

    @property
    def has_lto(self) -> bool:
        asked = [flag for flag in self.cflags if re.fullmatch("-f(no-)?lto(=.*)?", flag)]
        return bool(asked) and asked[-1] != "-fno-lto"

    @property
    def is_clang(self) -> bool:
        return compilers.is_clang(self._path)

    @property
    def version(self) -> str:
        """Such as `arm-none-eabi-gcc 12.2.1` or `clang 14.0.6`."""
        if self.is_clang:
            name, parts = "clang", "__clang_major__ __clang_minor__ __clang_patchlevel__"
        else:
            name = f"{compilers.machine(self._path)}-gcc"
            parts = "__GNUC__ __GNUC_MINOR__ __GNUC_PATCHLEVEL__"
        return f"{name} {'.'.join(self.macros[part] for part in parts.split())}"

    @property
    def flags(self) -> tuple[str, ...]:
        """All the flags, as a report should quote them: they hold no path that the user didn't."""
        given = {flag.partition("=")[0] for flag in self.cflags}
        if given & {"-mcpu", "-march"}:
            given |= {"-mcpu", "-march"}
        own = [flag for flag in self._base.flags if flag.partition("=")[0] not in given]
        if self.is_clang:
            own.insert(0, f"--target={self._base.family.triple}")
        elif not given & {"--specs", "-specs"}:
            own += compilers.libc_specs(self._path)
        level = () if any(flag.startswith("-O") for flag in self.cflags) else ("-O2",)
        return (*own, *level, *self.cflags)

    @property
    def command(self) -> tuple[str, ...]:
        """The compiler with all that it needs on this machine; add `-c` and a file."""
        if not self.is_clang:
            return (self._path, *self.flags)
        quiet = "-Wno-unused-command-line-argument"
        return (self._path, *self.flags, quiet, *compilers.libc_headers(self._gcc))

    @property
    def macros(self) -> Mapping[str, str]:
        """What the preprocessor defines. Asking checks the compiler and its flags."""
        if not self.is_clang:
            compilers.refuse_other_machine(self._path, self._base)
        return compilers.macros(self._path, self.flags)

    @property
    def core(self) -> Target:
        """The core that the code runs on, as the compiler sees it under these flags."""
        return compilers.describe(self._base, self.flags, self.macros)

    @property
    def effective(self) -> Target:
        """The target by which to choose C: the features that remain under these flags."""
        core = self.core
        if not self.target.cpu:
            return self.target
        compilers.refuse_reserved_registers(self.flags, core)
        if core.cpu != self.target.cpu:
            return core
        return replace(core, dsp=core.dsp and self.target.dsp)

    @property
    def key(self) -> str:
        """A name for caches, the same wherever the compiler's version and the flags are."""
        facts = (self.version, sorted(self.macros.items()), self.flags, self.effective)
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    def build(
        self, sources: Sources, *, flags: Sequence[str] = (), keep: Iterable[str] = ()
    ) -> Build:
        """Compile and link `sources`: paths, or a mapping from file names to their contents.

        `flags` are added to `cflags`. Every function is linked, unless `keep` names the entry
        points: then sections that they don't reach are dropped. `-flto` needs `keep`.
        """
        if flags:
            more = Toolchain(self.target, self.cc, (*self.cflags, *_split(flags)))
            return more.build(sources, keep=keep)
        core = self.core
        roots = [f"-Wl,--require-defined={name}" for name in keep]
        # This comes after the user's flags, whose --gc-sections would drop all that has no root.
        dropping = "-Wl,--gc-sections" if roots else "-Wl,--no-gc-sections"
        with tempfile.TemporaryDirectory(prefix="dilithium-lab-") as scratch:
            folder = Path(scratch)
            files = [name for name in _stage(sources, folder) if name.endswith(_COMPILED + _LINKED)]
            if any(name.startswith("__SSP_") for name in self.macros):
                files += _stage({"stack_protector.c": _STACK_PROTECTOR}, folder)
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                objects = list(pool.map(self._compile, count(), files, repeat(folder)))
            (folder / "image.ld").write_text(_LINKER_SCRIPT)
            link = ["-nostartfiles", "-Wl,--entry=0", "-T", "image.ld", dropping]
            self._run([*self._linker([*roots, *objects]), *link], "image.elf", folder)
            elf = (folder / "image.elf").read_bytes()
        return Build(elf, core.name, self.version, self.flags, core)

    @property
    def _base(self) -> Target:
        """`portable` is built for RISC-V if the compiler or its flags are for RISC-V."""
        riscv = Path(self.cc).name.startswith("riscv") or any(
            flag.startswith("-march=rv") for flag in self.cflags
        )
        if riscv and not self.target.cpu:
            return next(each for each in targets.CORES.values() if each.riscv)
        return targets.core(self.target)

    @property
    def _path(self) -> str:
        return compilers.locate(self.cc, self._base.family)

    @property
    def _gcc(self) -> str:
        family = self._base.family
        return compilers.locate(family.gcc, family) if self.is_clang else self._path

    def _compile(self, number: int, name: str, folder: Path) -> str:
        if name.endswith(_LINKED):
            return name
        output = f"{Path(name).stem.lstrip('-@')}.{number}.o"
        self._run([*self.command, "-c", name], output, folder)
        return output

    def _linker(self, inputs: Sequence[str]) -> list[str]:
        gcc, core = self._gcc, self.core
        plain = compilers.library_flags(core, self.flags)
        if not self.is_clang:
            # GCC knows the libraries of only a few spellings of RISC-V's -march.
            libraries = compilers.libraries(gcc, plain) if core.riscv else ()
            return [gcc, *inputs, *self.flags, *libraries]
        own = [flag for flag in self.cflags if _LINKER_FLAG.match(flag)]
        stack = "-Wl,-z,noexecstack"
        return [gcc, *plain, *compilers.libc_specs(gcc), stack, *inputs, *own, *self._lto(core)]

    def _lto(self, core: Target) -> list[str]:
        if not self.has_lto:
            return []
        level = compilers.last_value(self.flags, "-O") or "1"
        options = [f"O{level if level in '0123' else {'g': 1, 'fast': 3}.get(level, 2)}"]
        if core.riscv:
            options.append("-mattr=+m,+relax" + ",+c" * core.compressed)
        elif cpu := compilers.last_value(self.flags, "-mcpu="):
            options.append(f"mcpu={cpu.partition('+')[0]}")
        words = [
            "-plugin",
            compilers.lto_plugin(self._path),
            *(f"-plugin-opt={o}" for o in options),
        ]
        return ["-fno-use-linker-plugin", *(part for word in words for part in ("-Xlinker", word))]

    def _run(self, command: Sequence[str], output: str, folder: Path) -> None:
        words = (compilers.anchored(word, folder) for word in command)
        done = compilers.run([*words, "-o", output], folder)
        if not done.returncode and (folder / output).exists():
            return
        if re.search(r"string\.h(: No such file|' file not found)|cannot find -lc\b", done.stderr):
            install = compilers.install_line(self._base.family.packages)
            raise BuildError(f"{self._base.family.gcc} has no C library; {install}", done.stderr)
        cause = compilers.first_error(done.stderr)
        raise BuildError(f"the build for {self.core.name} failed: {cause}", done.stderr)


def build(
    sources: Sources,
    target: str | Target = DEFAULT_TARGET,
    *,
    flags: Sequence[str] = (),
    keep: Iterable[str] = (),
) -> Build:
    """`Toolchain.build`, with the target's GCC."""
    return Toolchain(target, cflags=flags).build(sources, keep=keep)


def compiler_version() -> str:
    """The default cross-compiler's name and version, such as `arm-none-eabi-gcc 12.2.1`."""
    return Toolchain().version


def require_emulator() -> None:
    """Give the install line if the packages of the `emulator` extra are missing."""
    packages = {"unicorn": "unicorn", "capstone": "capstone", "elftools": "pyelftools"}
    missing = [name for module, name in packages.items() if not importlib.util.find_spec(module)]
    if missing:
        raise InputError(
            f"the emulator needs {', '.join(missing)}; "
            'in a clone of Dilithium Lab, run: pip install ".[emulator]"'
        )


def _split(flags: str | Iterable[str], nesting: int = 0) -> tuple[str, ...]:
    """Files of flags are read here, since the flags in them choose the C as much as any."""
    try:
        words = shlex.split(flags) if isinstance(flags, str) else flags
    except ValueError as error:
        raise InputError(f"cannot split the flags {flags!r}: {str(error).lower()}") from None
    found: list[str] = []
    for word in words:
        if not word.startswith("@"):
            found.append(word)
        elif nesting < _MOST_NESTED_FILES:
            found += _split(read_text(Path(word[1:])), nesting + 1)
        else:
            raise InputError(f"the files of flags name each other without end; mend {word[1:]!r}")
    return tuple(found)


def _stage(sources: Sources, folder: Path) -> list[str]:
    """Name the sources so that gcc takes none of them for an option."""
    if not isinstance(sources, Mapping):
        return [str(Path(path).resolve()) for path in sources]
    for name, content in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return [f"./{name}" for name in sources]
