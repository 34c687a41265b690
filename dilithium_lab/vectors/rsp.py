"""Read a .rsp file one record at a time."""

from collections.abc import Iterator

from allocator.errors import InputError
from allocator.text import printable
from dilithium_lab.vectors.kat import FIELDS, SEED_BYTES, Record
from dilithium_lab.vectors.reading import TextFile

_LENGTH_OF = {"msg": "mlen", "sm": "smlen"}
_NUMBERS = ("count", *_LENGTH_OF.values())


def read_title(file: TextFile) -> str:
    """The comment in the first line, if there is one."""
    first = next(file.lines(), "")
    return first.lstrip("# \t") if first.startswith("#") else ""


def read_records(file: TextFile) -> Iterator[Record]:
    """Each record in turn. A file with none, or with part of one, is an error."""
    numbers: dict[str, int] = {}
    strings: dict[str, bytes] = {}
    wanted = list(FIELDS)
    empty = True
    for line in file.lines():
        if line.startswith("#"):
            continue
        name, equals, text = (part.strip() for part in line.partition("="))
        name = name.lower()
        if not equals or name not in wanted:
            raise file.error(f"expected `{wanted[0]} = ...`, not `{printable(line[:30])}`")
        if not text and name != "msg":
            raise file.error(f"{name} is blank: the file is cut off, or is a .req with no answers")
        if name in _NUMBERS:
            numbers[name] = _number(file, name, text)
        else:
            strings[name] = _octets(file, name, text)
        wanted.remove(name)
        if not wanted:
            yield _record(file, numbers, strings)
            wanted, empty = list(FIELDS), False
    if len(wanted) < len(FIELDS):
        raise file.error(f"the file is cut off: its last record has no {', '.join(wanted)}")
    if empty:
        raise InputError(f"{file.name} has no records; it is empty, or cut off after its title")


def _number(file: TextFile, name: str, text: str) -> int:
    if not (text.isdecimal() and len(text) < 20):
        raise file.error(f"{name} must be a whole number, not `{printable(text[:30])}`")
    return int(text)


def _octets(file: TextFile, name: str, text: str) -> bytes:
    try:
        data = bytes.fromhex(text.removeprefix("0x"))
    except ValueError:
        raise file.error(f"{name} is cut off, or is not hexadecimal") from None
    if name == "seed" and len(data) != SEED_BYTES:
        raise file.error(f"the seed has {len(data)} bytes; NIST's generator takes {SEED_BYTES}")
    return data


def _record(file: TextFile, numbers: dict[str, int], strings: dict[str, bytes]) -> Record:
    # NIST's program prints an empty string as 00.
    if numbers["mlen"] == 0 and strings["msg"] == b"\0":
        strings["msg"] = b""
    for name, length in _LENGTH_OF.items():
        if len(strings[name]) != numbers[length]:
            raise file.error(
                f"record {numbers['count']} is cut off or damaged: {name} has "
                f"{len(strings[name])} bytes, but {length} is {numbers[length]}"
            )
    return Record(numbers["count"], **strings)
