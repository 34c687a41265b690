"""Find several moves that pay only together.

Where three places tie for the peak, a move that relieves one of them saves nothing. So moves are
added up place by place, and a beam follows the sums that bring a softened peak down.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dilithium_lab.engine.search.forecast import Guess
from dilithium_lab.engine.search.points import Weighed

Numbers = NDArray[np.float32]

_MOST_MOVES, _BEAM = 4, 16
# A place that is so many bytes below the peak weighs 1/e of one that is at the peak.
_SOFTNESS = 64
_ABSENT = (-1e9, 0, 0)


class Combination(NamedTuple):
    ram: float
    time: float
    singles: tuple[int, ...]


class _Sums(NamedTuple):
    """What each of several sets of moves changes. The first axis runs over the sets."""

    loads: Numbers
    """At each place of the start."""
    usual: Numbers
    """At most of those places."""
    new_peak: Numbers
    """The highest load at a place that the start lacks."""
    stack: Numbers
    time: Numbers


def combinations(
    start: Guess, singles: Sequence[Guess], touched: Sequence[int], front: Sequence[Weighed]
) -> list[Combination]:
    """The sets of `singles` that would better `front`, and share no bit of `touched`."""
    if len(singles) < 2 or not start.places:
        return []
    load = np.array([each[0] for each in start.places.values()], np.float32)
    single = _singles(start, singles, load)
    rams, times = np.array([(each.ram, each.time) for each in front], np.float32).T.clip(1)
    # Below the front's least RAM, any time is welcome.
    curve = np.log([rams[0] / 2, *rams]), np.log([50 * times[0], *times])
    clash = np.array([[a & b != 0 for b in touched] for a in touched])
    beam: list[tuple[int, ...]] = [(n,) for n in range(len(singles))]
    sums, barred, found = single, clash | np.tri(len(singles), dtype=bool), []
    for _ in range(_MOST_MOVES - 1):
        every = _added(sums, single)
        loads = np.concatenate([load + every.loads, every.new_peak[..., None]], 2)
        peak, time = loads.max(2), np.where(barred, np.inf, start.time + every.time)
        ram = peak + start.ram - load.max() + every.stack
        better = time < np.append(np.inf, times)[np.searchsorted(rams, ram, "right")]
        for a, b in np.argwhere(better).tolist():
            found.append(Combination(ram.item(a, b), time.item(a, b), (*beam[a], b)))
        ties = np.exp(((loads - peak[..., None]) / _SOFTNESS).clip(-30)).sum(2)
        soft = ram + _SOFTNESS * (np.log(ties) - 1)
        score = np.log(time.clip(1)) - np.interp(np.log(soft.clip(1)), *curve)
        # Equal scores are nearly always one set in two orders.
        scores, best = np.unique(score.round(5), return_index=True)
        if not len(best := best[scores < np.inf][:_BEAM]):
            break
        chosen = np.unravel_index(best, score.shape)
        beam = [(*beam[a], b) for a, b in np.transpose(chosen).tolist()]
        sums, barred = _Sums(*(each[chosen] for each in every)), clash[np.array(beam)].any(1)
    return found


def _singles(start: Guess, singles: Sequence[Guess], load: Numbers) -> _Sums:
    here, rows, new_peaks = start.places, [], []
    for each in singles:
        places = each.places
        rows.append([places.get(number, _ABSENT)[0] for number in here])
        new_peaks.append(max([places[n][0] for n in places.keys() - here.keys()], default=0))
    loads, new_peak = np.array(rows, np.float32), np.array(new_peaks, np.float32)
    rams, times = np.array([(x.ram - start.ram, x.time - start.time) for x in singles], "f4").T
    changes = loads - load
    usual = np.sort(changes, 1)[:, changes.shape[1] // 2].clip(-start.ram)
    stack = rams - np.maximum(loads.max(1), new_peak) + load.max()
    return _Sums(changes, usual, new_peak, stack, times)


def _added(sets: _Sums, single: _Sums) -> _Sums:
    """Each set with each single. Two deeper stacks are not deeper still."""
    own = _Sums(*(each[:, None] for each in sets))
    deeper = np.maximum(own.stack, single.stack)
    return _Sums(
        own.loads + single.loads,
        own.usual + single.usual,
        np.maximum(own.new_peak + single.usual, single.new_peak + own.usual),
        np.where(deeper > 0, deeper, own.stack + single.stack),
        own.time + single.time,
    )
