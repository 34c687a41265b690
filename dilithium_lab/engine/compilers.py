"""Run a cross-compiler, and learn from it what it is and what it builds for."""

import functools
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from allocator.errors import InputError
from dilithium_lab.engine.targets import Family, Target, nearest_core

_CAUSE = re.compile(
    r"\berror\b|undefined (reference|symbol)|multiple definition|not defined|cannot find", re.I
)
_PATH_FLAG = re.compile(r"(-I|-L|-isystem|-iquote|-include|-imacros|--?specs=|)([^-].*)")
_STOPS_EARLY = re.compile(r"-[cSE]|-MM?|-o.*|-fsyntax-only")
# Our assembly can do without r9, and never takes gp, tp or a floating-point register.
_RESERVES = re.compile(r"-(?:ffixed-|mpic-register=)(?!(?:r?9|sb|v6|gp|tp|x[34])$)(.+)")
_ARM_FLOATING, _RISCV_FLOATING = re.compile(r"[sdq]\d+"), re.compile(r"f[sta]?\d+")


class BuildError(InputError):
    """The message is the compiler's first error; `log` is all that it said."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log


def run(command: Sequence[str], folder: Path | None = None) -> subprocess.CompletedProcess[str]:
    """Run a tool with no shell and no input, with its messages in English."""
    try:
        return subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            env=os.environ | {"LC_ALL": "C"},
        )
    except (OSError, ValueError) as error:
        raise InputError(f"cannot run {command[0]}: {getattr(error, 'strerror', error)}") from None


def anchored(word: str, folder: Path) -> str:
    """Tools run in `folder`, but a path that only the user's folder has means that one."""
    match = _PATH_FLAG.fullmatch(word)
    if match and len(word) < 256 and Path(match[2]).exists() and not (folder / match[2]).exists():
        return match[1] + str(Path(match[2]).absolute())
    return word


def first_error(log: str) -> str:
    # Where one of our guards has stopped the build, the other errors only follow from that.
    if advice := re.search(
        r'(?:#error "|error: "|/\* )([^"\n]*export again[^"\n]*?)(?:"| \*/)', log
    ):
        return advice[1]
    lines = log.strip().splitlines() or ["the compiler gave no reason"]
    # "collect2: error: ld returned 1" only repeats that something went wrong.
    causes = (line for line in lines if _CAUSE.search(line) and not line.startswith("collect2"))
    return next(causes, lines[0]).strip()


def install_line(packages: str) -> str:
    return f"on Debian or Ubuntu: sudo apt install {packages}"


def locate(cc: str, family: Family) -> str:
    """The absolute path of a compiler."""
    if path := shutil.which(cc):
        return str(Path(path).absolute())
    if cc == family.gcc or re.fullmatch(r"clang(-\d+)?", cc):
        packages = family.packages if cc == family.gcc else cc
        raise InputError(f"{cc} is not installed; {install_line(packages)}")
    raise InputError(f"there is no compiler {cc!r}; give the name or the path of a GCC or a clang")


@functools.cache
def is_clang(path: str) -> bool:
    return "clang" in run([path, "--version"]).stdout.partition("\n")[0]


@functools.cache
def machine(gcc: str) -> str:
    """What a GCC builds for, such as `arm-none-eabi`."""
    return run([gcc, "-dumpmachine"]).stdout.strip()


def refuse_other_machine(gcc: str, base: Target) -> None:
    """Such a GCC would complain of the target's flags, which the user never gave."""
    found = machine(gcc)
    if not re.fullmatch(r"[\w.]+(-[\w.]+)*", found):
        return  # It is no GCC at all, which asking for its macros will show.
    if not found.startswith("riscv" if base.riscv else "arm"):
        way_out = (
            "name its core with --target"
            if found.startswith(("arm", "riscv"))
            else "only Cortex-M and RV32 code can be measured; for another core, leave out --cc "
            "and choose --target portable"
        )
        raise InputError(f"{Path(gcc).name} builds for {found}, not for {base.name}; {way_out}")


def refuse_reserved_registers(flags: Sequence[str], core: Target) -> None:
    floating = _RISCV_FLOATING if core.riscv else _ARM_FLOATING
    for flag in flags:
        if (reserved := _RESERVES.fullmatch(flag)) and not floating.fullmatch(reserved[1]):
            raise InputError(
                f"the assembly for {core.name} needs the register that {flag} reserves; "
                "leave out that flag, or choose --target portable"
            )


@functools.cache
def macros(path: str, flags: tuple[str, ...]) -> dict[str, str]:
    """What the preprocessor defines under these flags."""
    for flag in filter(_STOPS_EARLY.fullmatch, flags):
        raise InputError(
            f"leave {flag} out of the flags, and give only those that say how to compile"
        )
    # Flags such as -MMD write files.
    with tempfile.TemporaryDirectory(prefix="dilithium-lab-") as scratch:
        words = (anchored(flag, Path(scratch)) for flag in flags)
        done = run([path, *words, "-w", "-dM", "-E", "-xc", "-"], Path(scratch))
    name = Path(path).name
    if done.returncode:
        cause = first_error(done.stderr).removeprefix(f"{name}: ")
        raise BuildError(f"{name} refuses its flags: {cause}", done.stderr)
    found = dict(re.findall(r"^#define (\w+) (.*)$", done.stdout, re.MULTILINE))
    if "__GNUC__" not in found and "__clang__" not in found:
        raise InputError(
            f"{name} did not act as a GCC or a clang with `{shlex.join(flags)}`; "
            "name such a compiler, and give only flags that say how to compile"
        )
    return found


def describe(base: Target, flags: Sequence[str], defined: Mapping[str, str]) -> Target:
    """The core that a compiler builds for, where `flags` began as those of `base`."""
    asked = last_value(flags, "-mcpu=") or last_value(flags, "-march=")
    found = (_riscv if base.riscv else _arm)(asked or base.name, flags, defined)
    if asked == base.cpu:
        known = base
    else:
        known = nearest_core(replace(found, cpu=str(asked).partition("+")[0]))
        if str(known.cpu).partition("+")[0] != str(asked).partition("+")[0]:
            known = replace(known, name=str(asked), caveat="")
    return replace(
        found,
        name=known.name,
        caveat=known.caveat,
        double_precision=known.double_precision,
        constant_time_long_multiply=(base if base.riscv else known).constant_time_long_multiply,
    )


def last_value(flags: Sequence[str], prefix: str) -> str | None:
    """Compilers obey the last of several flags of one kind."""
    return next((f.removeprefix(prefix) for f in reversed(flags) if f.startswith(prefix)), None)


def _arm(cpu: str, flags: Sequence[str], defined: Mapping[str, str]) -> Target:
    if defined.get("__ARM_ARCH_PROFILE") not in ("77", "'M'") or "__ARM_BIG_ENDIAN" in defined:
        raise InputError(
            f"`{shlex.join(flags)}` does not build for a little-endian Cortex-M; "
            "leave out the flag that chooses another core, or choose another target"
        )
    thumb2, dsp = defined["__ARM_ARCH_ISA_THUMB"] == "2", "__ARM_FEATURE_DSP" in defined
    armv8 = int(defined["__ARM_ARCH"]) >= 8
    # No macro tells of r9 or of pure code, and none of GCC's tells Armv8.1-M from Armv8-M.
    pure = [f for f in flags if re.fullmatch("-m(no-)?(pure-code|execute-only)", f)]
    return Target(
        cpu,
        cpu,
        thumb2=thumb2,
        thumb1=not thumb2,
        constant_time_long_multiply=thumb2 and (dsp or armv8),
        dsp=dsp,
        unaligned_access=thumb2 and "__ARM_FEATURE_UNALIGNED" in defined,
        armv8=armv8,
        low_overhead_loops="__ARM_ARCH_8_1M_MAIN__" in defined
        or bool(re.match(r"cortex-m(52|55|85)|armv8\.1", cpu)),
        fpu="__ARM_FP" in defined or "__ARM_FEATURE_MVE" in defined,
        hard_float="__ARM_PCS_VFP" in defined,
        double_precision=bool(int(defined.get("__ARM_FP", "0"), 0) & 8),
        fixed_r9="__ARM_RWPI" in defined
        or any(re.fullmatch("-ffixed-(r?9|sb|v6)|-msingle-pic-base", flag) for flag in flags),
        pure_code=bool(pure) and not pure[-1].startswith("-mno-"),
    )


def _riscv(cpu: str, flags: Sequence[str], defined: Mapping[str, str]) -> Target:
    unfit = "__riscv_32e" in defined or "__riscv_div" not in defined
    if defined.get("__riscv_xlen") != "32" or unfit or defined["__BYTE_ORDER__"].count("BIG"):
        raise InputError(
            f"`{shlex.join(flags)}` does not build for a little-endian RV32IM; "
            "give an -march that begins with rv32im, or choose another target"
        )
    return Target(
        cpu,
        cpu,
        riscv=True,
        compressed="__riscv_compressed" in defined,
        fpu="__riscv_flen" in defined,
        hard_float="__riscv_float_abi_soft" not in defined,
    )


def library_flags(core: Target, flags: Sequence[str]) -> tuple[str, ...]:
    """Flags by which any GCC finds libraries for a core, even one that it doesn't know."""
    if core.riscv:
        abi = last_value(flags, "-mabi=") or "ilp32"
        extensions = {"ilp32f": "afc", "ilp32d": "afdc"}.get(abi, "")
        return (f"-march=rv32im{extensions}", f"-mabi={abi}")
    if core.armv8:
        architecture = "armv8-m.main" if core.thumb2 else "armv8-m.base"
    else:
        architecture = "armv6s-m" if core.thumb1 else "armv7e-m" if core.dsp else "armv7-m"
    if core.hard_float:
        return (f"-march={architecture}+fp", "-mthumb", "-mfloat-abi=hard")
    return (f"-march={architecture}", "-mthumb")


@functools.cache
def libc_specs(gcc: str) -> tuple[str, ...]:
    """What a GCC needs to find its C library: nothing for newlib, and a flag for picolibc."""

    def has(name: str) -> bool:
        return Path(run([gcc, f"-print-file-name={name}"]).stdout.strip()).is_absolute()

    return ("--specs=picolibc.specs",) if not has("libc.a") and has("picolibc.specs") else ()


@functools.cache
def libc_headers(gcc: str) -> tuple[str, ...]:
    """Flags that lend the headers of a GCC's C library to clang."""
    listed = run([gcc, *libc_specs(gcc), "-M", "-include", "string.h", "-xc", "-"]).stdout
    header = re.search(r"((?:\\ |\S)+)/string\.h\b", listed)
    return ("-idirafter", os.path.normpath(header[1].replace("\\ ", " "))) if header else ()


@functools.cache
def libraries(gcc: str, flags: tuple[str, ...]) -> tuple[str, ...]:
    """The paths of the C library and of libgcc that a GCC would link under these flags."""
    plan = run([gcc, *flags, *libc_specs(gcc), "-###", "-lc"]).stderr.strip().splitlines()
    words = [word for line in plan if line.startswith(" ") for word in shlex.split(line)]
    folders = [word.removeprefix("-L") for word in words if word.startswith("-L")]
    places = ([f"{folder}/{name}" for folder in folders] for name in ("libc.a", "libgcc.a"))
    return tuple(filter(None, (next(filter(os.path.exists, each), None) for each in places)))


def lto_plugin(clang: str) -> str:
    """The plug-in by which GNU ld optimises clang's objects."""
    plugin = Path(clang).resolve().parent.parent / "lib" / "LLVMgold.so"
    if not plugin.exists():
        raise InputError(f"clang's -flto needs {plugin}; install it, or leave out -flto")
    return str(plugin)
