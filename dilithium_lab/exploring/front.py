"""A Pareto front, with the named strategies and the peers beside it."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tqdm import tqdm

from allocator.errors import NegativeAnswer, choose
from allocator.files import write_files
from allocator.sizes import parse_size
from allocator.style import FORMATS, Picture
from allocator.table import Table
from dilithium_lab.device.costs import CostModel, Estimate, cost_model
from dilithium_lab.engine.targets import DEFAULT_TARGET
from dilithium_lab.exploring.plot import plot_fronts
from dilithium_lab.planning import OperationPlan
from dilithium_lab.schedules.options import OPERATIONS, Options, conflict, with_key_format
from dilithium_lab.schedules.programs import program
from dilithium_lab.schedules.strategies import STRATEGIES, resolve
from dilithium_lab.spec import Parameters, Scheme
from dilithium_lab.spec.parameters import parameters
from dilithium_lab.tradeoffs.peers import Landmark, peers
from dilithium_lab.tradeoffs.search import fastest_within, search
from dilithium_lab.tradeoffs.space import Space

_HTML_ROWS = 24


@dataclass(frozen=True)
class FrontPoint(Estimate):
    options: Mapping[str, int | str]


class Front:
    """By rising RAM, each schedule that is faster than all smaller ones. Figures are modelled."""

    def __init__(self, space: Space, model: CostModel, flash: int | None, progress: bool) -> None:
        self.parameters, self.operation, self.target = space.p, space.operation, model.target.name
        self._space, self._model = space, model
        self._found = search(space, model, flash, progress)
        self.points = tuple(
            FrontPoint(
                **asdict(
                    model.estimate(program(space.p, space.operation, each.options), each.arena)
                ),
                options=each.options.shown(space.operation),
            )
            for each in self._found
        )

    @property
    def secret_scratch(self) -> bool:
        return "signature" in self._space.values.get("y", ())

    @cached_property
    def strategies(self) -> tuple[Landmark, ...]:
        """The named strategies, under the same model."""
        marks = []
        for name in STRATEGIES:
            choices = resolve(self.parameters, self.operation, name)
            if estimate := self._plan(choices).estimate():
                marks.append(Landmark(name, estimate.ram_bytes, estimate.instructions))
        return tuple(marks)

    @property
    def peers(self) -> tuple[Landmark, ...]:
        """Open implementations, as measured on this target."""
        return tuple(peers(self.parameters.name, self.operation, self.target))

    def within(self, ram: int | str) -> OperationPlan:
        """The plan of the fastest point that fits in `ram`."""
        return self._plan(fastest_within(self._space, self._found, parse_size(ram)).options)

    def techniques(self, ram: int | str) -> Table:
        """What each choice of that plan buys: the change if it alone is put back to plain."""
        chosen = fastest_within(self._space, self._found, parse_size(ram))
        k, rows = self.parameters.k, []
        plain = Options(rows=k, keep=k) if self.operation == "sign" else Options()
        for key, value in chosen.options.shown(self.operation).items():
            without = replace(chosen.options, **{key: getattr(plain, key)})
            if without != chosen.options and not conflict(without):
                e = self._plan(without).estimate()
                assert e
                gains = e.ram_bytes - chosen.ram, e.instructions - round(chosen.instructions)
                rows.append((f"{key}={value}", str(plain.shown(self.operation)[key]), *gains))
        columns = ("choice", "in place of", "bytes saved", "instructions saved")
        return Table(columns, rows, f"What each choice buys at {chosen.ram:,} B")

    def check(self, *, progress: bool = False) -> int:
        """Run every point inside its arena against the spec, and return how many there are."""
        cases = list(_known_answers(self.parameters, self.operation))
        for point in tqdm(self._found, "checking", leave=False, disable=not progress or None):
            plan = self._plan(point.options)
            for arguments, expected in cases:
                if point.options.key_format == "seed":
                    arguments = arguments | {"sk": bytes(self.parameters.seed_bytes)}
                if plan.run(**arguments) != expected:
                    raise NegativeAnswer(f"{plan.program.name} is wrong with {plan.options}")
        return len(self._found)

    def table(self, *, brief: bool = False) -> Table:
        """A row for each point, with a column for each option, or if `brief` with what changes."""
        records, before = [], Options().shown(self.operation)
        for point in self.points:
            figures = asdict(point)
            options = figures.pop("options")
            if brief:
                changes = [
                    f"{key}={value}" for key, value in options.items() if value != before[key]
                ]
                figures = {_BRIEF[key]: figures[key] for key in _BRIEF}
                options, before = {"options that change": " ".join(changes)}, options
            records.append(figures | options)
        return Table(records[0], (record.values() for record in records), self._title)

    def plot(self) -> Picture:
        return plot_fronts([[self]])

    def summary(self) -> dict[str, Any]:
        return {
            "set": self.parameters.name,
            "operation": self.operation,
            "target": self.target,
            "compiler": self._model.compiler,
            "flags": list(self._model.flags),
            "front": [asdict(point) for point in self.points],
            "strategies": [mark._asdict() for mark in self.strategies],
            "peers": [mark._asdict() for mark in self.peers],
        }

    def save(self, folder: str | os.PathLike[str], formats: Iterable[str] = ("svg",)) -> list[Path]:
        """Write front.csv, front.json, and the plot in each of `formats`."""
        files: dict[str, str | bytes] = {
            "front.csv": self.table().to_csv(),
            "front.json": json.dumps(self.summary(), indent=1) + "\n",
        }
        picture = self.plot()
        for name in [formats] if isinstance(formats, str) else formats:
            suffix = choose("picture format", name, FORMATS)
            files[f"front.{suffix}"] = picture.render(suffix)
        return write_files(folder, files)

    @property
    def _title(self) -> str:
        return (
            f"{self.parameters.name} {self.operation} on {self.target}, modelled; memory in bytes"
        )

    def _plan(self, choices: Options) -> OperationPlan:
        return OperationPlan(self.parameters, self.operation, choices, self._model)

    def _landmarks(self) -> Table:
        rows = []
        for kind, marks in (("modelled", self.strategies), ("measured", self.peers)):
            for mark in marks:
                ratio = None
                with suppress(NegativeAnswer):
                    ours = fastest_within(self._space, self._found, mark.ram_bytes)
                    ratio = round(ours.instructions / mark.instructions, 2)
                rows.append((*mark, kind, ratio))
        columns = (
            "name",
            "RAM",
            "instructions",
            "figures",
            "the front's time in that RAM, as a ratio",
        )
        return Table(columns, rows, "Strategies and peers")

    def __iter__(self) -> Iterator[FrontPoint]:
        return iter(self.points)

    def __len__(self) -> int:
        return len(self.points)

    def __str__(self) -> str:
        return f"{self.table(brief=True)}\n\n{self._landmarks()}"

    def __repr__(self) -> str:
        return f"<Front of {self.parameters.name} {self.operation}: {len(self)} points>"

    def _repr_html_(self) -> str:
        table = self.table(brief=True)._repr_html_()
        if len(self) > _HTML_ROWS:
            summary = f"{len(self)} points, from {self.points[0].ram_bytes:,} B of RAM"
            table = f"<details><summary>{summary}</summary>{table}</details>"
        return table + self._landmarks()._repr_html_()


_BRIEF = {
    "ram_bytes": "RAM",
    "flash_bytes": "flash",
    "instructions": "instructions",
    "instructions_p99": "99th percentile",
}


def _known_answers(p: Parameters, operation: str) -> Iterator[tuple[dict[str, Any], object]]:
    """For signing, a message whose attempts fail both on z and on r0."""
    seen: list[object] = []
    scheme = Scheme(p, lambda name, value: seen.append(value) if name == "rejected" else None)
    seed = bytes(p.seed_bytes)
    pk, sk = scheme.keygen(seed)
    for number in range(100):
        seen.clear()
        message = f"check {number}".encode()
        signature = scheme.sign(sk, message, deterministic=True)
        if sorted(map(str, seen)) == ["r0", "z"]:
            break
    if operation == "keygen":
        yield {"seed": seed}, (pk, sk)
    elif operation == "sign":
        yield {"sk": sk, "message": message, "deterministic": True}, signature
    else:
        yield {"pk": pk, "message": message, "signature": signature}, True
        yield {"pk": pk, "message": message + b"!", "signature": signature}, False


def explore(
    parameter_set: str | Parameters,
    operation: str,
    options: Mapping[str, object] | None = None,
    *,
    target: str = DEFAULT_TARGET,
    secret_scratch: bool = False,
    flash: int | str | None = None,
    key_format: str | None = None,
    costs: Mapping[str, float] | None = None,
    progress: bool = False,
) -> Front:
    """Search for the front of an operation on a target.

    `options` fixes some choices, each to a value or to a list of values. `costs` replaces measured
    instructions: `{"keccak_f": 100}` asks what a Keccak coprocessor would change.
    """
    p, operation = parameters(parameter_set), choose("operation", operation, OPERATIONS)
    given = with_key_format(options, key_format)
    space = Space.of(p, operation, given, secret_scratch=secret_scratch)
    limit = None if flash is None else parse_size(flash)
    return Front(space, cost_model(target, costs), limit, progress)
