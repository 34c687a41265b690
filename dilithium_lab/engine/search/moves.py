"""The small steps between options. A choice of options is a code, with a bit for each value."""

from collections.abc import Iterator
from typing import Any

from allocator.program.liveness import members
from dilithium_lab.engine.options import Options, changed
from dilithium_lab.engine.search.space import Space

Move = tuple[int, int]
"""The bit of the value that is given up, and that of the value that is taken."""
Path = tuple[Move, ...]

# On a longer scale than this, a step goes to the next value or to an end.
_SHORT = 4


class Moves:
    def __init__(self, space: Space) -> None:
        self._space, self._declared = space, space.menu.options
        self._start = space.nearest()
        self._meaning: dict[int, tuple[str, Any]] = {}
        self.bits: dict[str, dict[Any, int]] = {}
        for name, values in space.values.items():
            for value in dict.fromkeys(values) if len(values) > 1 else ():
                bit = 1 << len(self._meaning)
                self._meaning[bit] = name, value
                self.bits.setdefault(name, {})[value] = bit
        self.width = len(self._meaning)
        self.masks = {name: sum(bits.values()) for name, bits in self.bits.items()}
        self.caches = [name for name in self.bits if self._declared[name].cache]
        self._free = [name for name in self.bits if name not in self.caches]
        self._steps = {bit: self._steps_from(bit) for bit in self._meaning}
        self._partners = {
            name: [other for other in self._declared[name].moves_with if other in self._free]
            for name in self.bits
        }
        ordered = [name for name in self._free if self._declared[name].ordered]
        self._scales = {
            name: [x for x in ordered if name in ordered and self.linked(name, x)]
            for name in self._free
        }
        self._last = 0, self._start
        self._idle: dict[Options, tuple[str, ...]] = {}
        self._woken: dict[tuple[Path, tuple[str, ...]], list[str]] = {}
        self._cures: dict[tuple[Move, str], list[int]] = {}

    def code(self, options: Options) -> int:
        return sum(bits[getattr(options, name)] for name, bits in self.bits.items())

    def options(self, code: int) -> Options:
        """Successive codes differ in few options, so each is made from the one before."""
        last, options = self._last
        changes = dict([self._meaning[1 << n] for n in members(code & ~last)])
        self._last = code, changed(options, **changes)
        return self._last[1]

    def name(self, move: Move) -> str:
        return self._meaning[move[0]][0]

    def linked(self, one: str, other: str) -> bool:
        return other in self._partners[one] or one in self._partners[other]

    def to(self, code: int, name: str, value: Any) -> Move:
        return code & self.masks[name], self.bits[name][value]

    def touched(self, path: Path) -> int:
        """The bits of all values of the options that a path changes."""
        return sum({self.masks[self.name(move)] for move in path})

    def singles(self, code: int, idle: tuple[str, ...] = ()) -> Iterator[Move]:
        """Each change of one option that is neither a cache nor `idle`.

        A scale may also jump to the value of another with which it moves.
        """
        for name in self._free:
            if name not in idle:
                own = code & self.masks[name]
                yield from self._steps[own]
                for other in self._scales[name]:
                    bit = self.bits[name].get(self._meaning[code & self.masks[other]][1], own)
                    if bit != own and (own, bit) not in self._steps[own]:
                        yield own, bit

    def onward(self, move: Move) -> Move | None:
        """After one step along a long scale, the next in the same direction."""
        old, new = move
        following = new * new // old
        is_step = max(move) == 2 * min(move) and following & self.masks[self.name(move)]
        return (new, following) if is_step and self._is_on_a_long_scale(new) else None

    def idle(self, options: Options) -> tuple[str, ...]:
        if (idle := self._idle.get(options)) is None:
            matters = self._space.matters
            idle = self._idle[options] = tuple(x for x in self._free if not matters(x, options))
        return idle

    def sequels(self, move: Move, code: int, idle: tuple[str, ...]) -> Iterator[Move]:
        """The changes that may make a move pay: of its partners, and of what begins to matter."""
        yield from self.woken((move,), code, idle)
        yield from self.partners(move, code, idle)

    def woken(self, path: Path, code: int, idle: tuple[str, ...]) -> Iterator[Move]:
        """The steps of those `idle` options that matter at the end of a path."""
        if idle and (path, idle) not in self._woken:
            after = self.options(moved(code, path))
            self._woken[path, idle] = [name for name in idle if self._space.matters(name, after)]
        for name in self._woken.get((path, idle), ()):
            if not self.masks[name] & self.touched(path):
                yield from self._steps[code & self.masks[name]]

    def partners(self, move: Move, code: int, idle: tuple[str, ...]) -> Iterator[Move]:
        for name in self._partners[self.name(move)]:
            if name not in idle:
                steps = self._steps[code & self.masks[name]]
                yield from (each for each in steps if self._go_together(move, each))

    def cures(self, move: Move, code: int) -> list[Path]:
        """For a move that ends in a conflict, the ways to it by changes of other options."""
        target = moved(code, (move,))
        options, conflict = self.options(target), self._space.menu.conflict
        name, value = self._meaning[move[1]]
        if displaces := self._declared[name].displaces:
            wanted = displaces(value, self.options(code)).items()
            steps = (self.to(code, x, y) for x, y in wanted if y in self.bits.get(x, ()))
            path = (*(step for step in steps if step[0] != step[1]), move)
            if not conflict(self.options(moved(code, path))):
                return [path]
        key = move, conflict(options) or ""
        if key not in self._cures:
            others = (each for each in self.singles(target) if each[0] != move[1])
            self._cures[key] = [
                x[1] for x in others if not conflict(self.options(moved(target, (x,))))
            ]
        steps = (self.to(code, *self._meaning[bit]) for bit in self._cures[key])
        return [(step, move) for step in steps if step[0] != step[1]]

    def _steps_from(self, bit: int) -> list[Move]:
        name, _ = self._meaning[bit]
        bits = list(self.bits[name].values())
        if self._is_on_a_long_scale(bit):
            at = bits.index(bit)
            bits = [bits[0], *bits[max(at - 1, 0) : at + 2], bits[-1]]
        return [(bit, other) for other in dict.fromkeys(bits) if other != bit]

    def _is_on_a_long_scale(self, bit: int) -> bool:
        name, value = self._meaning[bit]
        is_scale = self._declared[name].ordered or type(value) is int
        return is_scale and len(self.bits[name]) > _SHORT

    def _go_together(self, first: Move, second: Move) -> bool:
        """Two scales take one step the same way, and two on one list go to the same value."""
        (one, a), (other, b) = self._meaning[first[1]], self._meaning[second[1]]
        if self._declared[one].ordered and self._declared[other].ordered:
            alike = first[1] * second[0] == second[1] * first[0] and max(first) == 2 * min(first)
            return alike or bool(a == b)
        return self._declared[one].values is not self._declared[other].values or bool(a == b)


def moved(code: int, path: Path) -> int:
    for old, new in path:
        code ^= old ^ new
    return code
