"""Run a subject's operations, hold each result against the oracle, and add up the costs."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tqdm import tqdm

from allocator.errors import InputError, NegativeAnswer, choose
from dilithium_lab.engine.emulator import Call, Image, Run
from dilithium_lab.engine.measure.callbacks import Ends
from dilithium_lab.engine.measure.calling import Outcome
from dilithium_lab.engine.measure.results import KernelCost, Measurement, OperationCost
from dilithium_lab.engine.measure.subjects import Subject
from dilithium_lab.engine.task import Case, Task

OUTSIDE_KERNELS = "(outside kernels)"
_KECCAK = re.compile("keccak|shake", re.IGNORECASE)


def examine(
    subjects: Sequence[Subject],
    operations: Sequence[str],
    messages: Sequence[bytes] | None,
    compiler: str,
    flags: tuple[str, ...] | None,
    bar: "tqdm[Any]",
) -> Measurement:
    """Measure these operations of each subject, all of which are in one image."""
    work = [
        Examiner(subject, name, messages)
        for subject in subjects
        for name in subject.scheme.operation_names
        if name in operations and name in subject.entries
    ]
    if not work:
        raise InputError(f"there is no {' or '.join(operations)} in this build to measure")
    bar.reset(sum(len(each.workload) for each in work))
    costs = []
    for examiner in work:
        bar.set_description(examiner.task.name)
        costs.append(examiner.examine(bar.update))
    machine = subjects[0].machine
    flash = machine.image.flash_bytes
    without_keccak = flash - _keccak_bytes(machine.image)
    core = machine.core
    return Measurement(
        core.name, compiler, flags, flash, without_keccak, tuple(costs), core.stand_in
    )


def of_set(subjects: Sequence[Subject], name: str | None) -> Sequence[Subject]:
    if name is None:
        return subjects
    chosen = choose("set in this build", name, [each.parameters.name for each in subjects])
    return [each for each in subjects if each.parameters.name == chosen]


class Examiner:
    """Inputs come from the scheme's samples, so that each operation can stand alone."""

    def __init__(self, subject: Subject, operation: str, messages: Sequence[bytes] | None) -> None:
        self.subject = subject
        self.task = task = Task(
            subject.scheme, subject.parameters, subject.scheme.operation(operation)
        )
        self.workload = task.operation.workload(task.p, messages)

    def examine(self, advance: Callable[[], object]) -> OperationCost:
        """Times are those of the inputs that are accepted, and memory is the most of any."""
        profile = _Profile(by_kernel=bool(self.subject.kernels))
        times, memory, stretches, ends = [], [], list[int](), list[Ends]()
        for case, outcome in self._checked():
            run = outcome.run
            memory.append(
                (run.stack_bytes, outcome.heap_bytes, outcome.buffer_bytes * (not case.refusal))
            )
            stretches += filter(None, [outcome.stretch])
            if not case.refusal:
                ends += filter(None, [outcome.ends])
                profile.add(run)
                times.append((run.instructions, run.cycles))
            advance()
        instructions, cycles = zip(*times, strict=True)
        stack, heap, buffers = map(max, zip(*memory, strict=True))
        entry = self.subject.entries[self.task.operation.name]
        return OperationCost(
            set=self.task.p.name,
            operation=self.task.operation.name,
            function=entry.function,
            arena_bytes=entry.arena_bytes,
            stack_bytes=stack,
            heap_bytes=heap,
            static_bytes=self.subject.machine.image.static_bytes,
            buffer_bytes=buffers,
            runs=len(times),
            instructions=round(sum(instructions) / len(times)),
            cycles=round(sum(cycles) / len(times)),
            max_instructions=max(instructions),
            options=entry.options,
            profile=profile.means(len(times)),
            read_bytes=max((each.streams.bytes_read for each in ends), default=0),
            written_bytes=max((each.streams.bytes_written for each in ends), default=0),
            callback_stack_bytes=min((stack - each.depth_bytes for each in ends), default=None),
            stretch_instructions=max(stretches, default=None),
        )

    def _checked(self) -> Iterator[tuple[Case, Outcome]]:
        task, subject = self.task, self.subject
        for number, inputs in enumerate(self.workload, 1):
            outcome = subject.call(task.operation.name, inputs)
            case = task.case(outcome.inputs or inputs)
            if how := difference(case, outcome, task.operation.describe(task.p, number, inputs)):
                raise NegativeAnswer(
                    f"{subject.entries[task.operation.name].function} on "
                    f"{subject.machine.core.name} does not match the spec of {task.p.name}: {how}"
                )
            yield case, outcome


def difference(case: Case, outcome: Outcome, given: str) -> str | None:
    """How an outcome is wrong, if it is. `given` describes the inputs."""
    status = outcome.run.result
    if case.refusal:
        return None if status else f"it accepts {given}"
    if status:
        return f"it refuses {given}, and returns {status}"
    for name, right in case.outputs.items():
        found = outcome.outputs.get(name, b"")
        if len(found) != len(right):
            return f"{name} is not {len(right)} bytes long, for {given}"
        if found != right:
            first = next(n for n in range(len(right)) if found[n] != right[n])
            return f"{name} differs from byte {first}, for {given}"
    return None


class _Profile:
    def __init__(self, by_kernel: bool) -> None:
        self._by_kernel = by_kernel
        # Instructions, cycles, calls, inclusive instructions and inclusive cycles.
        self._sums: dict[str, list[int]] = defaultdict(lambda: [0] * 5)
        self._stacks: dict[str, int] = {}

    def add(self, run: Run) -> None:
        if not self._by_kernel:
            for function, cost in run.profile.items():
                self._count(function, *cost)
            return
        self._count(OUTSIDE_KERNELS, run.instructions, run.cycles)
        for call in run.calls:
            self._add_call(call)

    def means(self, runs: int) -> tuple[KernelCost, ...]:
        rows = []
        for function, sums in self._sums.items():
            instructions, cycles, calls, whole, whole_cycles = (each / runs for each in sums)
            details = (calls, whole, whole_cycles, self._stacks[function]) if calls else ()
            rows.append(KernelCost(function, instructions, cycles, *details))
        return tuple(sorted(rows, key=lambda row: (-row.instructions, row.function)))

    def _add_call(self, call: Call) -> None:
        function = call.function.split(".")[0]  # gcc names its clones f.constprop.0
        own = call.own_instructions, call.own_cycles
        self._count(function, *own, 1, call.instructions, call.cycles)
        self._count(OUTSIDE_KERNELS, -call.own_instructions, -call.own_cycles)
        self._stacks[function] = max(self._stacks.get(function, 0), call.stack_bytes)

    def _count(self, function: str, *amounts: int) -> None:
        sums = self._sums[function]
        for position, amount in enumerate(amounts):
            sums[position] += amount


def _keccak_bytes(image: Image) -> int:
    """The flash that symbols with Keccak or SHAKE in their names cover, each byte counted once."""
    covered = {
        address
        for symbol in image.placed
        if _KECCAK.search(symbol.name)
        for section in image.sections
        if 0 <= symbol.address - section.address <= len(section.content) - symbol.size
        for address in range(symbol.address, symbol.address + symbol.size)
    }
    return len(covered)
