"""The fastest schedules within limits on flash, in any form; or else the nearest limits."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tqdm import tqdm

from allocator.errors import InputError
from allocator.placement import DoesNotFit
from dilithium_lab.engine.c.library import Forms
from dilithium_lab.engine.search.fitting import Choice, Fitting, Limits, Score, image_bytes
from dilithium_lab.engine.search.stock import Candidate, Stock

# A walk takes no more than this from the time, or the flash, of the points that it sets out from.
_MOST_TIME_SAVED = 0.1
_MOST_FLASH_SAVED = 0.3
_SMALLEST_FORMS = 2


def fit(stocks: Sequence[Stock], limits: Limits, progress: bool = False) -> Choice:
    """A schedule for each stock. `DoesNotFit` says which limits could be met instead."""
    if not _common_forms(stocks):
        raise InputError("an export's operations share their C, so give all of them the same forms")
    with counting(stocks, progress):
        score, choice = _best(stocks, limits)
        if score.fits:
            return choice
        raise DoesNotFit(_refusal(stocks, limits, score, choice))


def nearest(stocks: Sequence[Stock], limits: Limits) -> Choice:
    """As `fit`, but where nothing fits, what comes nearest: first in RAM, and then in flash."""
    return _best(stocks, limits)[1]


@contextmanager
def counting(stocks: Sequence[Stock], progress: bool) -> Iterator[None]:
    for stock in stocks:
        _ = stock.usual  # It has a progress bar of its own.
    with tqdm(
        desc="less flash", unit=" schedules", leave=False, disable=not progress or None
    ) as bar:
        for stock in stocks:
            stock.advance = bar.update
        yield


def _best(
    stocks: Sequence[Stock], limits: Limits, *, any_fit: bool = False
) -> tuple[Score, Choice]:
    if found := _usual(stocks, limits):
        return Score(0, 0, 0, 0), found
    fittings = [Fitting(stocks, each, limits) for each in _common_forms(stocks)]
    fittings = [each for each in fittings if all(each.pools)]
    starts = {each: each.best() for each in fittings}
    # These are walked even where they cannot fit, as the nearest is among them.
    by_size = sorted(fittings, key=lambda each: image_bytes(starts[each]))
    by_ram = sorted(by_size, key=lambda each: each.score(starts[each]).ram)
    smallest = {by_size[0], *by_ram[:_SMALLEST_FORMS]}
    times = {each: each.score(each.fastest()).time for each in fittings}
    results: list[tuple[Score, Choice]] = []
    for each in sorted(fittings, key=times.__getitem__):
        fastest = min((score.time for score, _ in results if score.fits), default=math.inf)
        if fastest < math.inf and (any_fit or fastest < times[each] * (1 - _MOST_TIME_SAVED)):
            break
        if each in smallest or _may_fit(starts[each], limits):
            choice = each.run(any_fit=any_fit)
            results.append((each.score(choice), choice))
    return min(results, key=lambda result: result[0])


def _common_forms(stocks: Sequence[Stock]) -> list[Forms]:
    return [each for each in stocks[0].spaces if all(each in stock.spaces for stock in stocks)]


def _usual(stocks: Sequence[Stock], limits: Limits) -> Choice:
    """What would be chosen without a limit on flash, if that fits."""
    found: list[Candidate] = []
    for stock, ram in zip(stocks, limits.rams, strict=True):
        within = [each.options for each in stock.usual if each.ram <= ram]
        found += (stock.measured(stock.settled(each)) for each in stock.priced(within[-1:]))
    one_form = len({stocks[0].task.menu.forms(each.options) for each in found}) == 1
    if len(found) < len(stocks) or not one_form or max(x.flash for x in found) > limits.flash:
        return ()
    return tuple(found) if image_bytes(found) <= limits.image else ()


def _may_fit(start: Choice, limits: Limits) -> bool:
    share = 1 - _MOST_FLASH_SAVED
    alone = max(each.flash for each in start)
    return share * image_bytes(start) <= limits.image and share * alone <= limits.flash


def _refusal(stocks: Sequence[Stock], limits: Limits, score: Score, choice: Choice) -> str:
    """Each way out that it names has been tried."""
    what = stocks[0].task.name if len(stocks) == 1 else "this export"
    each = " for each operation" * (len(stocks) > 1)
    budgets = {
        f"{limits.flash} bytes of flash{each}": limits.flash,
        f"an image of {limits.image} bytes": limits.image,
        "that RAM": min(limits.rams),
    }
    named = " and ".join(text for text, size in budgets.items() if size < math.inf)
    ways, remark = [] if score.ram else [_flash_flags(choice, limits)], ""
    if min(limits.rams) < math.inf:
        roomy, choice = _best(stocks, limits._replace(rams=(math.inf,) * len(stocks)), any_fit=True)
        ram = max(each.ram for each in choice)
        if roomy.fits:
            ways.append(f"--ram {_least_ram(stocks, limits, ram)}")
        elif ways:
            remark = ", and no amount of RAM would do instead"
        else:
            ways += _more_of_both(stocks, limits, {ram, max(x.usual[0].ram for x in stocks)})
    return f"{what} does not fit in {named}; it fits with {', or else '.join(ways)}{remark}"


def _flash_flags(choice: Choice, limits: Limits) -> str:
    sizes = {"flash": max(each.flash for each in choice), "image": image_bytes(choice)}
    return " ".join(f"--{name} {x}" for name, x in sizes.items() if x > getattr(limits, name))


def _more_of_both(stocks: Sequence[Stock], limits: Limits, rams: set[int]) -> Iterator[str]:
    for ram in sorted(rams):
        score, choice = _best(stocks, _raised(limits, ram), any_fit=True)
        if not score.ram:
            yield f"--ram {ram} {_flash_flags(choice, limits)}".strip()


def _least_ram(stocks: Sequence[Stock], limits: Limits, enough: int) -> int:
    """By bisection, the least RAM to which the lower budgets must rise."""
    while not _best(stocks, _raised(limits, enough), any_fit=True)[0].fits:
        enough *= 2  # The walk takes another way under a limit, and may miss what it once found.
    short = int(min(limits.rams))
    while enough - short > 1:
        middle = (short + enough) // 2
        if _best(stocks, _raised(limits, middle), any_fit=True)[0].fits:
            enough = middle
        else:
            short = middle
    return enough


def _raised(limits: Limits, ram: int) -> Limits:
    return limits._replace(rams=tuple(max(each, ram) for each in limits.rams))
