"""What each move has done so far: pairs of recorded programs that are one move apart."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from math import ceil
from typing import NamedTuple

from allocator.program.liveness import members
from dilithium_lab.engine.search.moves import Move, Moves
from dilithium_lab.engine.search.points import Profile

_KEPT = 24
# An option that acts on the same places as a move counts up to so many times as much as another in
# the distance between two programs.
_KINSHIP = 5
# Two programs are siblings if they differ in so many options, and by these shares of RAM and time.
_SIBLING_OPTIONS, _SIBLING_RAM, _SIBLING_TIME = 2, 0.1, 0.05


class Example(NamedTuple):
    before: Profile
    after: Profile


class Examples:
    def __init__(self, moves: Moves) -> None:
        self._moves = moves
        self._kept: dict[Move, dict[int, Example]] = defaultdict(dict)
        self._all: dict[Move, list[Profile]] = defaultdict(list)
        self._best: dict[Move, tuple[float, float]] = {}
        self._tried: Counter[str] = Counter()
        self._reach: Counter[str] = Counter()
        self._weights: dict[str, int] = {}
        self._copies = sum(1 << n * moves.width for n in range(_KINSHIP))

    def learn(self, move: Move, before: Profile, after: Profile) -> None:
        kept, likeness = self._kept[move], self._likeness(before.code, before.present)
        if likeness in kept:
            return
        if len(kept) == _KEPT:
            del kept[min(kept, key=lambda other: (other ^ likeness).bit_count())]
        kept[likeness] = Example(before, after)
        self._all[move].append(before)
        effect = after.ram - before.ram, after.time / max(before.time, 1)
        best = self._best.get(move, effect)
        self._best[move] = min(best[0], effect[0]), min(best[1], effect[1])
        name = self._moves.name(move)
        self._tried[name] |= before.present & after.present
        reach = self._reach[name] | before.present ^ after.present
        for n in members(before.present & ~reach):
            reach |= (abs(after.places[n].time - before.places[n].time) > 1e-6) << n
        if reach != self._reach[name]:
            self._reach[name] = reach
            self._weights.clear()

    def count(self, move: Move) -> int:
        return len(self._all[move])

    def nearest(self, move: Move, code: int, present: int) -> Example:
        kept, weights = self._kept[move], self._weigh(self._moves.name(move))
        own = self._likeness(code, present)
        distances = [((own ^ other) & weights).bit_count() for other in kept]
        return list(kept.values())[distances.index(min(distances))]

    def distances(self, name: str, code: int, others: Iterable[int]) -> list[int]:
        """From `code` to each of some others, as far as one option cares."""
        weights, copies = self._weigh(name), self._copies
        return [((code ^ other) * copies & weights).bit_count() for other in others]

    def may_touch(self, move: Move) -> int:
        """The places on which its option has acted, or has never been tried."""
        name = self._moves.name(move)
        return self._reach[name] | ~self._tried[name]

    def at_best(self, move: Move, start: Profile) -> tuple[float, float]:
        """RAM and time after a move, if it did as well in each as it ever has, and took no room."""
        more, factor = self._best[move]
        return start.ram + min(more, 0), start.time * factor

    def made_by_a_sibling(self, move: Move, start: Profile) -> bool:
        name = self._moves.name(move)
        # The weights' last copy has the options that are most akin.
        akin = self._weigh(name) >> (_KINSHIP - 1) * self._moves.width
        return any(
            (other.code ^ start.code).bit_count() <= 2 * _SIBLING_OPTIONS
            and not (other.code ^ start.code) & akin
            and abs(other.ram - start.ram) <= _SIBLING_RAM * start.ram
            and abs(other.time - start.time) <= _SIBLING_TIME * start.time
            for other in reversed(self._all[move])
        )

    def _likeness(self, code: int, present: int) -> int:
        """The bits in which programs are compared: their places, and copies of their options."""
        return present << _KINSHIP * self._moves.width | code * self._copies

    def _weigh(self, name: str) -> int:
        """The bits of a likeness that count for one option: more copies of those akin to it."""
        if name not in self._weights:
            own, width = self._reach[name], self._moves.width
            weights = -1 << _KINSHIP * width
            for other, mask in self._moves.masks.items():
                its = self._reach[other]
                shared = (own & its).bit_count() / max(min(own.bit_count(), its.bit_count()), 1)
                shared = 1 if self._moves.linked(name, other) else shared
                for n in range(1 + ceil(shared * (_KINSHIP - 1))):
                    weights |= mask << n * width
            self._weights[name] = weights
        return self._weights[name]
