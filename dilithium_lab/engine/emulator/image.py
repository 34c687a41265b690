"""Read a linked ELF file: its memory contents, its symbols and its core."""

import bisect
import io
import itertools
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from allocator.errors import InputError
from dilithium_lab.engine.emulator.attributes import core_name

_MAX_BYTES = 64 << 20


class Section(NamedTuple):
    """A part of memory. `content` is empty where it starts as zeros."""

    name: str
    address: int
    size: int
    content: bytes
    writable: bool
    executable: bool


class Symbol(NamedTuple):
    """A function or an object, with the Thumb bit of its address cleared."""

    name: str
    address: int
    size: int


class Image:
    """A linked program for a Cortex-M or an RV32 core. `core` names the one that it is for."""

    def __init__(self, elf: bytes) -> None:
        try:
            file: Any = ELFFile(io.BytesIO(elf))
            _require_linked(file)
            self.sections = list(_sections(file))
            self._read_symbols(file)
            self.riscv: bool = file["e_machine"] == "EM_RISCV"
            self.core = core_name(file)
            self.compiler = _compiler(file)
        except InputError:
            raise
        except (ELFError, struct.error, ValueError, OverflowError, AssertionError) as error:
            raise InputError("the ELF file is damaged or cut short; link it again") from error

    @property
    def flash_bytes(self) -> int:
        """Code, constants and the initial values of `.data`."""
        return sum(len(section.content) for section in self.sections)

    @property
    def static_bytes(self) -> int:
        """`.data` and `.bss`, without the room that a linker script keeps for heap and stack."""
        return sum(
            section.size
            for section in self.sections
            if section.writable and "heap" not in section.name and "stack" not in section.name
        )

    def address(self, name: str) -> int:
        """Where a function or an object lies."""
        if name not in self.symbols:
            raise InputError(f"the image has no symbol {name!r}; was it inlined or left out?")
        return self.symbols[name].address

    def owner(self, address: int) -> int:
        """The index in `functions` of the one that an address lies in."""
        return bisect.bisect_right(self._starts, address) - 1

    def locate(self, address: int) -> str:
        """An address as `function+offset (address)`."""
        function = self.functions[self.owner(address)]
        if not self.code(address, 2):
            return f"{address:#010x}"
        return f"{function.name}+{address - function.address:#x} ({address:#010x})"

    def code(self, address: int, size: int) -> bytes:
        """Up to `size` bytes of code; none where there is no code."""
        for section in self.sections:
            offset = address - section.address
            if section.executable and 0 <= offset < section.size:
                return section.content[offset : offset + size]
        return b""

    def _read_symbols(self, file: Any) -> None:
        table = file.get_section_by_name(".symtab")
        if table is None:
            raise InputError("the ELF file has no symbols; link it again, and don't strip it")
        self.symbols: dict[str, Symbol] = {}
        self.placed: list[Symbol] = []
        self.undefined: set[str] = set()
        functions = {0: Symbol("(no function)", 0, 0)}
        marks: dict[int, bool] = {}
        # Where names or addresses coincide, the last wins: a global one, and one with a size.
        for entry in sorted(table.iter_symbols(), key=lambda e: (_is_global(e), e["st_size"] > 0)):
            kind = entry["st_info"]["type"]
            if entry.name[:2] in ("$t", "$d") and self.code(entry["st_value"], 1):
                marks[entry["st_value"]] = entry.name[1] == "t"
            if not entry.name or entry.name[0] == "$" or kind in ("STT_FILE", "STT_SECTION"):
                continue
            if entry["st_shndx"] == "SHN_UNDEF":
                self.undefined.add(entry.name)
                continue
            address = entry["st_value"] & ~1 if kind == "STT_FUNC" else entry["st_value"]
            symbol = self.symbols[entry.name] = Symbol(entry.name, address, entry["st_size"])
            self.placed.append(symbol)
            untyped_code = kind == "STT_NOTYPE" and _is_global(entry) and self.code(address, 2)
            if kind == "STT_FUNC" or (untyped_code and address not in functions):
                functions[address] = symbol
        self._starts = sorted(functions)
        self.functions = [functions[address] for address in self._starts]
        # The assembler marks where code ($t) and data ($d) begin.
        spans = itertools.pairwise([*sorted(marks), 2**32])
        self.thumb_ranges = [(start, end) for start, end in spans if marks[start]]


def _is_global(entry: Any) -> bool:
    return bool(entry["st_info"]["bind"] != "STB_LOCAL")


def _require_linked(file: Any) -> None:
    if file["e_machine"] not in ("EM_ARM", "EM_RISCV") or (file.elfclass, file.little_endian) != (
        32,
        True,
    ):
        raise InputError(
            f"the ELF file is for {file.elfclass}-bit {file.get_machine_arch()}, not a "
            "little-endian Cortex-M or RV32; build it with arm-none-eabi-gcc -mthumb "
            "-mcpu=cortex-m4, or riscv64-unknown-elf-gcc -march=rv32imc -mabi=ilp32"
        )
    if file["e_type"] != "ET_EXEC":
        raise InputError("the ELF file is not a linked program; link it with its compiler")


def _sections(file: Any) -> Iterator[Section]:
    for section in file.iter_sections():
        flags, size = section["sh_flags"], section["sh_size"]
        if not flags & SH_FLAGS.SHF_ALLOC or not size:
            continue
        if size > _MAX_BYTES:
            raise InputError(f"section {section.name!r} is over the limit of 64 MiB")
        content = b"" if section["sh_type"] == "SHT_NOBITS" else section.data()
        writable, executable = flags & SH_FLAGS.SHF_WRITE, flags & SH_FLAGS.SHF_EXECINSTR
        yield Section(
            section.name, section["sh_addr"], size, content, bool(writable), bool(executable)
        )


def _compiler(file: Any) -> str:
    section = file.get_section_by_name(".comment")
    names = section.data().decode(errors="replace").split("\0") if section else []
    return "; ".join(name for name in names if name and name.isprintable()) or "unknown"
