"""`plan`, `explore` and `export`, for ML-DSA or for a scheme of your own."""

import os
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from allocator.errors import InputError
from dilithium_lab.engine import jobs
from dilithium_lab.engine.export.folder import Export
from dilithium_lab.engine.export.stamp import command_line
from dilithium_lab.engine.loading import load_scheme
from dilithium_lab.engine.plan import OperationPlan
from dilithium_lab.engine.scheme import Schedule, Scheme
from dilithium_lab.engine.search.front import Front
from dilithium_lab.engine.search.plot import plot_fronts
from dilithium_lab.engine.targets import DEFAULT_TARGET, TARGETS, Target
from dilithium_lab.engine.toolchain import Toolchain
from dilithium_lab.mldsa.scheme import ML_DSA

__all__ = ["Export", "Front", "OperationPlan", "explore", "export", "plan", "plot_fronts"]

AnyScheme = Scheme | str | os.PathLike[str] | None
Flags = str | Iterable[str] | None
_FLAGS = {"costs": "cost"}


def plan(
    parameter_set: Any,
    operation: str,
    strategy: str | None = None,
    options: Mapping[str, object] | None = None,
    *,
    ram: int | str | None = None,
    flash: int | str | None = None,
    target: str | Target = DEFAULT_TARGET,
    cc: str | None = None,
    cflags: Flags = None,
    secret_scratch: bool = False,
    key_format: str | None = None,
    stream: bool = False,
    costs: Mapping[str, float] | None = None,
    rank: str | None = None,
    schedule: Schedule | None = None,
    scheme: AnyScheme = None,
    progress: bool = False,
) -> OperationPlan:
    """Plan an operation by a named strategy (`brs22` by default), with `options` laid over it.

    With `ram` or `flash`, the fastest schedule that fits on `target` is chosen instead, among
    those that have `options`; `DoesNotFit` gives the smallest. `secret_scratch` lets signing keep
    y or w in the signature buffer. The other arguments are as in `explore`.
    """
    return jobs.plan(
        *(_variant(scheme, stream, options), parameter_set, operation, strategy),
        *(_with_key_format(options, key_format), Toolchain(target, cc, cflags)),
        ram=ram,
        flash=flash,
        secret_scratch=secret_scratch,
        costs=costs,
        rank=rank,
        schedule=schedule,
        progress=progress,
    )


def explore(
    parameter_set: Any,
    operation: str,
    options: Mapping[str, object] | None = None,
    *,
    target: str | Target = DEFAULT_TARGET,
    cc: str | None = None,
    cflags: Flags = None,
    secret_scratch: bool = False,
    flash: int | str | None = None,
    key_format: str | None = None,
    stream: bool = False,
    costs: Mapping[str, float] | None = None,
    rank: str | None = None,
    schedule: Schedule | None = None,
    scheme: AnyScheme = None,
    label: str = "",
    progress: bool = False,
) -> Front:
    """Search for the front of an operation on a target.

    `options` fixes some choices, each to a value or to a list of values. `costs` replaces measured
    instructions: `{"keccak_f": 100}` asks what a Keccak coprocessor would change. With `cc` or
    `cflags`, kernels are measured on that toolchain. `schedule` stands in for ours, and `scheme`
    (a `Scheme`, or its folder) for ML-DSA. `label` names the front in a plot. With `stream`, keys
    and signatures go through callbacks. `rank` says what fastest means: mean `instructions` (the
    default), estimated `cycles`, or `p99`, the instructions at the 99th percentile.
    """
    return jobs.explore(
        *(_variant(scheme, stream, options), parameter_set, operation),
        *(_with_key_format(options, key_format), Toolchain(target, cc, cflags)),
        secret_scratch=secret_scratch,
        flash=flash,
        costs=costs,
        rank=rank,
        schedule=schedule,
        label=label,
        progress=progress,
    )


def export(
    sets: Any,
    out: str | os.PathLike[str] | None = None,
    strategy: str | None = None,
    options: Mapping[str, object] | None = None,
    *,
    only: str | Iterable[str] = (),
    prefix: str = "lab",
    target: str | Target = DEFAULT_TARGET,
    cc: str | None = None,
    cflags: Flags = None,
    key_format: str | None = None,
    stream: bool = False,
    scheme: AnyScheme = None,
    api: str | Iterable[str] = (),
    **choices: Any,
) -> Export:
    """Export one or more sets, and write the folder `out` if it is given.

    `only` names the operations wanted. The other arguments are those of `plan`. `ram` may also
    map operations to their budgets, and a `schedule` serves the operation that it was written for.
    `image` bounds the flash of the whole export.
    `api` adds the functions of `"pqclean"` or `"pqm4"`.
    """
    sets, only, api, cflags = map(_reusable, (sets, only, api, cflags))
    chosen, toolchain = _variant(scheme, stream, options), Toolchain(target, cc, cflags)
    flags = {
        "from": _seen_from(out, scheme),
        "target": toolchain.target.name if toolchain.target in TARGETS.values() else target,
        "cc": _seen_from(out, cc) if cc and os.sep in cc else cc,
        "cflags": shlex.join(toolchain.cflags) or None,
        "strategy": strategy,
        "option": options,
        "key-format": key_format,
        "stream": stream,
        **{_FLAGS.get(name, name.replace("_", "-")): value for name, value in choices.items()},
        "only": only,
        "api": api,
        "prefix": None if prefix == "lab" else prefix,
    }
    flags.pop("progress", None)
    named = sets if isinstance(sets, list) else [sets]
    return jobs.export(
        *(chosen, sets, out, strategy, _with_key_format(options, key_format), toolchain),
        only=only,
        prefix=prefix,
        api=api,
        command=command_line([x.name if x in chosen.sets else x for x in named], flags),
        **choices,
    )


def chosen_scheme(scheme: AnyScheme) -> Scheme:
    return ML_DSA if scheme is None else load_scheme(scheme)


def _reusable(given: Any) -> Any:
    """An iterator can be read only once, and a set of parameters may itself be a tuple."""
    several = isinstance(given, Iterable) and not (isinstance(given, str) or hasattr(given, "name"))
    return list(given) if several else given


def _seen_from(folder: str | os.PathLike[str] | None, path: Any) -> Any:
    """A path as the command in an export must give it, which is run in that export's folder."""
    if not isinstance(path, str | os.PathLike):
        return path
    return str(Path(path).absolute()) if folder is None else os.path.relpath(path, folder)


def _variant(scheme: AnyScheme, stream: bool, options: Mapping[str, object] | None) -> Scheme:
    """A streamed plan's options say `stream=on`, so that they give that plan again."""
    chosen = chosen_scheme(scheme)
    if stream not in (True, False, None):
        raise InputError(f"stream must be True or False, not {stream!r}")
    if stream and not chosen.streamed:
        raise InputError(f"{chosen.name} has no streamed form; leave out --stream")
    named = isinstance(options, Mapping) and "stream" in options
    return chosen.streamed if chosen.streamed and (stream or named) else chosen


def _with_key_format(
    given: Mapping[str, object] | None, key_format: str | None
) -> Mapping[str, object] | None:
    """`key_format` is an option, with an argument and a flag of its own."""
    if not key_format or not isinstance(given := given or {}, Mapping):
        return given
    other = given.get("key_format", key_format)
    if str(other).lower() != str(key_format).lower():
        raise InputError(f"the key format is given twice, as {key_format} and {other}; give one")
    return {**given, "key_format": key_format}
