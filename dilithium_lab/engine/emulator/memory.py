"""The emulated address space: the image, the stack, and the caller's buffers between guards."""

import itertools
from dataclasses import dataclass, field

from unicorn.unicorn_const import UC_PROT_EXEC, UC_PROT_READ, UC_PROT_WRITE
from unicorn.unicorn_py3.unicorn import Uc

from allocator.errors import InputError
from dilithium_lab.engine.emulator.image import Image
from dilithium_lab.engine.emulator.records import Fault

# Buffers and stack lie in the architecture's external-device range, where no image is linked.
SLOTS_START, SLOT_BITS, SLOTS = 0xA000_0000, 22, 240
STACK_TOP, STACK_BYTES = 0xDFF0_0000, 1 << 20
RETURN_ADDRESS = 0x7FFF_F000
CALLBACKS = range(RETURN_ADDRESS + 0x100, RETURN_ADDRESS + 0x200, 4)
MAX_BUFFER_BYTES = 2 << 20
_PAGE = 4096
_GUARD = 256
_PAINT = b"\xa5"


@dataclass(frozen=True)
class Buffer:
    """The caller's memory. Pass it as an argument, or `buffer.address + n` to point inside it."""

    name: str
    address: int
    size: int
    writable: bool
    _uc: Uc = field(repr=False)

    def read(self) -> bytes:
        return bytes(self._uc.mem_read(self.address, self.size))

    def write(self, data: bytes, offset: int = 0) -> None:
        """Change the contents between calls. This works on inputs too."""
        if not 0 <= offset <= self.size - len(data):
            raise ValueError(f"{len(data)} bytes at offset {offset} don't fit in {self.name}")
        self._uc.mem_write(self.address + offset, bytes(data))

    def __index__(self) -> int:
        return self.address


class Memory:
    """Maps an image, and hands out buffers, each in a slot of its own with nothing mapped near."""

    def __init__(self, uc: Uc, image: Image) -> None:
        self._uc = uc
        self.buffers: list[Buffer] = []
        self._load(image)
        uc.mem_map(RETURN_ADDRESS, _PAGE, UC_PROT_READ | UC_PROT_EXEC)
        uc.mem_map(STACK_TOP - STACK_BYTES, STACK_BYTES, UC_PROT_READ | UC_PROT_WRITE)
        uc.mem_write(STACK_TOP - STACK_BYTES, _PAINT * STACK_BYTES)

    def place(self, name: str, content: bytes | int, misalign: int, writable: bool) -> Buffer:
        size = content if isinstance(content, int) else len(content)
        if size > MAX_BUFFER_BYTES:
            raise InputError(f"{name} has {size} bytes; the emulator's limit is 2 MiB")
        if len(self.buffers) == SLOTS:
            raise ValueError(f"all {SLOTS} buffers are in use; call release() between runs")
        start = SLOTS_START + (len(self.buffers) << SLOT_BITS) + (1 << 20)
        buffer = Buffer(name, start + _GUARD + misalign % 8, size, writable, self._uc)
        _, length = _extent(buffer)
        self._uc.mem_map(start, length, UC_PROT_READ | (UC_PROT_WRITE if writable else 0))
        self._uc.mem_write(start, _PAINT * length)
        if not isinstance(content, int):
            buffer.write(content)
        self.buffers.append(buffer)
        return buffer

    def release(self, keep: int) -> None:
        while len(self.buffers) > keep:
            self._uc.mem_unmap(*_extent(self.buffers.pop()))

    def check_guards(self) -> None:
        for buffer in self.buffers:
            start, length = _extent(buffer)
            end = buffer.address + buffer.size
            for low, high in ((start, buffer.address), (end, start + length)):
                rest = self._uc.mem_read(low, high - low).lstrip(_PAINT)
                if rest:
                    self._uc.mem_write(low, _PAINT * (high - low))
                    raise Fault(f"write to {self.describe(high - len(rest))}")

    def sweep_stack(self, lowest: int, top: int) -> bytes:
        """Take what a call left on the stack, with anything that it wrote just below `lowest`."""
        bottom = max(lowest - _PAGE, STACK_TOP - STACK_BYTES)
        content = bytes(self._uc.mem_read(bottom, top - bottom))
        self._uc.mem_write(bottom, _PAINT * (STACK_TOP - bottom))
        return content[-max(top - lowest, len(content.lstrip(_PAINT))) or len(content) :]

    def describe(self, address: int) -> str:
        """An address in words, for an error."""
        slot = (address - SLOTS_START) >> SLOT_BITS
        if 0 <= slot < len(self.buffers):
            buffer = self.buffers[slot]
            kind = "buffer" if buffer.writable else "read-only buffer"
            return f"byte {address - buffer.address} of the {buffer.size}-byte {kind} {buffer.name}"
        if 0 < STACK_TOP - STACK_BYTES - address <= STACK_BYTES:
            return f"{address:#010x}, past the end of the 1 MiB stack"
        return f"{address:#010x}"

    def _load(self, image: Image) -> None:
        rights: dict[int, int] = {}
        for section in image.sections:
            end = section.address + section.size
            if end > SLOTS_START or section.address <= RETURN_ADDRESS < end + _PAGE:
                raise InputError(
                    f"section {section.name!r} at {section.address:#010x} lies where the emulator "
                    f"keeps its own memory; link it below {RETURN_ADDRESS - _PAGE:#010x}"
                )
            right = UC_PROT_WRITE * section.writable | UC_PROT_EXEC * section.executable
            for page in range(section.address // _PAGE, (end - 1) // _PAGE + 1):
                rights[page] = rights.get(page, UC_PROT_READ) | right
        pages = enumerate(sorted(rights))
        for (_, right), run in itertools.groupby(pages, lambda p: (p[1] - p[0], rights[p[1]])):
            numbers = [page for _, page in run]
            self._uc.mem_map(numbers[0] * _PAGE, len(numbers) * _PAGE, right)
        for section in image.sections:
            self._uc.mem_write(section.address, section.content)


def _extent(buffer: Buffer) -> tuple[int, int]:
    start = buffer.address & -_PAGE
    return start, (buffer.address + buffer.size + _GUARD - start + _PAGE - 1) & -_PAGE
