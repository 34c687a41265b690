"""`plan`, `explore` and `export`, for ML-DSA or for a scheme of your own."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from allocator.errors import InputError
from dilithium_lab.engine import jobs
from dilithium_lab.engine.export.folder import Export
from dilithium_lab.engine.loading import load_scheme
from dilithium_lab.engine.plan import OperationPlan
from dilithium_lab.engine.scheme import Schedule, Scheme
from dilithium_lab.engine.search.front import Front
from dilithium_lab.engine.search.plot import plot_fronts
from dilithium_lab.engine.targets import DEFAULT_TARGET, Target
from dilithium_lab.engine.toolchain import Toolchain
from dilithium_lab.mldsa.scheme import ML_DSA

__all__ = ["Export", "Front", "OperationPlan", "explore", "export", "plan", "plot_fronts"]

AnyScheme = Scheme | str | os.PathLike[str] | None
Flags = str | Iterable[str] | None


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
    schedule: Schedule | None = None,
    scheme: AnyScheme = None,
    progress: bool = False,
) -> OperationPlan:
    """Plan an operation by a named strategy (`brs22` by default), with `options` laid over it.

    With `ram` or `flash`, the fastest schedule that fits on `target` is chosen instead, among
    those that have `options`; `DoesNotFit` gives the smallest. `secret_scratch` lets signing keep
    y in the signature buffer. The other arguments are as in `explore`.
    """
    return jobs.plan(
        *(_variant(scheme, stream, options), parameter_set, operation, strategy),
        *(_with_key_format(options, key_format), Toolchain(target, cc, cflags)),
        ram=ram,
        flash=flash,
        secret_scratch=secret_scratch,
        costs=costs,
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
    and signatures go through callbacks.
    """
    return jobs.explore(
        *(_variant(scheme, stream, options), parameter_set, operation),
        *(_with_key_format(options, key_format), Toolchain(target, cc, cflags)),
        secret_scratch=secret_scratch,
        flash=flash,
        costs=costs,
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
    **choices: Any,
) -> Export:
    """Export one or more sets, and write the folder `out` if it is given.

    `only` names the operations wanted. The other arguments are those of `plan`. `ram` may also
    map operations to their budgets, and a `schedule` serves the operation that it was written for.
    """
    return jobs.export(
        *(_variant(scheme, stream, options), sets, out, strategy),
        *(_with_key_format(options, key_format), Toolchain(target, cc, cflags)),
        only=only,
        prefix=prefix,
        **choices,
    )


def chosen_scheme(scheme: AnyScheme) -> Scheme:
    return ML_DSA if scheme is None else load_scheme(scheme)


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
