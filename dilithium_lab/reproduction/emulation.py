"""Time whole operations on an emulated core, with the plans of several strategies in one image."""

from collections.abc import Hashable, Mapping, Sequence

from allocator.errors import NegativeAnswer
from dilithium_lab.engine.c.linker import KERNEL_PREFIX, Linker
from dilithium_lab.engine.emulator import Machine
from dilithium_lab.engine.export.sources import c_files
from dilithium_lab.engine.export.units import Unit
from dilithium_lab.engine.measure.calling import call_entry
from dilithium_lab.engine.measure.examining import difference
from dilithium_lab.mldsa.messages import typical_messages
from dilithium_lab.planning import OperationPlan
from dilithium_lab.reproduction.device import Work, cost_model

_MESSAGES = 4
_KECCAK = "lab_keccak_f"


class Emulator:
    """`groups` has the plans whose work is added up under each name."""

    def __init__(self, core: str, groups: Mapping[Hashable, Sequence[OperationPlan]]) -> None:
        self._groups = {
            name: [plan.unit(f"lab_group{number}") for plan in plans]
            for number, (name, plans) in enumerate(groups.items())
        }
        units, model = [unit for each in self._groups.values() for unit in each], cost_model(core)
        files = c_files(units, model.dialect, model.wiped_stack_bytes)
        self._machine = Machine(model.toolchain.build(files))
        linker = Linker(model.dialect, (call for unit in units for call in unit.program.calls))
        self._kernels = {linker.function(each): each.kernel.name for each in linker.instances}
        self._done: dict[Hashable, Work] = {}

    def work(self, name: Hashable) -> Work:
        if name not in self._done:
            self._done[name] = Work.sum([self._mean(unit) for unit in self._groups[name]])
        return self._done[name]

    def _mean(self, unit: Unit) -> Work:
        task, runs = unit.task, []
        messages = typical_messages(task.p, _MESSAGES)
        for case in map(task.case, task.operation.workload(task.p, messages)):
            if case.refusal:
                continue
            inputs = task.inputs(unit.options, unit.program, case.inputs)
            outcome = call_entry(
                *(self._machine, unit.name, unit.entries[0], unit.program),
                *(unit.layout.arena_bytes, inputs, [f"{KERNEL_PREFIX}*", _KECCAK]),
            )
            # An expanded key's residues need not be reduced alike in C and in Python.
            if not task.precomputing and (how := difference(case, outcome, "a typical input")):
                raise NegativeAnswer(f"{task.name} does not match the spec: {how}")
            called = [call.function for call in outcome.run.calls]
            kernels = [(self._kernels[each], 1) for each in called if each != _KECCAK]
            runs.append(Work.of(outcome.run.cycles, called.count(_KECCAK), kernels))
        return Work.sum(runs, len(runs))
