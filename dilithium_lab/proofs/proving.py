"""From a plan to the proofs that, between them, cover its portable C."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tqdm import tqdm

from allocator.errors import InputError
from allocator.program.streams import kernel_calls
from allocator.table import Table
from dilithium_lab.engine import targets
from dilithium_lab.engine.c.library import Dialect
from dilithium_lab.engine.c.linker import Linker
from dilithium_lab.engine.c.replacing import Supplied
from dilithium_lab.engine.plan import OperationPlan
from dilithium_lab.proofs import eva, kernels, routines, schedules
from dilithium_lab.spec import Parameters

# Many times what the longest proof takes. One that has not finished by then has failed.
_SECONDS = 900


@dataclass(frozen=True, repr=False)
class Proof:
    """What Eva found in each part of the C. The plan is proved if there is no alarm."""

    title: str
    prover: str
    parts: tuple[tuple[str, eva.Findings], ...]

    @property
    def alarms(self) -> list[str]:
        return [f"{name}: {alarm}" for name, found in self.parts for alarm in found.alarms]

    def table(self) -> Table:
        rows = [(name, _bounds(found), _overflow(found)) for name, found in self.parts]
        return Table(("part", "accesses and shifts", "signed overflow"), rows)

    def to_dict(self) -> dict[str, Any]:
        parts = [{"name": n, "alarms": x.alarms, "overflows": x.overflows} for n, x in self.parts]
        return {
            "title": self.title,
            "prover": self.prover,
            "proved": not self.alarms,
            "parts": parts,
        }

    def __str__(self) -> str:
        verdict = "NOT PROVED." if self.alarms else "PROVED, on the manual's assumptions."
        tail = "\n".join([*(f"ALARM: {alarm}" for alarm in self.alarms), verdict])
        return f"{self.title}, as portable C, by {self.prover}\n\n{self.table()}\n\n{tail}"

    __repr__ = __str__


def prove(plan: OperationPlan, *, progress: bool = False) -> Proof:
    """Prove with Frama-C's Eva that no input takes the plan's portable C outside its buffers.

    A part that has been proved is remembered, by a hash of all that Eva was given.
    """
    if not isinstance(plan.parameters, Parameters):
        raise InputError("the proofs know only ML-DSA's formats; leave out --from")
    prover, parts = f"Frama-C {eva.version()}", []
    todo = [each for part in (plan.expansion, plan) if part for each in harnesses(part)]
    for name, harness in (bar := tqdm(todo, leave=False, disable=None if progress else True)):
        bar.set_description(name)
        parts.append((name, eva.analyse(harness, _SECONDS)))
    return Proof(plan.program.name, prover, tuple(dict.fromkeys(parts)))


def harnesses(plan: OperationPlan) -> Iterator[tuple[str, eva.Harness]]:
    # A permutation of the user's is taken to keep the contract of ours, and is not itself proved.
    ours = tuple(form for form in plan.forms if not isinstance(form[1], Supplied))
    dialect, unit = Dialect(targets.target("portable"), forms=ours), plan.unit()
    calls = kernel_calls(plan.program.calls)
    linker, cases = Linker(dialect, calls), kernels.cases(calls, plan.parameters, dialect)
    yield unit.name, schedules.harness(unit, cases, dialect)
    if harness := schedules.mu_harness(unit, dialect):
        yield "lab_tr, lab_mu_*", harness
    for case in cases:
        yield linker.function(linker.instance(case.call)), kernels.harness(case, dialect)
    for piece in routines.used_by(each.piece for each in linker.instances):
        if piece.names[0] == "keccak_f" and ours != plan.forms:
            continue
        for harness in routines.harnesses(piece, dialect):
            yield linker.name(piece, piece.names[0]), harness


def _bounds(found: eva.Findings) -> str:
    return "NOT PROVED" if found.alarms else "proved"


def _overflow(found: eva.Findings) -> str:
    if found.alarms:
        return ""
    return f"not excluded at {len(found.overflows)} line(s)" if found.overflows else "proved absent"
