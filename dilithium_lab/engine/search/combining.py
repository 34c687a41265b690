"""Find several moves that pay only together.

Where three places tie for the peak, a move that relieves one of them saves nothing. So moves are
added up place by place, and a beam follows the sums that bring a softened peak down.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dilithium_lab.engine.search.forecast import Guess
from dilithium_lab.engine.search.points import Weighed

Numbers = NDArray[np.float32]

_MOST_MOVES, _BEAM, _PLACES = 4, 16, 20
_SLIVER = 0.0005
# A place that is so many bytes below the peak weighs 1/e of one that is at the peak.
_SOFTNESS = 64
_ABSENT = (-1e9, 0, 0)


class Combination(NamedTuple):
    ram: float
    time: float
    singles: tuple[int, ...]


class _Sums(NamedTuple):
    """What each of several sets of moves changes. The last axis runs over the sets."""

    loads: Numbers
    """At each of the start's fullest places."""
    usual: Numbers
    """At most of those places."""
    new_peak: Numbers
    """The highest load at any other place."""
    stack: Numbers
    time: Numbers


def combinations(
    start: Guess, singles: Sequence[Guess], touched: Sequence[int], front: Sequence[Weighed]
) -> list[Combination]:
    """The sets of `singles` that would better `front`, and share no bit of `touched`."""
    if len(singles) < 2 or not start.places:
        return []
    followed = fullest(start)
    load = np.array(list(followed.values()), np.float32)
    single = _singles(start, singles, followed, load)
    rams, times = np.array([(each.ram, each.time) for each in front], np.float32).T.clip(1)
    # Below the front's least RAM, any time is welcome.
    curve = np.log([rams[0] / 2, *rams]), np.log([50 * times[0], *times])
    clash = np.array([[a & b != 0 for b in touched] for a in touched])
    limits, rest = np.append(np.inf, times), start.ram - load.max()
    beam: list[tuple[int, ...]] = [(n,) for n in range(len(singles))]
    sums, barred, found = single, clash | np.tri(len(singles), dtype=bool), []
    for _ in range(_MOST_MOVES - 1):
        sets, added = np.nonzero(~barred)
        if not len(sets):
            break
        every = _added(_taken(sums, sets), _taken(single, added))
        loads = np.vstack([load[:, None] + every.loads, every.new_peak])
        peak, time = loads.max(0), start.time + every.time
        ram = peak + rest + every.stack
        for n in np.flatnonzero(time < limits[rams.searchsorted(ram, "right")]).tolist():
            found.append(Combination(ram.item(n), time.item(n), (*beam[sets[n]], added.item(n))))
        ties = np.exp(np.maximum((loads - peak) / _SOFTNESS, -30)).sum(0)
        soft = np.maximum(ram + _SOFTNESS * (np.log(ties) - 1), 1)
        score = np.log(np.maximum(time, 1)) - np.interp(np.log(soft), *curve)
        # Equal scores are nearly always one set in two orders.
        best = np.unique(score.round(5), return_index=True)[1][:_BEAM]
        beam = [
            (*beam[a], b) for a, b in zip(sets[best].tolist(), added[best].tolist(), strict=True)
        ]
        sums, barred = _taken(every, best), clash[np.array(beam)].any(1)
    return found


def fullest(start: Guess) -> dict[int, float]:
    """The places that are followed one by one, with their loads."""
    loads = {number: place[0] for number, place in start.places.items()}
    return {n: loads[n] for n in sorted(loads, key=loads.__getitem__)[-_PLACES:]}


def may_help(start: Guess, followed: Mapping[int, float], single: Guess) -> bool:
    """Whether a move saves time or RAM, or relieves one of the fullest places."""
    if single.time < start.time * (1 - _SLIVER) or single.ram < start.ram:
        return True
    places = single.places
    return any(places.get(number, _ABSENT)[0] < load for number, load in followed.items())


def _singles(
    start: Guess, singles: Sequence[Guess], here: Mapping[int, float], load: Numbers
) -> _Sums:
    rows, new_peaks = [], []
    for each in singles:
        places = each.places
        rows.append([places.get(number, _ABSENT)[0] for number in here])
        new_peaks.append(max([places[n][0] for n in places.keys() - here.keys()], default=0))
    loads, new_peak = np.array(rows, np.float32), np.array(new_peaks, np.float32)
    rams, times = np.array([(x.ram - start.ram, x.time - start.time) for x in singles], "f4").T
    changes = loads - load
    usual = np.sort(changes, 1)[:, changes.shape[1] // 2].clip(-start.ram)
    stack = rams - np.maximum(loads.max(1), new_peak) + load.max()
    return _Sums(np.ascontiguousarray(changes.T), usual, new_peak, stack, times)


def _taken(sums: _Sums, chosen: NDArray[np.intp]) -> _Sums:
    return _Sums(*[each.take(chosen, -1) for each in sums])


def _added(own: _Sums, single: _Sums) -> _Sums:
    """Each set with its single. Two deeper stacks are not deeper still."""
    deeper = np.maximum(own.stack, single.stack)
    return _Sums(
        own.loads + single.loads,
        own.usual + single.usual,
        np.maximum(own.new_peak + single.usual, single.new_peak + own.usual),
        np.where(deeper > 0, deeper, own.stack + single.stack),
        own.time + single.time,
    )
