"""A built export on the emulator, and the checks that can be run on each of its operations."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from allocator.errors import InputError
from dilithium_lab.checking import answers
from dilithium_lab.checking.device import Device
from dilithium_lab.checking.report import NotRun, Result
from dilithium_lab.checking.residue import MU, residue
from dilithium_lab.checking.steering import Steering
from dilithium_lab.checking.timing import SECRET_OPERATIONS, Finding, permutation_timing, timing
from dilithium_lab.engine.c.replacing import Supplied
from dilithium_lab.engine.emulator import Fault, Image, Machine
from dilithium_lab.engine.measure.subjects import Function
from dilithium_lab.engine.toolchain import Build
from dilithium_lab.spec import Parameters
from dilithium_lab.vectors.acvp import Question

CHECKS = ("timing", "residue", "edges")
Sets = Mapping[Parameters, Mapping[str, Function]]


class Bench:
    """`tick` is told of each case that has been run, by the title of its check."""

    def __init__(
        self,
        build: Build,
        sets: Sets,
        prefix: str = "lab",
        tick: Callable[[str], object] = lambda _: None,
    ) -> None:
        self._image, self._sets, self._prefix, self._tick = Image(build.elf), sets, prefix, tick
        assert build.core
        self._core = build.core

    def run(self, checks: Iterable[str]) -> Iterator[Result]:
        secrets = any(name in SECRET_OPERATIONS for each in self._sets.values() for name in each)
        hashes = f"{self._prefix}_mu_finish" in self._image.symbols
        framed = [p for p in self._sets if hashes and p.version.frames_message]
        for check in checks:
            if check == "timing" and secrets:
                alone = permutation_timing(self._strict, self._permutation)
                yield self._gather(Result("", "Keccak", check), alone)
            if check == "residue" and framed:
                left = residue(self._device(framed[0], self._strict), MU)
                yield self._gather(Result("", MU, check), left)
            for p, functions in self._sets.items():
                for operation in functions:
                    if (outcomes := self._outcomes(check, p, operation)) is not None:
                        yield self._gather(Result(p.name, operation, check), outcomes)

    def ask(self, questions: Iterable[Question]) -> Sequence[Result]:
        results: dict[tuple[str, str], Result] = {}
        for question in questions:
            key = question.parameters.name, answers.OPERATIONS[question.mode]
            result = results.setdefault(key, Result(*key, "ACVP"))
            self._gather(result, self._answer(question, key[1]))
        return list(results.values())

    def _outcomes(
        self, check: str, p: Parameters, operation: str
    ) -> Iterator[Finding | NotRun] | None:
        if check == "residue":
            return residue(self._device(p, self._strict), operation)
        if check == "edges":
            if operation == "expand":
                return None
            return answers.edges(self._device(p, self._for_answers(operation)), operation)
        if operation not in SECRET_OPERATIONS:
            return None
        machine, steering = self._steered
        return timing(self._device(p, machine), steering, operation)

    def _answer(self, question: Question, operation: str) -> Iterator[Finding | NotRun]:
        if operation in self._sets.get(question.parameters, ()):
            device = self._device(question.parameters, self._for_answers(operation))
            yield answers.acvp(device, question)
        else:
            yield NotRun("the export does not have it")

    def _gather(self, result: Result, outcomes: Iterable[Finding | NotRun]) -> Result:
        try:
            for outcome in outcomes:
                result.add(outcome)
                self._tick(result.title)
        except Fault as fault:
            if "too many calls or trace events" in str(fault):
                raise InputError(
                    f"{result.title}: this build runs too long to be traced; optimise it, or "
                    "leave out that check with --only"
                ) from None
            result.add(str(fault))
        return result

    def _device(self, p: Parameters, machine: Machine) -> Device:
        return Device(machine, p, self._sets[p], self._prefix)

    def _for_answers(self, operation: str) -> Machine:
        """Signing is long, and reads no hostile bytes, so its answers get the faster machine."""
        return self._fast if operation == "sign" else self._strict

    def _strict_machine(self) -> Machine:
        trap = not self._core.unaligned_access
        return Machine(self._image, self._core, strict=True, trap_unaligned=trap)

    @cached_property
    def _permutation(self) -> str:
        """The name of Keccak's permutation, which may be the user's own."""
        forms = (x.options.get("keccak") for each in self._sets.values() for x in each.values())
        supplied = (Supplied(form).function for form in forms if ":" in str(form))
        return next(supplied, f"{self._prefix}_keccak_f")

    @cached_property
    def _strict(self) -> Machine:
        return self._strict_machine()

    @cached_property
    def _fast(self) -> Machine:
        return Machine(self._image, self._core)

    @cached_property
    def _steered(self) -> tuple[Machine, Steering]:
        machine = self._strict_machine()
        return machine, Steering(machine, self._permutation)
