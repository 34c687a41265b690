"""Run Frama-C's Eva on one C file, and read what it found."""

import contextlib
import hashlib
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from allocator.errors import InputError
from dilithium_lab.engine.costs import store

_PRELUDE = """\
#include "__fc_builtin.h"
#define ANY(least, most) Frama_C_unsigned_int_interval(least, most)
"""
_OPTIONS = (
    *("-no-autoload-plugins", "-load-module", "eva,inout,scope", "-machdep", "x86_32", "-c11"),
    *("-eva", "-eva-no-results", "-eva-no-print", "-eva-msg-key=-initial-state,-summary"),
    "-eva-no-remove-redundant-alarms",
    # A local array holds any bytes until it is written, as the arena does.
    "-eva-initialized-locals",
    *("-eva-split-limit", "1000", "-eva-plevel", "10", "-warn-invalid-pointer"),
    # After an alarm, Eva goes on as if it could not happen. So that no bound on an address rests
    # on that, a signed overflow wraps, and is reported as a warning.
    *("-no-warn-signed-overflow", "-eva-warn-key", "signed-overflow=active"),
    # Assembly is then a warning, and so fails the proof.
    "-no-asm-contracts",
    "-kernel-warn-key=typing:implicit-conv-void-ptr=inactive",
)
# Eva takes a volatile object to hold anything. Ours only keep a compiler from optimising, as does
# the empty assembly that GCC is given in their place.
_DEFINES = ("-U__GNUC__", "-Dvolatile=")
# Loops are followed turn by turn, and the paths through one are joined after it. These functions
# compare each index with its own bound, so a summary of all turns is enough, and far quicker.
_SUMMARISED = re.compile(
    r"\blab_(?:scatter|insert_hint|take_challenge|take_entries|shake_absorb|subtract_groups"
    r"|k_schoolbook_window|k_multiply_add_batch|kronecker_of_challenge|(?:en|de)code_challenge|wipe|\w+_schedule"
    r"|add_terms|add_stretch(?!es)|absorb_highs|find_hints|sample_in_ball|take_secret)"
    r"\w*(?=\()"
)
# In these, a second loop goes on from where the first one stopped, or from the start.
_NOT_JOINED = re.compile(r"\blab_(?:copy|clear|clean)\w*(?=\()")
_MESSAGE = re.compile(r"^\[([\w:-]+)\] (?:(\S[^\n]*?):(\d+): )?(.*?)(?=^\[|\Z)", re.M | re.S)


class Findings(msgspec.Struct, frozen=True):
    """Each alarm and each possible overflow starts with the file and the line."""

    alarms: tuple[str, ...]
    overflows: tuple[str, ...] = ()


class Harness(NamedTuple):
    """C to be proved, and the cases that call it. A case is statements, which may use `ANY`."""

    files: Mapping[str, str]
    declarations: Sequence[str]
    cases: Sequence[Sequence[str]]
    contracts: Mapping[str, str] = {}
    """The functions that are proved elsewhere, each with a declaration that stands for it."""
    stepwise: Sequence[str] = ()
    """Functions that are usually summarised, and here must be followed turn by turn."""
    linear: bool = False
    """Whether its loops are long and plain, so that each pointer is linear in the turn's number."""

    def text(self) -> str:
        lines = [_PRELUDE, *(f'#include "{x}"' for x in self.files if x.endswith(".c"))]
        lines += [*self.contracts.values(), *self.declarations]
        for n, case in enumerate(self.cases):
            lines += [f"static void case_{n}(void) {{", *case, f"Frama_C_show_each_end({n}); }}"]
        lines += [f"void main(void) {{ switch (ANY(0, {len(self.cases)})) {{"]
        lines += [f"case {n}: case_{n}(); break;" for n in range(len(self.cases))]
        return "\n".join([*lines, "} }", ""])


def analyse(harness: Harness, seconds: float) -> Findings:
    """What can go wrong in a harness, each of whose cases must also be able to reach its end.

    Whatever is not understood, or not finished in time, is an alarm.
    """
    files, cases = {**harness.files, "proof.c": harness.text()}, len(harness.cases)
    flags = [*_OPTIONS, *_precision(harness), f"-cpp-extra-args={' '.join(_DEFINES)}"]
    flags += [f"-eva-use-spec={name}" for name in harness.contracts]
    # Where the project lies, and where in their files the lines are, changes no proof.
    code = [re.sub(r"^#line .*\n", "", text, flags=re.M) for text in files.values()]
    key = hashlib.sha256(repr([version(), flags, cases, *files, *code]).encode()).hexdigest()
    name = f"proof-{key[:32]}.json"
    with contextlib.suppress(OSError, RuntimeError, msgspec.MsgspecError):
        return msgspec.json.decode((store.cache_folder() / name).read_bytes(), type=Findings)
    with tempfile.TemporaryDirectory() as folder:
        for file, text in files.items():
            Path(folder, file).write_text(text, "utf-8")
        findings = _run(["frama-c", *flags, str(Path(folder, "proof.c"))], cases, seconds)
    if not findings.alarms:
        store.keep(name, msgspec.json.encode(findings).decode())
    return findings


def _precision(harness: Harness) -> list[str]:
    if harness.linear:
        return ["-eva-domains=gauges", "-eva-auto-loop-unroll=8"]
    code = re.sub(r"/\*.*?\*/", "", "".join(harness.files.values()), flags=re.S)
    summarised = sorted(set(_SUMMARISED.findall(code)) - set(harness.stepwise))
    not_joined = (f"-{name}" for name in sorted(set(_NOT_JOINED.findall(code))))
    return [
        "-eva-slevel=20000",
        "-eva-auto-loop-unroll=8",
        f"-eva-slevel-merge-after-loop={','.join(['@all', *not_joined])}",
        *(f"-eva-slevel-function={name}:0" for name in summarised),
    ]


@cache
def version() -> str:
    if not shutil.which("frama-c"):
        raise InputError("proofs need Frama-C; on Debian, install the package frama-c-base")
    return subprocess.run(["frama-c", "-version"], capture_output=True, text=True).stdout.strip()


def _run(command: Sequence[str], cases: int, seconds: float) -> Findings:
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=seconds
        )
    except subprocess.TimeoutExpired:
        return Findings((f"Eva did not finish in {seconds:g} s",))
    alarms, overflows, reached = [], [], set()
    for channel, file, line, text in _MESSAGE.findall(done.stdout):
        place, text = f"{Path(file).name}:{line}: " * bool(file), " ".join(text.split())
        if found := re.fullmatch(r"Frama_C_show_each_end: \{(\d+)\}", text):
            reached.add(int(found[1]))
        elif channel == "eva:signed-overflow":
            overflows.append(place.removesuffix(": "))
        elif re.match(r"Warning|.*(?:[Ee]rror|Failure)", text):
            alarms.append(place + text.removeprefix("Warning: "))
    if done.returncode:
        alarms.append(f"Frama-C failed: {' '.join((done.stderr or done.stdout).split())[-300:]}")
    elif missed := sorted(set(range(cases)) - reached):
        alarms.append(f"case {missed[0]} of the harness never reaches its end")
    return Findings(tuple(dict.fromkeys(alarms)), tuple(sorted(set(overflows))))
