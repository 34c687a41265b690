"""A progress bar that shows only on a terminal, and only for work that turns out to be long."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

_T = TypeVar("_T")


def progress(items: Iterable[_T], unit: str, total: int | None = None) -> Iterable[_T]:
    return tqdm(items, total=total, unit=f" {unit}s", delay=1, leave=False, disable=None)
