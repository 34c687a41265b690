"""Call a function of an image on an emulated core."""

import contextlib
import fnmatch
import operator
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import SupportsIndex

from unicorn import unicorn_const as const
from unicorn.unicorn_py3.unicorn import Uc, UcError

from allocator.errors import InputError
from dilithium_lab.engine import targets
from dilithium_lab.engine.emulator import architecture, armv81
from dilithium_lab.engine.emulator import native as native_hooks
from dilithium_lab.engine.emulator.hooks import PythonHooks, Request, Stop, Tally
from dilithium_lab.engine.emulator.image import Image
from dilithium_lab.engine.emulator.memory import (
    CALLBACKS,
    RETURN_ADDRESS,
    STACK_TOP,
    Buffer,
    Memory,
)
from dilithium_lab.engine.emulator.program import Program
from dilithium_lab.engine.emulator.records import Call, Cost, Fault, Run
from dilithium_lab.engine.toolchain import Build

DEFAULT_LIMIT = 1_000_000_000
_ACCESSES = {
    const.UC_MEM_READ_UNMAPPED: "read of",
    const.UC_MEM_WRITE_UNMAPPED: "write to",
    const.UC_MEM_WRITE_PROT: "write to",
    const.UC_MEM_FETCH_UNMAPPED: "jump to",
    const.UC_MEM_FETCH_PROT: "jump to",
}
_FILLER = 0x5EED_0000

Substitute = Callable[[int, int, int, int], int]


class Machine:
    """A core with an image loaded, `.data` initialised and `.bss` zeroed.

    The core is `target`, or else the one that the image was built for. `strict` looks at every
    load and store, to refuse the unaligned ones that the real core would, and any that strays from
    a buffer by a byte, and to charge cycles for the other unaligned ones; it is slower, and tracing
    needs it. `trap_unaligned` is strict too, and refuses every unaligned access, as a core with
    that trap on does.
    `native=False` counts in Python.
    """

    def __init__(
        self,
        image: Build | Image | bytes,
        target: str | targets.Target | None = None,
        *,
        strict: bool = False,
        native: bool = True,
        trap_unaligned: bool = False,
    ) -> None:
        if isinstance(image, Build):
            target, image = target or image.core or image.target, image.elf
        self.image = image if isinstance(image, Image) else Image(image)
        target = target or self.image.core
        if target is None:
            raise InputError(
                "the ELF file was not built for a core that the emulator knows; rebuild it with "
                f"-mcpu or -march, or choose a target from {', '.join(targets.CORES)}"
            )
        self.core = targets.core(target)
        if self.core.riscv != self.image.riscv:
            raise InputError(
                f"the ELF file is for {'RISC-V' if self.image.riscv else 'Arm'}, and cannot run "
                f"on {self.core.name}; leave out the target, or rebuild the file for it"
            )
        self.strict = strict = strict or trap_unaligned
        self._architecture = architecture.architecture(self.core)
        self._uc = architecture.start(self.core)
        self._memory = Memory(self._uc, self.image)
        self._program = Program(self.image, self.core, trap_unaligned)
        library = native_hooks.library() if native else None
        self.native = library is not None
        self._hooks = (
            native_hooks.NativeHooks(self._uc, self._program, strict, library)
            if library
            else PythonHooks(self._uc, self._program, strict)
        )
        if self.core.low_overhead_loops:
            self._patches = armv81.install(self._uc, self.image, library)
        self._callbacks: list[Substitute] = []
        self._callback_slots = self._top = 0
        self._bad_access = ""
        self._uc.hook_add(const.UC_HOOK_MEM_INVALID, self._on_bad_access)

    @property
    def unicorn(self) -> Uc:
        """The emulator itself, for hooks of one's own. Add them before the first call."""
        return self._uc

    @property
    def registers(self) -> Sequence[int]:
        """Unicorn's number for each of the core's registers, in the architecture's order."""
        return self._architecture.registers

    @property
    def stack_pointer(self) -> int:
        """Unicorn's number for the stack pointer."""
        return self.registers[self._architecture.sp]

    def scratch_registers(self) -> dict[str, int]:
        """What the last call left in the registers that it need not restore, but for its result."""
        a = self._architecture
        return {a.names[n]: self._get(n) for n in a.scratch if n != a.arguments[0]}

    def input(self, content: bytes, *, misalign: int = 0, name: str = "input") -> Buffer:
        """A read-only buffer, `misalign` bytes past a multiple of 8."""
        return self._memory.place(name, content, misalign, writable=False)

    def output(self, content: bytes | int, *, misalign: int = 0, name: str = "output") -> Buffer:
        """A writable buffer with this content, or of this size and filled with 0xA5."""
        return self._memory.place(name, content, misalign, writable=True)

    def release(self) -> None:
        """Drop all buffers. New ones take the same addresses again, in the same order."""
        self._memory.release(0)

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        """Drop, at the end of a `with` block, the buffers and callbacks that were made in it."""
        earlier, callbacks = len(self._memory.buffers), len(self._callbacks)
        try:
            yield
        finally:
            self._memory.release(earlier)
            del self._callbacks[callbacks:]

    def read(self, address: int, size: int) -> bytes:
        """Read any mapped memory."""
        return bytes(self._uc.mem_read(address, size))

    def write(self, address: int, data: bytes) -> None:
        """Write any mapped memory but code."""
        self._uc.mem_write(address, data)

    def replace(self, function: str, substitute: Substitute) -> None:
        """Answer calls of `function` in Python, from its first four arguments.

        Each costs one instruction. Do this before the first call that reaches `function`.
        """
        address = self.image.address(function)
        self._program.stubs.add(address)
        self._answer_at(address, substitute)

    def callback(self, function: Substitute) -> int:
        """A C function pointer that is answered in Python, in no time and with no stack."""
        number = len(self._callbacks)
        if number == len(CALLBACKS):
            raise ValueError(f"all {number} callbacks are in use; make them inside scope()")
        self._callbacks.append(function)
        if number == self._callback_slots:
            self._callback_slots += 1
            self._answer_at(CALLBACKS[number], lambda *words: self._callbacks[number](*words))
        return CALLBACKS[number] | self._architecture.code_bit

    @property
    def instructions_so_far(self) -> int:
        """For a callback or a substitute: how long the call has run."""
        return self._hooks.instructions

    @property
    def depth_bytes(self) -> int:
        """For a callback or a substitute: the stack that is in use above it."""
        return self._top - self._get(self._architecture.sp)

    def _answer_at(self, address: int, substitute: Substitute) -> None:
        def answer(uc: Uc, *_: object) -> None:
            arguments = self._architecture.arguments
            result = substitute(*map(self._get, arguments[:4]))
            uc.reg_write(self.registers[arguments[0]], result % 2**32)

        self._uc.mem_write(address, self._program.stub)
        self._uc.hook_add(const.UC_HOOK_CODE, answer, None, address, address)

    def call(
        self,
        function: str,
        *arguments: SupportsIndex | None,
        watch: Iterable[str] = (),
        trace: bool = False,
        limit: int = DEFAULT_LIMIT,
    ) -> Run:
        """Call `function` with words, buffers or None (NULL), and run it until it returns.

        `watch` has names, or patterns such as `lab_k_*`, of functions whose calls are listed in
        `Run.calls`. Past `limit` instructions the call is taken for an endless loop. Arguments
        after the fourth (on RISC-V, the eighth) lie on the caller's stack, and are not counted in
        `stack_bytes`.
        """
        if trace and not self.strict:
            raise ValueError("tracing needs Machine(..., strict=True)")
        entry = self.image.address(function)
        given = self._pass([0 if each is None else operator.index(each) for each in arguments])
        top = self._top = given[self._architecture.sp]
        self._hooks.start(Request(top, limit, self._matching(watch), self._memory.buffers, trace))
        try:
            tally = self._execute(entry)
            self._check_return(given)
            self._memory.check_guards()
        except Fault as fault:
            raise type(fault)(f"{function} failed on {self.core.name}: {fault}") from None
        return self._summarise(tally, top)

    def _get(self, register: int) -> int:
        return int(self._uc.reg_read(self.registers[register]))

    def _pass(self, arguments: Sequence[int]) -> dict[int, int]:
        """Set up a call, and return what each register was given."""
        a, symbols = self._architecture, self.image.symbols
        words = [argument % 2**32 for argument in arguments]
        stacked = words[len(a.arguments) :]
        top = (STACK_TOP - 4 * len(stacked)) & -self.core.family.stack_alignment
        self._uc.mem_write(top, struct.pack(f"<{len(stacked)}I", *stacked))
        given = {number: _FILLER + number for number in (*a.scratch, *a.saved)}
        given |= {n: symbols[name].address for n, name in a.pointers.items() if name in symbols}
        given |= dict(zip(a.arguments, words, strict=False))
        given |= {a.sp: top, a.link: RETURN_ADDRESS | a.code_bit}
        for number, value in given.items():
            self._uc.reg_write(a.registers[number], value)
        self._uc.reg_write(*a.status)
        return given

    def _matching(self, patterns: Iterable[str]) -> set[int]:
        symbols = self.image.placed
        return {
            self.image.owner(symbol.address)
            for pattern in ([patterns] if isinstance(patterns, str) else patterns)
            for symbol in symbols
            if fnmatch.fnmatchcase(symbol.name, pattern)
            and self.image.functions[self.image.owner(symbol.address)].address == symbol.address
        }

    def _execute(self, entry: int) -> Tally:
        self._bad_access = ""
        with contextlib.suppress(UcError):
            self._uc.emu_start(entry | self._architecture.code_bit, RETURN_ADDRESS)
        tally = self._hooks.finish()
        if tally.stop or self._uc.reg_read(self._architecture.pc) != RETURN_ADDRESS:
            raise Fault(self._explain(tally))
        return tally

    def _on_bad_access(self, _uc: Uc, kind: int, address: int, *_: object) -> bool:
        self._bad_access = f"{_ACCESSES.get(kind, 'access to')} {self._memory.describe(address)}"
        return False

    def _explain(self, tally: Tally) -> str:
        where, culprit = self.image.locate(tally.position), self._memory.describe(tally.culprit)
        instruction = self._program.instruction(tally.position)
        match tally.stop:
            case Stop.LIMIT:
                return (
                    f"still running after {tally.instructions:,} instructions, in {where}; "
                    "if that is no endless loop, raise the limit"
                )
            case Stop.UNALIGNED:
                return f"unaligned `{instruction}` at {culprit}, in {where}"
            case Stop.OVERRUN:
                return f"`{instruction}` at {culprit} leaves it, in {where}"
            case Stop.FULL:
                return f"too many calls or trace events to record, in {where}"
        if self._bad_access:
            return f"{self._bad_access}, in {where}"
        address = self._uc.reg_read(self._architecture.pc)
        if self.image.owner(address) != self.image.owner(tally.position):
            return f"the core raised an exception in {where}"
        instruction = self._program.instruction(address)
        return f"the core raised an exception at `{instruction}`, in {self.image.locate(address)}"

    def _check_return(self, given: dict[int, int]) -> None:
        a = self._architecture
        for number in (*a.saved, a.sp):
            if self._get(number) != given[number]:
                raise Fault(f"it returned with {a.names[number]} changed")

    def _summarise(self, tally: Tally, top: int) -> Run:
        names = [function.name for function in self.image.functions]
        profile: dict[str, Cost] = {}
        for name, (instructions, cycles) in zip(names, tally.own, strict=True):
            if instructions:
                earlier = profile.get(name, Cost(0, 0))
                profile[name] = Cost(earlier.instructions + instructions, earlier.cycles + cycles)
        calls = tuple(
            Call(names[index], instructions, cycles, own, own_cycles, first - lowest, top - first)
            for index, instructions, cycles, own, own_cycles, lowest, first in tally.calls
        )
        residue = self._memory.sweep_stack(tally.lowest, top)
        return Run(
            result=(self._get(self._architecture.arguments[0]) + 2**31) % 2**32 - 2**31,
            instructions=tally.instructions,
            cycles=tally.cycles,
            stack_bytes=len(residue),
            profile=dict(sorted(profile.items(), key=lambda item: -item[1].instructions)),
            calls=calls,
            residue=residue,
            trace=tally.trace,
        )
