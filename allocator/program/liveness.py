"""Which variables are alive at each step, on any path. Sets of variables are bit masks."""

from dataclasses import dataclass

from allocator.program.source import ScheduleError
from allocator.program.tree import ARENA, Call, Declare, Loop, Node, Otherwise, Program, When


@dataclass(slots=True)
class Line:
    """A step: a call, a declaration, or the heading of a block that ends at step `last`."""

    node: Node | Otherwise
    depth: int
    last: int
    successors: list[int]
    retries: bool = False
    reads: int = 0
    writes: int = 0
    """Every variable that it changes, scratch included."""
    kills: int = 0
    """The variables that it overwrites whole, so that no earlier value matters."""
    live_in: int = 0
    live_out: int = 0


class Liveness:
    """A fixed point over all the paths of a program, the retry edges included.

    Each step has two moments. Everything that it touches is alive in both, so that its outputs
    stay clear of its inputs, except in a rename: there the old name has the first moment, and the
    new name the second.
    """

    def __init__(self, program: Program) -> None:
        self.variables = [v for v in program.variables if v.place is ARENA and v.format.size]
        self._bit = {variable: 1 << n for n, variable in enumerate(self.variables)}
        self.lines: list[Line] = []
        self._lay_out(program.body, [], 0, None)
        self._solve()
        self._refuse_misuse()

    def moments(self) -> list[int]:
        """The variables that hold memory at each moment."""
        alive: list[int] = []
        for line in self.lines:
            first = second = line.live_in | line.live_out | line.reads | line.writes
            node = line.node
            if isinstance(node, Call) and node.kernel.in_place:
                result = node.arguments["result"].variable
                first &= ~self._bit[result]
                second &= ~self._bit[result.renames]
            alive += (first, second)
        return alive

    def peak_bytes(self) -> int:
        return max(self.loads().values(), default=0)

    def loads(self) -> dict[Node | Otherwise, int]:
        """The bytes alive at each step, in the fuller of its two moments."""
        sizes = {bit: variable.format.size for variable, bit in self._bit.items()}
        loads = {}
        load = before = 0
        for line in self.lines:
            alive = line.live_in | line.live_out | line.reads | line.writes
            changes, before = alive ^ before, alive
            while changes:
                bit = changes & -changes
                load += sizes[bit] if alive & bit else -sizes[bit]
                changes ^= bit
            node = line.node
            loads[node] = load
            if type(node) is Call and node.kernel.in_place:
                result = node.arguments["result"].variable
                loads[node] -= min(result.format.size, result.renames.format.size)
        return loads

    def _lay_out(
        self, body: list[Node], ends: list[Line], depth: int, retry: int | None
    ) -> list[Line]:
        """Append the steps of `body`, which follows `ends`. Return the steps that can end it."""
        lines = self.lines
        for node in body:
            number = len(lines)
            for end in ends:
                end.successors.append(number)
            lines.append(line := Line(node, depth, number, []))
            ends = [line]
            if isinstance(node, Call):
                self._note_effects(line, node)
                if node.reason and retry is not None:
                    line.retries = True
                    line.successors.append(retry)
                continue
            if isinstance(node, Loop):
                ends = self._lay_out(node.body, ends, depth + 1, number if node.retry else retry)
                for end in [] if node.retry else ends:
                    end.successors.append(number)
            elif isinstance(node, Declare):
                line.writes = line.kills = self._bit.get(node.variable, 0)
            else:
                ends = self._lay_out_when(node, line, retry)
            line.last = len(lines) - 1
        return ends

    def _lay_out_when(self, node: When, heading: Line, retry: int | None) -> list[Line]:
        ends = self._lay_out(node.body, [heading], heading.depth + 1, retry)
        if not node.otherwise:
            return [*ends, heading]
        heading.successors.append(len(self.lines))
        self.lines.append(other := Line(node.otherwise, heading.depth, 0, []))
        return ends + self._lay_out(node.otherwise.body, [other], heading.depth + 1, retry)

    def _note_effects(self, line: Line, call: Call) -> None:
        kernel, arguments, bits = call.kernel, call.arguments, self._bit
        for name in kernel.touched:
            region = arguments[name]
            if not (bit := bits.get(region.variable)):
                continue
            if name not in kernel.inputs:
                line.writes |= bit
                if region.whole:
                    line.kills |= bit
            else:
                line.reads |= bit
                if name in kernel.outputs:
                    line.writes |= bit

    def _solve(self) -> None:
        lines, changed = self.lines, True
        while changed:
            changed = False
            for line in reversed(lines):
                live_out = 0
                for successor in line.successors:
                    live_out |= lines[successor].live_in
                if live_out != line.live_out or not line.live_in:
                    # Writing one element keeps an array alive, back to its declaration.
                    live_in = (live_out | line.writes) & ~line.kills | line.reads
                    changed = changed or live_in != line.live_in
                    line.live_in, line.live_out = live_in, live_out

    def _refuse_misuse(self) -> None:
        undefined = self.lines[0].live_in if self.lines else 0
        written = 0
        for line in self.lines:
            call = line.node
            if not isinstance(call, Call):
                continue
            if early := line.reads & (undefined | ~written):
                name = self.variables[members(early)[0]].name
                raise ScheduleError(f"{name} can be read before it is written", call.source)
            written |= line.writes
            old = call.arguments["result"].variable.renames if call.kernel.in_place else None
            if old and line.live_out & self._bit[old]:
                raise ScheduleError(
                    f"{call.kernel.name} overwrites {old.name}, which is read again later "
                    "(perhaps in the next turn of a loop); copy it first",
                    call.source,
                )


def members(mask: int) -> list[int]:
    """The positions of the bits that are set."""
    found = []
    while mask:
        lowest = mask & -mask
        found.append(lowest.bit_length() - 1)
        mask ^= lowest
    return found
