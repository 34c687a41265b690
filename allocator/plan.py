"""A checked placement, and all that can be made from it."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from allocator import report
from allocator.check import InvalidPlacement, check, collisions
from allocator.difference import Difference
from allocator.errors import InputError, choose
from allocator.files import write_files
from allocator.formats.header import to_header
from allocator.formats.lifetimes import read_csv, to_csv
from allocator.formats.record import read_json, to_json
from allocator.layout import address_of, alive_at_peak, lifetime, slots_of, used_bytes
from allocator.paper import Lines, Paper
from allocator.placement import DEFAULT_TIME_LIMIT, DoesNotFit, place, validate
from allocator.problem import Memory, Placement, Problem, Profile
from allocator.sizes import parse_size
from allocator.style import DIAGRAM_FORMATS, pictures_named
from allocator.table import Table
from allocator.why import Why, find_buffer, why

if TYPE_CHECKING:
    from allocator.diagram import Diagram

_MAX_COLLISIONS = 10_000


class Plan:
    """A problem with a placement that has passed the checker.

    `about` holds the caller's own facts, in JSON's types. They are kept in plan.json, and a
    `title` among them heads the diagram in place of the problem's name. `profile` gives the time
    and the C of each step, which the interactive diagram and `diff` show.
    """

    def __init__(
        self,
        problem: Problem,
        placement: Placement,
        about: Mapping[str, Any] | None = None,
        profile: Profile | None = None,
    ) -> None:
        check(problem, placement)
        self.problem = problem
        self.placement = placement
        self.about = dict(about or {})
        self._profile = profile or Profile()
        if {len(self._profile.times), len(self._profile.code)} - {0, len(problem.steps)}:
            raise InputError(f"a profile needs an entry for each of the {len(problem.steps)} steps")

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Plan":
        """Open a plan.json, or the one in a folder, and check it again."""
        if Path(path).is_dir():
            path = Path(path) / "plan.json"
        problem, placement, about, profile = read_json(path)
        try:
            validate(problem)
            return Plan(problem, placement, about, profile)
        except (InputError, InvalidPlacement) as error:
            fault = str(error).splitlines()[0]
            raise InputError(
                f"{os.fspath(path)!r} is not a valid plan ({fault}); make the plan again"
            ) from error

    @property
    def profile(self) -> Profile:
        """The time and the C of each step, as far as they are known."""
        return self._profile

    @property
    def title(self) -> str:
        return str(self.about.get("title", self.problem.name))

    @property
    def arena_bytes(self) -> int:
        return self.placement.arena_bytes

    @property
    def lower_bound_bytes(self) -> int:
        """Proved: no placement is smaller."""
        return self.placement.lower_bound_bytes

    @property
    def optimal(self) -> bool:
        return self.placement.optimal

    @property
    def offsets(self) -> Mapping[str, int]:
        return self.placement.offsets

    @property
    def unshared_bytes(self) -> int:
        """The sum of all sizes. What is changed in place counts once, at its largest."""
        sources = {b.id: b.renames.source for b in self.problem.buffers if b.renames}
        largest: dict[str, int] = {}
        for buffer in self.problem.buffers:
            root = buffer.id
            while root in sources:
                root = sources[root]
            if root != buffer.id:
                sources[buffer.id] = root
            largest[root] = max(largest.get(root, 0), buffer.size)
        return sum(largest.values())

    def summary(self) -> dict[str, Any]:
        """`about`, and the plan's figures, in JSON's types."""
        moment, alive = alive_at_peak(self.problem)
        summary = self.about | {
            "name": self.problem.name,
            "arena_bytes": self.arena_bytes,
            "lower_bound_bytes": self.lower_bound_bytes,
            "optimal": self.optimal,
            "unshared_bytes": self.unshared_bytes,
            "method": self.placement.method,
            "peak": {"moment": moment, "bytes": sum(alive.values()), "alive": alive},
            "offsets": {buffer.id: self.offsets[buffer.id] for buffer in self.problem.buffers},
        }
        if self.problem.memories:
            summary["memory_bytes"] = used_bytes(self.problem, self.placement)
            summary["memory_of"] = dict(self.placement.memory_of)
        return summary

    def table(self) -> Table:
        """A row for each variable, by slot: a range of bytes that no other variable enters."""
        problem = self.problem
        rows = [
            {
                "memory": slot.memory,
                "slot": number,
                "variable": buffer.id,
                "symbol": buffer.label,
                "offset": self.offsets[buffer.id],
                "address": address_of(problem, self.placement, buffer),
                "bytes": buffer.size,
                "alive": lifetime(problem, buffer),
                "storage": buffer.storage,
                "renames": buffer.renames.source if buffer.renames else "",
            }
            for number, slot in enumerate(slots_of(problem.buffers, self.placement))
            for buffer in sorted(slot.buffers, key=lambda buffer: buffer.lower)
        ]
        columns = [key for key in rows[0] if any(row[key] != "" for row in rows)] if rows else []
        return Table(columns, ([row[key] for key in columns] for row in rows))

    def why(self, name: str, line: int | None = None) -> Why:
        """Why a variable is alive: at `line`, or else to the end of its life and at the peak."""
        return why(self.problem, find_buffer(self.problem, name), line)

    def diff(self, other: "Plan") -> Difference:
        """This plan and `other`, side by side."""
        return Difference(self, other)

    def diagram(
        self,
        title: str | None = None,
        *,
        width: str | None = None,
        height: str | None = None,
        lines: Lines | None = None,
    ) -> "Diagram":
        """Memory across and to scale, time downward, and a box for each lifetime.

        With a `width` such as "13.4cm" it is laid out for print, on pages of at most `height`
        (21 cm). `lines`, such as "10-40", chooses a part of the program.
        """
        from allocator.diagram import Diagram

        return Diagram(self, self.title if title is None else title, Paper.of(width, height), lines)

    def header(self, prefix: str | None = None) -> str:
        """The text of arena.h. Its names start with `prefix`, or else with the problem's name."""
        return to_header(self.problem, self.placement, prefix)

    def to_csv(self) -> str:
        """The text of lifetimes.csv."""
        return to_csv(self.problem, self.placement)

    def to_json(self) -> str:
        """The text of plan.json."""
        return to_json(self.problem, self.placement, self.about, self.profile)

    def save(
        self,
        folder: str | os.PathLike[str],
        formats: Iterable[str] = ("svg",),
        *,
        prefix: str | None = None,
        width: str | None = None,
        height: str | None = None,
        lines: Lines | None = None,
    ) -> list[Path]:
        """Write plan.json, arena.h, lifetimes.csv, and the diagram in each of `formats`.

        Diagrams that an earlier plan left in the folder are removed.
        """
        names = [formats] if isinstance(formats, str) else formats
        chosen = [choose("picture format", name, DIAGRAM_FORMATS) for name in names]
        files: dict[str, str | bytes] = {
            "plan.json": self.to_json(),
            "arena.h": self.header(prefix),
            "lifetimes.csv": self.to_csv(),
        }
        if chosen:
            diagram = self.diagram(width=width, height=height, lines=lines)
            for format in chosen:
                files |= diagram.files("lifetimes", format)
        return write_files(folder, files, prune=pictures_named("lifetimes"))

    def __str__(self) -> str:
        return report.as_text(self)

    def __repr__(self) -> str:
        return f"<Plan of {self.problem.name!r}: {self.arena_bytes:,} bytes>"

    def _repr_html_(self) -> str:
        return report.as_html(self)


def allocate(
    problem: Problem | str | os.PathLike[str],
    *,
    method: str = "auto",
    capacity: int | str | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT,
    memories: Sequence[Memory] = (),
    repack: bool = False,
    progress: bool = False,
    phases: Sequence[str] = (),
    note: Callable[[str], None] = warnings.warn,
) -> Plan:
    """Plan a problem, or the one in a CSV file. `memories`, if given, replace its own.

    Buffers with an offset stay there, unless `repack` is set. If all have one, the plan is that
    layout, and its `about["saving_bytes"]` is what the best layout found would save.

    `phases` is the order of a file's named moments. `note` is told what was left out of the file,
    and how the rest was understood. Where memories have a base, `about["addresses"]` is filled in.

    Raises `InvalidPlacement` if pinned buffers collide, and `DoesNotFit` past a capacity.
    """
    if isinstance(capacity, str):
        capacity = parse_size(capacity)
    if isinstance(problem, str | os.PathLike):
        problem = read_csv(problem, memories, phases=phases, note=note)
    elif not isinstance(problem, Problem):
        raise InputError("allocate takes Problem(buffers), or the path of a CSV file")
    elif memories:
        problem = replace(problem, memories=tuple(memories))
    if repack:
        problem = _unpinned(problem)
    given = _given_layout(problem)
    if given is None:
        placement = place(
            problem, method=method, capacity=capacity, time_limit=time_limit, progress=progress
        )
        return Plan(problem, placement, _addresses(problem, placement))
    try:
        best = place(_unpinned(problem), method=method, time_limit=time_limit, progress=progress)
    except DoesNotFit:
        best = given
    saving = max(given.arena_bytes - best.arena_bytes, 0)
    placement = replace(given, lower_bound_bytes=best.lower_bound_bytes)
    try:
        check(problem, placement, capacity)
    except InvalidPlacement as error:
        better = f"\nanother layout takes {best.arena_bytes} bytes" if saving else ""
        message = f"the layout does not fit: {error}{better}\n{report.describe_peak(problem)}"
        raise DoesNotFit(message) from error
    return Plan(problem, placement, {"saving_bytes": saving} | _addresses(problem, placement))


def _addresses(problem: Problem, placement: Placement) -> dict[str, Any]:
    bases = {memory.name: memory.base for memory in problem.memories if memory.base is not None}
    homes = {id: home for id, home in placement.memory_of.items() if home in bases}
    addresses = {id: bases[home] + placement.offsets[id] for id, home in homes.items()}
    return {"addresses": addresses} if bases else {}


def _unpinned(problem: Problem) -> Problem:
    buffers = (b if b.offset is None else replace(b, offset=None) for b in problem.buffers)
    return replace(problem, buffers=tuple(buffers))


def _given_layout(problem: Problem) -> Placement | None:
    """The placement that the pins spell out, if they are complete. Pins must not collide."""
    pinned = [buffer for buffer in problem.buffers if buffer.offset is not None]
    if not pinned:
        return None
    validate(problem)
    names = [memory.name for memory in problem.memories]
    homes = {b.id: choices[0] for b in pinned if len(choices := b.memories or names) == 1}
    offsets = {b.id: b.offset or 0 for b in pinned if b.id in homes or not names}
    if found := collisions(problem, offsets, homes, limit=_MAX_COLLISIONS + 1):
        lines = [f"collision: {collision}" for collision in found[:_MAX_COLLISIONS]]
        raise InvalidPlacement("\n".join(lines + ["and more"] * (len(found) > len(lines))))
    if len(offsets) < len(problem.buffers):
        return None
    placement = Placement(offsets, 0, 0, "given", homes)
    return replace(placement, arena_bytes=sum(used_bytes(problem, placement).values()))
