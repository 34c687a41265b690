"""Walk along a front, and record only the programs that may better it.

Forecasts lead the way, but they err. So the points that would be listed are then examined: there, a
move is left out only if it is known not to pay. What the last phases find may go unexamined.
"""

import heapq
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from typing import NamedTuple

from allocator.errors import InputError
from dilithium_lab.engine.search.caches import Caches, Filling, Line
from dilithium_lab.engine.search.combining import combinations, fullest, may_help
from dilithium_lab.engine.search.examples import Examples
from dilithium_lab.engine.search.forecast import Forecaster, Guess, softened
from dilithium_lab.engine.search.moves import Move, Path, moved
from dilithium_lab.engine.search.points import Evaluator, Profile, Staircase, Weighed, pareto

RESOLUTION = 0.005
"""A point is listed if it beats the one before by this share; the model is no finer than that."""

_WORTH = 0.003  # The least share of time for which a program is recorded.
_LEVEL = 1 - _WORTH  # Times in a higher ratio count as equal.
_DRAWS = 4
_TRIES = 3  # A descent in RAM ends when so many of the best forecasts have failed.
_COMBINATIONS = 3
# A move gets a sequel if it would reach the front with these shares of its RAM and time.
_REACH = 0.85, 0.93
# An errand keeps its turn while its gain is this share of the next one's.
_TURN = 0.7
_NEAR_THE_END = 1.2
_FEW_BYTES = 16
_SHORT_SEARCH = 1000  # With fewer programs, there is time to examine the unlisted points too.
_EVIDENCE = 3  # With fewer examples than this, a forecast rules nothing out.


class _Figures(NamedTuple):
    ram: float
    time: float


class _Errand(NamedTuple):
    """A path to try from a program. With no path, the program's paths are to be forecast."""

    start: Profile
    path: Path = ()
    hope: Weighed | None = None
    """None if one of the moves was never made."""
    lessons: int = -1
    """How many examples the moves had when `hope` was worked out."""


class Walker:
    """It leaves what it finds in the evaluator's `profiles`."""

    def __init__(self, evaluate: Evaluator) -> None:
        self._evaluate, self._space, self._moves = evaluate, evaluate.space, evaluate.moves
        self._examples = Examples(self._moves)
        self._forecaster = Forecaster(self._examples)
        self._caches = Caches(self._space, self._moves, self._examples)
        self._visited: dict[int, Profile | None] = {}
        self._recorded: Staircase[Profile] = Staircase()
        self._known: Staircase[Profile | Filling] = Staircase()
        self._lines: dict[Line, tuple[Profile, list[Filling]]] = {}
        self._queue: list[tuple[float, int, _Errand]] = []
        self._order = count()
        self._expanded: set[int] = set()
        self._examined: set[int] = set()
        self._cures: dict[tuple[int, Move], list[Path]] = {}
        self._lined: set[int] = set()

    def walk(self) -> None:
        first = self._start()
        self._drain()
        self._shrink(first)
        self._shrink_the_smallest()
        self._drain()
        while self._examine(pareto(self._recorded.front, RESOLUTION)):
            pass
        while self._follow_lines():
            pass
        if len(self._evaluate.profiles) < _SHORT_SEARCH:
            while self._examine(list(self._recorded.front)) or self._follow_lines():
                pass
        self._cross_plateaus()
        while self._hasten_the_fastest():
            pass

    def _start(self) -> Profile:
        space, chance = self._space, random.Random(0)
        for options in [space.nearest(), *(space.draw(chance) for _ in range(_DRAWS))]:
            if options:
                self._visit(self._moves.code(space.without_caches(options)))
        if not self._recorded.front:
            raise InputError(
                space.menu.conflict(space.nearest())
                or "no schedule has these options; fix fewer of them"
            )
        return next(filter(None, self._visited.values()))

    def _drain(self) -> None:
        while self._queue:
            errand = heapq.heappop(self._queue)[2]
            if errand.path:
                self._follow(errand)
            elif self._gain(errand.start) >= 0:
                self._expand(errand.start)

    def _gain(self, figures: Weighed | None) -> float:
        """The share of time that they save, against the best known within their RAM."""
        return 1 - figures.time / self._known.time_within(figures.ram) if figures else 1

    def _push(self, errand: _Errand) -> None:
        if (gain := self._gain(errand.hope)) >= _WORTH:
            heapq.heappush(self._queue, (-gain, next(self._order), errand))

    def _offer(self, start: Profile, path: Path, guess: Guess | None) -> None:
        if self._gain(guess) >= _WORTH and moved(start.code, path) not in self._visited:
            hope = guess and _Figures(guess.ram, guess.time)
            self._push(_Errand(start, path, hope, sum(map(self._examples.count, path))))

    def _expand(self, start: Profile) -> None:
        """Offer each move, each with a sequel, and the best combinations."""
        self._expanded.add(start.code)
        moves, idle = self._moves, self._moves.idle(start.options)
        parts: dict[Path, Guess] = {}
        for path, guess in self._neighbours(start):
            self._offer(start, path, guess)
            if not guess:
                continue
            parts[path] = guess
            if len(path) == 1 and self._is_in_reach(guess):
                for sequel in moves.partners(path[0], start.code, idle):
                    if moved(guess.code, (sequel,)) not in self._visited:
                        self._offer(start, (*path, sequel), self._step(guess, sequel))
        self._combine(start, parts)

    def _neighbours(self, start: Profile) -> Iterator[tuple[Path, Guess | None]]:
        """Each move, with its cure if it conflicts, and with a step of any option that it wakes."""
        moves, idle = self._moves, self._moves.idle(start.options)
        for move in moves.singles(start.code, idle):
            for path in self._ways(start, move):
                yield path, (guess := self._guess(start, path))
                for sequel in moves.woken(path, start.code, idle) if guess else ():
                    yield (*path, sequel), guess and self._step(guess, sequel)

    def _combine(self, start: Profile, parts: Mapping[Path, Guess]) -> None:
        followed = fullest(here := self._forecaster.exact(start))
        parts = {path: x for path, x in parts.items() if may_help(here, followed, x)}
        paths = list(parts)
        touched = list(map(self._moves.touched, paths))
        found = combinations(here, list(parts.values()), touched, self._known.front)
        for each in heapq.nlargest(_COMBINATIONS, pareto(found, _WORTH), self._gain):
            self._push(_Errand(start, tuple(x for n in each.singles for x in paths[n]), each))

    def _shrink(self, start: Profile | None) -> None:
        """Go down in RAM, whatever the time. The front alone would not lead across a plateau."""
        while start:
            start = self._lower(start)

    def _lower(self, start: Profile) -> Profile | None:
        height = softened(start.places)
        hopes = [(softened(x.places), x.code, path) for path, x in self._neighbours(start) if x]
        for hope, code, path in heapq.nsmallest(_TRIES, hopes):
            if hope < height and (found := self._visit(code)):
                if softened(found.places) < height:
                    return found
                self._make(start, path)
        return None

    def _shrink_the_smallest(self) -> None:
        """A miss here would refuse a budget, so each move from the smallest is made in earnest."""
        start = None
        while not start or start.ram > self._recorded.front[0].ram:
            self._shrink(self._recorded.front[0])
            least = self._recorded.front[0].ram
            ties = (each for each in self._visited.values() if each and each.ram == least)
            start = min(ties, key=lambda each: softened(each.places))
            for path, _ in self._neighbours(start):
                self._make(start, path)

    def _cross_plateaus(self) -> None:
        """A scale's first step may cost all the time, and only later ones save the RAM.

        By then another line may be the fullest, so the moves from the far side are weighed too.
        """
        moves, old = self._moves, Staircase(self._recorded.front)
        for start in pareto(old.front, RESOLUTION):
            for move in moves.singles(start.code, moves.idle(start.options)):
                end = self._slide(moved(start.code, (move,)), move)
                if end and end.code not in self._expanded:
                    for path, guess in self._neighbours(end):
                        if guess and self._gain(guess) > RESOLUTION:
                            self._make(end, path)
                    self._expanded.add(end.code)
        self._queue.clear()
        better = [x for x in self._recorded.front if x.time < old.time_within(x.ram) * _LEVEL]
        self._examine(better)
        while better and self._follow_lines():
            pass

    def _slide(self, code: int, move: Move) -> Profile | None:
        """From the end of a move that was made, go on the same way while that takes no time."""
        here, step = self._visited.get(code), self._moves.onward(move)
        if not here or not step:
            return None
        is_known = self._examples.count(step) >= _EVIDENCE
        ram, time = self._examples.at_best(step, here) if is_known else (0, 0)
        hope = _Figures(here.ram * _REACH[0], here.time)
        if ram < here.ram and time * _LEVEL < here.time and self._gain(hope) > RESOLUTION:
            there = self._visit(code := moved(code, (step,)))
            if there and there.time * _LEVEL < here.time:
                return self._slide(code, step) or there
        return None

    def _hasten_the_fastest(self) -> bool:
        """With RAM to spare, any sliver of time is worth having. False if none was found."""
        moves, front = self._moves, self._recorded.front
        start = front[-1]
        for name in moves.caches:
            code = front[-1].code
            self._visit(moved(code, (moves.to(code, name, max(moves.bits[name])),)))
        for _, guess in list(self._neighbours(fastest := front[-1])):
            if guess and guess.time < fastest.time:
                self._visit(guess.code)
        return front[-1].time < start.time

    def _ways(self, start: Profile, move: Move) -> list[Path]:
        if (key := (start.code, move)) not in self._cures:
            valid = self._is_valid(moved(start.code, (move,)))
            self._cures[key] = [(move,)] if valid else self._moves.cures(move, start.code)
        return self._cures[key]

    def _examine(self, points: Iterable[Profile]) -> bool:
        """Make each move that might pay from these points, unless a sibling has. False if none."""
        waiting = [each for each in points if each.code not in self._examined]
        examples, moves = self._examples, self._moves
        for start in waiting:
            self._examined.add(start.code)
            if self._gain(start) < 0:
                continue
            for move in moves.singles(start.code, moves.idle(start.options)):
                unsure = start is self._recorded.front[0] or examples.count(move) < _EVIDENCE
                if unsure or (
                    self._gain(_Figures(*examples.at_best(move, start))) >= _WORTH
                    and not examples.made_by_a_sibling(move, start)
                ):
                    self._make(start, (move,))
                self._make_near_misses(start, move)
            self._expand(start)
            self._drain()
        return bool(waiting)

    def _make_near_misses(self, start: Profile, move: Move) -> None:
        """Stacks are forecast poorly, so try the sequels that miss the front by a few bytes.

        At the smallest point, try every sequel of a move that takes no RAM.
        """
        moves, middle = self._moves, self._visited.get(moved(start.code, (move,)))
        if not middle or not self._is_in_reach(middle):
            return
        every = start is self._recorded.front[0] and middle.ram <= start.ram
        here = self._forecaster.exact(middle)._replace(code=moved(start.code, (move,)))
        for sequel in moves.sequels(move, start.code, moves.idle(start.options)):
            guess = self._step(here, sequel)
            trusted = self._examples.count(sequel) >= _EVIDENCE and not every
            hope = _Figures(guess.ram - _FEW_BYTES, guess.time) if guess and trusted else None
            if self._gain(hope) > 2 * RESOLUTION and not self._examples.made_by_a_sibling(
                sequel, middle
            ):
                self._make(start, (move, sequel))

    def _is_in_reach(self, figures: Weighed) -> bool:
        return self._gain(_Figures(figures.ram * _REACH[0], figures.time * _REACH[1])) > 0

    def _follow(self, errand: _Errand) -> None:
        """Record where a path leads, if that still seems the best thing to do."""
        start, path, hope, lessons = errand
        if (target := moved(start.code, path)) in self._visited or not self._is_valid(target):
            return
        if hope and self._can_wait(hope):
            self._push(errand)
        elif lessons != sum(map(self._examples.count, path)):
            self._offer(start, path, self._guess(start, path))
        elif hope or self._gain(start) >= 0:
            found = self._visit(target)
            # A forecast that failed would fail again next door, unless each step is seen by itself.
            if not hope or len(path) == 1 or self._gain(found) < 0:
                self._make(start, path)

    def _can_wait(self, hope: Weighed) -> bool:
        return self._gain(hope) < max(_WORTH, -self._queue[0][0] * _TURN if self._queue else 0)

    def _make(self, start: Profile, path: Path) -> None:
        code = start.code
        for move in path:
            before, after = self._visit(code), self._visit(code := moved(code, (move,)))
            if before and after:
                self._examples.learn(move, before, after)

    def _step(self, start: Guess, move: Move) -> Guess | None:
        """Where a move leads: as recorded, as forecast, or None if nothing is known."""
        if found := self._visited.get(code := start.code ^ move[0] ^ move[1]):
            guess = self._forecaster.exact(found)
            return guess if guess.code == code else guess._replace(code=code)
        return self._forecaster.after(start, move) if self._examples.count(move) else None

    def _guess(self, start: Profile, path: Path) -> Guess | None:
        guess: Guess | None = self._forecaster.exact(start)
        for move in path:
            guess = guess and self._step(guess, move)
        return guess

    def _follow_lines(self) -> bool:
        """Do the next thing for the stretches of lines on the front. False if nothing is left.

        Other options are weighed only at the ends of a stretch, and then its middle is recorded.
        """
        self._forecast_lines()
        ends = dict.fromkeys(self._ends(_WORTH))
        if waiting := [code for code in ends if code not in self._visited]:
            for code in waiting:
                self._visit(code)
            return True
        recorded = list(filter(None, map(self._visited.get, ends)))
        if fresh := [each for each in recorded if each.code not in self._expanded]:
            self._queue.clear()
            for each in fresh:
                self._expand(each)
            self._drain()
            return True
        self._queue.clear()
        listed = list(filter(None, map(self._visited.get, self._ends(2 * RESOLUTION))))
        if self._examine(listed) or self._probe(listed):
            return True
        middles = [x for x in pareto(self._known.front, RESOLUTION) if isinstance(x, Filling)]
        for filling in middles:
            self._visit(filling.code)
        self._expanded.update(each.code for each in middles)
        return bool(middles)

    def _probe(self, points: Iterable[Profile]) -> bool:
        """Try each cache near the fast end, where little else is left. False if none was new."""
        before, least = len(self._visited), self._recorded.front[-1].time
        for start in points:
            for code in self._caches.probes(start) if start.time < least * _NEAR_THE_END else ():
                self._visit(code)
        if probed := len(self._visited) > before:
            self._lined -= {x.code for x in self._recorded.front if x.time < least * _NEAR_THE_END}
        return probed

    def _forecast_lines(self) -> None:
        """Add to the known front the lines of its new points, and renew those that were on it."""
        renewed = {x.line: self._lines[x.line][0] for x in self._known.front if type(x) is Filling}
        for start in self._recorded.front:
            if start.code in self._expanded and start.code not in self._lined:
                self._lined.add(start.code)
                renewed |= dict.fromkeys(self._caches.lines(start), start)
        for line, start in renewed.items():
            for code in self._caches.first_steps(line, start):
                self._visit(code)
        within = self._recorded.time_within
        for line, start in renewed.items():
            self._lines[line] = start, list(self._caches.fillings(line, start, within))
        hopeful: list[Profile | Filling] = list(self._recorded.front)
        for fillings in filter(None, (each for _, each in self._lines.values())):
            fillings[:] = [
                each
                for each in fillings
                if each.time < within(each.ram) * (1 - _WORTH / 3)
                and each.code not in self._visited
            ]
            hopeful += fillings
        self._known = Staircase(hopeful)

    def _ends(self, resolution: float) -> Iterator[int]:
        stretches: dict[Line | int, list[int]] = defaultdict(list)
        for each in pareto(self._known.front, resolution):
            line = each.line if isinstance(each, Filling) else self._caches.through(each)
            stretches[line or each.code].append(each.code)
        return (code for codes in stretches.values() for code in (codes[0], codes[-1]))

    def _is_valid(self, code: int) -> bool:
        if code not in self._visited and self._space.menu.conflict(self._moves.options(code)):
            self._visited[code] = None
        return self._visited.get(code, True) is not None

    def _visit(self, code: int) -> Profile | None:
        """The program of this code, recorded if it is new; None if its options conflict."""
        if code not in self._visited:
            options = self._space.normal(self._moves.options(code))
            found = self._evaluate(options) if options else None
            if found and found.code not in self._visited:
                self._visited[found.code] = found
                self._learn(found)
            self._visited[code] = found
        return self._visited[code]

    def _learn(self, found: Profile) -> None:
        self._caches.learn(found)
        for old, new in self._moves.singles(found.code):
            if other := self._visited.get(code := found.code ^ old ^ new):
                self._examples.learn((old, new), found, other)
                if other.code == code:
                    self._examples.learn((new, old), other, found)
        self._push(_Errand(found, (), found))
        self._recorded.add(found)
        self._known.add(found)
