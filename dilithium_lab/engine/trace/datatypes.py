"""What a C type means for memory, from its DWARF."""

import math
from typing import Any, NamedTuple

_POINTER_BYTES = 4
_TRANSPARENT = {
    f"DW_TAG_{name}"
    for name in ("typedef", "const_type", "volatile_type", "restrict_type", "atomic_type")
}
_RECORDS = {"DW_TAG_structure_type": "struct", "DW_TAG_class_type": "class"}
_RECORDS |= {"DW_TAG_union_type": "union"}
_FLOATING = (3, 4)  # DW_ATE_complex_float and DW_ATE_float


class DataType(NamedTuple):
    """`size` is None for an array of variable length.

    `element` is the size of the integers that it consists of, or 0 if it has anything else. A
    `plain` type has no padding, union or bit-field, so that every byte is meant to be written.
    """

    text: str = ""
    size: int | None = None
    alignment: int = 1
    element: int = 0
    plain: bool = False
    bitfields: bool = False
    aggregate: bool = False


def inherited(die: Any, name: str) -> Any:
    """The entry that has an attribute: this one, or the one of which it is an instance."""
    while die is not None and name not in die.attributes:
        links = [n for n in ("DW_AT_abstract_origin", "DW_AT_specification") if n in die.attributes]
        die = die.get_DIE_from_attribute(links[0]) if links else None
    return die


def value_of(die: Any, name: str, default: Any = None) -> Any:
    holder = inherited(die, name)
    return default if holder is None else holder.attributes[name].value


def name_of(die: Any) -> str:
    return str(value_of(die, "DW_AT_name", b"").decode(errors="replace"))


class Types:
    def __init__(self) -> None:
        self._known: dict[tuple[int, int], DataType] = {}

    def of(self, die: Any) -> DataType:
        """The type of a variable, a member or an array's elements."""
        holder = inherited(die, "DW_AT_type")
        if holder is None:
            return DataType("void", 0)
        described = holder.get_DIE_from_attribute("DW_AT_type")
        key = id(described.cu), described.offset
        if key not in self._known:
            self._known[key] = self._describe(described)
        found = self._known[key]
        return found._replace(alignment=max(found.alignment, value_of(die, "DW_AT_alignment", 1)))

    def _describe(self, die: Any) -> DataType:
        if die.tag in _TRANSPARENT:
            inner = self.of(die)
            return inner._replace(text=name_of(die) or inner.text)
        if die.tag == "DW_TAG_array_type":
            return self._array(die)
        if die.tag in _RECORDS:
            return self._record(die)
        size = value_of(die, "DW_AT_byte_size", _POINTER_BYTES)
        whole = die.tag == "DW_TAG_base_type" and value_of(die, "DW_AT_encoding") not in _FLOATING
        text = name_of(die) or ("pointer" if "pointer" in die.tag else "")
        return DataType(text, size, max(min(size, 8), 1), size * (whole and size <= 8), plain=True)

    def _array(self, die: Any) -> DataType:
        item = self.of(die)
        counts = [_count(each) for each in die.iter_children()]
        known = [count for count in counts if count is not None]
        fixed = item.size is not None and len(known) == len(counts)
        stem, bracket, inner = item.text.partition("[")
        bounds = "".join("[]" if count is None else f"[{count}]" for count in counts)
        return item._replace(
            text=stem + bounds + bracket + inner,
            size=(item.size or 0) * math.prod(known) if fixed else None,
            aggregate=True,
        )

    def _record(self, die: Any) -> DataType:
        members = [each for each in die.iter_children() if each.tag == "DW_TAG_member"]
        types = [self.of(member) for member in members]
        size, kind = value_of(die, "DW_AT_byte_size", 0), _RECORDS[die.tag]
        bitfields = any("DW_AT_bit_size" in each.attributes for each in members)
        bitfields |= any(each.bitfields for each in types)
        filled = kind != "union" and sum(each.size or 0 for each in types) == size
        elements = {each.element for each in types}
        natural = max([1, *(each.alignment for each in types)])
        return DataType(
            text=f"{kind} {name_of(die)}".strip(),
            size=size,
            # A packed structure shows itself only by its size.
            alignment=value_of(die, "DW_AT_alignment", math.gcd(natural, size)),
            element=elements.pop() if len(elements) == 1 and not bitfields else 0,
            plain=filled and not bitfields and all(each.plain for each in types),
            bitfields=bitfields,
            aggregate=True,
        )


def _count(subrange: Any) -> int | None:
    for name, extra in (("DW_AT_count", 0), ("DW_AT_upper_bound", 1)):
        attribute = subrange.attributes.get(name)
        if attribute and ("data" in attribute.form or "const" in attribute.form):
            return int(attribute.value + extra) % 2**32
    return None
