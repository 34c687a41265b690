"""Find the named values in a device's log, among whatever else its console printed."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from allocator.text import printable
from dilithium_lab.reading.console import without_colours, without_stamps
from dilithium_lab.reading.dumps import is_dump_line
from dilithium_lab.vectors.reading import FilePath, TextFile, open_text

HOW_TO_GIVE_A_VERDICT = "write `valid = 1` or `valid = 0`"

# The names of FIPS 204, of NIST's example files and of the reference code, as `_fold` spells them.
_ALIASES = {
    "sigma": ("rhoprime",),
    "mask_seed": ("rhoprime", "rhoprimeprime", "rhodoubleprime", "rhopp"),
    "w1_packed": ("w1encode", "w1encoded", "w1tilde", "w1primeencode"),
    "w1": ("w1prime",),
    "w_approx": ("wprimeapprox", "wapproxprime"),
    "c_tilde_prime": ("cprimetilde",),
    "signature": ("sig", "sigma"),
    "pk": ("publickey",),
    "sk": ("secretkey", "privatekey"),
    "h": ("hint", "hints"),
    "seed": ("xi",),
    "message": ("msg",),
    "context": ("ctx",),
    "rejected": ("reject", "rejection"),
    "valid": ("verified", "accepted", "testpassed", "isvalid", "sigvalid", "signaturevalid"),
}
_SPELLINGS = {"'": "prime", "′": "prime", "~": "tilde", "\u0303": "tilde", "^": "hat"}
_SPELLINGS |= {"\u0302": "hat", "ρ": "rho", "μ": "mu", "σ": "sigma", "ξ": "xi"}

_NAME = r"(?P<name>NTT\(\w+\)|[^\W\d][\w'′″~^\u0302\u0303]{0,40}+)"
_INDEX = r"(?P<index>(?:\[ *\d{0,9}(?:, *\d{1,9})* *\])*+)"
_SIZE = r"(?: ?[(\[](?:len\w*[ =:]*)?\d+(?: ?(?:bytes?|B))?[)\]]| \(hex\))?"
_END_OF_BASE64 = r"(?<=[+-])\w*=+\W*$"
_LABEL = re.compile(
    rf"(?<![\w./\\'])(?![0-9a-fA-F]{{2}}:|{_END_OF_BASE64}){_NAME}{_INDEX}{_SIZE}"
    r"(?: = \w+\([\w *()]{1,60}\)(?=:))?[\"']?[ \t]*(?P<mark>:=?|=>?)"
)
_BARE = re.compile(rf"{_NAME}{_INDEX}{_SIZE}(?:[ \t,;]+(?P<value>.*))?")
# A member of a struct, but not a file such as main.c; or a name before an arrow, a bar or dots.
_LOOSE = re.compile(
    rf"(?:(?P<member>\w\.(?![ch]:))|(?<![\w./\\'])){_NAME}{_INDEX}{_SIZE}"
    r"\s*(?:->|→|\||\bis\b:?|\.{2,}\s*[:=]?|(?(member)[:=]|(?!)))\s*(?=[-\[{\da-fA-F])"
)
_RULED = re.compile(r"[-=*]{2,}+ *(.{1,60}?) *[-=*]{2,}")
_TAGS = re.compile(r"(?:\s*(?![0-9a-fA-F]+:)[A-Za-z_][\w./-]*(?::\d+)?:(?=\s|$))*+\s*")
_OPERAND = re.compile(r"([\w']+|\))(?:\[\d+\])* ?[-+*·∘] ?$")
_DATA = re.compile(r"(?:0[xX]|[\s0-9a-fA-F,;:\[\]{}()\\+-])++")
_LONG_DATA = re.compile(r"[0-9a-fA-F]{16}|(?:\b(?:0x)?[0-9a-fA-F]+[\s,:-]++){8}")
_QUANTITY = re.compile(r"\d[\d.,]* ?(?:bytes?|[mµu]?s|cycles|ticks)\b|\d+ B\b")
_REMARK = re.compile(r" [(\[](?:\d[\d.,]* ?[A-Za-zµ]+|len\w*[ =:]*\d+)[)\]]$| (?:#|//) .*")

_YES = r"ok|pass(?:ed)?|success(?:ful|fully)?|succeeded|valid|verified|accept(?:ed)?|true|yes|good"
_NO = (
    r"fail(?:s|ed|ure)?|invalid|reject(?:ed)?|false|no|bad|error|mismatch|nok|unsuccessful"
    rf"|wrong|incorrect|not (?:{_YES})"
)
_SUBJECT = r"(?:\w{0,40}verif\w*|sig(?:nature)?|result|verdict|status|ret|rc)"
_ABOUT = rf"\b(?:{_SUBJECT}\W+?(?:(?:is|was|check|returned)\W+?)?)+"
_ASKED = rf"(?:{_YES})\s*[?=:]+\s*"
_ACCEPTS = re.compile(
    rf"{_ABOUT}(?:LAB_)?(?!{_ASKED}0\W*$)(?:{_YES})\b|^\W*(?:valid|accepted|pass(?:ed)?)\W*$", re.I
)
_REJECTS = re.compile(
    rf"{_ABOUT}(?:(?:{_NO})\b(?! error)|(?<=[ =])-\d+\b)"
    rf"|{_ABOUT}{_ASKED}(?:false|no)\W*$"
    r"|(?:not|n't) (?:be )?verif(?:y|ied)\b|signatures? (?:do|does|did)(?: not|n't) match"
    r"|^\W*(?:invalid|fail(?:ed)?)\W*$"
    r"|^(?=.*(?:verif|signature)).*"
    r"(?<!\b0 )(?<!no )(?<![a-z])(?:invalid|bad|rejected|failed)(?![a-z])",
    re.IGNORECASE,
)
_CODE = re.compile(rf"\b({_SUBJECT})(?: returned|\s*[=:])\s*\d+\W*$", re.IGNORECASE)
_ACCEPTED = re.compile(r"(?:\S+: )*accept(?:ed)?(?:\s*[=:]\s*(\w+))?\W*$", re.IGNORECASE)


@dataclass(frozen=True)
class Entry:
    """One value of a log. `index` picks a part of it. Text is parsed when it is compared."""

    name: str
    index: tuple[int, ...]
    value: Any
    place: str = ""
    more: list[str] = field(default_factory=list)  # the lines on which the text goes on


@dataclass
class Log:
    """`unknown` names what looks like data and is no value of ours."""

    entries: list[Entry] = field(default_factory=list)
    skipped: int = 0
    unknown: list[str] = field(default_factory=list)


class Names:
    """Our names, by any of their spellings."""

    def __init__(self, names: Collection[str]) -> None:
        self._by_spelling = {alias: name for name in names for alias in _ALIASES.get(name, ())}
        self._by_spelling |= {_fold(name): name for name in names}

    def get(self, spelling: str) -> str | None:
        return self._by_spelling.get(_fold(spelling))

    def nearest(self, spelling: str) -> str | None:
        """The name of which `spelling` is likely a slip."""
        folded = _fold(spelling)
        # `s2_hat` is no slip for `s1_hat`, and short names all look alike.
        digits = re.findall(r"\d", folded)
        alike = [s for s in self._by_spelling if len(s) > 4 and re.findall(r"\d", s) == digits]
        close = difflib.get_close_matches(folded, [s for s in alike if s[0] == folded[:1]], 1, 0.8)
        return self._by_spelling[close[0]] if close else None


def read_log(path: FilePath, names: Names, unit: str) -> Log:
    """`unit` is the word that opens an attempt or a case."""
    log = Log()
    heading = re.compile(rf"\W*{unit}\W{{0,4}}?(\d{{1,9}})\b(?:\W*$|[:,;]?\s(?=\S))", re.IGNORECASE)
    last: Entry | None = None
    last_tags, in_data = "", False
    with open_text(path) as file:
        for raw in file.lines():
            line = without_stamps(without_colours(raw).replace("\0", ""), keep_module=True).strip()
            tags = _prefix(line)
            body = line.removeprefix(last_tags).strip()
            if last and body and _goes_on(body, names):
                last.more.append(body)
                continue
            if not line:
                continue
            found: list[Entry] = []
            if opening := heading.match(line, len(tags)):
                found.append(Entry(unit, (), opening[1], f"line {file.line}"))
                line = line[opening.end() :]
            named = len(log.unknown)
            if not line.startswith(("#", "//")):
                found += _entries(line, file, names, log)
            # Data under no name that we can find may be the very value that differs.
            is_data = not found and bool(_LONG_DATA.search(line[:400]))
            if is_data and not in_data and named == len(log.unknown):
                log.unknown.append(f"the data in line {file.line}")
            in_data = is_data
            log.entries += found
            log.skipped += not found
            last = (
                found[-1] if found and found[-1].name not in (unit, "valid", "rejected") else None
            )
            last_tags = _tags_before(tags, names)
    return log


def verdict(value: Any) -> bool | None:
    """What a word such as `true`, `OK` or `0` says, if it is one."""
    word = str(value).strip(" .!,;\"'")
    if re.match(rf"(?:{_NO}|0|none)\b", word, re.IGNORECASE):
        return False
    return True if re.match(rf"(?:{_YES}|1)\b", word, re.IGNORECASE) else None


def _goes_on(line: str, names: Names) -> bool:
    """Whether a line has nothing but more of the value before it."""
    if (label := _LABEL.match(line)) and names.get(label["name"]):
        return False
    return bool(_DATA.fullmatch(line) and re.search(r"[\w\[\]{}]", line)) or is_dump_line(line)


def _entries(line: str, file: TextFile, names: Names, log: Log) -> list[Entry]:
    place = f"line {file.line}"
    found = []
    line = re.sub(r"(?<=[\w\]])(?:\.|->)(?:vec|coeffs)\b", "", line)  # the reference code's types
    for label, value in _pairs(line, names):
        name = names.get(label["name"])
        operand = _OPERAND.search(line[max(0, label.start() - 60) : label.start()])
        if name is None or (operand and (operand[1] == ")" or names.get(operand[1]))):
            if _LONG_DATA.search(value[:200]):
                _note_unknown((operand[0] if operand else "") + label["name"], file, names, log)
        elif _is_value(name, label, value):
            index = tuple(map(int, re.findall(r"\d+", label["index"])))
            found.append(Entry(name, index, value, place))
    if not any(entry.name in ("valid", "rejected") for entry in found):
        words = line if len(line) <= 400 else f"{line[:200]} {line[-200:]}"
        found += [Entry(name, (), said, place) for name, said in _verdicts(words, names, log)]
    return found


def _verdicts(line: str, names: Names, log: Log) -> Iterator[tuple[str, str]]:
    """A verdict in the device's own words, as one of ours."""
    if names.get("valid"):
        if _REJECTS.search(line):
            yield "valid", "0"
        elif _ACCEPTS.search(line):
            yield "valid", "1"
        elif code := _CODE.search(line):
            # C returns 0 for a valid signature, and other languages for an invalid one.
            log.unknown.append(f"{printable(code[1])} ({HOW_TO_GIVE_A_VERDICT})")
    elif names.get("rejected") and (accepted := _ACCEPTED.match(line)):
        yield "rejected", "yes" if verdict(accepted[1] or "yes") is False else "no"


def _pairs(line: str, names: Names) -> Iterator[tuple[re.Match[str], str]]:
    """Each name in a line, with the text up to the next."""
    labels = list(_LABEL.finditer(line))
    for label, after in zip(labels, [*labels[1:], None], strict=False):
        value = line[label.end() : after.start() if after else None]
        # With nothing before the next name, it is a logger's tag.
        if after is None or value.strip():
            yield label, _REMARK.sub("", value.removesuffix(', "')).strip(" \t,;|")
    if not any(names.get(label["name"]) for label in labels):
        for loose in _LOOSE.finditer(line[:200]):
            if names.get(loose["name"]) and _is_data(value := line[loose.end() :]):
                yield loose, _REMARK.sub("", value).strip(" \t,;|")
                return
    tags = _prefix(line)
    ruled = _RULED.fullmatch(line, len(tags))
    if all(label.end() <= len(tags) for label in labels) and (
        bare := _BARE.fullmatch(line, *(ruled.span(1) if ruled else (len(tags), len(line))))
    ):
        value = bare["value"] or ""
        if re.fullmatch(r"[0-9a-fA-F]{2,}", bare["name"]):
            return
        if not value or _is_data(value) or bare["name"].lower() == "rejected":
            yield bare, value


def _is_data(value: str) -> bool:
    return bool(_LONG_DATA.match(value.lstrip("[{ -").removeprefix("0x")))


def _is_value(name: str, label: re.Match[str], value: str) -> bool:
    """A banner may use one of our names, as in `pk: 1312 bytes`, `k = 4` or `signature: done`."""
    if _QUANTITY.match(value) or (name == "K" and value.isdecimal() and len(value) < 3):
        return False
    if name == "valid":
        return bool(value)
    if name in ("rejected", "message", "context") or _LONG_DATA.search(value[:200]):
        return True
    prose = re.match(r"[A-Za-z]+(?:[ .!]|$)", value) and not _DATA.fullmatch(value)
    return not prose or (label.groupdict().get("mark") == "=" and verdict(value) is None)


def _note_unknown(spelling: str, file: TextFile, names: Names, log: Log) -> None:
    if spelling.isidentifier() and (near := names.nearest(spelling)):
        raise file.error(f"unknown value {spelling!r}; write {near}, or leave the line out")
    log.unknown.append(printable(spelling))


def _prefix(line: str) -> str:
    """The words such as `main:` with which a line starts."""
    tags = _TAGS.match(line)
    return tags[0] if tags else ""


def _tags_before(tags: str, names: Names) -> str:
    """The logger's part of them, which the next lines of a long value repeat."""
    words = tags.split()
    return " ".join(words[:-1] if words and names.get(words[-1][:-1]) else words)


def _fold(name: str) -> str:
    name = re.sub(r"^NTT\((\w+)\)$", r"\1hat", unicodedata.normalize("NFKD", name))
    return "".join(_SPELLINGS.get(c, c) for c in name.lower() if c not in "_ ")
