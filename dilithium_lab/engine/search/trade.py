"""The front on three axes: the schedules that no other beats in RAM, flash and time at once."""

import math
from collections.abc import Iterable, Iterator

from dilithium_lab.engine.search.fitting import Limits
from dilithium_lab.engine.search.image import counting, fit, nearest
from dilithium_lab.engine.search.points import Point, pareto
from dilithium_lab.engine.search.stock import Candidate, Stock
from dilithium_lab.engine.search.walker import RESOLUTION

_FLASH_RESOLUTION = 0.02
_RAM_LEVELS = 5
_MUCH_FASTER, _NEARLY_AS_SMALL = 0.9, 1.1
# A longer front is of an operation with so many options that more walks would be slow.
_SHORT_FRONT = 40


def trade(stock: Stock, flash: int | None = None, progress: bool = False) -> list[Point]:
    """By rising flash. It weighs the usual front and the smallest schedule, in each form."""
    with counting([stock], progress):
        found = (each for each in _candidates(stock) if flash is None or each.flash <= flash)
        return [each.point for each in _unbeaten(map(stock.settled, _unbeaten(found)))]


def front_within(stock: Stock, flash: int, progress: bool = False) -> list[Point]:
    """By rising RAM, the front of the schedules that take at most so much flash."""
    usual = [x for each in stock.usual for x in stock.priced([each.options])]
    if all(each.flash <= flash for each in usual):
        return stock.usual
    fastest = fit([stock], Limits((math.inf,), flash), progress)[0]
    with counting([stock], progress):
        found = [fastest, *_candidates(stock)]
        found += _walked(stock, flash, fastest.ram)
    fitting = {each.options: each for each in found if each.flash <= flash}
    front = pareto(each.point for each in fitting.values())
    return pareto((stock.settled(fitting[each.options]).point for each in front), RESOLUTION)


def _candidates(stock: Stock) -> list[Candidate]:
    found = [x for each in stock.usual for x in stock.priced([each.options])]
    walked = [*nearest([stock], Limits((math.inf,), flash=0))]
    walked += _nearly_as_small(stock, walked[0])
    if len(found) <= _SHORT_FRONT:
        for flash in (0, 2 * walked[0].flash):
            walked += _walked(stock, flash, found[-1].ram)
    for forms in stock.spaces:
        found += stock.seeds(forms)
        found += stock.priced(stock.moved(forms, each.options, {}) for each in walked)
    return found


def _nearly_as_small(stock: Stock, smallest: Candidate) -> Iterator[Candidate]:
    """The last few bytes may cost much time, so take the much faster ones met on the way."""
    forms, time = stock.task.menu.forms, smallest.time
    alike = (x for x in stock.known if forms(x.options) == forms(smallest.options))
    for each in sorted(alike, key=lambda x: (x.flash, x.time)):
        if each.time < time * _MUCH_FASTER and each.flash <= smallest.flash * _NEARLY_AS_SMALL:
            time = each.time
            yield each


def _walked(stock: Stock, flash: int, most_ram: int) -> Iterator[Candidate]:
    """The nearest to this flash in a few amounts of RAM, most of them small."""
    least = min(stock.usual[0].ram, most_ram)
    for level in range(1, _RAM_LEVELS + 1):
        ram = least * (most_ram / least) ** (level / (_RAM_LEVELS + 1)) ** 1.5
        yield from nearest([stock], Limits((ram,), flash))


def _unbeaten(candidates: Iterable[Candidate]) -> list[Candidate]:
    """A sliver of flash does not make up for more RAM and time, but for the smallest of all."""
    ranked = sorted(set(map(_figures, listed := list(candidates))))
    by_figures = {_figures(each): each for each in listed}
    kept: list[tuple[float, int, int]] = []
    least = min((flash for _, _, flash in ranked), default=0)
    for time, ram, flash in ranked:
        slack = 1 if flash == least else 1 + _FLASH_RESOLUTION
        if not any(x <= ram and size <= flash * slack for _, x, size in kept):
            kept.append((time, ram, flash))
    return sorted((by_figures[each] for each in kept), key=lambda x: (x.flash, x.ram))


def _figures(candidate: Candidate) -> tuple[float, int, int]:
    return candidate.time, candidate.ram, candidate.flash
