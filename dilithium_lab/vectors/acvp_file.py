"""Read an ACVP prompt or response one test at a time.

JSON may put a group's settings after its tests, so there are two passes: one for everything but
the tests, which also proves the file whole, and one for the tests.
"""

from collections.abc import Iterator
from typing import Any, TypeAlias

import ijson

from allocator.errors import InputError
from allocator.text import printable
from dilithium_lab.vectors.reading import TextFile

Json: TypeAlias = dict[str, Any]

_MAX_DEPTH = 20


class AcvpFile:
    """`sets` are its vector sets, with a count in place of each group's tests."""

    def __init__(self, file: TextFile) -> None:
        self.name = file.name
        self._file = file
        self.wrapped = file.first_character() == "["
        outline = _Scan(file)
        self.count = sum(1 for _ in outline.tests())
        self.sets = outline.sets
        self.preamble = outline.preamble
        if not self.count:
            raise InputError(f"{self.name} has no tests; an ACVP file has them in `testGroups`")

    def tests(self) -> Iterator[tuple[int, int, Json]]:
        """Each test, after the index of its set and that of its group."""
        return _Scan(self._file).tests()


class _Scan:
    def __init__(self, file: TextFile) -> None:
        self.sets: list[Json] = []
        self.preamble: list[Json] = []
        self._file = file
        self._place = "before its first test"
        file.rewind()
        self._events: Iterator[tuple[str, Any]] = ijson.basic_parse(file, use_float=True)

    def tests(self) -> Iterator[tuple[int, int, Json]]:
        try:
            event, _ = next(self._events)
            for start in self._elements(event, "the file") if event == "start_array" else [event]:
                yield from self._vector_set(start)
            next(self._events, None)
        except (ijson.JSONError, UnicodeError) as error:
            words = printable(str(error).strip().partition("\n")[0])
            if "EOF" in words or "ncomplete" in words:
                raise self._file.error(f"the file is cut off, {self._place}") from None
            raise self._error(f"it is not valid JSON ({words[:80]})") from None

    def _vector_set(self, event: str) -> Iterator[tuple[int, int, Json]]:
        fields: Json = {}
        for key, first, value in self._members(event, "a vector set"):
            if key == "testGroups":
                groups = fields.setdefault(key, [])
                for start in self._elements(first, key):
                    groups.append({})
                    for test in self._group(start, groups[-1]):
                        yield len(self.sets), len(groups) - 1, test
            else:
                fields[key] = self._value(first, value)
        (self.sets if "testGroups" in fields else self.preamble).append(fields)

    def _group(self, event: str, fields: Json) -> Iterator[Json]:
        for key, first, value in self._members(event, "a test group"):
            if key != "tests":
                fields[key] = self._value(first, value)
                continue
            fields[key] = 0
            for start in self._elements(first, key):
                test = {k: self._value(e, v) for k, e, v in self._members(start, "a test")}
                if type(test.get("tcId")) not in (int, str):
                    raise self._error("a test has no tcId, or one that is not a whole number")
                self._place = f"after tcId {printable(str(test['tcId']))}"
                fields[key] += 1
                yield test
        if "tests" not in fields:
            raise self._error("a test group has no `tests`")

    def _members(self, event: str, what: str) -> Iterator[tuple[str, str, Any]]:
        """Each key of an object, with the first event of its value."""
        if event != "start_map":
            raise self._error(f"{what} must be a JSON object")
        while (key := next(self._events))[0] != "end_map":
            yield key[1], *next(self._events)

    def _elements(self, event: str, what: str) -> Iterator[str]:
        if event != "start_array":
            raise self._error(f"{what} must be a JSON array")
        while (first := next(self._events)[0]) != "end_array":
            yield first

    def _value(self, event: str, value: Any) -> Any:
        builder, depth = ijson.ObjectBuilder(), 0
        while True:
            builder.event(event, value)
            depth += event.startswith("start_") - event.startswith("end_")
            if not depth:
                return builder.value
            if depth > _MAX_DEPTH:
                raise self._error(f"it is nested more than {_MAX_DEPTH} deep")
            event, value = next(self._events)

    def _error(self, problem: str) -> InputError:
        return InputError(f"{self._file.name}, {self._place}: {problem}")
