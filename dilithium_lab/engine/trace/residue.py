"""Count the bytes that depend on a secret and remain when a call has returned."""

import ctypes
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count, groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dilithium_lab.engine.trace import native

_WINDOW = 32
"""So many bytes in a row that equal a public value's are a copy of it."""


def secrets_left(state: Any, public: Sequence[bytes]) -> Counter[int]:
    """By the variable that held them last. Copies of public values, even partial, are left out."""
    windows: dict[int, set[bytes]] = {}
    for value in filter(None, public):
        width = min(_WINDOW, len(value))
        found = (value[at : at + width] for at in range(len(value) - width + 1))
        windows.setdefault(width, set()).update(found)
    left: Counter[int] = Counter()
    for cells in _stretches(state):
        secret = cells["flags"] & native.Byte.SECRET != 0
        content = cells["value"].tobytes()
        for width, known in windows.items():
            near = np.convolve(secret, np.ones(width, int))[width - 1 :]
            for at in np.flatnonzero(near).tolist():
                if content[at : at + width] in known:
                    secret[at : at + width] = False
        left.update(cells["owner"][secret].tolist())
    return left


def _stretches(state: Any) -> Iterator[NDArray[Any]]:
    """The cells of each run of pages that lie next to each other."""
    pages, address = {}, ctypes.c_uint32()
    for number in count():
        if not (page := native.library().page(state, number, ctypes.byref(address))):
            break
        pages[address.value // native.PAGE] = page
    size = native.PAGE * native.CELL.itemsize
    for _, run in groupby(enumerate(sorted(pages)), lambda each: each[1] - each[0]):
        yield np.frombuffer(b"".join(ctypes.string_at(pages[n], size) for _, n in run), native.CELL)
