"""The C of the folder c/, built in many ways."""

import functools
import shlex
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from dilithium_lab.engine.toolchain import Toolchain
from dilithium_lab.spec.parameters import Q

FOLDER = Path(__file__).with_name("c")
_SCRATCH = tempfile.TemporaryDirectory()


def elf(sources, cc="gcc", flags="-O2 -g", target="cortex-m4", keep=()):
    """The path of the linked file. Assembly gets no debug information, and the platform no LTO."""
    folder = Path(tempfile.mkdtemp(dir=_SCRATCH.name))
    plain = Toolchain(target, cc, [flag for flag in flags.split() if flag.startswith("-m")])
    inputs = []
    for source in (FOLDER / name for name in (*sources, "platform.c")):
        if source.suffix != ".c" or source.name == "platform.c":
            built = folder / f"{source.stem}.o"
            subprocess.run([*plain.command, "-c", source, "-o", built], check=True)
            source = built
        inputs.append(source)
    path = folder / "test.elf"
    path.write_bytes(Toolchain(target, cc, shlex.split(flags)).build(inputs, keep=keep).elf)
    return path


def from_c(text, **options):
    source = Path(tempfile.mkdtemp(dir=_SCRATCH.name), "snippet.c")
    source.write_text(text)
    return elf([source], **options)


@functools.cache
def small(cc="gcc", flags="-O2 -g", target="cortex-m4"):
    assembly = [] if target.startswith("rv") else ["bare.s"]
    return elf(["known.c", "faults.c", "opaque.c", *assembly], cc, flags, target)


@functools.cache
def ml_dsa(cc="gcc", flags="-O2 -g", level=44, target="cortex-m4"):
    zetas = ",".join(str(pow(1753, int(f"{n:08b}"[::-1], 2), Q) * 2**32 % Q) for n in range(256))
    assembly = ["add.S"] * (target == "cortex-m4")
    flags += f" -DLEVEL={level} -DZETAS={zetas}" + " -DASSEMBLY" * bool(assembly)
    keep = [f"crypto_sign_{name}" for name in ("keypair", "signature_ctx", "verify_ctx")]
    return elf(["sign.c", "poly.c", "shake.c", *assembly], cc, flags, target, keep)


@pytest.fixture(scope="session")
def builds():
    """A fixture, since the standard library's module `trace` would hide a module in this folder."""
    return SimpleNamespace(elf=elf, from_c=from_c, small=small, ml_dsa=ml_dsa)
