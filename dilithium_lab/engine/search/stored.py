"""Keep the fronts that were found in the cache folder, for the commands that follow.

A front's file is named by all that decides it: the search's arguments, the toolchain, and the
source files of this package and of any code of the user's.
"""

import hashlib
import inspect
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import allocator
from dilithium_lab.engine.costs import store
from dilithium_lab.engine.costs.model import CostModel, Estimate
from dilithium_lab.engine.options import Options, changed, show
from dilithium_lab.engine.search.points import Point
from dilithium_lab.engine.search.space import Space

_PACKAGES = (Path(allocator.__file__).parent, Path(__file__).parents[2])
_SOURCES = (".py", ".c", ".h", ".in", ".json")
_MOST_FILES = 200


class Entry(NamedTuple):
    options: Options
    arena: int
    ram: int
    time: float


def name_of(space: Space, model: CostModel) -> str | None:
    """None if the front depends on something that no file holds, as a notebook's schedule does."""
    task = space.task
    code = [task.chosen.schedule, *filter(None, [task.schedule])]
    for name, values in space.values.items():
        offered = space.menu.options[name].choices(task.p)
        if not all(isinstance(each, int | str) or each in offered for each in values):
            return None
    if not all(map(_lies_in_a_file, code)):
        return None
    folders = sorted({Path(inspect.getfile(each)).parent for each in code})
    foreign = [x for x in folders if not any(x.is_relative_to(ours) for ours in _PACKAGES)]
    facts = (
        (task.scheme.name, task.p, task.operation.name, [each.__qualname__ for each in code]),
        [(name, [show(each) for each in values]) for name, values in space.domains],
        (model.target, model.compiler, model.flags, model.by_hand, model.rank.name),
    )
    with suppress(OSError):
        sources = _ours(), _digest(path for folder in foreign for path in folder.iterdir())
        return _file_name((facts, sources))
    return None


def read(name: str, space: Space) -> list[Entry]:
    """A cache that is damaged or out of reach only costs time."""
    with suppress(OSError, RuntimeError, ValueError, LookupError, TypeError):
        rows = json.loads((store.cache_folder() / name).read_text("utf-8"))
        entries = [Entry(_options(space, row[0]), *map(int, row[1:])) for row in rows]
        if not any(space.menu.conflict(each.options) for each in entries):
            return entries
    return []


def write(name: str, space: Space, front: Iterable[Point]) -> None:
    rows = [(list(_positions(space, x.options)), x.arena, x.ram, x.time) for x in front]
    _keep(name, rows)


def name_of_trade(
    spaces: Sequence[Space], model: CostModel, front: Sequence[Point], flash: int | None
) -> str | None:
    """A trade sets out from the usual front, whose figures were checked, and so is tied to them."""
    names = [name_of(space, model) for space in spaces]
    facts = names, [astuple(each.estimate) for each in front if each.estimate], flash
    return _file_name(facts) if all(names) else None


def read_trade(name: str, spaces: Sequence[Space]) -> list[tuple[Options, Estimate]]:
    with suppress(OSError, RuntimeError, ValueError, LookupError, TypeError):
        rows = json.loads((store.cache_folder() / name).read_text("utf-8"))
        return [(_options(spaces[n], at), Estimate(*map(int, figures))) for n, at, figures in rows]
    return []


def write_trade(
    name: str, spaces: Sequence[Space], trade: Iterable[tuple[Options, Estimate]]
) -> None:
    rows = []
    for options, estimate in trade:
        n = next(n for n, space in enumerate(spaces) if space.has(options))
        rows.append((n, list(_positions(spaces[n], options)), astuple(estimate)))
    _keep(name, rows)


def _file_name(facts: object) -> str:
    return f"front-{hashlib.sha256(repr(facts).encode()).hexdigest()[:32]}.json"


def _keep(name: str, rows: object) -> None:
    store.keep(name, json.dumps(rows))
    with suppress(OSError, RuntimeError):
        files = sorted(store.cache_folder().glob("front-*.json"), key=lambda x: x.stat().st_mtime)
        for path in files[:-_MOST_FILES]:
            path.unlink()


def _positions(space: Space, options: Options) -> Iterator[int]:
    return (values.index(getattr(options, name)) for name, values in space.domains)


def _options(space: Space, positions: list[int]) -> Options:
    pairs = zip(space.domains, positions, strict=True)
    return changed(space.menu.defaults, **{name: values[at] for (name, values), at in pairs})


def _lies_in_a_file(schedule: Any) -> bool:
    """A closure, a partial function or a callable object carries values that its file lacks."""
    if not inspect.isfunction(schedule) or "<" in schedule.__qualname__ or schedule.__closure__:
        return False
    return Path(inspect.getfile(schedule)).is_file()


@cache
def _ours() -> str:
    return _digest(path for package in _PACKAGES for path in package.rglob("*"))


def _digest(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in sorted(each for each in paths if each.suffix in _SOURCES and each.is_file()):
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()
