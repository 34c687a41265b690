"""The header of a memory map: what each of its columns means."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from allocator.errors import InputError

# Of two columns with one meaning, that with a name after the bar gives way to the other.
_NAMES = {
    "id": "id buffer buffer_id | name variable var symbol tensor object label",
    "lower": "lower begin start | first from birth born alloc allocated",
    "upper": "upper end | last final through to until stop death dies free freed",
    "live": "| live alive lifetime lifetimes range ranges phase phases stage stages",
    "size": "size | bytes nbytes length len",
    "unit": "unit units",
    "alignment": "alignment align | aligned",
    "gaps": "gaps | gap",
    "offset": "offset | off ofs",
    "address": "address addr | vma",
    "base": "base",
    "memory": "memory memories | mem bank",
    "secret": "secret | sensitive",
    "alias": "alias aliases | aliased renames same_as in_place inplace view",
}
_FIELDS = {name: role for role, names in _NAMES.items() for name in names.split() if name != "|"}
_FIRST_CHOICES = {name for names in _NAMES.values() for name in names.partition("|")[0].split()}

# Words that may stand beside a name without changing its meaning.
_OF_TIME = "time step moment phase stage line cycle tick op index use used live alive lifetime at"
_OF_BYTES = "in b byte bytes hex dec decimal buffer buf"
_OF_PLACE = f"{_OF_BYTES} arena pool ram sram mem memory start base absolute abs fixed pinned"
_QUALIFIERS = {
    "id": "buffer buf variable var tensor symbol object",
    "lower": f"{_OF_TIME} inclusive incl",
    "upper": f"{_OF_TIME} inclusive incl exclusive excl",
    "live": "live alive used in during range ranges interval intervals",
    "size": f"{_OF_BYTES} total num n tensor k kb kib m mb mib",
    "unit": "size",
    "alignment": f"{_OF_BYTES} required min minimum to",
    "offset": f"{_OF_PLACE} from",
    "base": "address addr arena ram sram memory",
    "address": _OF_PLACE,
    "memory": "name region bank",
    "secret": "is",
    "alias": "of to with",
}
_UNITS = {"k", "kb", "kib", "m", "mb", "mib"}
_INCLUSIVE = {"end", "last", "final", "through", "inclusive", "incl"}
_EXCLUSIVE = {"exclusive", "excl"}
_PLACES = {"location", "loc", "position", "pos", "placement", "at", "where"}
_REQUIRED = ("id", "lower", "upper", "size")


@dataclass
class Columns:
    """The numbers of the columns, counted from 0, by their meaning."""

    titles: list[str]
    single: dict[str, int] = field(default_factory=dict)
    spans: list[tuple[int, int]] = field(default_factory=list)
    """For each live range, the columns of its two ends."""
    inclusive: bool | None = True
    """Whether a buffer is alive at the end of a range; None if the title leaves that open."""
    unit: str = ""
    """The unit that the title of the sizes gives."""

    @property
    def used(self) -> set[int]:
        return {*self.single.values(), *(column for span in self.spans for column in span)}

    def cell(self, row: Sequence[str], role: str) -> str:
        return row[self.single[role]] if role in self.single else ""


def likeness(titles: Sequence[str]) -> int:
    """How many of the four needed columns these titles name."""
    roles = {_meaning(title)[0] for title in titles[:200]}
    if "live" in roles and roles >= {"id", "size"}:
        roles |= {"lower", "upper"}
    return len(roles.intersection(_REQUIRED))


def read_header(titles: Sequence[str]) -> Columns:
    columns = Columns(list(titles))
    found: dict[str, list[int]] = {}
    for number, title in enumerate(titles):
        if role := _meaning(title)[0]:
            found.setdefault(role, []).append(number)
    lowers, uppers = (_ends(titles, found.pop(role, [])) for role in ("lower", "upper"))
    if len(lowers) != len(uppers) and lowers and uppers:
        lowers, uppers = [_chosen(titles, lowers)], [_chosen(titles, uppers)]
    columns.spans = list(zip(lowers, uppers, strict=False))
    if columns.spans:
        found.pop("live", None)
        readings = {_inclusive(titles[column]) for column in uppers}
        if len(readings) > 1:
            raise InputError(_same(titles, uppers))
        columns.inclusive = readings.pop()
    columns.single = {role: _chosen(titles, numbers) for role, numbers in found.items()}
    if "offset" in found:
        columns.single.pop("address", None)
    elif "base" in found and "address" not in found:
        columns.single["address"] = columns.single.pop("base")
    present = {*found, *["lower"] * bool(lowers), *["upper"] * bool(uppers)}
    if "live" in found and not lowers and not uppers:
        present |= {"lower", "upper"}
    if "address" in found and not present & {"lower", "upper"}:
        raise InputError(
            "these columns look like addresses alone; add lower and upper, to say when each "
            "buffer is alive"
        )
    _refuse_near_misses(columns, present)
    for role in _REQUIRED:
        if role not in present:
            names = _NAMES[role].partition("|")[0].split()
            raise InputError(f"a column is missing; add {' or '.join(names)}")
    columns.unit = next((w for w in _words(titles[columns.single["size"]]) if w in _UNITS), "")
    return columns


def may_hold_places(title: str) -> bool:
    """Whether a title might mean offsets, as it does if its cells are numbers."""
    return bool(_PLACES.intersection(_words(title)))


def _words(title: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", title[:200])
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def _meaning(title: str) -> tuple[str, bool]:
    """A title's role, or "", and whether it is a first choice for it."""
    words = _words(title)
    if (whole := "_".join(words)) in _FIELDS:
        return _FIELDS[whole], whole in _FIRST_CHOICES
    if len(words) > 5:
        return "", False
    for role, qualifiers in _QUALIFIERS.items():
        allowed = qualifiers.split()
        numbered = role in ("lower", "upper")
        for name in words:
            rest = [word for word in words if word != name and not (numbered and word.isdigit())]
            if _FIELDS.get(name) == role and all(word in allowed for word in rest):
                return role, name in _FIRST_CHOICES and set(rest) <= {"in", "b", "bytes"}
    return "", False


def _ends(titles: Sequence[str], numbers: list[int]) -> list[int]:
    """Beside `start`, `start2` begins another live range, and `first line` is only a remark."""
    if not any(_meaning(titles[number])[1] for number in numbers):
        return numbers
    return [n for n in numbers if _meaning(titles[n])[1] or re.search(r"\d", titles[n])]


def _chosen(titles: Sequence[str], numbers: list[int]) -> int:
    best = [number for number in numbers if _meaning(titles[number])[1]]
    best = best or [number for number in numbers if _words(titles[number]) == ["name"]] or numbers
    if len(best) > 1:
        raise InputError(_same(titles, best))
    return best[0]


def _same(titles: Sequence[str], numbers: list[int]) -> str:
    return f"columns {titles[numbers[0]]!r} and {titles[numbers[1]]!r} mean the same; keep one"


def _inclusive(title: str) -> bool | None:
    words = set(_words(title))
    if words & _EXCLUSIVE:
        return False
    if words & _INCLUSIVE:
        return True
    return False if "upper" in words else None


def _refuse_near_misses(columns: Columns, present: set[str]) -> None:
    """To ignore a misspelt `alignment` would give a wrong plan, and `my offset` a wrong verdict."""
    if present & {"offset", "address", "base"}:
        present = present | {"offset", "address"}
    absent = sorted(name for name in _FIRST_CHOICES if _FIELDS[name] not in present)
    telling = [name for name in absent if _FIELDS[name] not in ("memory", "unit", "base", "secret")]
    for title in columns.titles:
        if _meaning(title)[0]:
            continue
        for position, word in enumerate(_words(title)):
            names = telling if position else [n for n in absent if n not in ("base", "unit")]
            near = difflib.get_close_matches(word, names, 1, 0.8)
            near = near or [name for name in telling if len(name) > 4 and name in word]
            if near:
                unit = ", in bytes" if near[0] in ("size", "offset", "alignment", "align") else ""
                raise InputError(
                    f"column {title!r} is unknown; name it {near[0]!r} if it is that{unit}, "
                    "or else something unlike it"
                )
