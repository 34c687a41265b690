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

from allocator.errors import InputError, NegativeAnswer, choose
from allocator.files import write_files
from allocator.program import Run
from allocator.sizes import parse_size
from allocator.style import FORMATS, Picture, pictures_named
from allocator.table import Table, escape_html
from dilithium_lab.engine.costs.model import Estimate
from dilithium_lab.engine.options import Options, changed
from dilithium_lab.engine.plan import Budget, OperationPlan
from dilithium_lab.engine.scheme import Landmark
from dilithium_lab.engine.search import stored
from dilithium_lab.engine.search.interactive import FRONT_FORMATS, FrontPicture, slider
from dilithium_lab.engine.search.stock import Stock
from dilithium_lab.engine.search.trade import front_within, trade
from dilithium_lab.engine.search.trade_plot import plot_trade, staircases
from dilithium_lab.engine.search.walk import collecting_seldom, fastest_within

_HTML_ROWS = 24


@dataclass(frozen=True)
class FrontPoint(Estimate):
    options: Mapping[str, int | str]


class Front:
    """By rising RAM, each schedule that is faster than all smaller ones. Figures are modelled.

    `label` names it in a plot.
    """

    def __init__(self, stock: Stock, flash: int | None, progress: bool, label: str = "") -> None:
        space, model = stock.space, stock.model
        self._stock, self._progress = stock, progress
        self._space, self._model, self._task, self._flash = space, model, space.task, flash
        task = space.task
        self.parameters, self.operation = task.p, task.operation.name
        self.target, self.rank = model.target.name, model.rank
        self.label = label or ", ".join(["front", *["secret scratch"] * self.secret_scratch])
        self._found = stock.usual if flash is None else front_within(stock, flash, progress)
        self.points = self._shown((each.options, stock.estimate(each)) for each in self._found)

    @cached_property
    def trade(self) -> tuple[FrontPoint, ...]:
        """By rising flash, schedules that no other beats in RAM, flash and time at once."""
        stock, spaces = self._stock, list(self._stock.spaces.values())
        name = stored.name_of_trade(spaces, self._model, stock.usual, self._flash)
        if not (found := stored.read_trade(name, spaces) if name else []):
            with collecting_seldom():
                points = trade(stock, self._flash, self._progress)
                found = [(each.options, stock.estimate(each)) for each in points]
            if name and stock.all_were_priced:
                stored.write_trade(name, spaces, found)
        return self._shown(found)

    @property
    def secret_scratch(self) -> bool:
        return bool(self._space.secret_scratch)

    @cached_property
    def strategies(self) -> tuple[Landmark, ...]:
        """The named strategies, with the operation's own schedule, under the same model."""
        own, marks = replace(self._task, schedule=None), []
        for name in own.scheme.strategies:
            with suppress(InputError):  # A strategy may not suit a set of the user's.
                if estimate := OperationPlan(own, own.resolve(name), self._model).estimate():
                    marks.append(
                        Landmark(name, *(getattr(estimate, x) for x in Landmark._fields[1:]))
                    )
        return tuple(marks)

    def remark(self, strategy: str) -> str:
        """The options with which a strategy has another interface, and so may beat the front."""
        own = replace(self._task, schedule=None)
        chosen = own.resolve(strategy)
        return ", ".join(
            f"{name}={value}"
            for name, value in own.menu.shown(chosen).items()
            if own.menu.options[name].changes_interface
            and getattr(chosen, name) not in self._space.values[name]
        )

    @property
    def peers(self) -> tuple[Landmark, ...]:
        """Open implementations, as measured on this target, if their time is known in this rank."""
        marks = self._task.scheme.peers(self.parameters, self.operation, self.target)
        return tuple(mark for mark in marks if getattr(mark, self.rank.figure) is not None)

    def time(self, of: Estimate | Landmark) -> int:
        """The figure by which this front is ranked."""
        return int(getattr(of, self.rank.figure))

    def within(self, ram: int | str) -> OperationPlan:
        """The plan of the fastest point that fits in `ram`."""
        budget = Budget(parse_size(ram), self._flash)
        chosen = fastest_within(self._space, self._found, budget.ram_bytes).options
        return OperationPlan(self._task, chosen, self._model, budget=budget)

    def techniques(self, ram: int | str) -> Table:
        """What each choice of that plan buys: the change if it alone is put back to plain."""
        chosen = fastest_within(self._space, self._found, parse_size(ram))
        menu, rows = self._task.menu, []
        plain = changed(menu.defaults, **self._task.operation.plain(self.parameters))
        for key, value in menu.shown(chosen.options).items():
            without = changed(chosen.options, **{key: getattr(plain, key)})
            idle = not self._space.matters(key, chosen.options)
            if without != chosen.options and not idle and not menu.conflict(without):
                e = self._plan(without).estimate()
                assert e
                gains = e.ram_bytes - chosen.ram, self.time(e) - round(chosen.time)
                rows.append((f"{key}={value}", str(menu.shown(plain)[key]), *gains))
        columns = ("choice", "in place of", "bytes saved", f"{self.rank.unit} saved")
        return Table(columns, rows, f"What each choice buys at {chosen.ram:,} B")

    def check(self, *, progress: bool = False) -> int:
        """Run every point inside its arena against the oracle, and return how many there are."""
        task = self._task
        for point in tqdm(self._found, "checking", leave=False, disable=not progress or None):
            plan = self._plan(point.options)
            for case in task.telling_cases:
                inputs = task.inputs(point.options, plan.program, case.inputs)
                run = Run(plan.program, plan.problem, plan.placement, inputs).finish()
                if not case.agrees(run):
                    raise NegativeAnswer(f"{task.name} is wrong with {plan.options}")
        return len(self._found)

    def table(self, *, brief: bool = False) -> Table:
        """A row for each point, with a column for each option, or if `brief` with what changes."""
        records, before = [], self._task.shown(self._task.menu.defaults)
        unused = [key for key in _TRAFFIC if not any(getattr(x, key) for x in self.points)]
        unused += ["cycles"] * (self.rank.name != "cycles")
        for point in self.points:
            figures = asdict(point)
            options = figures.pop("options")
            if brief:
                changes = [
                    f"{key}={value}" for key, value in options.items() if value != before[key]
                ]
                figures = {_BRIEF[key]: figures[key] for key in _BRIEF if key not in unused}
                options, before = {"options that change": " ".join(changes)}, options
            records.append(figures | options)
        return Table(records[0], (record.values() for record in records), self._title)

    def plot(self, ram: int | str | None = None) -> Picture:
        """The front, with the fastest point within `ram` marked. In Jupyter it is interactive."""
        if ram is None:
            return FrontPicture(self, None)
        chosen = fastest_within(self._space, self._found, parse_size(ram))
        return FrontPicture(self, self._found.index(chosen))

    def trade_table(self, *, brief: bool = False) -> Table:
        """A row for each point of `trade`, or if `brief` for the fastest in each flash."""
        if not brief:
            records = [asdict(point) for point in self.trade]
            rows = [
                {key: x for key, x in each.items() if key != "options"} | each["options"]
                for each in records
            ]
            return Table(rows[0], (row.values() for row in rows), self._title)
        *_, (_, steps) = staircases(self.trade, self.rank)
        forms = [name for name, option in self._task.menu.options.items() if option.form]
        figures = (
            (x.flash_bytes, x.ram_bytes, self.time(x), *map(x.options.get, forms)) for x in steps
        )
        return Table(
            ("flash", "RAM", self.rank.unit, *forms), figures, "With less flash, in any RAM"
        )

    def trade_plot(self) -> Picture:
        """Time against flash, with a line for each of a few amounts of RAM."""
        return plot_trade(
            self.trade, f"{self.parameters.name} {self.operation}", self.target, self.rank
        )

    def slider(self) -> Any:
        """A widget for Jupyter, which marks a budget's point on the front and shows its plan."""
        return slider(self)

    def summary(self) -> dict[str, Any]:
        return {
            "set": self.parameters.name,
            "operation": self.operation,
            "target": self.target,
            "compiler": self._model.compiler,
            "flags": list(self._model.flags),
            "stand_in": self._model.stand_in,
            "rank": self.rank.name,
            "front": [asdict(point) for point in self.points],
            "trade": [asdict(point) for point in self.trade],
            "strategies": [mark._asdict() for mark in self.strategies],
            "peers": [mark._asdict() for mark in self.peers],
        }

    def save(self, folder: str | os.PathLike[str], formats: Iterable[str] = ("svg",)) -> list[Path]:
        """Write front.csv, trade.csv, front.json, and both plots in each of `formats`."""
        files: dict[str, str | bytes] = {
            "front.csv": self.table().to_csv(),
            "trade.csv": self.trade_table().to_csv(),
            "front.json": json.dumps(self.summary(), indent=1) + "\n",
        }
        picture, of_trade = self.plot(), self.trade_plot()
        for name in [formats] if isinstance(formats, str) else formats:
            suffix = choose("picture format", name, FRONT_FORMATS)
            files[f"front.{suffix}"] = picture.render(suffix)
            if suffix in FORMATS:
                files[f"trade.{suffix}"] = of_trade.render(suffix)
        return write_files(folder, files, prune=pictures_named("front", "trade"))

    @property
    def _title(self) -> str:
        return (
            f"{self.parameters.name} {self.operation} on {self.target}, modelled; memory in bytes"
        )

    def _shown(self, found: Iterable[tuple[Options, Estimate]]) -> tuple[FrontPoint, ...]:
        return tuple(FrontPoint(**vars(e), options=self._task.shown(x)) for x, e in found)

    def _plan(self, choices: Options) -> OperationPlan:
        return OperationPlan(self._task, choices, self._model)

    def _landmarks(self) -> Table:
        rows = []
        for kind, marks in (("modelled", self.strategies), ("measured", self.peers)):
            for mark in marks:
                ratio = None
                with suppress(NegativeAnswer):
                    ours = fastest_within(self._space, self._found, mark.ram_bytes)
                    ratio = round(ours.time / self.time(mark), 2)
                rows.append((mark.name, mark.ram_bytes, self.time(mark), kind, ratio))
        columns = (
            "name",
            "RAM",
            self.rank.unit,
            "figures",
            "the front's time in that RAM, as a ratio",
        )
        return Table(columns, rows, "Strategies and peers")

    def __iter__(self) -> Iterator[FrontPoint]:
        return iter(self.points)

    def __len__(self) -> int:
        return len(self.points)

    def __str__(self) -> str:
        landmarks = self._landmarks()
        parts = [self.table(brief=True), *[landmarks] * bool(landmarks.rows)]
        return "\n\n".join(filter(None, [*map(str, parts), self._model.stand_in]))

    def __repr__(self) -> str:
        return f"<Front of {self.parameters.name} {self.operation}: {len(self)} points>"

    def _repr_html_(self) -> str:
        table = self.table(brief=True)._repr_html_()
        if len(self) > _HTML_ROWS:
            summary = f"{len(self)} points, from {self.points[0].ram_bytes:,} B of RAM"
            table = f"<details><summary>{summary}</summary>{table}</details>"
        note = self._model.stand_in and f"<p>{escape_html(self._model.stand_in)}</p>"
        return table + self._landmarks()._repr_html_() + note


_TRAFFIC = {"read_bytes": "read", "written_bytes": "written"}
_BRIEF = {
    "ram_bytes": "RAM",
    "whole_ram_bytes": "whole RAM",
    **_TRAFFIC,
    "flash_bytes": "flash",
    "instructions": "instructions",
    "cycles": "cycles",
    "instructions_p99": "99th percentile",
}
