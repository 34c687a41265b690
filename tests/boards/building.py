"""Links an export with known_answers.h and the C of a board."""

import subprocess
from functools import cache
from itertools import count
from pathlib import Path

from twins.runners import STRICT

import dilithium_lab as lab

HERE = Path(__file__).parent


@cache
def _known(p):
    """A message that takes two attempts, and all that the board should give for it."""
    seen = []
    scheme = lab.scheme(p, observer=lambda name, _: seen.append(name))
    pk, sk = scheme.keygen(bytes(range(p.seed_bytes)))
    for message in (f"message {number}" for number in count()):
        seen.clear()
        signature = scheme.sign(sk, message.encode(), deterministic=True)
        if seen.count("rejected") == 1:
            break
    return message, bytes([0, 0, 0, 255]) + pk + sk + signature


def build(export, folder, board, *command):
    """The image, and the bytes that it should give."""
    names = [name for name in export.files if "/" not in name]
    for name in names:
        (folder / name).write_text(export.files[name])
    message, answers = _known(export.plans[0].parameters)
    flags = [*STRICT, "-I.", f'-DMESSAGE="{message}"', "-o", "image.elf", HERE / board]
    sources = [name for name in names if name.endswith((".c", ".S"))]
    subprocess.run([*command, *flags, *sources], cwd=folder, check=True)
    return folder / "image.elf", answers
