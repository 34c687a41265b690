"""Named values in the order in which they are computed: as text, JSON or C, and compared."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from dilithium_lab.spec.parameters import Q
from dilithium_lab.spec.scheme import Value
from dilithium_lab.vectors.c_arrays import PIECE_BYTES, c_array, c_file
from dilithium_lab.vectors.comparing import Theirs, compare
from dilithium_lab.vectors.report import Report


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
    """`steps["mu"]` is a value, and `steps["y", 2]` one of attempt 2. `unit` names the numbers.

    `inputs` and `unshown` are only for comparing: the arguments, and what the checks after the
    first that failed would have given, since another implementation may do those first.
    """

    title: str
    steps: tuple[Step, ...]
    unit: str = "attempt"
    inputs: tuple[Step, ...] = ()
    unshown: tuple[Step, ...] = ()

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
        return "".join(self.text_pieces())

    def text_pieces(self) -> Iterator[str]:
        """`str(self)` a piece at a time, as a long message makes it long."""
        yield f"# {self.title}"
        number = None
        for step in self.steps:
            if step.number != number:
                number = step.number
                yield f"\n\n{self.unit} = {number}"
            for name, value in step.rows():
                if isinstance(value, bytes) and value:
                    yield f"\n{name} = "
                    for at in range(0, len(value), PIECE_BYTES):
                        yield _text(value[at : at + PIECE_BYTES])
                else:
                    yield f"\n{name} = {_text(value)}".rstrip()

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
        return "".join(self.c_pieces(prefix))

    def c_pieces(self, prefix: str = "vectors") -> Iterator[str]:
        """`to_c` a piece at a time."""
        arrays = (self._c_array(step, prefix) for step in self.steps)
        return c_file(self.title, prefix, chain.from_iterable(arrays))

    def compare(self, theirs: Theirs) -> Report:
        """Name the first value that differs in another implementation's log.

        The log is a file with lines like those of `str(self)` among any others, or (name, value)
        pairs. It may leave out any value. The pair ("attempt", 1) starts attempt 1.
        """
        return compare(self, theirs)

    def _c_array(self, step: Step, prefix: str) -> Iterator[str]:
        where = "" if step.number is None else f"{self.unit}{step.number}_"
        name = f"{prefix}_{where}{step.name}"
        if isinstance(step.value, str):
            yield f'static const char {name}[] = "{step.value}";\n'
        elif isinstance(step.value, bytes):
            yield from c_array(name, step.value)
        else:
            numbers = np.ravel(step.value).tolist()
            wide = any(not -(2**31) < n < 2**31 for n in numbers)
            yield from c_array(name, numbers, "int64_t" if wide else "int32_t")

    def _names(self) -> list[str]:
        return list(dict.fromkeys(step.name for step in self.steps))


def _rows(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, np.ndarray | list | tuple) and np.ndim(value) > 1:
        for i, row in enumerate(value):
            yield from _rows(f"{name}[{i}]", row)
    else:
        yield name, value


def _text(value: Any) -> str:
    shown = _json(value)
    return " ".join(map(str, shown)) if isinstance(shown, list) else str(shown)


def _json(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.hex().upper()
    return value.tolist() if isinstance(value, np.ndarray) else value
