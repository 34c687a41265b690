"""Call a function of an image on an emulated core."""

import contextlib
import fnmatch
import operator
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import SupportsIndex

from unicorn import arm_const
from unicorn import unicorn_const as const
from unicorn.unicorn_py3.unicorn import Uc, UcError

from allocator.errors import InputError
from dilithium_lab.engine import targets
from dilithium_lab.engine.emulator import native as native_hooks
from dilithium_lab.engine.emulator.hooks import REGISTERS, PythonHooks, Request, Stop, Tally
from dilithium_lab.engine.emulator.image import Image
from dilithium_lab.engine.emulator.memory import RETURN_ADDRESS, STACK_TOP, Buffer, Memory
from dilithium_lab.engine.emulator.program import BX_LR, Program
from dilithium_lab.engine.emulator.records import Call, Cost, Fault, Run
from dilithium_lab.engine.emulator.thumb import LR, PC, SP
from dilithium_lab.engine.toolchain import Build

DEFAULT_LIMIT = 1_000_000_000
_MODELS = {
    "cortex-m4": arm_const.UC_CPU_ARM_CORTEX_M4,
    "cortex-m3": arm_const.UC_CPU_ARM_CORTEX_M3,
    "cortex-m0plus": arm_const.UC_CPU_ARM_CORTEX_M0,
}
_ACCESSES = {
    const.UC_MEM_READ_UNMAPPED: "read of",
    const.UC_MEM_WRITE_UNMAPPED: "write to",
    const.UC_MEM_WRITE_PROT: "write to",
    const.UC_MEM_FETCH_UNMAPPED: "jump to",
    const.UC_MEM_FETCH_PROT: "jump to",
}
_FILLER = 0x5EED_0000
_THUMB_STATE = 1 << 24


class Machine:
    """A Cortex-M with an image loaded, `.data` initialised and `.bss` zeroed.

    The core is `target`, or else the one that the image was built for. `strict` looks at every
    load and store, to refuse the unaligned ones that the real core would, and any that strays from
    a buffer by a byte; it is slower, and tracing needs it. `native=False` counts in Python.
    """

    def __init__(
        self,
        image: Build | Image | bytes,
        target: str | targets.Target | None = None,
        *,
        strict: bool = False,
        native: bool = True,
    ) -> None:
        if isinstance(image, Build):
            target, image = target or image.target, image.elf
        self.image = image if isinstance(image, Image) else Image(image)
        target = target or self.image.core
        if target is None:
            raise InputError(
                "the ELF file was not built for a Cortex-M0+, M3 or M4; rebuild it with "
                f"-mcpu, or choose a target from {', '.join(targets.CORES)}"
            )
        self.core = targets.core(target)
        self.strict = strict
        self._uc = _start_core(self.core)
        self._memory = Memory(self._uc, self.image)
        self._program = Program(self.image, self.core)
        library = native_hooks.library() if native else None
        self.native = library is not None
        self._hooks = (
            native_hooks.NativeHooks(self._uc, self._program, strict, library)
            if library
            else PythonHooks(self._uc, self._program, strict)
        )
        self._bad_access = ""
        self._uc.hook_add(const.UC_HOOK_MEM_INVALID, self._on_bad_access)

    @property
    def unicorn(self) -> Uc:
        """The emulator itself, for hooks of one's own. Add them before the first call."""
        return self._uc

    @property
    def registers(self) -> Sequence[int]:
        """Unicorn's number for each of the core's registers, in the architecture's order."""
        return REGISTERS

    @property
    def stack_pointer(self) -> int:
        """Unicorn's number for the stack pointer."""
        return int(REGISTERS[SP])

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
        """Drop, at the end of a `with` block, the buffers that were placed in it."""
        earlier = len(self._memory.buffers)
        try:
            yield
        finally:
            self._memory.release(earlier)

    def read(self, address: int, size: int) -> bytes:
        """Read any mapped memory."""
        return bytes(self._uc.mem_read(address, size))

    def write(self, address: int, data: bytes) -> None:
        """Write any mapped memory but code."""
        self._uc.mem_write(address, data)

    def replace(self, function: str, substitute: Callable[[int, int, int, int], int]) -> None:
        """Answer calls of `function` in Python, from r0 to r3. Each costs one instruction.

        Do this before the first call that reaches `function`.
        """

        def answer(uc: Uc, *_: object) -> None:
            result = substitute(*(uc.reg_read(register) for register in REGISTERS[:4]))
            uc.reg_write(REGISTERS[0], result % 2**32)

        address = self.image.address(function)
        self._program.stubs.add(address)
        self._uc.mem_write(address, BX_LR)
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
        after the fourth lie on the caller's stack, and are not counted in `stack_bytes`.
        """
        if trace and not self.strict:
            raise ValueError("tracing needs Machine(..., strict=True)")
        entry = self.image.address(function)
        top = self._pass([0 if each is None else operator.index(each) for each in arguments])
        self._hooks.start(Request(top, limit, self._matching(watch), self._memory.buffers, trace))
        try:
            tally = self._execute(entry)
            self._check_return(top)
            self._memory.check_guards()
        except Fault as fault:
            raise Fault(f"{function} failed on {self.core.name}: {fault}") from None
        return self._summarise(tally, top)

    def _pass(self, arguments: Sequence[int]) -> int:
        words = [argument % 2**32 for argument in arguments]
        top = (STACK_TOP - 4 * len(words[4:])) & -8
        self._uc.mem_write(top, struct.pack(f"<{len(words[4:])}I", *words[4:]))
        values = [*words[:4], *range(_FILLER + len(words[:4]), _FILLER + SP), top]
        for register, value in zip(REGISTERS, [*values, RETURN_ADDRESS | 1], strict=False):
            self._uc.reg_write(register, value)
        self._uc.reg_write(arm_const.UC_ARM_REG_XPSR, _THUMB_STATE)
        return top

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
            self._uc.emu_start(entry | 1, RETURN_ADDRESS)
        tally = self._hooks.finish()
        if tally.stop or self._uc.reg_read(REGISTERS[PC]) != RETURN_ADDRESS:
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
        address = self._uc.reg_read(REGISTERS[PC])
        if self.image.owner(address) != self.image.owner(tally.position):
            return f"the core raised an exception in {where}"
        instruction = self._program.instruction(address)
        return f"the core raised an exception at `{instruction}`, in {self.image.locate(address)}"

    def _check_return(self, top: int) -> None:
        expected = {number: _FILLER + number for number in range(4, 12)} | {SP: top}
        for number, value in expected.items():
            if self._uc.reg_read(REGISTERS[number]) != value:
                raise Fault(f"it returned with {'sp' if number == SP else f'r{number}'} changed")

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
            result=(self._uc.reg_read(REGISTERS[0]) + 2**31) % 2**32 - 2**31,
            instructions=tally.instructions,
            cycles=tally.cycles,
            stack_bytes=len(residue),
            profile=dict(sorted(profile.items(), key=lambda item: -item[1].instructions)),
            calls=calls,
            residue=residue,
            trace=tally.trace,
        )


def _start_core(core: targets.Target) -> Uc:
    # UC_MODE_MCLASS would force a Cortex-M33, whatever model is set afterwards.
    uc = Uc(const.UC_ARCH_ARM, const.UC_MODE_THUMB)
    uc.ctl_set_cpu_model(_MODELS[core.name])
    uc.ctl_set_tcg_buffer_size(64 << 20)
    uc.reg_read(REGISTERS[LR])  # The first use builds the core.
    if uc.ctl_get_cpu_model() != _MODELS[core.name]:
        raise RuntimeError(f"this version of Unicorn does not emulate a {core.name}")
    return uc
