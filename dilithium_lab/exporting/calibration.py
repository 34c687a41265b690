"""Measure every kernel on an emulated core, inside real operations, for the cost model."""

import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import count
from statistics import fmean
from typing import Any

from tqdm import tqdm

from allocator.errors import NegativeAnswer
from dilithium_lab.device import library
from dilithium_lab.device.emitter import frame_bytes
from dilithium_lab.device.instances import instance_name
from dilithium_lab.engine import targets, toolchain
from dilithium_lab.engine.emulator import Call, Machine, Run
from dilithium_lab.exporting import interface, sources
from dilithium_lab.exporting.units import Unit
from dilithium_lab.planning import OperationPlan
from dilithium_lab.schedules.options import OPERATIONS, Options, conflict
from dilithium_lab.schedules.programs import program
from dilithium_lab.spec import SETS, Parameters, Scheme
from dilithium_lab.spec.arguments import frame_message
from dilithium_lab.spec.hashing import shake256
from dilithium_lab.tradeoffs.space import Space

_DRAWS = {"keygen": 300, "sign": 1500, "verify": 600}
_WIPED_BYTES = 64
_KERNEL = "lab_k_"


def calibrate(target_name: str, *, progress: bool = False) -> str:
    """The text of a target's file of costs. Each result is checked against the spec on the way."""
    target = targets.target(target_name)
    with tqdm(desc=f"{target.name}: building", leave=False, disable=not progress or None) as bar:
        units = covering_units(target)
        files = sources.c_files(units, target, lambda _: _WIPED_BYTES)
        build = toolchain.build(files | {"lab.h": interface.header(units, "Calibration")}, target)
        tally = _Tally(Machine(build))
        bar.set_description(f"{target.name}: measuring")
        bar.reset(len(units))
        for unit in units:
            tally.measure(unit)
            bar.update()
    sizes = {symbol.name: symbol.size for symbol in tally.machine.image.placed if symbol.size}
    kernels = {}
    for each in sources.instances(units, target):
        texts = [str(each), *library.link(target, str(each)).values()]
        symbols = sorted(sizes.keys() & set(re.findall(r"\w+", " ".join(texts))))
        kernels[each.name] = [*tally.kernel(_KERNEL + each.name), " ".join(symbols)]
    used = sorted({symbol for *_, symbols in kernels.values() for symbol in str(symbols).split()})
    facts = {
        "target": target.name,
        "compiler": build.compiler,
        "flags": build.flags,
        "keccak": tally.kernel("lab_keccak_f")[:2],
        "glue": tally.glue(units, sizes),
    }
    return _as_json(facts, kernels=kernels, symbol_bytes={name: sizes[name] for name in used})


def covering_units(target: targets.Target) -> list[Unit]:
    """Few plans that, between them, call each kernel instance that the options can lead to."""
    wanted = {
        (p, operation, options): {instance_name(call, target) for call in recorded.calls}
        for p, operation, options in _draws()
        for recorded in [program(p, operation, options)]
    }
    units: list[Unit] = []
    covered: set[str] = set()
    while wanted := {key: rest for key, names in wanted.items() if (rest := names - covered)}:
        best = max(wanted, key=lambda key: len(wanted[key]))
        covered |= wanted[best]
        plan, scope = OperationPlan(*best), f"lab_case{len(units)}"
        units += [Unit(part, scope) for part in (plan.expansion, plan) if part]
    return units


def _draws() -> Iterator[tuple[Parameters, str, Options]]:
    """Seeded random options. An instance depends on three of them at most, so all are met."""
    choose = random.Random(0).choice
    for p in SETS.values():
        for operation in OPERATIONS if p.version.name in ("fips204", "round3.1") else ():
            formats = {"key_format": ["standard", "standard", "expanded", "seed"]}
            space = Space.of(p, operation, formats, secret_scratch=True)
            # Round 3.1 differs from ML-DSA in its hashing alone.
            for _ in range(_DRAWS[operation] // (1 if p.version.hedged else 10)):
                drawn = {key: choose(values) for key, values in space.values.items()}
                for key in ("a_cache", "s1_cache", "s2_cache", "t0_cache", "vector_cache"):
                    drawn[key] = choose([0, drawn.get(key, 0)])
                drawn["window"] = choose([256, drawn["window"]])
                if not conflict(options := Options(**drawn)):
                    yield p, operation, options


@cache
def _work(p: Parameters) -> tuple[bytes, bytes, bytes, bytes]:
    """(pk, sk, message, signature). The message passes at once, so the run is short."""
    pk, sk = Scheme(p).keygen(bytes(p.seed_bytes))
    seen: list[str] = []
    scheme = Scheme(p, lambda name, _: seen.append(name))
    for number in count():
        seen.clear()
        message = f"calibration message {number}".encode()
        signature = scheme.sign(sk, message, deterministic=True)
        if "rejected" not in seen:
            break
    return pk, sk, message, signature


class _Tally:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._calls: dict[str, list[tuple[Call, int]]] = defaultdict(list)
        self._glue: dict[str, list[float]] = defaultdict(list)
        self._expanded = b""

    def measure(self, unit: Unit) -> None:
        run = self._run(unit)
        schedule = next(call for call in run.calls if call.function.endswith("_schedule"))
        kernels = [call for call in run.calls if call.function.startswith(_KERNEL)]
        frame = max(call.depth_bytes for call in kernels) - schedule.depth_bytes
        if frame > frame_bytes(unit.plan.program, self.machine.core):
            raise NegativeAnswer(f"the frame of {unit.plan.program.name} exceeds its bound")
        permutations = 0
        for call in run.calls:  # Each is listed as it returns, so callees come first.
            permutations += call.function == "lab_keccak_f"
            self._calls[call.function].append((call, permutations))
            permutations *= call.function == "lab_keccak_f"
            if call.function.endswith("_wipe_stack"):
                self._glue["entry"].append(call.depth_bytes + call.stack_bytes - _WIPED_BYTES)
            elif call.function == "lab_wipe":
                self._glue["wipe"].append(call.instructions / unit.plan.arena_bytes)
        self._glue["entry"].append(schedule.depth_bytes)
        if unit.takes_mu:
            calls = self._run(unit, from_mu=True).calls
            self._glue["entry"] += [c.depth_bytes for c in calls if c.function == schedule.function]
        self._glue["instructions"].append(schedule.own_instructions / len(kernels))
        self._glue["cycles"].append(schedule.own_cycles / len(kernels))

    def kernel(self, function: str) -> list[float]:
        calls = self._calls[function]
        return [
            round(fmean(call.instructions for call, _ in calls), 1),
            round(fmean(call.cycles for call, _ in calls), 1),
            round(fmean(permutations for _, permutations in calls), 4),
            max(call.stack_bytes for call, _ in calls),
        ]

    def glue(self, units: list[Unit], sizes: dict[str, int]) -> dict[str, float]:
        def entry_bytes(unit: Unit) -> int:
            names = [unit.name + ending for ending in ("", "_mu", "_wipe_stack")]
            shared = ["lab_wipe", "lab_message_overlaps", "memset", "memcpy"]
            return sum(sizes.get(name, 0) for name in names + shared)

        per_call = [sizes[f"{u.name}_schedule"] / len(u.plan.program.calls) for u in units]
        return {
            "call_instructions": round(fmean(self._glue["instructions"]), 1),
            "call_cycles": round(fmean(self._glue["cycles"]), 1),
            "call_bytes": round(fmean(per_call), 1),
            "entry_bytes": max(map(entry_bytes, units)),
            "entry_stack_bytes": max(self._glue["entry"]),
            "wipe_instructions": round(fmean(self._glue["wipe"]), 3),
        }

    def _run(self, unit: Unit, *, from_mu: bool = False) -> Run:
        machine, p = self.machine, unit.p
        pk, sk, message, signature = _work(p)
        seed = bytes(p.seed_bytes)
        machine.release()
        mu = shake256(shake256(pk, p.tr_bytes) + frame_message(p, message), p.mu_bytes)
        m: list[Any] = [mu] if from_mu else [message, len(message), None, 0]
        key = {"standard": sk, "seed": seed, "expanded": self._expanded}[unit.key_format]
        arguments: dict[str, tuple[list[bytes], list[Any]]] = {
            "keygen": ([pk, sk], [seed]),
            "expand": ([], [sk]),
            "sign": ([signature], [*m, None, key]),
            "verify": ([], [signature, len(signature), *m, pk]),
        }
        expected, inputs = arguments[unit.operation]
        if unit.operation == "expand":
            expected = [bytes(sum(unit.plan.about["caller_bytes"].values()) - len(sk))]
        outputs = [machine.output(len(each)) for each in expected]
        placed: list[Any] = [machine.input(x) if isinstance(x, bytes) else x for x in inputs]
        watch = [f"{_KERNEL}*", "lab_keccak_f", "lab_wipe", f"{unit.name}_[sw]*"]
        arena = machine.output(unit.plan.arena_bytes)
        run = machine.call(unit.name + "_mu" * from_mu, *outputs, *placed, arena, watch=watch)
        results = [output.read() for output in outputs]
        if unit.operation == "expand":
            # Residues need not be reduced alike, so the signature that follows is the check.
            expected, self._expanded = results, results[0]
        if run.result or results != expected:
            raise NegativeAnswer(f"{unit.plan.program.name} is wrong with {unit.plan.options}")
        return run


def _as_json(facts: dict[str, Any], **tables: dict[str, Any]) -> str:
    """One line for each entry, so that a change in costs reads well as a diff."""
    lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in facts.items()]
    for name, table in tables.items():
        rows = ",\n".join(f"  {json.dumps(key)}: {json.dumps(row)}" for key, row in table.items())
        lines.append(f' "{name}": {{\n{rows}\n }}')
    return "{\n" + ",\n".join(lines) + "\n}\n"
