"""The C of an export: schedules, entry points, and only the kernels that they call."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from allocator.errors import InputError
from allocator.program.streams import kernel_calls
from dilithium_lab.engine import targets
from dilithium_lab.engine.c.emitter import retry_limits, schedule_function
from dilithium_lab.engine.c.library import ENTRY, Dialect, Piece
from dilithium_lab.engine.c.linker import Linker, includes_for, needed
from dilithium_lab.engine.export import entries, frames, header
from dilithium_lab.engine.export.units import Unit, by_scope, statuses, template, template_text

_WIPE_CALLEES = "LAB_WIPE_CALLEES"


def c_files(
    units: Sequence[Unit],
    dialect: Dialect,
    stack_bytes: Callable[[Unit], int],
    title: str = "",
    *,
    measured: frames.Build | None = None,
    hollow: bool = False,
    defined: bool = True,
) -> dict[str, str]:
    """The `.c`, `.S` and `.h` files. `stack_bytes` is a call's depth in the `measured` build.

    For measuring, the kernels may be `hollow`, and the scheme's own functions not `defined`.
    """
    scheme = units[0].task.scheme
    measured = measured or frames.Build(targets.core(dialect.target))
    calls = [call for unit in units for call in unit.program.calls]
    linker = Linker(dialect, calls, _own_names(units), hollow=hollow)
    libraries = [ENTRY, *filter(None, [scheme.library])]
    attempts = next((limit for unit in units for limit in retry_limits(unit.program)), None)

    small = bool(dialect.forms)
    stacks = {unit: stack_bytes(unit) for unit in units}
    schedules = [linker.fragment(entries.runner(units, shared=small), ENTRY)]
    for unit in units:
        reasons = unit.task.operation.statuses
        problem = unit.layout.problem
        schedule = schedule_function(unit.program, problem, unit.name, linker, reasons, attempts)
        schedules += [
            replace(schedule, text=frames.telling(schedule, schedule.text)),
            linker.fragment(entries.entry_points(unit, stacks[unit], shared=small), *libraries),
        ]
    if len(by_scope(units)) > 1:
        schedules.append(linker.fragment(header.selector(units), ENTRY))
    more = linker.fragment(scheme.definitions(units) * defined, *libraries)
    depths, depth_prototypes = _depths(linker, units, more, max(stacks.values()))
    frugal = frames.is_frugal((unit.program for unit in units), dialect)

    for_schedules = needed(schedules)
    kernels = [each.piece for each in linker.instances]
    for_kernels = needed([*kernels, more, depths])
    for_prototypes = needed(each.prototype for each in linker.instances)
    in_kernels = {piece.digest for piece in for_kernels}
    shared = {p.digest: p for p in (*for_prototypes, *for_schedules) if p.digest in in_kernels}

    def texts(pieces: Sequence[Piece]) -> list[str]:
        return [frames.linked(linker, x) for x in pieces if x.digest not in shared]

    prototypes = (f"{linker.text(each.prototype, each)};" for each in linker.instances)
    assembly = linker.assembly([*for_schedules, *for_kernels])
    # Any operation's depth covers a scheme's own functions, which call what its kernels call.
    depth = f"LAB_DEPTH({min(stacks.values())}, 0, lab_callee_depth())"
    includes = includes_for([*for_schedules, *schedules, *for_kernels, *kernels, more])
    return assembly | {
        "lab_kernels.h": _file(
            "For lab.c and lab_kernels.c alone.",
            f"#ifndef LAB_KERNELS_H\n#define LAB_KERNELS_H\n\n{includes}",
            template("core.h", **dialect.facts),
            frames.settings(measured, frugal=frugal),
            *(frames.linked(linker, each) for each in shared.values()),
            "\n".join([*prototypes, *depth_prototypes]),
            "#endif",
        ),
        "lab_kernels.c": _file(
            "The kernels, after the routines that they are made of.",
            '#include "lab_kernels.h"\n#include "lab.h"',
            *texts(for_kernels),
            *(frames.linked(linker, each.piece, each) for each in linker.instances),
            linker.text(depths),
            f"#define {_WIPE_CALLEES}() LAB_WIPE_STACK({depth})" * (_WIPE_CALLEES in more.text),
            linker.text(more),
        ),
        "lab.c": _file(
            "The schedules and their entry points.",
            '#include "lab.h"\n#include "arena.h"\n#include "lab_kernels.h"',
            _attempts(units, attempts),
            template("hooks.c"),
            *texts(for_schedules),
            *map(linker.text, schedules),
        ),
        "lab.h": header.header(units, title, dialect.target),
        "arena.h": "\n".join(unit.layout.header(unit.name) for unit in units),
    }


def _file(summary: str, first: str, *parts: str) -> str:
    opening = f"/* {summary} */\n{first}"
    return "\n\n".join(part.strip("\n") for part in (opening, *parts) if part.strip()) + "\n"


def refuse_taken_name(unit: Unit) -> None:
    for name in (entry.function(unit.name) for entry in unit.entries):
        if name in _fixed_names():
            raise InputError(
                f"{unit.task.name} cannot be exported, as every export has a {name} of its own; "
                "rename the operation"
            )


@cache
def _fixed_names() -> frozenset[str]:
    texts = map(template_text, ("stack.h", "stack.c", "runner.c", "hooks.c", "selftest.c"))
    return frozenset(re.findall(r"\b(?:lab|LAB)_\w+", "".join(texts)))


def _own_names(units: Sequence[Unit]) -> Iterator[str]:
    """What an export names itself, so that no library's definition may be called so."""
    yield from ("lab_select", "lab_scheme", "lab_parameter_set", "LAB_ARENA_BYTES", "LAB_ALIGNED")
    yield from _fixed_names()
    yield from (f"LAB_{name}" for name in statuses(units[0].task.scheme))
    for scope, of_set in by_scope(units).items():
        yield from (f"{scope.upper()}_{name}_BYTES" for name in header.sizes(of_set))
    for unit in units:
        endings = ["_call", "_schedule", "_operation", "_finish", "_kernel_depth"]
        yield from (unit.name + end for end in endings)
        yield from (entry.function(unit.name) for entry in unit.entries)


def _attempts(units: Sequence[Unit], attempts: int | None) -> str:
    """The limit of a retry loop, which a user may define on the command line."""
    if not attempts:
        return ""
    retrying = (unit for unit in units if retry_limits(unit.program))
    most = min(unit.task.scheme.most_attempts(unit.p) for unit in retrying)
    return template("attempts.c", default=attempts, most=max(most, attempts))


def _depths(
    linker: Linker, units: Sequence[Unit], more: Piece, deepest: int
) -> tuple[Piece, list[str]]:
    """The functions that find how deep the kernels go, and their prototypes."""
    depths, names = frames.Depths(linker), [f"{unit.name}_kernel_depth" for unit in units]
    for name, unit in zip(names, units, strict=True):
        depths.of_kernels(
            name, dict.fromkeys(map(linker.instance, kernel_calls(unit.program.calls)))
        )
    if _WIPE_CALLEES in more.text:
        names.append("lab_callee_depth")
        depths.of_callees(names[-1], more)
    text = template("stack.c", depths="\n\n".join(depths.functions), deepest=deepest)
    return linker.fragment(text), [f"size_t {name}(void);" for name in names]
