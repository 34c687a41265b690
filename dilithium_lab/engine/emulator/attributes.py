"""Tell from an ELF file's header and build attributes which core it was made for."""

import io
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from dilithium_lab.engine.targets import Target, nearest_core

# Tags, and values of Tag_CPU_arch, from Arm's "Addenda to the ABI".
_CPU_NAME, _CPU_ARCH, _PROFILE, _FP_ARCH, _COMPATIBILITY, _DSP = 5, 6, 7, 10, 32, 46
_FPV5 = 7
_V6M, _V7M = Target("", None, thumb1=True), Target("", None, thumb2=True)
_ARCHITECTURES = {
    10: _V7M,
    11: _V6M,
    12: _V6M,
    13: replace(_V7M, dsp=True),
    16: replace(_V6M, armv8=True),
    17: replace(_V7M, armv8=True),
    21: replace(_V7M, armv8=True, dsp=True, low_overhead_loops=True),
}
_RISCV_EMBEDDED = 8


def core_name(file: Any) -> str | None:
    """The core of the table that has the file's instructions, if any does."""
    if file["e_machine"] == "EM_RISCV":
        described = Target("", None, riscv=True, compressed=True)
        return None if file["e_flags"] & _RISCV_EMBEDDED else nearest_core(described).name
    section = file.get_section_by_name(".ARM.attributes")
    tags: dict[int, Any] = dict(_tags(section.data())) if section else {}
    base = _ARCHITECTURES.get(tags.get(_CPU_ARCH, 0))
    if base is None or tags.get(_PROFILE, ord("M")) != ord("M"):
        return None
    described = replace(
        base,
        cpu=tags.get(_CPU_NAME, "").lower(),
        dsp=base.dsp or bool(tags.get(_DSP)),
        double_precision=not base.armv8 and tags.get(_FP_ARCH, 0) >= _FPV5,
    )
    return nearest_core(described).name or None


def _tags(section: bytes) -> Iterator[tuple[int, int | str]]:
    """The attributes of the whole file. pyelftools fails on tags that are newer than it is."""
    _, found, rest = section.partition(b"aeabi\0\1")
    body = rest[4 : int.from_bytes(rest[:4], "little") - 1] if found else b""
    stream = io.BytesIO(body)
    while stream.tell() < len(body):
        tag = _number(stream)
        if tag == _COMPATIBILITY:
            _number(stream)
        if tag in (4, _CPU_NAME, _COMPATIBILITY) or (tag > _COMPATIBILITY and tag % 2):
            text = body[stream.tell() :].partition(b"\0")[0]
            stream.seek(len(text) + 1, io.SEEK_CUR)
            yield tag, text.decode(errors="replace")
        else:
            yield tag, _number(stream)


def _number(stream: io.BytesIO) -> int:
    """Unsigned LEB128."""
    value = shift = 0
    while (byte := int.from_bytes(stream.read(1), "little")) & 0x80:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
    return value | byte << shift
