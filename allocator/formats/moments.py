"""When each row of a memory map is alive: ranges of numbers, or of named phases."""

import re
from collections.abc import Callable, Collection, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import combinations

from allocator.errors import InputError
from allocator.formats.cells import is_blank, is_number, parse_integer
from allocator.formats.rows import Row, Sheet, at_line
from allocator.text import printable

Span = tuple[int, int]
"""The first moment alive, and the first dead again."""

MAX_UNORDERED_PHASES = 100

_Ends = tuple[str, str, bool | None]
"""A range as it is written, and whether its end is a part of it."""
_ALWAYS = {"all", "always", "*", "all phases"}
_LASTING = {"global", "static", "persistent", "permanent", "forever", "any", "both", "throughout"}
_NUMBER = r"-?(?:0x[0-9a-f]+|\d+)"
_RANGE = re.compile(
    rf"\[\s*({_NUMBER})\s*(?:[,;:]|\.\.)\s*({_NUMBER})\s*([\])])"
    rf"|({_NUMBER})(?:\s*(?:[-–]|\.\.|to)\s*({_NUMBER}))?",
    re.IGNORECASE,
)
_LIST = re.compile(r"\s*(?:[|,;+/&\n]|\band\b)\s*")
_THROUGH = re.compile(r"\s*(?:\.{2,3}|->|[→–]|\sto\s|\s-\s)\s*")
_LOWEST_ADDRESS = 0x10000


def read_spans(
    sheet: Sheet, phases: Sequence[str], note: Callable[[str], None]
) -> tuple[list[list[Span]], list[str]]:
    """The live ranges of each row, and the phases in order, if the moments have names."""
    phases = phases or sheet.phases
    if sheet.columns.spans:
        written = [_from_pairs(sheet, row) for row in sheet.rows]
    else:
        written = _from_lists(sheet, phases)
    cells = {cell for ranges in written for ends in ranges for cell in ends[:2]}
    numbered = any(map(is_number, cells)) and not {_key(c) for c in cells} <= set(map(_key, phases))
    if not numbered:
        return _named(sheet, written, phases, note)
    if sheet.columns.inclusive is None:
        title = sheet.columns.titles[sheet.columns.spans[0][1]]
        raise InputError(
            f"column {title!r} can be read in two ways; name it 'end' if a buffer is still alive "
            "at that moment, or 'upper' if it is not"
        )
    if phases and phases is not sheet.phases:
        raise InputError("the moments are numbers, so they have no phases to order; drop --phases")
    spans = []
    for row, ranges in zip(sheet.rows, written, strict=True):
        with at_line(row.line):
            spans.append([_numbered(*ends) for ends in ranges])
    if not sheet.columns.spans:
        note("a range such as 2-5 is read with both its ends; write [2,5) to leave the last out")
    return spans, []


def refuse_addresses(sheet: Sheet, spans: list[list[Span]], sizes: list[int]) -> None:
    """A linker's map has `start` and `end` too. As moments, they would let all buffers share."""
    if not sheet.columns.spans:
        return
    first, last = sheet.columns.spans[0]
    ranges = [own[0] for own in spans]
    fitting = [size for (a, b), size in zip(ranges, sizes, strict=True) if abs(b - a - size) <= 1]
    high = min(ranges)[0] >= _LOWEST_ADDRESS
    if all(row.cells[last].lower().startswith("0x") for row in sheet.rows):
        roomy = all(b - a >= size - 1 for (a, b), size in zip(ranges, sizes, strict=True))
        suspect = (high and roomy) or (2 * len(fitting) > len(sizes) and max(fitting) >= 8)
    else:
        ours = sheet.columns.titles[first] == "lower"
        telling = high or (not ours and len(sizes) > 1 and min(sizes) >= 16)
        suspect = len(fitting) == len(sizes) and telling and max(sizes) >= 16
    if suspect:
        titles = sheet.columns.titles
        raise InputError(
            f"{titles[first]!r} and {titles[last]!r} look like addresses, but must say when a "
            "buffer is alive; name the first 'address', and give the moments as lower and upper, "
            "in decimal from 0"
        )


def _from_pairs(sheet: Sheet, row: Row) -> list[_Ends]:
    ranges: list[_Ends] = []
    for number, (first, last) in enumerate(sheet.columns.spans):
        lower, upper = row.cells[first], row.cells[last]
        if number and is_blank(lower) and is_blank(upper):
            continue
        for column in (first, last):
            if not row.cells[column]:
                raise InputError(
                    f"line {row.line}: {printable(sheet.columns.titles[column])} is missing; "
                    "fill it in, or delete the row"
                )
        lowers, uppers = _several(lower), _several(upper)
        if len(lowers) != len(uppers):
            raise InputError(
                f"line {row.line}: {lower!r} and {upper!r} do not pair up; "
                "give each range a start and an end"
            )
        ranges += [(a, b, sheet.columns.inclusive) for a, b in zip(lowers, uppers, strict=True)]
    return ranges


def _several(cell: str) -> list[str]:
    if cell.isalnum() or is_number(cell):
        return [cell]
    if re.fullmatch(r"\d+(\s+\d+)+", cell):
        return cell.split()
    return re.split(r"\s*(?:[|;+&]|,(?!\d))\s*", cell)


def _from_lists(sheet: Sheet, phases: Sequence[str]) -> list[list[_Ends]]:
    cells = [sheet.columns.cell(row.cells, "live") for row in sheet.rows]
    items = {_key(item) for cell in cells for item in _LIST.split(cell)}
    known = set(map(_key, phases)) or {end for item in items for end in _THROUGH.split(item)}
    written = []
    for row, cell in zip(sheet.rows, cells, strict=True):
        ranges: list[_Ends] = []
        if not phases and not _RANGE.sub("", cell).strip(" ,;|+"):
            for lower, upper, bracket, first, last in _RANGE.findall(cell):
                ranges.append((lower or first, upper or last or first, bracket != ")"))
        else:
            for item in filter(None, _LIST.split(cell)):
                ranges += [(a, b, True) for a, b in _phase_ranges(item, known, bool(phases))]
        if not ranges or is_blank(cell):
            raise InputError(f"line {row.line}: the lifetime is missing; fill it in")
        written.append(ranges)
    if not phases:
        names = {end for ranges in written for ends in ranges for end in ends[:2]}
        _refuse_unclear_lists(names)
        _refuse_unclear_ranges(sheet.columns.titles[sheet.columns.single["live"]], cells, names)
    return written


def _phase_ranges(item: str, known: set[str], complete: bool) -> list[tuple[str, str]]:
    """A space or a hyphen separates phases only beside one that is known to be a phase."""
    if (complete and _key(item) in known) or _key(item) in _ALWAYS:
        return [(item, item)]
    if len(ends := _THROUGH.split(item)) == 2:
        return [(ends[0], ends[1])]
    if len(words := item.split()) > 1 and known.intersection(map(_key, words)):
        return [span for word in words for span in _phase_ranges(word, known, complete)]
    if len(ends := item.split("-")) == 2 and known.intersection(map(_key, ends)):
        return [(ends[0], ends[1])]
    return [(item, item)]


def _refuse_unclear_lists(names: set[str]) -> None:
    """`keygen sign` and `sign verify` may be two phases, or three of which they share one."""
    holders: dict[str, str] = {}
    for name in sorted(map(_key, names)):
        for word in re.split(r"[ -](?!\d)", name):
            if holders.setdefault(word, name) != name:
                raise InputError(
                    f"{holders[word]!r} and {name!r} may each be one phase or several; "
                    "put | between phases, or list them all with --phases A,B,C"
                )


def _refuse_unclear_ranges(title: str, cells: list[str], names: set[str]) -> None:
    """Taken for single moments, these would let a buffer share with all that lies within them."""
    if all(re.fullmatch(r"\d+\s*,\s*\d+", cell) for cell in cells):
        raise InputError(
            f"the lifetime {cells[0]!r} may be a range or two moments; "
            "write 2-5 for a range, or 2|5 for moments"
        )
    if len(names) > 1 and not re.search("(?i)phase|stage", title):
        for name in sorted(names):
            if re.search(r"\w-[^\W\d]", name):
                raise InputError(
                    f"{name!r} may be one phase or a range; list the phases with --phases A,B,C"
                )


def _refuse_false_phases(names: Collection[str]) -> None:
    """A phase of its own shares with all others, which is not what these are likely to mean."""
    for name in names:
        if not re.search(r"[^\W\d]", re.sub("(?i)0x[0-9a-f]+", "", name)):
            raise InputError(
                f"{name!r} is neither a moment nor a phase; write a range as 2-5, or as [2,5) to "
                "leave its end out"
            )
        if _key(name) in _LASTING and len(names) > 1:
            raise InputError(
                f"{name!r} may be one phase or all of them; write `all`, or list the phases with "
                "--phases A,B,C"
            )


def _numbered(first: str, last: str, inclusive: bool | None) -> Span:
    lower, upper = parse_integer("lower", first), parse_integer("upper", last)
    if upper < lower:
        raise InputError(f"the lifetime is reversed: it runs from {lower} to {upper}; swap them")
    return lower, upper + bool(inclusive)


def _key(name: str) -> str:
    return " ".join(name.casefold().split())


def _named(
    sheet: Sheet, written: list[list[_Ends]], phases: Sequence[str], note: Callable[[str], None]
) -> tuple[list[list[Span]], list[str]]:
    order = list(phases) or _settled_order(written)
    numbers = {_key(name): number for number, name in enumerate(order)}
    if len(numbers) < len(order):
        raise InputError("a phase is listed twice; give each its own name")

    def span(first: str, last: str, inclusive: bool | None) -> Span:
        for name in (first, last):
            if _key(name) not in numbers and _key(name) not in _ALWAYS:
                raise InputError(f"unknown phase {name!r}; add it to {printable(','.join(order))}")
        lower, upper = numbers.get(_key(first), 0), numbers.get(_key(last), len(order))
        if upper < lower:
            raise InputError(f"the lifetime is reversed: {last!r} comes before {first!r}")
        if lower == upper and inclusive is False:
            raise InputError(
                f"it would never be alive, as its end, {last!r}, is left out; "
                "name that column 'end' if it gives the last phase alive"
            )
        return lower, min(upper + (inclusive is not False), len(order))

    spans = []
    for row, ranges in zip(sheet.rows, written, strict=True):
        with at_line(row.line):
            spans.append([span(*ends) for ends in ranges])
    listed = ", ".join(f"{number} {printable(name)}" for number, name in enumerate(order))
    note(f"the phases are these moments: {listed}")
    return spans, order


def _settled_order(written: list[list[_Ends]]) -> list[str]:
    """An order in which no range is reversed, provided that all such orders give one problem."""
    ranges = [ends for ranges in written for ends in ranges]
    names: dict[str, str] = {}
    for name in (name for ends in ranges for name in ends[:2] if _key(name) not in _ALWAYS):
        names.setdefault(_key(name), name)
    if len(names) > MAX_UNORDERED_PHASES:
        raise InputError(
            f"{len(names):,} phases are more than the limit of {MAX_UNORDERED_PHASES}; "
            "give their order with --phases A,B,C, or number them"
        )
    _refuse_false_phases(names.values())
    spans = {(_key(a), _key(b)): bool(closed is not False) for a, b, closed in ranges}
    half_open = next((a for a, b in spans if (a in names) != (b in names)), None)
    spans = {ends: closed for ends, closed in spans.items() if names.keys() >= set(ends)}
    before = {key: [a for a, b in spans if b == key != a] for key in names}
    try:
        order = list(TopologicalSorter(before).static_order())
    except CycleError as error:
        circle = " to ".join(repr(names[key]) for key in error.args[1])
        raise InputError(f"the lifetimes run in a circle, from {circle}; swap one") from None
    earlier: dict[str, set[str]] = {}
    for key in order:
        earlier[key] = set(before[key]).union(*(earlier[other] for other in before[key]))

    def starts_in_time(start: str, end: str, closed: bool) -> bool | None:
        if start == end:
            return closed
        return True if start in earlier[end] else False if end in earlier[start] else None

    doubt = half_open and f"what is alive with the range from {half_open!r}"
    for ((a, b), closed), ((c, d), _) in combinations(spans.items(), 2):
        meets = starts_in_time(a, d, closed), starts_in_time(c, b, closed)
        if None in meets and False not in meets and (a != b or c != d):
            one, other = (repr(x) if x == y else f"{x!r} to {y!r}" for x, y in ((a, b), (c, d)))
            doubt = f"whether {one} overlaps {other}"
            break
    if doubt:
        raise InputError(
            f"the order of the phases decides {doubt}, and the file doesn't settle it; give the "
            f"order, as in --phases {printable(','.join(names.values()))}"
        )
    return [names[key] for key in order] or ["always"]
