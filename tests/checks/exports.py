"""Exports that between them use every kernel, in each of its forms.

To cover a new kernel, add an option to one of the `Variant`s here, or add a `Variant`.
"""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

from export.callers import need_toolchain

import dilithium_lab as lab
from dilithium_lab.checking.bench import Bench
from dilithium_lab.checking.checking import built
from dilithium_lab.engine.c.library import Dialect
from dilithium_lab.engine.export import sources
from dilithium_lab.engine.export.units import scope_of
from dilithium_lab.engine.measure.subjects import Function
from dilithium_lab.engine.plan import OperationPlan
from dilithium_lab.engine.task import Task
from dilithium_lab.engine.toolchain import Toolchain
from dilithium_lab.mldsa.scheme import ML_DSA


class Variant(NamedTuple):
    """A set's numbers with a matrix of 2 by 2, on which the same kernels run in far less time."""

    set: str
    options: dict
    operations: tuple = ("keygen", "sign", "verify")
    strategy: str | None = None


_SIGN = ("sign",)
_LEAN = {"rows": 1, "keep": 0}
_LANES = {"cs": "lanes", "ct": "lanes"}
_WINDOWS = {"y": "packed", "window": 64, "product_window": 64, "w0": "compact", "shortlist": "on"}
_CACHES = {"w1": "signature", "a_bits": 23, "cache_bits": 24, "key_format": "expanded"}
_NARROW = {"w_bits": 23, "product_window": 32, "cs": "schoolbook", "y": "signature"}

USUAL = Variant("ML-DSA-44", {}, ("keygen", "sign", "verify", "public_key"))
WINDOWS = Variant("ML-DSA-65", _LEAN | _LANES | _WINDOWS)
CACHES = Variant("ML-DSA-44", _CACHES | {"cs": "ntt24", "y": "stored"}, strategy="reference")
NARROW = Variant("ML-DSA-44", _NARROW, _SIGN)
SEEDED = Variant("Dilithium3", {"ct": "kronecker", "key_format": "seed", "keep": 1}, _SIGN)
BATCHED = Variant("ML-DSA-44", {"batch": 2}, _SIGN)
LENT = Variant(
    "ML-DSA-44",
    _LEAN | {"w": "signature", "y": "stream", "y_bits": 24, "shortlist": "on", "keep": 1},
    _SIGN,
)
ROUND_2 = Variant("Dilithium2-r2", {})
PACKED_ROUND_2 = Variant("Dilithium4-r2", {"y": "packed"}, _SIGN)
STREAMED = Variant("ML-DSA-44", {"pause": "on", "keep": 1})


def _forms(keccak, sponge, ntt, kernels):
    return {"keccak": keccak, "sponge": sponge, "ntt": ntt, "kernels": kernels}


# The scheme, the forms, and the variants that lie side by side, so that kernels compile once.
EXPORTS = {
    "usual": (ML_DSA, {}, [USUAL, BATCHED]),
    "windows": (ML_DSA, {}, [WINDOWS, NARROW]),
    "caches": (ML_DSA, {}, [CACHES, SEEDED, LENT]),
    "round-2": (ML_DSA, {}, [ROUND_2, PACKED_ROUND_2]),
    "streamed": (ML_DSA.streamed, {}, [STREAMED]),
    "loops": (ML_DSA, _forms("round", "words", "table", "loops"), [USUAL, WINDOWS]),
    "smallest": (ML_DSA, _forms("loops", "bytes", "powers", "smallest"), [WINDOWS, CACHES, NARROW]),
    "runtime": (ML_DSA, _forms("round", "bytes", "products", "runtime"), [USUAL, WINDOWS]),
}


@cache
def plans(name):
    scheme, forms, variants = EXPORTS[name]
    found = []
    for number, variant in enumerate(variants, 1):
        p = replace(lab.SETS[variant.set], name=f"{number} of {name}", k=2, l=2)
        for operation in variant.operations:
            task = Task(scheme, p, scheme.operation(operation))
            options = task.resolve(variant.strategy, variant.options | forms, secret_scratch=True)
            plan = OperationPlan(task, options)
            found += filter(None, [plan.expansion, plan])
    return found


def dialect(name, target):
    return Dialect(target, forms=plans(name)[0].forms)


@cache
def exported(name, target):
    """The C, and each set's functions.

    No depth of the stack is given, which saves measuring each kernel for each target. So the code
    must find every frame itself, as it does in a build that it was not told of.
    """
    sets, units = {}, []
    for plan in plans(name):
        units.append(unit := plan.unit(scope_of(ML_DSA, plan.parameters)))
        sets.setdefault(plan.parameters, {})[plan.operation] = Function(
            unit.entries[0].function(unit.name).removesuffix("_mu"),
            plan.arena_bytes,
            plan.options,
            plan.flash_key_bytes,
        )
    return sources.c_files(units, dialect(name, target), lambda _: 0), sets


def findings(name, build, checks=("timing", "residue"), edit=lambda files: files):
    """`build` is a target, a compiler and its flags."""
    target, cc, *flags = build.split()
    chosen = Toolchain(target, cc, [*flags, "-DLAB_FIND_STACK=1"])
    need_toolchain(target if target != "portable" or "rv32" not in build else "rv32imc", chosen.cc)
    files, sets = exported(name, chosen.effective)
    results = list(Bench(built(edit(files), "lab", chosen), sets).run(checks))
    assert all(each.runs or each.findings for each in results)
    return [f"{each.title}: {finding}" for each in results for finding in each.findings]
