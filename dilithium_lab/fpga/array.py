"""The block RAM array as a problem for the allocator (section 3.3).

A stream of words takes one port of its group. At one coefficient a cycle a word lasts four cycles,
so a polynomial that is changed in place is read and written through the same port.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

from allocator.problem import Buffer, Memory, Problem
from allocator.program.lifetimes import lifetimes
from allocator.program.liveness import Liveness
from allocator.program.storage import Array
from allocator.program.tree import Call, Program, Variable
from dilithium_lab.fpga import kernels
from dilithium_lab.fpga.pipeline import Rates
from dilithium_lab.fpga.segments import NEW_KEY, segments
from dilithium_lab.fpga.storage import ADDRESS_BYTES, BALL, RAM_DEPTH, RAM_PORTS, Rows
from dilithium_lab.spec.parameters import Parameters

REGISTERS = "registers"
GROUP_BYTES = RAM_DEPTH * ADDRESS_BYTES


@dataclass(frozen=True)
class TimedStep:
    """A step of the problem that takes time on the hardware."""

    number: int
    segment: str
    call: Call


def timed_steps(p: Parameters, program: Program) -> list[TimedStep]:
    timed = segments(p, Rates())
    return [
        TimedStep(number, timed[line.node.kernel][0], line.node)
        for number, line in enumerate(Liveness(program).lines)
        if isinstance(line.node, Call) and line.node.kernel in timed
    ]


def rows_of(variable: Variable) -> Rows | None:
    """How a variable, or each of its elements, lies in RAM. None for a register."""
    storage = variable.format.element if isinstance(variable.format, Array) else variable.format
    return storage if isinstance(storage, Rows) else None


def buffer_id(variable: Variable) -> str:
    """Each transform has its delay lines as scratch, and in hardware they are the same ones."""
    return variable.name if variable.name in kernels.DELAY_LINES else variable.id


def array_problem(p: Parameters, program: Program, groups: int) -> Problem:
    """The program's lifetimes, on `groups` groups of RAMs and any number of registers."""
    problem = lifetimes(program)
    variables = {variable.id: variable for variable in program.variables}
    timed = timed_steps(p, program)
    names = tuple(f"group{n}" for n in range(groups))
    resident = _resident(program, timed)

    def housed(buffer: Buffer) -> Buffer:
        if rows_of(variables[buffer.id]) is None:
            return replace(buffer, memories=(REGISTERS,))
        if buffer.id in resident:
            buffer = replace(buffer, lower=0, upper=problem.steps[-1].upper, gaps=())
        return replace(buffer, memories=names)

    touches = [[variables[name] for name in step.touches] for step in problem.steps]
    for before, step in pairwise(timed):
        if before.segment == step.segment:
            touches[step.number] += _still_written(before.call)
    return replace(
        problem,
        buffers=tuple(housed(b) for b in problem.buffers if buffer_id(variables[b.id]) == b.id),
        steps=tuple(
            replace(step, touches=tuple(dict.fromkeys(map(buffer_id, touched))))
            for step, touched in zip(problem.steps, touches, strict=True)
        ),
        memories=(*(Memory(name, GROUP_BYTES, RAM_PORTS) for name in names), Memory(REGISTERS)),
    )


def _resident(program: Program, timed: list[TimedStep]) -> set[str]:
    """What keeps its addresses throughout.

    The key serves the next message too. SampleInBall needs zeros, and finds them because the NTT
    clears c as it reads it.
    """
    key = [v for step in timed if step.segment == NEW_KEY for v in _still_written(step.call)]
    ball = [variable for variable in program.variables if variable.format == BALL]
    return {variable.id for variable in key + ball} | set(kernels.DELAY_LINES)


def _still_written(call: Call) -> list[Variable]:
    """A call's results are still in the delay lines, and leaving, when the next call begins."""
    regions = call.regions(call.kernel.outputs + call.kernel.scratch)
    return [region.variable for region in regions if rows_of(region.variable)]
