"""Bytes as bare digits: hexadecimal, lists of numbers, base64 and Intel HEX."""

import base64
import re
from contextlib import suppress

from dilithium_lab.reading.doubts import Subject, quote

_HEX = re.compile(r"[0-9a-fA-F]+")
_TOKEN = re.compile(r"[^\s,;:_.|-]+")
_NUMBERS = re.compile(r"-?\d{1,3}(?:[\s,]+-?\d{1,3})++[\s,]*")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]+={0,2}")
_WORD_DIGITS = (4, 8, 16)


def from_hex(text: str, subject: Subject) -> bytes:
    """Digits with any separators. A list with a number of three digits is in decimal."""
    _refuse_ellipsis(text, subject)
    if subject.order is None and not _is_od(text):
        with suppress(ValueError):
            return bytes.fromhex(text)
    if _NUMBERS.fullmatch(text.strip()) and _is_decimal(text):
        return from_numbers([int(n) for n in re.findall(r"-?\d+", text)], 1, subject)
    tokens = _TOKEN.findall(text)
    digits = [re.sub(r"^(?:0[xX]|\$)|[hH]$", "", token) for token in tokens]
    for token, rest in zip(tokens, digits, strict=True):
        if rest == "*":
            raise subject.error("a `*` stands for lines that are left out; dump it again with -v")
        if not _HEX.fullmatch(rest):
            bad = re.search(r"[^0-9a-fA-F]", rest)
            place = quote(rest[max(0, bad.start() - 8) :] if bad else token)
            raise subject.error(
                f"{place} is not hexadecimal, nor is the text base64, an array or a dump"
            )
    if not digits:
        raise subject.error("it has no hexadecimal digits")
    marked = tokens != digits
    width = max(map(len, digits))
    if len(digits) > 1 and width <= 2:
        return _single_bytes(digits, marked, subject)
    if len(digits) > 1 and width <= 16 and (marked or subject.order or _is_od(text)):
        return from_words(digits, subject)
    # Long lines may be wrapped anywhere, but each group within a line is whole bytes.
    wrapped = len(digits) == len(text.strip().splitlines()) and width > 16 and not marked
    for group in ["".join(digits)] if wrapped else digits:
        if len(group) % 2:
            raise _odd(group, subject)
    return bytes.fromhex("".join(digits))


def from_words(digits: list[str], subject: Subject) -> bytes:
    """Hexadecimal words, with no type or address to say what they are."""
    widest = max(digits, key=len)
    if len(widest) not in _WORD_DIGITS or len(set(map(len, digits))) > 1:
        raise subject.error(f"{quote(widest)} is not a byte, and the values are not equal words")
    order = subject.stated_order(len(widest) // 2)
    return b"".join(int(word, 16).to_bytes(len(widest) // 2, order) for word in digits)


def from_numbers(numbers: list[int], width: int, subject: Subject) -> bytes:
    """Signed or unsigned values of `width` bytes each."""
    top = 1 << 8 * width
    for at, number in enumerate(numbers):
        if not -top // 2 <= number < top:
            raise subject.error(f"value {at} is {number}, which does not fit {8 * width} bits")
    order = subject.memory_order(width) if width > 1 else "big"
    return b"".join((number % top).to_bytes(width, order) for number in numbers)


def from_base64(text: str) -> bytes | None:
    """Either alphabet, padded or not. None unless `text` is just what an encoder would write."""
    joined = "".join(map(str.strip, text.splitlines()))
    if not _BASE64.fullmatch(joined) or ("=" in joined and len(joined) % 4):
        return None
    plain = joined.rstrip("=").replace("-", "+").replace("_", "/").encode()
    if len(plain) % 4 == 1:
        return None
    data = base64.b64decode(plain + b"==")
    return data if base64.b64encode(data).rstrip(b"=") == plain else None


def is_mostly_hex(text: str) -> bool:
    """Hexadecimal with a slip in it is often sound base64 too, and must not pass for that."""
    start = re.sub(r"\s|0[xX]|[-_]|AAAA", "", text[:4096])  # AAAA is base64's zeros.
    return 4 * sum(map(len, _HEX.findall(start))) >= 3 * len(start)


def from_intel_hex(text: str, subject: Subject) -> bytes | None:
    """One unbroken range of an Intel HEX file, or None if `text` is not one."""
    records = text.split()
    if not all(re.fullmatch(r":(?:[0-9a-fA-F]{2}){5,}", record) for record in records):
        return None
    data, base, end = bytearray(), 0, None
    for number, record in enumerate((bytes.fromhex(record[1:]) for record in records), 1):
        kind, payload = record[3], record[4:-1]
        if sum(record) % 256 or len(payload) != record[0]:
            raise subject.error(f"Intel HEX record {number} has a wrong length or checksum")
        if kind in (2, 4):
            base = int.from_bytes(payload) << (4 if kind == 2 else 16)
        elif kind == 0:
            address = base + int.from_bytes(record[1:3])
            if end not in (None, address):
                raise subject.error(f"Intel HEX record {number} leaves a gap; give one range")
            data += payload
            end = address + len(payload)
    if records[-1].upper() != ":00000001FF":
        raise subject.error("the Intel HEX is cut off: it has no last record")
    return bytes(data)


def _refuse_ellipsis(text: str, subject: Subject) -> None:
    if ".." in text or "…" in text:
        raise subject.error("it is not whole hexadecimal: `..` stands for bytes that are left out")


def _is_od(text: str) -> bool:
    """`od -An -x` prints little-endian words, and differs from grouped bytes by its margin only."""
    return any(re.match(rf"(?: [0-9a-f]{{{n}}}){{2,}}(?:\n|$)", text) for n in _WORD_DIGITS)


def _is_decimal(text: str) -> bool:
    return not re.search(r"\b0\d", text) and bool(re.search(r"\d{3}|[\s,]-\d|^-\d", text))


def _single_bytes(digits: list[str], marked: bool, subject: Subject) -> bytes:
    short = [group for group in digits if len(group) == 1]
    if short and not marked and len(short) < len(digits):
        padded = any(len(group) == 2 and group[0] == "0" for group in digits)
        if padded or (len(short) == 1 and 1 in (len(digits[0]), len(digits[-1]))):
            raise _odd(short[0], subject)
        if "".join(digits).isdecimal():
            raise subject.error(
                "its numbers may be decimal or hexadecimal; "
                "put brackets around decimal ones, or 0x before the others"
            )
    return bytes(int(group, 16) for group in digits)


def _odd(group: str, subject: Subject) -> Exception:
    return subject.error(
        f"{quote(group)} has an odd number of hexadecimal digits ({len(group)}); each byte has two"
    )
