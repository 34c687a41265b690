"""The one reader of bytes, for keys, messages, signatures and dumps."""

import codecs
import os
import re
import sys
import warnings
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeAlias

from allocator.errors import InputError
from allocator.text import decode
from dilithium_lab.reading import digits
from dilithium_lab.reading.console import without_colours, without_stamps
from dilithium_lab.reading.doubts import MAX_BYTES, Order, Subject, quote
from dilithium_lab.reading.dumps import from_dump
from dilithium_lab.reading.literals import Literal, literal_bytes, literals

Source: TypeAlias = str | bytes | os.PathLike[str]

_ORDERS: dict[str, Order] = {"le": "little", "be": "big"}
# Hexadecimal with colons may start with the byte be.
_PREFIXED = re.compile(r"(raw|le|be(?!:[0-9a-fA-F]{1,2}(?::|$))):(.+)", re.DOTALL)
_PRINTABLE = bytes(range(32, 127)) + b"\t\n\r"
_SAMPLE = 1 << 16
_PROMPT = re.compile(r"\s*(?:\((?:gdb|lldb)\)|[$>](?: |$)|=> |J-Link>|[\w@:~/.-]+\$(?: |$))")
_LABEL = re.compile(r"\s*(?![0-9a-fA-F]+ ?:)[A-Za-z_][\w ()./-]{0,60}?(?::| =|=(?=\s*[\w\"']))")
_BASE32 = re.compile(r"(?:[A-Z2-7]{30,}|[a-z2-7]{30,})=+")
_PEM = re.compile(r"-----BEGIN ([A-Z0-9 -]{1,60}?)-----(.*?)(?:-----END \1-----|\Z)", re.DOTALL)


class Content(NamedTuple):
    """What a source holds: raw bytes, or text that is still to be parsed."""

    value: bytes | str
    subject: Subject
    is_file: bool = False


def read_bytes(source: Source, what: str = "data", sizes: Collection[int] = ()) -> bytes:
    """The bytes in a file, raw or as text, or in a string that names no file.

    Text may be hexadecimal, base64, PEM, an array or string in source code, or a dump. `raw:FILE`
    is taken as it is, and `le:` or `be:` gives the byte order of words. `what` is for messages, and
    `sizes` are the lengths that are expected, which only serve to choose between readings.
    """
    return content_bytes(load(source, what, sizes))


def parse_bytes(text: str, what: str = "the text", sizes: Collection[int] = ()) -> bytes:
    """The bytes that `text` spells, in any form that `read_bytes` takes."""
    return _parse(text, Subject(what, sizes), sure=False)


def read_verbatim(path: str | os.PathLike[str], what: str, way_out: str) -> bytes:
    """A file's own bytes, with a warning if they are text that spells other bytes."""
    data = read_file(path)
    if len(data) <= 16 * _SAMPLE and (text := as_text(data)):
        try:
            with warnings.catch_warnings(action="ignore"):
                spelled = parse_bytes(text)
        except InputError:
            return data
        if len(spelled) >= 4:
            Subject(f"the {what} {os.fspath(path)!r}").warn(
                f"its text is taken as it is; for the {len(spelled)} bytes that it spells, "
                f"use {way_out}"
            )
    return data


def load(source: Source, what: str, sizes: Collection[int]) -> Content:
    if isinstance(source, bytes):
        return Content(source, Subject(f"the {what}", sizes))
    name, form = os.fspath(source), ""
    inline = isinstance(source, str) and not _is_file(name)
    if inline and (prefixed := _PREFIXED.fullmatch(name)):
        form, name = prefixed.groups()
        inline = form != "raw" and not _is_file(name)
    if inline:
        return Content(name, Subject(f"the {what}", sizes, _ORDERS.get(form)))
    data = read_file(name)
    text = None if form == "raw" else as_text(data)
    subject = Subject(f"the {what} {name!r}", sizes, _ORDERS.get(form))
    return Content(data if text is None else text, subject, is_file=True)


def content_bytes(content: Content) -> bytes:
    value, subject, is_file = content
    if is_file and not (value.strip() if isinstance(value, str) else value):
        if subject.sizes:
            raise subject.error("the file is empty")
        subject.warn("the file is empty")
    if isinstance(value, bytes):
        return value
    try:
        return _parse(value, subject, sure=is_file)
    except InputError as error:
        if is_file and "not hexadecimal" in str(error):
            raise InputError(f"{error}; put raw: before its name if the text is meant") from None
        if not is_file and re.fullmatch(r"\S*(?:[g-wyzG-WYZ/]\S*)", value[:300]):
            problem = f"{subject.name} {value[:40]!r} is neither hexadecimal nor a file"
            raise InputError(f"{problem}, nor base64 or an array") from None
        raise


def read_file(path: str | os.PathLike[str]) -> bytes:
    """A file's own bytes. `-` is standard input."""
    try:
        if os.fspath(path) != "-":
            with Path(path).open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        elif sys.stdin is None:
            raise InputError("standard input is closed; name a file")
        else:
            data = sys.stdin.buffer.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {os.fspath(path)!r}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{os.fspath(path)!r} is larger than the limit of {MAX_BYTES >> 20} MiB")
    return data


def as_text(data: bytes) -> str | None:
    """None for raw bytes. The test is strict, since short raw keys can pass a lax one by chance."""
    sample = data[:_SAMPLE]
    for encoding in ("utf-8-sig", "utf-16", "utf-32", "utf-16-le", "utf-16-be"):
        with suppress(UnicodeError):
            start = without_colours(codecs.getincrementaldecoder(encoding)().decode(sample))
            plain = sum(map(str.isascii, start))
            if 4 * plain >= 3 * len(start) > 0 and re.sub(r"[\t\n\r]", "", start).isprintable():
                with suppress(InputError):
                    return decode(data)
    # Text with a stray byte in it is still text. Memory painted with one letter is not.
    odd = len(sample.translate(None, _PRINTABLE))
    varied = len(sample) >= 16 and max(Counter(sample.replace(b"0", b"")).values(), default=0)
    if 10 * odd <= len(sample) and 0 < 2 * varied < len(sample):
        return re.sub("\r+\n|\r", "\n", data.decode("utf-8-sig", "replace")).strip("\0\x1a")
    return "" if data == codecs.BOM_UTF8 else None


def pem_blocks(text: str, subject: Subject) -> list[tuple[str, bytes]]:
    """The label and content of each block, even where its line ends have been escaped."""
    blocks = []
    for block in _PEM.finditer(text):
        if "ENCRYPTED" in block[0]:
            raise subject.error("it is encrypted; decrypt it first, as with `openssl pkey`")
        data = digits.from_base64(re.sub(r'\\[rn]|[\s"\\]', "", block[2]))
        if data is None or not block[0].endswith("-----"):
            raise subject.error(f"its PEM block {block[1]} is damaged or cut off")
        blocks.append((block[1], data))
    return blocks


def _is_file(name: str) -> bool:
    return name == "-" or os.path.lexists(name)


def _parse(text: str, subject: Subject, sure: bool) -> bytes:
    """`sure` is false where the text might as well be a mistyped word or file name."""
    if not text.strip():
        return b""
    if " " not in text and "\t" not in text and subject.order is None:
        with suppress(ValueError):  # Plain digits are the usual form of a long file.
            return bytes.fromhex(text)
    if blocks := pem_blocks(text, subject):
        if len(blocks) > 1:
            raise subject.error(f"it has {len(blocks)} PEM blocks; keep one")
        return blocks[0][1]
    if (data := digits.from_intel_hex(text, subject)) is not None:
        return data
    if (data := _base64(text, subject, sure)) is not None:
        return data
    lines = [
        (number, without_stamps(line))
        for number, line in enumerate(without_colours(text).replace("\ufeff", "").split("\n"), 1)
        if line.strip() and not _PROMPT.match(line)
    ]
    rows = [(number, line) for number, line in lines if not re.match(r"\s*(?:#|//|$)", line)]
    if rows and _is_title(rows[0][1].strip(), without_colours(text[:200])):
        rows = rows[1:]
    if rows and (data := from_dump(rows, subject)) is not None:
        return data
    if found := literals("\n".join(line for _, line in lines), subject):
        return _one_literal(found, subject)
    bare = re.sub(r"/\*.*?(?:\*/|\Z)|(?<!\S)(?://|#)[^\n]*", "", _join(rows), flags=re.DOTALL)
    if label := _LABEL.match(bare):
        bare = bare[label.end() :].strip()
    if not bare.strip():
        raise subject.error(f"{quote(text.strip())} is not hexadecimal, and no bytes follow it")
    data = _base64(bare, subject, sure)
    return digits.from_hex(re.sub(r"^\s*\(|\)\s*$", "", bare), subject) if data is None else data


def _is_title(line: str, start: str) -> bool:
    """A label on a line of its own, or the words that a logger prints above a dump."""
    logged = without_stamps(start) != start and re.fullmatch(r"[\w ]*[g-wyzG-WYZ][\w ]*", line[:80])
    return bool(_LABEL.fullmatch(line) and line.endswith(":")) or bool(logged and len(line) < 40)


def _join(rows: list[tuple[int, str]]) -> str:
    return "\n".join(line.rstrip().removesuffix("\\") for _, line in rows)


def _base64(text: str, subject: Subject, sure: bool) -> bytes | None:
    padded = text.rstrip().endswith("=")
    if padded and _BASE32.fullmatch(joined := "".join(text.split())) and len(set(joined)) > 8:
        raise subject.error("it looks like base32; decode it first, as with `base32 -d`")
    if (digits.is_mostly_hex(text) and not padded) or (data := digits.from_base64(text)) is None:
        return None
    # Many words and file names are base64 too, so something more must speak for it.
    mixed = re.search("[a-z]", text) and re.search("[A-Z]", text.strip()[1:])
    if padded or (mixed and (len(data) in subject.sizes or len(data) >= 48)):
        return data
    if mixed and sure:
        subject.warn("it is taken as base64; put raw: before its name if the text is meant")
        return data
    return None


def _one_literal(found: list[Literal], subject: Subject) -> bytes:
    if len(found) == 1:
        return _literal(found[0], subject)
    fitting = []
    for literal in found:
        with suppress(InputError):
            if len(data := _literal(literal, subject)) in subject.sizes:
                fitting.append((literal.name, data))
    if len(fitting) != 1:
        names = ", ".join(dict.fromkeys(literal.name for literal in found[:6]))
        raise subject.error(f"it has {len(found)} arrays or strings ({names}); keep one")
    subject.warn(f"of its {len(found)} arrays, {fitting[0][0]} is taken, for its length")
    return fitting[0][1]


def _literal(literal: Literal, subject: Subject) -> bytes:
    text = literal.quoted_text
    return literal_bytes(literal, subject) if text is None else _parse(text, subject, sure=False)
