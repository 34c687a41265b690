"""Named values in the order in which they are computed: as text, JSON or C, and compared."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from allocator.errors import InputError
from allocator.text import printable
from dilithium_lab.spec.parameters import Q
from dilithium_lab.spec.scheme import Value
from dilithium_lab.vectors.c_arrays import c_array, c_file
from dilithium_lab.vectors.reading import FilePath, open_text
from dilithium_lab.vectors.report import Report

_Key = tuple[int | None, str]


@dataclass(frozen=True, eq=False)
class Step:
    """`number` is the attempt or case, if any. Coefficients agree if they do modulo `modulus`."""

    name: str
    value: Value
    number: int | None = None
    modulus: int | None = Q

    def rows(self) -> Iterator[tuple[str, Any]]:
        """Each polynomial under a name such as `A_hat[1][2]`; anything else as it is."""
        return _rows(self.name, self.value)


@dataclass(frozen=True, eq=False)
class Steps:
    """`steps["mu"]` is a value, and `steps["y", 2]` one of attempt 2. `unit` names the numbers."""

    title: str
    steps: tuple[Step, ...]
    unit: str = "attempt"

    def __iter__(self) -> Iterator[Step]:
        return iter(self.steps)

    def __getitem__(self, key: str | tuple[str, int]) -> Any:
        """Without a number, the last value of that name."""
        for step in reversed(self.steps):
            if key in (step.name, (step.name, step.number)):
                return step.value
        raise KeyError(f"no {key!r}; the names are {', '.join(self._names())}")

    def __repr__(self) -> str:
        return f"<Steps of {self.title}: {', '.join(self._names())}>"

    def __str__(self) -> str:
        lines, number = [f"# {self.title}"], None
        for step in self.steps:
            if step.number != number:
                number = step.number
                lines += ["", f"{self.unit} = {number}"]
            lines += [f"{name} = {_text(value)}".rstrip() for name, value in step.rows()]
        return "\n".join(lines)

    @property
    def rejections(self) -> list[str]:
        """Why each failed attempt was rejected, or why verification failed."""
        return [str(step.value) for step in self.steps if step.name == "rejected"]

    def to_json(self) -> dict[str, Any]:
        """Bytes become hexadecimal, and arrays nested lists."""
        steps = [{self.unit: s.number, "name": s.name, "value": _json(s.value)} for s in self.steps]
        return {"title": self.title, "steps": steps}

    def to_c(self, prefix: str = "vectors") -> str:
        """A flat array for each value, named like `PREFIX_attempt0_y`."""
        parts = []
        for step in self.steps:
            where = "" if step.number is None else f"{self.unit}{step.number}_"
            name = f"{prefix}_{where}{step.name}"
            if isinstance(step.value, str):
                parts.append(f'static const char {name}[] = "{step.value}";')
            elif isinstance(step.value, bytes):
                parts.append(c_array(name, step.value))
            else:
                numbers = np.ravel(step.value).tolist()
                wide = any(not -(2**31) < n < 2**31 for n in numbers)
                parts.append(c_array(name, numbers, "int64_t" if wide else "int32_t"))
        return c_file(self.title, prefix, parts)

    def compare(self, theirs: FilePath | Mapping[str, Any] | Iterable[tuple[str, Any]]) -> Report:
        """Name the first value that differs in another implementation's log.

        The log is a file of lines like those of `str(self)`, or (name, value) pairs. It may leave
        out any value. The pair ("attempt", 1) starts attempt 1.
        """
        if isinstance(theirs, str | os.PathLike):
            theirs = _file_pairs(theirs)
        given = self._read(theirs.items() if isinstance(theirs, Mapping) else theirs)
        compared, last = 0, None
        for step in self.steps:
            where = "" if step.number is None else f"{self.unit} {step.number}, "
            found = [
                (n, given[step.number, n], v) for n, v in step.rows() if (step.number, n) in given
            ]
            problems = [
                self._verdict(step, given),
                *(_differs(*row, step.modulus) for row in found),
            ]
            if problem := next(filter(None, problems), None):
                after = f"; the last that matches is {last}" if last else ""
                return Report(f"{self.title}: the values part{after}", where + problem)
            compared, last = compared + len(found), f"{where}{step.name}" if found else last
        if not compared:
            raise InputError("the log has no value to compare; write lines such as `mu = 1F0A...`")
        return Report(f"{self.title}: all {compared} values match")

    def _verdict(self, step: Step, given: dict[_Key, Any]) -> str | None:
        """The checks may come in any order, so only whether an attempt passed is compared."""
        if step.number is None:
            return None
        if step.name == "rejected" and (step.number, "signature") in given:
            return f"accepted, but it must be rejected for {step.value!s}"
        went_on = any(number is not None and number > step.number for number, _ in given)
        if step.name == "signature" and (went_on or (step.number, "rejected") in given):
            return "rejected, but it must be accepted"
        return None

    def _read(self, pairs: Iterable[tuple[str, Any]]) -> dict[_Key, Any]:
        numbered = {name: step.number is not None for step in self.steps for name, _ in step.rows()}
        final = {"signature": self.steps[-1].number} if self.unit == "attempt" else {}
        given: dict[_Key, Any] = {}
        number = None
        for whole, value in pairs:
            if whole == self.unit:
                if not str(value).isdecimal():
                    raise InputError(f"`{self.unit}` must be a whole number, not {value!r}")
                number = int(value)
                continue
            for name, row in _rows(whole, value):
                if name not in numbered and name != "rejected":
                    names = ", ".join(self._names())
                    raise InputError(
                        f"the log has an unknown value {name!r}; the names are {names}, "
                        "with an index such as [0] for a polynomial of a vector"
                    )
                at = final.get(name, 0) if number is None else number
                given[at if numbered.get(name, True) else None, name] = row
        return given

    def _names(self) -> list[str]:
        return list(dict.fromkeys(step.name for step in self.steps))


def _rows(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, np.ndarray | list | tuple) and np.ndim(value) > 1:
        for i, row in enumerate(value):
            yield from _rows(f"{name}[{i}]", row)
    else:
        yield name, value


def _file_pairs(path: FilePath) -> Iterator[tuple[str, str]]:
    with open_text(path) as file:
        for line in file.lines():
            if not line.startswith("#"):
                name, equals, text = line.partition("=")
                if not equals:
                    raise file.error(f"expected `name = value`, not `{printable(line[:30])}`")
                yield name.strip(), text.strip()


def _differs(name: str, found: Any, expected: Any, modulus: int | None) -> str | None:
    if isinstance(expected, str):
        return None
    octets = isinstance(expected, bytes)
    try:
        if isinstance(found, str):
            found = bytes.fromhex(found) if octets else re.findall(r"[^\s,;{}\[\]]+", found)
        theirs = [int(v) for v in (bytes(found) if octets else np.ravel(found))]
    except (TypeError, ValueError):
        kind = "hexadecimal bytes" if octets else "decimal numbers"
        raise InputError(f"the log's {name} must be {kind}") from None
    ours = list(expected) if octets else np.ravel(expected).tolist()
    entry = "byte" if octets else "coefficient"
    if len(theirs) != len(ours) and name == "M_prime":
        # The one value with no fixed length: leaving out its framing is a common fault.
        return f"{name}: found {len(theirs)} bytes, expected {len(ours)}"
    if len(theirs) != len(ours):
        raise InputError(f"the log's {name} has {len(theirs)} {entry}s, not {len(ours)}")
    for at, (a, b) in enumerate(zip(theirs, ours, strict=True)):
        if (a - b) % modulus if modulus and not octets else a != b:
            values = f"0x{a:02X}, expected 0x{b:02X}" if octets else f"{a}, expected {b}"
            return f"{name}, {entry} {at}: found {values}"
    return None


def _text(value: Any) -> str:
    shown = _json(value)
    return " ".join(map(str, shown)) if isinstance(shown, list) else str(shown)


def _json(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.hex().upper()
    return value.tolist() if isinstance(value, np.ndarray) else value
