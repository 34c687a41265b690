"""Dumps with a column of addresses or of text: xxd, od, hexdump, gdb, OpenOCD and their like.

No tool is recognised by name. The addresses must agree with the bytes between them, which settles
their radix and finds a lost line. The column of text, if there is one, settles the byte order.
"""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from dilithium_lab.reading.doubts import MAX_BYTES, Order, Subject, quote

_ADDRESS = re.compile(
    r"\s*(?P<address>(?:0x|[0-9a-fA-F])[0-9a-fA-F]{1,16})(?: <.{1,200}?>(?=:))?"
    r"(?:(?P<mark>:(?=\s)|:(?=[0-9a-fA-F]{2} )| [-=:|](?= ))|(?=\s)|$)"
)
_GAP = re.compile(r" {2,}|\t| (?=[|>])")
_CELL = re.compile(r"(?:0x)?[0-9a-fA-F]+|-\d+")
_ORDERS: tuple[Order, ...] = ("big", "little")
_SHOWN = bytes(byte if 32 <= byte < 127 else ord(".") for byte in range(256))
_ADVICE = "dump it as hexadecimal bytes, as with xxd, od -tx1, x/Nxb or mdb"


class _Column(NamedTuple):
    """What a row's column of text shows: the byte orders that it allows, and how many bytes."""

    orders: tuple[Order, ...]
    size: int


@dataclass
class _Row:
    number: int
    address: str
    cells: list[str]
    column: _Column | None
    repeats: bool = False


def from_dump(lines: list[tuple[int, str]], subject: Subject) -> bytes | None:
    """The bytes of numbered lines, or None if they are not a dump."""
    first = _ADDRESS.match(lines[0][1])
    addressed = first is not None and _has_addresses(first, [line for _, line in lines[:3]])
    if not addressed and not _split(lines[0][1])[1]:
        return None
    rows = _rows(lines, addressed, subject)
    if not (cells := [cell for row in rows for cell in row.cells]):
        return b""
    radix, width = _notation(cells, rows, lines[0][1], subject)
    order = _order(rows, width, lines[0][1], subject) if width > 1 else "big"
    try:
        pieces = [_row_bytes(row.cells, radix, width, order) for row in rows]
    except (ValueError, OverflowError):
        raise subject.error(f"its values are not all of one size; {_ADVICE}") from None
    return _assemble(rows, pieces, width, subject) if addressed else b"".join(pieces)


def is_dump_line(line: str) -> bool:
    address = _ADDRESS.match(line)
    cells, column = _split(line[address.end() :] if address else line)
    return bool(column or _split(line)[1] or (address and cells and _all_cells(cells)))


def _has_addresses(first: re.Match[str], lines: list[str]) -> bool:
    address, (cells, column) = first["address"], _split(lines[0][first.end() :])
    if first["mark"]:
        return bool(cells) and not cells[0].endswith(":") and first["mark"] not in cells
    if len(address) < 4 or not cells:
        return len(lines) == 1 and address == "0000000"
    if column:
        return True
    if not _all_cells(cells[:1]):
        return address == "0000000"
    stands_apart = len(lines) > 1 or not address.strip("0") or re.match(r"0x|\w+  ", lines[0])
    if stands_apart and (len(address) == 7 or (len(address) >= 6 and len(cells[0]) < 4)):
        return True
    if not address.strip("0") and len(address) != len(cells[0]) and len(lines) > 1:
        return True
    # Otherwise only their steps tell addresses from the first group of each line.
    starts = [found["address"] for line in lines if (found := _ADDRESS.match(line))]
    size = sum(len(cell.removeprefix("0x")) for cell in cells) // 2
    return len(starts) > 1 and _step(address, starts[1], 16) == size


def _rows(lines: list[tuple[int, str]], addressed: bool, subject: Subject) -> list[_Row]:
    rows: list[_Row] = []
    for number, line in lines:
        if line.strip() == "*" and addressed:
            rows[-1].repeats = True
            continue
        start = _ADDRESS.match(line) if addressed else None
        cells, column = _split(line[start.end() :] if start else line)
        if (addressed and not start) or not _all_cells(cells):
            bad = next((cell for cell in cells if not _CELL.fullmatch(cell)), line.strip())
            raise subject.error(f"line {number} of the dump has {quote(bad)}; {_ADVICE}")
        rows.append(_Row(number, start["address"] if start else "", cells, column))
    if rows[-1].repeats:
        raise subject.error("the dump ends in `*`, with no address after it; it is cut off")
    return rows


def _split(text: str) -> tuple[list[str], _Column | None]:
    """A row's values, and the column that shows them as text."""
    text = text.strip()
    for gap in _GAP.finditer(text[:600]):
        cells = _cells(text[: gap.start()])
        if not cells or not _all_cells(cells):
            break
        if column := _column(cells, text[gap.end() :]):
            return cells, column
    return _cells(text), None


def _cells(text: str) -> list[str]:
    return re.sub(r"(?<=\w)-(?=\w)|,", " ", text).split()


def _all_cells(cells: list[str]) -> bool:
    return all(map(_CELL.fullmatch, cells))


def _column(cells: list[str], text: str) -> _Column | None:
    theirs = re.sub(r"[^!-~]", ".", re.sub(r"[\s|<>]", "", text)).encode()
    for radix, width in ((16, len(cells[0].removeprefix("0x")) // 2), (2, 1), (8, 1), (10, 1)):
        try:
            readings = {order: _row_bytes(cells, radix, width, order) for order in _ORDERS}
        except (ValueError, OverflowError):
            continue
        misses = {order: _misses(data, theirs, width) for order, data in readings.items()}
        # One miss in a long row is a byte that someone has changed without its character.
        if (least := min(misses.values())) <= (len(theirs) >= 8):
            orders = tuple(order for order in _ORDERS if misses[order] == least)
            return _Column(orders, len(readings["big"]))
    return None


def _misses(data: bytes, theirs: bytes, width: int) -> int:
    ours = data.translate(_SHOWN).translate(None, b" |<>")
    # od pads a last word with zeros, which its text does not show.
    if 0 < (padding := len(ours) - len(theirs)) < width and theirs and not any(data[-padding:]):
        ours = ours[:-padding]
    return sum(map(int.__ne__, ours, theirs)) + 2 * (len(ours) != len(theirs))


def _row_bytes(cells: list[str], radix: int, width: int, order: Order) -> bytes:
    if radix != 16:
        numbers = [int(cell, radix) for cell in cells]
        return b"".join(n.to_bytes(width, order, signed=n < 0) for n in numbers)
    # Only a row's last group may be short.
    groups = [cell[2:].zfill(2 * width) if cell[:2] == "0x" else cell for cell in cells]
    if any(len(group) != 2 * width for group in groups[:-1]):
        raise ValueError
    return b"".join(bytes.fromhex(group)[:: 1 if order == "big" else -1] for group in groups)


def _notation(cells: list[str], rows: list[_Row], line: str, subject: Subject) -> tuple[int, int]:
    """The radix of the values, and the bytes in each."""
    lengths, joined = set(map(len, cells)), "".join(cells)
    if cells[0].startswith("0x"):
        return 16, (max(lengths) - 1) // 2
    if lengths == {8} and not joined.strip("01") and _steps_by_bytes(rows):
        return 2, 1
    if not joined.replace("-", "").isdecimal():
        if max(lengths) % 2 == 0:
            return 16, max(lengths) // 2
        raise subject.error(f"its values have an odd number of digits; {_ADVICE}")
    octal = not joined.strip("01234567")
    if lengths == {6} and octal:
        return 8, 2
    if lengths == {3} and octal and any(not "100" <= cell <= "255" for cell in cells):
        return 8, 1
    # gdb parts decimal values by tabs, and od by two spaces where they have two digits.
    spaced = "\t" in line or (lengths == {2} and re.fullmatch(r"\d+(?:  \d\d)+", line.strip()))
    padded = any(len(cell) > 1 and cell[0] == "0" for cell in cells)
    even = all(length % 2 == 0 for length in lengths) and "-" not in joined
    if even and (padded or not spaced):
        return 16, max(lengths) // 2
    if not padded and not (lengths == {3} and octal) and _steps_by_bytes(rows):
        return 10, 1
    raise subject.error(f"the dump does not show the size and radix of its values; {_ADVICE}")


def _steps_by_bytes(rows: list[_Row]) -> bool:
    """Whether each value is shown to be one byte, by the next address or by the text."""
    if len(rows) == 1 or not rows[0].address:
        return rows[0].column is not None and rows[0].column.size == len(rows[0].cells)
    a, b = next(((a, b) for a, b in pairwise(rows) if not a.repeats), rows[:2])
    steps = (_step(a.address, b.address, radix) for radix in (16, 8, 10))
    return len(a.cells) in steps or (a.repeats and len(a.cells) == 16)


def _step(start: str, end: str, radix: int) -> int | None:
    try:
        return int(end, radix) - int(start, radix)
    except ValueError:
        return None


def _order(rows: list[_Row], width: int, line: str, subject: Subject) -> Order:
    shown = [row.column.orders for row in rows if row.column]
    allowed = set(_ORDERS).intersection(*shown)
    if len(allowed) == 1 and subject.order is None:
        return allowed.pop()
    if width not in (2, 4, 8):
        return subject.order or "big"
    # xxd's pairs are bytes in a row. Debuggers and od print numbers.
    if width == 2 and subject.order is None and re.match(r"\s*[0-9a-fA-F]+: \w", line):
        if any(cell[:2] != cell[2:] for row in rows for cell in row.cells if len(cell) == 4):
            subject.warn("its pairs of bytes are taken in order, as from xxd; le: swaps them")
        return "big"
    return subject.stated_order(width) if shown else subject.memory_order(width)


def _assemble(rows: list[_Row], pieces: list[bytes], width: int, subject: Subject) -> bytes:
    # Only od and hexdump have addresses of 7 digits, and hexdump's values are never two digits.
    radixes = [16, 8, 10]
    if len(rows[0].address) == 7:
        radixes = [8, 10] if len(rows[0].cells[0]) == 2 else [8, 16, 10]
    layouts = [_lengths(rows, pieces, width, radix) for radix in radixes]
    whole = [lengths for lengths in layouts if len(lengths) == len(rows)]
    if not whole:
        at = max(map(len, layouts))
        raise subject.error(
            f"the address {rows[at + 1].address} in line {rows[at + 1].number} does not follow "
            "from the line before; a line is missing, repeated or cut off"
        )
    if radixes[:2] == [8, 16] and len(set(map(sum, whole))) > 1:
        whole = [lengths for lengths in whole if sum(lengths) in subject.sizes]
        if len(whole) != 1:
            raise subject.error("its addresses may be octal or not; dump it again with -v")
    if sum(whole[0]) > MAX_BYTES:
        raise subject.error(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    return b"".join(
        (piece * -(-length // len(piece)))[:length]
        for piece, length in zip(pieces, whole[0], strict=True)
        if piece
    )


def _lengths(rows: list[_Row], pieces: list[bytes], width: int, radix: int) -> list[int]:
    """The bytes that each row stands for, as far as the addresses make sense in this radix."""
    lengths: list[int] = []
    for (row, after), piece in zip(pairwise(rows), pieces, strict=False):
        step = _step(row.address, after.address, radix)
        if step is None or not piece:
            return lengths
        if row.repeats:
            fits = step > len(piece) and step % len(piece) == 0
        else:
            # A last word may be padded, and then the closing address says by how much.
            fits = 0 <= len(piece) - step < (1 if after.cells else width)
        if not fits:
            return lengths
        lengths.append(step)
    return [*lengths, len(pieces[-1])]
