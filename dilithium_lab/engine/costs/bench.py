"""Run a kernel's C by itself on an emulated core: compare it with the Python, and cost it."""

import copy
import re
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from allocator.errors import InputError, NegativeAnswer
from allocator.program import Array, Format, InPlace, Opaque
from allocator.program.source import ScheduleError
from allocator.program.tree import Call
from dilithium_lab.engine.c.formats import Struct
from dilithium_lab.engine.c.library import Dialect
from dilithium_lab.engine.c.linker import Linker, needed
from dilithium_lab.engine.c.twins import operands, parameters
from dilithium_lab.engine.costs.calls import CallGraph
from dilithium_lab.engine.costs.draws import Values, variations
from dilithium_lab.engine.costs.store import KernelCost, Routine
from dilithium_lab.engine.emulator import Buffer, Fault, Image, Machine, Run
from dilithium_lab.engine.emulator.records import NoSuchInstruction
from dilithium_lab.engine.toolchain import BuildError, Toolchain

_LIMIT = 100_000_000
_FIRST_CALLS = 8
_STEADY = 0.005
# A call of an undeclared function would otherwise show only as the linker's error, with no line.
_FLAGS = ("-Werror=implicit-function-declaration", "-Werror=return-type")


class TwinsDiffer(NegativeAnswer):
    """A kernel's C and its Python disagree. `inputs` has the operands on which they do."""

    def __init__(self, message: str, inputs: Mapping[str, Any]) -> None:
        super().__init__(message)
        self.inputs = inputs


class Bench:
    """The instances that serve `calls`, built together."""

    def __init__(self, calls: Sequence[Call], toolchain: Toolchain, dialect: Dialect) -> None:
        self._linker = linker = Linker(dialect, calls)
        formats = (each for call in calls for each in operands(call).values())
        routines = {
            name: each.library
            for each in map(_element, formats)
            if isinstance(each, Struct) and each.library
            for name in each.routines
        }
        wrappers = (
            linker.fragment(f"void lab_apply_{name}(void *data) {{ ${name}(data); }}", library)
            for name, library in routines.items()
        )
        keep = [*map(linker.function, linker.instances), *(f"lab_apply_{x}" for x in routines)]
        try:
            build = toolchain.build(linker.whole(*wrappers), flags=_FLAGS, keep=keep)
        except BuildError as error:
            raise _located(error, linker) from error
        self._machine = Machine(build, strict=True)
        _refuse_static_data(self._machine.image, linker)
        self._sizes = {s.name: s.size for s in self._machine.image.placed if s.size}
        self._calls = CallGraph(self._machine.image)
        self._applied: dict[tuple[str, bytes], bytes] = {}

    def cost(self, call: Call, samples: Sequence[Values]) -> KernelCost:
        """The means over real calls, each of which must also agree with the Python."""
        instance = self._linker.instance(call)
        pieces = needed([instance.piece])
        names = {self._linker.name(piece, name) for piece in pieces for name in piece.names}
        counted = {self._linker.name(p, p.names[0]): p.names[0] for p in pieces if p.counted}
        # How far a stream has got decides the time, so a kernel that takes one never settles.
        takes_state = any(isinstance(operands(call)[x], Struct) for x in call.kernel.inputs)
        runs = []
        for number, values in enumerate(samples, 1):
            runs.append(self._run(call, values, f"call {number} of a sample run", counted))
            times = [run.instructions for run in runs]
            if (
                number == _FIRST_CALLS
                and not takes_state
                and max(times) < min(times) * (1 + _STEADY)
            ):
                break
        own = self._linker.function(instance)
        ran = {function for run in runs for function in run.profile}
        image = self._machine.image
        # GCC names the parts of a function f.part.0, and our assembly names its table f_table.
        names |= {f"{name}_table" for name in names}
        # A function that the C names only in a dead branch is not linked for this kernel.
        tables = self._sizes.keys() - {each.name for each in image.functions}
        used = {x for x in tables if x.partition(".")[0] in names}
        used |= self._calls.reached(ran & self._sizes.keys()) - {own}
        return KernelCost(
            instance.name,
            round(fmean(run.instructions for run in runs), 1),
            round(fmean(run.cycles for run in runs), 1),
            max(run.stack_bytes for run in runs),
            self._sizes[own],
            tuple((name, self._sizes[name]) for name in sorted(used)),
            tuple(_routine(name, function, runs) for function, name in counted.items()),
        )

    def compare(self, call: Call, samples: Sequence[Values]) -> None:
        """Raise `TwinsDiffer` unless the C agrees with the Python, on real and on drawn inputs."""
        chosen = [*enumerate(samples, 1)][:: max(1, len(samples) // _FIRST_CALLS)]
        for number, values in [*chosen, (len(samples), samples[-1])]:
            self._run(call, values, f"call {number} of a sample run", skew=number)
        drawn = variations(call, samples) if call.kernel.twin.drawn else ()
        for skew, (description, values) in enumerate(drawn):
            try:
                self._expected(call, values)
            except Exception:
                continue  # The Python does not take this input, so the C need not.
            self._run(call, values, description, skew=skew)

    def place(self, data: bytes) -> int:
        return self._machine.input(data).address if data else 0

    def apply(self, routine: str, data: bytes) -> bytes:
        if (routine, data) not in self._applied:
            with self._machine.scope():
                buffer = self._machine.output(data)
                self._machine.call(f"lab_apply_{routine}", buffer)
                self._applied[routine, data] = buffer.read()
        return self._applied[routine, data]

    def _run(
        self, call: Call, values: Values, description: str, watch: Iterable[str] = (), skew: int = 0
    ) -> Run:
        kernel, formats = call.kernel, operands(call)
        function = self._linker.function(self._linker.instance(call))
        with self._machine.scope():
            verdict, expected = self._expected(call, values)
            placed = self._place(call, values, skew)
            arguments = [placed.get(name, values.get(name)) for name in parameters(kernel)]
            try:
                run = self._machine.call(function, *arguments, watch=watch, limit=_LIMIT)
            except NoSuchInstruction:
                raise
            except Fault as fault:
                raise _difference(call, values, description, f"crashes ({fault})") from None
            if kernel.check and bool(run.result) != verdict:
                said = {True: "passes", False: "fails"}
                how = f"{said[not verdict]} where its Python {said[verdict]}"
                raise _difference(call, values, description, how)
            for name, wanted in expected.items():
                found = self._machine.read(int(placed[name] or 0), formats[name].size)
                if wrong := _compare(name, formats[name], found, wanted):
                    raise _difference(call, values, description, wrong)
        return run

    def _expected(self, call: Call, values: Values) -> tuple[bool, dict[str, bytes]]:
        """The verdict, and the outputs. What a check that fails leaves in them is of no account."""
        kernel, formats = call.kernel, operands(call)
        returned = kernel.compute(**copy.deepcopy(values))
        results = [returned] if kernel.check + len(kernel.outputs) == 1 else list(returned or ())
        if kernel.check and not results.pop(0):
            return False, {}
        pairs = zip(kernel.outputs, results, strict=True)
        return True, {name: self._encode(formats[name], value) or b"" for name, value in pairs}

    def _place(self, call: Call, values: Values, skew: int) -> dict[str, Buffer | int | None]:
        kernel, formats, machine = call.kernel, operands(call), self._machine
        placed: dict[str, Buffer | int | None] = {}
        role = kernel.operands.get("result")
        for name in kernel.touched:
            storage = formats[name]
            misalign = (call.arguments[name].offset.constant + skew * storage.alignment) % 8
            if name == "result" and isinstance(role, InPlace):
                source = self._encode(formats[role.source], values[role.source]) or b""
                size, pad = (
                    max(len(source), storage.size),
                    bytes.rjust if role.share_end else bytes.ljust,
                )
                alignment = max(storage.alignment, formats[role.source].alignment)
                both = machine.output(pad(source, size, b"\xa5"), misalign=misalign & -alignment)
                for each in (role.source, name):
                    placed[each] = both.address + (size - formats[each].size) * role.share_end
            elif name not in kernel.inputs:
                placed[name] = machine.output(storage.size, misalign=misalign, name=name)
            elif name != kernel.in_place:
                content = self._encode(storage, values[name])
                place = machine.output if name in kernel.outputs else machine.input
                placed[name] = place(content, misalign=misalign, name=name) if content else None
        return placed

    def _encode(self, storage: Format, value: Any) -> bytes | None:
        if isinstance(storage, Array):
            return b"".join(self._encode(storage.element, item) or b"" for item in value)
        if isinstance(storage, Struct):
            return storage.lay_out(value, self)
        if isinstance(storage, Opaque):
            raise InputError(f"C cannot work on {storage}, which is Opaque; declare it as a Struct")
        return storage.encode(value)


def _element(storage: Any) -> Any:
    return _element(storage.element) if isinstance(storage, Array) else storage


def _compare(name: str, storage: Format, found: bytes, wanted: bytes) -> str | None:
    """How C's output differs in value, if it does. Two encodings of one value are alike."""
    if found == wanted:
        return None
    ours, theirs = (
        np.frombuffer(each, np.uint8)
        if isinstance(_element(storage), Struct) or isinstance(storage.decode(each), bytes)
        else storage.decode(each)
        for each in (found, wanted)
    )
    if not isinstance(ours, np.ndarray) or ours.shape != theirs.shape:
        return None if _same(ours, theirs) else f"gives another {name} than its Python"
    for position in map(tuple, np.argwhere(ours != theirs)):
        where = f"{name}[{', '.join(map(str, position))}]"
        return f"gives {where} = {ours[position]} where its Python gives {theirs[position]}"
    return None


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, dict):
        return all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(_same, one, other))
    return bool(np.array_equal(one, other))


def _difference(call: Call, values: Values, description: str, how: str) -> TwinsDiffer:
    shown = ", ".join(f"{name} = {_brief(value)}" for name, value in values.items())
    return TwinsDiffer(
        f"{call.kernel.source}: the C of {call.kernel.name} {how}, on {description}: {shown}",
        values,
    )


def _brief(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"[{', '.join(map(str, value.flat[:6]))}{', …' * (value.size > 6)}]"
    if isinstance(value, bytes):
        return value[:8].hex() + "…" * (len(value) > 8)
    text = getattr(value, "name", None) or " ".join(repr(value).split())
    return text if len(text) <= 40 else f"{text[:40]}…"


def _routine(name: str, function: str, runs: Sequence[Run]) -> Routine:
    calls = [each for run in runs for each in run.calls if each.function == function]
    totals = len(calls), sum(x.instructions for x in calls), sum(x.cycles for x in calls)
    return Routine(name, *(round(total / len(runs), 4) for total in totals))


def _refuse_static_data(image: Image, linker: Linker) -> None:
    """No plan, estimate or wipe would know of it."""
    writable = [each for each in image.sections if each.writable]
    for symbol in image.placed:
        if any(0 <= symbol.address - each.address < each.size for each in writable):
            # GCC calls a function's static variable x.0, and clang calls it function.x.
            name = [part for part in symbol.name.split(".") if not part.isdigit()][-1]
            if source := linker.written_at(name):
                raise ScheduleError(
                    f"{name} is a static variable, but a kernel keeps nothing outside the arena; "
                    "make it const, or an operand such as Scratch",
                    source,
                )


def _located(error: BuildError, linker: Linker) -> BuildError:
    """The compiler's or the linker's first error, at the line where the C was written."""
    missing = re.search(r"undefined reference to `(\w+)'", error.log)
    if missing and (source := linker.written_at(missing[1])):
        return BuildError(
            f"{source}: this C uses {missing[1]}, which nothing defines; define it in a Library",
            error.log,
        )
    found = re.search(r"^(?:.*[/\\])?(.+?:\d+):(?:\d+:)? (?:fatal )?error: (.*)", error.log, re.M)
    if not found:
        return error
    return BuildError(f"{found[1]}: this C does not compile: {found[2]}", error.log)
