"""Read a .rsp file one record at a time, with its fields in any order and by their usual names."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from allocator.errors import InputError, choose
from allocator.text import printable
from dilithium_lab.reading import InputWarning, parse_bytes
from dilithium_lab.spec.arguments import PREHASHES
from dilithium_lab.spec.parameters import SETS
from dilithium_lab.vectors.kat import SEED_BYTES
from dilithium_lab.vectors.reading import TextFile

INTERFACES = ("pure", "internal", *PREHASHES)

_SPELLINGS = {
    "count": ("tcid",),
    "seed": (),
    "xi": ("keyseed", "keygenseed", "zeta"),
    "rnd": ("rng", "rand", "random", "randomness", "coins", "signseed"),
    "msg": ("message", "m"),
    "ctx": ("context",),
    "mu": (),
    "pk": ("pkey", "pub", "publickey"),
    "sk": ("skey", "priv", "secretkey", "privatekey"),
    "sm": (),
    "sig": ("signature",),
    "mlen": ("msglen",),
    "ctxlen": ("contextlen",),
    "smlen": (),
    "siglen": (),
    "pklen": (),
    "sklen": (),
    "interface": ("hashalg", "hash", "prehash", "ph"),
    "valid": ("result", "testpassed"),
}
_FIELDS = {spelling: name for name, more in _SPELLINGS.items() for spelling in (name, *more)}
_LENGTH_OF = {"msg": "mlen", **{name: f"{name}len" for name in ("ctx", "sm", "sig", "pk", "sk")}}
_ANSWERS = ("msg", "mu", "pk", "sk", "sm", "sig", "valid")
_MAY_BE_BLANK = ("msg", "ctx", "rnd", "interface")
_KEY_SEED_BYTES = {p.seed_bytes for p in SETS.values()}
_LINE = re.compile(r"([A-Za-z][\w -]{0,30}?)\s*[=:](.*)")
_SET = re.compile(r"(?:ml[-_ ]?dsa|dilithium)[-_ ]?\d", re.IGNORECASE)


@dataclass(frozen=True)
class Answer:
    """One record, with None for what it leaves out. `title` is the last line that named a set."""

    count: int
    title: str
    seed: bytes | None = None  # of NIST's generator
    xi: bytes | None = None  # of the key
    rnd: bytes | None = None
    msg: bytes | None = None
    ctx: bytes = b""
    mu: bytes | None = None
    pk: bytes | None = None
    sk: bytes | None = None
    sm: bytes | None = None
    sig: bytes | None = None
    interface: str | None = None
    valid: bool | None = None

    @property
    def signature(self) -> bytes | None:
        if self.sm is None:
            return self.sig
        return self.sm[: max(0, len(self.sm) - len(self.msg or b""))]


def read_records(file: TextFile) -> Iterator[Answer]:
    """Each record in turn. A file with none, or with part of one, is an error."""
    wanted: list[str] = []
    for number, (title, fields) in enumerate(_Scanner(file).records()):
        missing = [name for name in wanted if name not in fields] or _missing(fields)
        if missing:
            raise file.error(
                f"record {fields.get('count', number)} has no {', '.join(missing)}; "
                "the file is cut off, or is not a file of answers"
            )
        wanted = [name for name in _ANSWERS if name in fields]
        yield _answer(file, {"count": number, "title": title} | fields)
    if not wanted:
        raise InputError(f"{file.name} has no records; it is empty, or cut off after its title")


def interface_named(name: str) -> str:
    """`SHA-256`, `sha512` and `SHAKE256` are ACVP's names too."""
    short = re.sub(r"^sha[-_]?(?=\d{3}\b|512)", "SHA2-", name.strip(), flags=re.IGNORECASE)
    short = re.sub(r"^shake(?=\d)", "SHAKE-", short, flags=re.IGNORECASE)
    return choose("interface or pre-hash", re.sub(r"512[-_]", "512/", short), INTERFACES)


class _Scanner:
    """A record ends where one of its names comes again, or at a new section."""

    def __init__(self, file: TextFile) -> None:
        self._file = file
        self._title = ""
        self._shared: dict[str, Any] = {}
        self._fields: dict[str, Any] = {}
        self._ignored: set[str] = set()

    def records(self) -> Iterator[tuple[str, dict[str, Any]]]:
        paragraph: list[str] = []
        previous = 0
        for line in self._file.lines():
            if self._file.line > previous + 1:
                paragraph = []
            previous = self._file.line
            if line.startswith(("#", "//", "[")):
                yield from self._heading(line)
            elif field := self._field(line):
                name, value = field
                if name in self._fields:
                    # The lines since the last blank one belong together, unless they are all.
                    moved = paragraph if len(paragraph) < len(self._fields) else []
                    carried = {key: self._fields.pop(key) for key in moved if name not in moved}
                    yield from self._finish()
                    self._fields, paragraph = carried, list(carried)
                self._fields[name] = value
                paragraph.append(name)
        yield from self._finish()

    def _heading(self, line: str) -> Iterator[tuple[str, dict[str, Any]]]:
        text = line.strip("#/[] \t")
        setting = line.startswith("[") and _LINE.fullmatch(text) and not _SET.search(text)
        if line.startswith("[") or (_SET.search(text) and not _missing(self._fields)):
            yield from self._finish()
        if _SET.search(text) and not self._fields:
            self._title = text
        elif setting and (field := self._field(text)):
            self._shared[field[0]] = field[1]

    def _finish(self) -> Iterator[tuple[str, dict[str, Any]]]:
        if self._fields:
            yield self._title, self._shared | self._fields
        self._fields = {}

    def _field(self, line: str) -> tuple[str, Any] | None:
        if not (found := _LINE.fullmatch(line)):
            raise self._file.error(
                f"expected `count = ...` or another field, not `{printable(line[:30])}`"
            )
        spelling, text = found[1], found[2].strip()
        if name := _FIELDS.get(re.sub(r"[ _-]", "", spelling.lower())):
            return name, self._value(name, text)
        if _SET.match(text) and not self._fields:
            self._title = text
        elif spelling not in self._ignored:
            self._ignored.add(spelling)
            problem = f"{self._file.name}: the field `{spelling}` is not known, and is ignored"
            warnings.warn(problem, InputWarning, stacklevel=2)
        return None

    def _value(self, name: str, text: str) -> Any:
        file = self._file
        if not text and name not in _MAY_BE_BLANK:
            raise file.error(f"{name} is blank: the file is cut off, or is a .req with no answers")
        if name == "count" or name in _LENGTH_OF.values():
            if not (text.isdecimal() and len(text) < 20):
                raise file.error(f"{name} must be a whole number, not `{printable(text[:30])}`")
            return int(text)
        try:
            if name == "interface":
                return None if text.lower() in ("", "none") else interface_named(text)
            if name == "valid":
                words = ("P", "pass", "true", "1", "valid", "F", "fail", "false", "0", "invalid")
                return choose("result", text.split()[0], words) in words[:5]
        except InputError as error:
            raise file.error(str(error)) from None
        try:
            data = parse_bytes(text)
        except InputError:
            raise file.error(f"{name} is cut off, or is not hexadecimal") from None
        if name == "seed" and len(data) not in (SEED_BYTES, *_KEY_SEED_BYTES):
            raise file.error(
                f"the seed has {len(data)} bytes; NIST's generator takes {SEED_BYTES}, and a key 32"
            )
        return data


def _missing(fields: dict[str, Any]) -> list[str]:
    """What a record lacks to be one of key generation, of signing or of verification."""
    has = fields.keys()
    keyed = "xi" in has or len(fields.get("seed", b"")) in _KEY_SEED_BYTES
    if not has & {"msg", "mlen", "mu", "sm", "smlen", "sig", "siglen", "rnd", "ctx"} and keyed:
        return [name for name in ("pk", "sk") if name not in has]
    needs = {"msg": {"msg", "mu"}, "key": {"xi", "seed", "sk", "pk"}, "sm": {"sm", "sig"}}
    return [name for name, any_of in needs.items() if not has & any_of]


def _answer(file: TextFile, fields: dict[str, Any]) -> Answer:
    for name, length in _LENGTH_OF.items():
        size = fields.pop(length, None)
        # NIST's program prints an empty string as 00.
        if size == 0 and fields.get(name, b"\0") == b"\0":
            fields[name] = b""
        if size is not None and len(fields.get(name, b"")) != size:
            raise file.error(
                f"record {fields['count']} is cut off or damaged: {name} has "
                f"{len(fields.get(name, b''))} bytes, but {length} is {size}"
            )
    if "seed" in fields and len(fields["seed"]) != SEED_BYTES:
        seed = fields.pop("seed")
        if fields.setdefault("xi", seed) != seed:
            raise file.error(f"record {fields['count']} has two seeds for its key, seed and xi")
    fields["rnd"] = fields.get("rnd") or None
    return Answer(**fields)
