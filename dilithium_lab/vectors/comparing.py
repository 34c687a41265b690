"""Compare another implementation's values with ours, and name the first that differs."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from allocator.errors import InputError
from allocator.text import printable
from dilithium_lab.reading import parse_bytes
from dilithium_lab.spec.parameters import N
from dilithium_lab.vectors.logs import HOW_TO_GIVE_A_VERDICT, Entry, Log, Names, read_log, verdict
from dilithium_lab.vectors.reading import FilePath
from dilithium_lab.vectors.report import Report

if TYPE_CHECKING:
    from dilithium_lab.vectors.values import Step, Steps

Theirs: TypeAlias = FilePath | Mapping[str, Any] | Iterable[tuple[str, Any]]

_VERDICTS = ("valid", "rejected")
_ANY_LENGTH = ("M_prime", "message", "context")
_CHECKS = ("length", "challenge", "hints", "z", "hash", "r0", "ct0")
_NUMBER = re.compile(r"[^\s,;{}\[\]()\\]+")


def compare(ours: "Steps", theirs: Theirs) -> Report:
    steps = (*ours.inputs, *ours.steps, *ours.unshown)
    signs = ours.unit == "attempt" and any(step.number is not None for step in steps)
    words = {step.name: None for step in steps} | dict.fromkeys([ours.unit, *["rejected"] * signs])
    if "valid" in words:
        words["rejected"] = None
    if isinstance(theirs, str | os.PathLike):
        log = read_log(theirs, Names(words), ours.unit)
    else:
        log = _from_pairs(theirs.items() if isinstance(theirs, Mapping) else theirs, words)
    return _Comparison(ours, log).report()


class _Comparison:
    def __init__(self, ours: "Steps", log: Log) -> None:
        self.ours, self.log = ours, log
        # Each unshown value goes with its attempt, and the verdict on an attempt ends it.
        self.steps = sorted(
            (
                step
                for step in (*ours.inputs, *ours.steps, *ours.unshown)
                if step.name != "rejected"
            ),
            key=lambda step: -1 if step.number is None else step.number,
        )
        self.any = {step.name: step for step in self.steps}
        self.final = self.steps[-1].number
        self.signs = ours.unit == "attempt" and self.final is not None
        self.given: dict[tuple[int | None, str], list[Entry]] = defaultdict(list)
        self.reached = 0
        self.compared = 0
        self._place(list(self._parsed()))

    def report(self) -> Report:
        last = None
        for at, step in enumerate(self.steps):
            entries = self.given.pop((step.number, step.name), [])
            for entry in entries:
                if problem := _differs(entry, step):
                    return self._parting(step.number, problem, last, self._cause(entry, step))
                self.compared += (
                    -(-len(entry.value) // N) if isinstance(step.value, np.ndarray) else 1
                )
            last = f"{self._where(step.number)}{step.name}" if entries else last
            ends = at + 1 == len(self.steps) or self.steps[at + 1].number != step.number
            if ends and (problem := self._verdict(step.number)):
                return self._parting(step.number, problem, last, None)
        if beyond := [n for n, _ in self.given if n is not None and n > (self.final or 0)]:
            raise InputError(f"the log has case {beyond[0]}; give --count {max(beyond) + 1}")
        if not self.compared:
            raise InputError(
                f"the log has no value to compare{self._left_out()}; "
                "write lines such as `mu = 1F0A...`"
            )
        judged = any(entry.name in _VERDICTS for entry in self.log.entries)
        asked = any(HOW_TO_GIVE_A_VERDICT in name for name in self.log.unknown)
        # A skipped line may be a rejection, in words that we don't know.
        if "valid" in self.any and self.log.skipped and not judged and not asked:
            self.log.unknown.insert(0, f"the verdict, as none was found ({HOW_TO_GIVE_A_VERDICT})")
        return Report(f"{self.ours.title}: all {self.compared} values match{self._left_out()}")

    def _parsed(self) -> Iterator[Entry]:
        rows: Counter[str] = Counter()
        for entry in self._joined():
            if entry.name == self.ours.unit:
                rows.clear()
            if entry.name == self.ours.unit or entry.name in _VERDICTS:
                yield entry
            elif (parsed := self._parse(entry)) is not None:
                shape = _shape(self.any[entry.name].value)
                if not parsed.index and len(shape) > 1 and len(parsed.value) == N:
                    # Polynomials that come one to a line, with no index, are taken in turn.
                    row = rows[entry.name] % int(np.prod(shape[:-1]))
                    rows[entry.name] += 1
                    parsed = replace(
                        parsed, index=tuple(map(int, np.unravel_index(row, shape[:-1])))
                    )
                yield parsed

    def _joined(self) -> Iterator[Entry]:
        """Some loggers print a long value in short pieces, each under its name."""
        for (name, index), group in groupby(self.log.entries, lambda e: (e.name, e.index)):
            entries = list(group)
            ours = self.any[name].value if name in self.any else None
            if isinstance(ours, bytes) and entries[0].place and len(entries) > 1 and not index:
                with suppress(InputError):
                    pieces = [_decoded(entry, ours).value for entry in entries]
                    whole = b"".join(pieces)
                    if 0 < max(map(len, pieces)) < len(ours) and len(whole) % len(ours) == 0:
                        starts = range(0, len(whole), len(ours))
                        values = (whole[at : at + len(ours)] for at in starts)
                        entries = [Entry(name, (), value, entries[0].place) for value in values]
            yield from entries

    def _parse(self, entry: Entry) -> Entry | None:
        ours = self.any[entry.name].value
        if entry.place and not (entry.value or entry.more) and _shape(ours) != (0,):
            self.log.skipped += 1
            self.log.unknown.append(f"{entry.name} (empty in {entry.place})")
            return None
        # A short line after a whole value, such as a count, is no part of it.
        more = list(entry.more)
        while more and len(more[-1]) < 8:
            more.pop()
        for lines in (more, entry.more)[len(more) == len(entry.more) :]:
            try:
                parsed = _sized(_decoded(replace(entry, more=lines), ours), ours)
            except InputError:
                if lines is entry.more:
                    if entry.name not in ("message", "context"):
                        raise
                    self.log.skipped += 1
                    self.log.unknown.append(entry.name)
            else:
                if lines is entry.more or entry.name not in _ANY_LENGTH or parsed.value == ours:
                    self.log.skipped += len(entry.more) - len(lines)
                    return parsed
        return None

    def _place(self, entries: list[Entry]) -> None:
        """Where no line numbers the attempts, a rejection or a name that comes again starts one."""
        numbered = any(entry.name == self.ours.unit for entry in entries)
        number, closed = 0, False
        seen: dict[tuple[str, tuple[int, ...]], Any] = {}
        for entry in entries:
            if entry.name == self.ours.unit:
                if not str(entry.value).isdecimal() or len(str(entry.value)) > 9:
                    raise InputError(f"`{entry.name}` must be a whole number, not {entry.value!r}")
                number = int(entry.value)
            elif self.final is None or (
                entry.name != "rejected" and self.any[entry.name].number is None
            ):
                self.given[None, entry.name].append(entry)
            elif entry.name == "signature" and self.signs and not numbered and not seen:
                self.given[self.final, entry.name].append(entry)
            else:
                key = entry.name, entry.index
                # A value may be printed twice; a signer that is stuck prints it more often.
                echo = key in seen and not closed and seen[key] == entry.value
                if not numbered and (closed or (key in seen and not echo)):
                    number, seen = number + 1, {}
                seen[key] = None if echo else entry.value
                closed = entry.name == "rejected" and verdict(entry.value) is not False
                self.given[number, entry.name].append(entry)
            self.reached = max(self.reached, number)
        if self.signs and not numbered:
            self._move_to_final(number, closed)

    def _move_to_final(self, number: int, closed: bool) -> None:
        """A log with no numbers may leave out the rejected attempts, or stop before the last."""
        alone = number == 0 and not closed
        final = [step for step in self.steps if step.number == self.final]
        mine = [step for step in final if self.given.get((0, step.name))]
        first = {step.name for step in self.steps if step.number == 0}
        theirs = [(self.given[0, step.name][0], step) for step in mine]
        is_final = any(s.name not in first or not _differs(e, s) for e, s in theirs[:1])
        if alone and is_final and self.final:
            for key in [key for key in self.given if key[0] == 0]:
                self.given[self.final, key[1]] += self.given.pop(key)
        if number < (self.final or 0) and (signature := self.given.pop((number, "signature"), [])):
            self.given[self.final, "signature"] += signature

    def _verdict(self, number: int | None) -> str | None:
        if self.ours.unit != "attempt" or (self.signs and number is None):
            return None
        failing = [
            str(step.value)
            for step in (*self.ours.steps, *self.ours.unshown)
            if (step.name, step.number) == ("rejected", number)
        ]
        claims = self.given.pop((number, "rejected"), [])
        self.compared += len(claims)
        rejections = [entry for entry in claims if verdict(entry.value) is not False]
        accepted = len(rejections) < len(claims) or (
            self.signs and (number, "signature") in self.given
        )
        if failing and accepted:
            return f"accepted, but it must be rejected for {failing[0]}"
        if not failing and (rejections or (self.signs and self.reached > (number or 0))):
            return "rejected, but it must be accepted"
        # The checks may come in any order, so any that fails is a right reason.
        for entry in rejections:
            reason = str(entry.value).strip("()\"'. ").lower()
            if reason in _CHECKS and reason not in failing:
                return f"rejected for {reason}, which passes; it must be rejected for {failing[0]}"
        return None

    def _cause(self, entry: Entry, step: "Step") -> str | None:
        if any(step is given for given in self.ours.inputs):
            return f"the two runs have different inputs; give both the same {step.name}"
        for other in self.steps:
            if other.name == step.name and step.number is not None and not _differs(entry, other):
                unit = self.ours.unit
                return f"that is the {step.name} of {unit} {other.number}; {unit}s count from 0"
        return None

    def _parting(
        self, number: int | None, problem: str, last: str | None, cause: str | None
    ) -> Report:
        after = f"; the last that matches is {last}" if last else ""
        summary = f"{self.ours.title}: the values part{after}{self._left_out(parted=True)}"
        return Report(summary, self._where(number) + problem, cause)

    def _where(self, number: int | None) -> str:
        return "" if number is None else f"{self.ours.unit} {number}, "

    def _left_out(self, parted: bool = False) -> str:
        names = [
            *dict.fromkeys(self.log.unknown),
            *(self._where(n) + name for n, name in self.given if not parted),
        ]
        count = self.log.skipped
        skipped = f"; skipped {count} line{'s' * (count != 1)}" if count else ""
        listed = ", ".join(names[:12]) + ", ..." * (len(names) > 12)
        return skipped + (f"; not compared: {listed}" if names else "")


def _from_pairs(pairs: Iterable[tuple[str, Any]], words: Mapping[str, None]) -> Log:
    log = Log()
    for whole, value in pairs:
        name, _, index = whole.partition("[")
        if name not in words:
            raise InputError(
                f"the log has an unknown value {whole!r}; the names are {', '.join(words)}, "
                "with an index such as [0] for a polynomial of a vector"
            )
        log.entries.append(Entry(name, tuple(map(int, re.findall(r"\d+", index))), value))
    return log


def _subject(entry: Entry) -> str:
    return f"the log's {_label(entry.name, entry.index)}" + f" ({entry.place})" * bool(entry.place)


def _label(name: str, index: Iterable[int]) -> str:
    return name + "".join(f"[{i}]" for i in index)


def _decoded(entry: Entry, ours: Any) -> Entry:
    """The entry with bytes, or a flat list of numbers, for its value."""
    value = entry.value
    if isinstance(value, str):
        value = "\n".join([value, *entry.more]).strip()
        if value.count("}") > value.count("{"):  # The last member of a JSON object.
            value = value.rstrip("} \n,")
        if isinstance(ours, bytes):
            if entry.name in _ANY_LENGTH and value.strip("\"'").encode() == ours:
                return replace(entry, value=ours)
            return replace(entry, value=parse_bytes(value, _subject(entry), [len(ours)]))
    try:
        if isinstance(ours, bytes):
            return replace(entry, value=bytes([value] if isinstance(value, int) else value))
        numbers = _numbers(value) if isinstance(value, str) else np.ravel(value)
        return replace(entry, value=[int(number) for number in numbers])
    except (TypeError, ValueError):
        kind = "bytes" if isinstance(ours, bytes) else "numbers, in decimal or after 0x"
        raise InputError(f"{_subject(entry)} must be {kind}") from None


def _numbers(text: str) -> list[int]:
    items = _NUMBER.findall(text.replace("−", "-").replace("array", ""))
    # %08x prints no 0x, and prints a negative int32_t in two's complement.
    bare = all(len(item) == 8 for item in items) and any(re.search("[a-fA-F]", i) for i in items)
    if not bare and "x" not in text.lower():
        return list(map(int, items))
    words = [int(item, 16 if bare or "x" in item.lower() else 10) for item in items]
    return [word - 2**32 if 2**32 - 2**24 <= word < 2**32 else word for word in words]


def _shape(value: Any) -> tuple[int, ...]:
    return (len(value),) if isinstance(value, bytes) else np.shape(value)


def _sized(entry: Entry, ours: Any) -> Entry:
    octets = isinstance(ours, bytes)
    shape = _shape(ours)
    if entry.index in (shape, (len(entry.value),)) and len(entry.value) == np.prod(shape):
        entry = replace(entry, index=())  # It is a size, as in a declaration: mu[64] = ...
    if len(entry.index) > len(shape) or any(map(int.__ge__, entry.index, shape)):
        raise InputError(f"{_subject(entry)} is past the end of {_label(entry.name, shape)}")
    size = int(np.prod(shape[len(entry.index) :]))
    one_row = not entry.index and len(shape) > 1 and len(entry.value) == N
    # Leaving out the framing of M' is a common fault, so its length is a difference.
    if len(entry.value) != size and not one_row and (entry.name not in _ANY_LENGTH or entry.index):
        unit = "bytes" if octets else "coefficients"
        raise InputError(f"{_subject(entry)} has {len(entry.value)} {unit}, not {size}")
    return entry


def _differs(entry: Entry, step: "Step") -> str | None:
    if step.name == "valid":
        return _wrong_verdict(entry, bool(step.value))
    ours: Any = step.value
    if isinstance(ours, bytes):
        start = entry.index[0] if entry.index else 0
        ours = ours[start : start + 1] if entry.index else ours
        if len(entry.value) != len(ours):
            return f"{step.name}: found {len(entry.value)} bytes, expected {len(ours)}"
        for at, (a, b) in enumerate(zip(entry.value, ours, strict=True), start):
            if a != b:
                return f"{step.name}, byte {at}: found 0x{a:02X}, expected 0x{b:02X}"
        return None
    part = np.asarray(ours)[entry.index]
    for at, (a, b) in enumerate(zip(entry.value, np.ravel(part).tolist(), strict=True)):
        if (a - b) % step.modulus if step.modulus else a != b:
            *row, last = (*entry.index, *map(int, np.unravel_index(at, np.shape(part)))) or (0,)
            return f"{_label(step.name, row)}, coefficient {last}: found {a}, expected {b}"
    return None


def _wrong_verdict(entry: Entry, valid: bool) -> str | None:
    said = verdict(entry.value)
    if said is None:
        raise InputError(
            f"{_subject(entry)} must be 1 or 0, not `{printable(str(entry.value))[:20]}`"
        )
    if said == valid:
        return None
    was, must = ("rejected", "accepted") if valid else ("accepted", "rejected")
    return (
        f"valid: found {said:d}, expected {valid:d}; the signature was {was}, but it must be {must}"
        + f" ({entry.place})" * bool(entry.place)
    )
