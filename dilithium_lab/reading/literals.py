"""Bytes in source code: the arrays and strings of C, Python, Rust, Go and Java, and gdb's print."""

import re
from dataclasses import dataclass, replace

from dilithium_lab.reading.digits import from_numbers, from_words
from dilithium_lab.reading.doubts import MAX_BYTES, Subject, quote

_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
_COMMENT = re.compile(rf"({_STRING})|/\*.*?(?:\*/|\Z)|//[^\n]*|#[^\n]*", re.DOTALL)
_MACRO = re.compile(r'#\s*define\s+(\w+)[ \t]+(?=\{|"[^"]{16})')
_LITERAL = re.compile(
    rf"""(?P<strings>(?:(?:\bb)?(?:{_STRING})\s*)++)
       | (?:\{{|(?<![\w\]])\[)(?P<items>(?:'(?:[^'\\]|\\.{{1,3}}?)'|[^\[\]{{}}"'])*+)[\]}}]
         (?![ \t]*[=\w{{\[])""",
    re.VERBOSE | re.DOTALL,
)
_OPENING = re.compile(r"(?:^|[=:(!&\]{]|\]\s*(?:byte|uint8)|>\s*\w+|\breturn)\s*$")
_ITEM = re.compile(r"'(?:[^'\\]|\\.{1,3}?)'|[^\s,]+(?: <repeats \d+ times>)?")
_NUMBER = re.compile(r"([-+]?(?:0x[\da-f_]+|0b[01_]+|0o[0-7_]+|\d+))(?:_?[ui]\d+|u?l{0,2})", re.I)
_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{2}|[0-3]?[0-7]{1,2}|.)", re.DOTALL)
_NAMED = dict(zip(b"abtnvfre\\'\"?", b"\a\b\t\n\v\f\r\x1b\\'\"?", strict=True))
_WIDE_TYPE = re.compile(r"\b(?:u?int|[ui])(16|32|64)(?:_t)?\b")
_VAGUE_TYPE = re.compile(r"\b(?:int|long|short|unsigned(?! +char))\b")


@dataclass(frozen=True)
class Literal:
    """An array's items or a run of strings, after the declaration that leads up to it."""

    declaration: str
    body: str
    is_array: bool

    @property
    def name(self) -> str:
        named = r"""(\w+)(?:\s*(?:\[[^=]*|:[^=]*)?=[^=]*|["']:\s*)$"""
        found = re.search(named, self.declaration)
        return found[1] if found else "one without a name"

    @property
    def quoted_text(self) -> str | None:
        """What a plain string holds. Without escapes, that is itself an encoding of the bytes."""
        is_bytes = self.body.startswith("b") and "hex" not in self.declaration.lower()
        if self.is_array or is_bytes or "\\" in self.body:
            return None
        return "".join(string[1:-1] for string in re.findall(_STRING, self.body))


def literals(text: str, subject: Subject) -> list[Literal]:
    """Those of a piece of source code; none if `text` is something else."""
    if not re.search(r"""["'\[{]""", text):
        escapes = re.fullmatch(r"(?:\s*\\x[0-9a-fA-F]{2})++\s*", text)
        return [Literal("", '"' + "".join(text.split()) + '"', False)] if escapes else []
    if re.match(r"""\s*\$\d+ = ["']""", text):
        raise subject.error("gdb leaves a last zero out of a string; print it with print/x")
    code = _MACRO.sub(r"\1 = ", text.replace("\\\n", ""))
    code = _COMMENT.sub(lambda found: found[1] or " ", code)
    code = re.sub(r"""(["'])(0x[0-9a-fA-F]{1,2})\1""", r"\2", code)
    code = re.sub(r'extern\s+"C"|\((?:byte|u?int8_t|(?:unsigned )?char)\)|\bas u8\b', " ", code)
    found, between, at = [], [], 0
    for match in _LITERAL.finditer(code):
        if code.startswith(":", match.end()):  # The name of a member, in JSON.
            continue
        lead = code[at : match.start()]
        declaration = re.split(r";(?![^\[]*\])", lead[-300:])[-1]
        if not _OPENING.search(declaration):
            return []
        is_array = match["items"] is not None
        found.append(Literal(declaration, match["items" if is_array else "strings"], is_array))
        between.append(lead)
        at = match.end()
    rest = " ".join([*between, code[at:]])
    if rest.count("{") != rest.count("}") or rest.count("[") != rest.count("]"):
        raise subject.error("a bracket is not closed or not opened; the array may be cut off")
    loose = re.search(r"(?:^|[\s,])(0x\w+|\d+)\s*,|<repeats|\.\.\.|[\da-fA-F]{16}", rest)
    loose = loose or re.match(r"[\s,;)]*\d\w*", code[at:])
    if found and loose:
        raise subject.error(f"{quote(loose[0].strip())} lies outside the array or string")
    length = re.search(r"\b(\w+)_len = (\d+);", code[at:])
    if length and [literal.name for literal in found] == [length[1]]:
        # xxd -i states the length after the array.
        return [replace(found[0], declaration=found[0].declaration.replace("[]", f"[{length[2]}]"))]
    return found


def literal_bytes(literal: Literal, subject: Subject) -> bytes:
    if not literal.is_array:
        data = b"".join(_unescape(s[1:-1], subject) for s in re.findall(_STRING, literal.body))
        if re.fullmatch(rb"(?:[0-9a-fA-F]{2}){4,}", data):
            subject.warn("its string is taken as text; if it is hexadecimal, give the digits alone")
        return data
    wide = _WIDE_TYPE.search(literal.declaration)
    width = int(wide[1]) // 8 if wide else 1
    if not wide and _VAGUE_TYPE.search(literal.declaration):
        raise subject.error("the size of its type depends on the machine; use uint8_t or uint32_t")
    items = _items(literal.body, subject)
    if not wide and len(items) > 1 and all(re.fullmatch(r"0[xX][\da-fA-F]+", i) for i in items):
        words = [item[2:] for item in items]
        widest = max(map(len, words))
        # gdb's print/x leaves the leading zeros out of a word.
        if re.fullmatch(r"\s*\$\d+ = ", literal.declaration):
            words = [word.zfill(widest) for word in words]
        if min(map(len, words)) >= 4:
            return from_words(words, subject)
    numbers = _numbers(items, literal.declaration, subject)
    declared = re.search(r"[\[;]\s*(\d{1,9})\s*\][^\[\]]*=[^=]*$", literal.declaration)
    if declared and (size := int(declared[1])) != len(numbers):
        # C fills the rest with zeros, but only `{0}` is likely to mean that.
        if numbers != [0] or not 0 < size <= MAX_BYTES:
            raise subject.error(f"the array is declared with {size} values, but has {len(numbers)}")
        numbers *= size
    return from_numbers(numbers, width, subject)


def _items(body: str, subject: Subject) -> list[str]:
    if "..." in body:
        raise subject.error("`...` stands for values left out; in gdb, `set print elements 0`")
    if rust := re.fullmatch(r"\s*(\w+)\s*;\s*(\d+)\s*", body):
        body = f"{rust[1]} <repeats {rust[2]} times>"
    items: list[str] = []
    for item in _ITEM.findall(body):
        value, _, times = item.partition(" <repeats ")
        count = int(times.split()[0][:12]) if times else 1
        if len(items) + count > MAX_BYTES:
            raise subject.error(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
        items += [value] * count
    return items


def _numbers(items: list[str], declaration: str, subject: Subject) -> list[int]:
    if items and all(re.fullmatch(r"[0-9a-fA-F]{1,2}", item) for item in items):
        # Rust's {:x?} and Go's %x print a list in hexadecimal, with no 0x.
        pairs = all(len(item) == 2 for item in items)
        if not "".join(items).isdecimal() or (pairs and any(item[0] == "0" for item in items)):
            return [int(item, 16) for item in items]
        if pairs and not declaration.strip():
            subject.warn("its list is taken as decimal; put 0x before each number if it is not")
    return [_number(item, subject) for item in items]


def _number(item: str, subject: Subject) -> int:
    if item[0] == "'" and len(character := _unescape(item[1:-1], subject)) == 1:
        return character[0]
    try:
        if number := _NUMBER.fullmatch(item[:80]):
            return int(number[1].rstrip("_"), 8 if re.fullmatch(r"[-+]?0\d+", number[1]) else 0)
    except ValueError:
        pass
    raise subject.error(f"{quote(item)} in the array is not a number")


def _unescape(text: str, subject: Subject) -> bytes:
    def value(escape: re.Match[bytes]) -> bytes:
        code = escape[1]
        if code.isdigit() and code < b"8":
            return bytes([int(code, 8)])
        if len(code) == 3:
            return bytes([int(code[1:], 16)])
        if code[0] not in _NAMED:
            raise subject.error(f"the escape {quote(escape[0].decode('latin-1'))} is not known")
        return bytes([_NAMED[code[0]]])

    return _ESCAPE.sub(value, text.encode())
