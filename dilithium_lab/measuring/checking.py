"""Run a subject's operations, hold each result against the spec, and add up the costs."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from allocator.errors import NegativeAnswer
from dilithium_lab.engine.emulator import Call, Run
from dilithium_lab.measuring.results import KernelCost, OperationCost
from dilithium_lab.measuring.subjects import Outcome, Subject
from dilithium_lab.spec import Scheme

OPERATIONS = ("keygen", "sign", "verify")
OUTSIDE_KERNELS = "(outside kernels)"


class Examiner:
    """Keys and signatures come from the spec, so that each operation can stand alone."""

    def __init__(self, subject: Subject, messages: Sequence[bytes]) -> None:
        self.subject = subject
        self._messages = messages
        self._scheme = Scheme(subject.parameters)
        self._pk, self._sk = self._scheme.keygen(bytes(subject.parameters.seed_bytes))

    def runs(self, operation: str) -> int:
        return len(self._messages) if operation == "sign" else 1

    def examine(self, operation: str, advance: Callable[[], object]) -> OperationCost:
        checked = {"keygen": self._keygen, "sign": self._sign, "verify": self._verify}[operation]
        profile = _Profile(by_kernel=bool(self.subject.kernels))
        figures = []
        for outcome in checked():
            run = outcome.run
            profile.add(run)
            memory = run.stack_bytes, outcome.heap_bytes, outcome.buffer_bytes
            figures.append((run.instructions, run.cycles, *memory))
            advance()
        instructions, cycles, stack, heap, buffers = zip(*figures, strict=True)
        entry = self.subject.entries[operation]
        return OperationCost(
            set=self.subject.parameters.name,
            operation=operation,
            function=entry.function,
            arena_bytes=entry.arena_bytes,
            stack_bytes=max(stack),
            heap_bytes=max(heap),
            static_bytes=self.subject.machine.image.static_bytes,
            buffer_bytes=max(buffers),
            runs=len(figures),
            instructions=round(sum(instructions) / len(figures)),
            cycles=round(sum(cycles) / len(figures)),
            max_instructions=max(instructions),
            options=entry.options,
            profile=profile.means(len(figures)),
        )

    def _keygen(self) -> Iterator[Outcome]:
        outcome = self.subject.keygen()
        self._compare("keygen", outcome, {"public key": self._pk, "secret key": self._sk})
        yield outcome

    def _sign(self) -> Iterator[Outcome]:
        for number, message in enumerate(self._messages, 1):
            outcome = self.subject.sign(self._sk, message)
            # Before FIPS 204, randomness of all zeros is not the same as none.
            rnd = bytes(self.subject.parameters.rnd_bytes) if outcome.drew_randomness else None
            signature = self._scheme.sign(self._sk, message, deterministic=rnd is None, rnd=rnd)
            self._compare("sign", outcome, {f"signature of message {number}": signature})
            yield outcome

    def _verify(self) -> Iterator[Outcome]:
        message = self._messages[0]
        signature = self._scheme.sign(self._sk, message, deterministic=True)
        outcome = self.subject.verify(self._pk, message, signature)
        if outcome.run.result:
            raise self._mismatch("verify", "it refuses a valid signature")
        for position in (0, len(signature) // 2):
            damaged = bytearray(signature)
            damaged[position] ^= 1
            if not self.subject.verify(self._pk, message, bytes(damaged)).run.result:
                raise self._mismatch("verify", f"it accepts a signature damaged in byte {position}")
        yield outcome

    def _compare(self, operation: str, outcome: Outcome, expected: dict[str, bytes]) -> None:
        if outcome.run.result:
            raise self._mismatch(operation, f"it returns {outcome.run.result}, not 0")
        for (name, right), given in zip(expected.items(), outcome.outputs, strict=True):
            if len(given) != len(right):
                raise self._mismatch(operation, f"the {name} is not {len(right)} bytes long")
            if given != right:
                first = next(n for n in range(len(right)) if given[n] != right[n])
                raise self._mismatch(operation, f"the {name} differs from byte {first}")

    def _mismatch(self, operation: str, how: str) -> NegativeAnswer:
        subject = self.subject
        return NegativeAnswer(
            f"{subject.entries[operation].function} on {subject.machine.core.name} "
            f"does not match the spec of {subject.parameters.name}: {how}"
        )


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
