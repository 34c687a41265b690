"""arena.h: a plan as constants and accessors for C99, C11 and C++."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass

from allocator.errors import InputError, choose
from allocator.layout import ARENA, lifetime, memory_of, slots_of, used_bytes
from allocator.problem import Buffer, Placement, Problem
from allocator.text import printable

_WIDTHS = {f"{sign}int{8 * width}_t": width for width in (1, 2, 4, 8) for sign in ("u", "")}
_MAX_STEM = 48

_PORTABILITY = """\
#include <stddef.h>
#include <stdint.h>

/* The same bytes hold several types in turn. With a compiler other than GCC or Clang,
 * turn off type-based alias analysis. */
#if defined(__GNUC__) || defined(__clang__)
#define {P}_MAY_ALIAS __attribute__((__may_alias__))
#define {P}_INLINE static inline __attribute__((__unused__))
#else
#define {P}_MAY_ALIAS
#define {P}_INLINE static inline
#endif

#if defined(__cplusplus) && __cplusplus >= 201103L
#define {P}_ASSERT(condition) static_assert(condition, #condition)
#elif defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L
#define {P}_ASSERT(condition) _Static_assert(condition, #condition)
#else
#define {P}_ASSERT(condition) extern char {p}_assertion[(condition) ? 1 : -1]
#endif
"""
_WIPE = """\
/* Zero those ranges. The stores are volatile, so that the compiler keeps them. */
{P}_INLINE void {m}_wipe(void *arena)
{{
    static const size_t ranges[{M}_SECRET_RANGES][2] = {M}_SECRET_RANGE_LIST;
    volatile uint8_t *bytes = (volatile uint8_t *)arena;
    size_t range, i;
    for (range = 0; range < {M}_SECRET_RANGES; range++)
        for (i = 0; i < ranges[range][1]; i++)
            bytes[ranges[range][0] + i] = 0;
}}
"""


@dataclass(frozen=True, slots=True)
class CNames:
    """What a header calls one buffer. Only an array has `count` and `element_bytes`."""

    accessor: str
    """A function of the arena's pointer, which gives a pointer to `type`."""
    type: str
    offset: str
    size: str
    count: str | None
    element_bytes: str | None


def c_prefix(problem: Problem, prefix: str | None = None) -> str:
    """`prefix` in lower case, or one made from the problem's name."""
    if prefix is None:
        stem = _stem(problem.name) or "arena"
        return f"arena_{stem}" if stem[0].isdigit() else stem
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", prefix):
        raise InputError(
            f"the prefix {prefix!r} is not a C name; use a letter, then letters, digits or _"
        )
    return prefix.lower().rstrip("_")


def c_names(problem: Problem, prefix: str | None = None) -> dict[str, CNames]:
    """The names of each buffer, by id.

    Each kind of name has an ending of its own. So distinct stems give distinct names, and none is
    a keyword or a name of the C library.
    """
    prefix = c_prefix(problem, prefix)
    stems = _distinct_stems([buffer.id for buffer in problem.buffers])
    return {buffer.id: _names(buffer, prefix, stems[buffer.id]) for buffer in problem.buffers}


def _names(buffer: Buffer, prefix: str, stem: str) -> CNames:
    macro, array = f"{prefix}_{stem}".upper(), buffer.count > 1
    return CNames(
        accessor=f"{prefix}_{stem}_ptr",
        type=f"{prefix}_{_c_type(buffer)}",
        offset=f"{macro}_OFFSET",
        size=f"{macro}_SIZE",
        count=f"{macro}_COUNT" if array else None,
        element_bytes=f"{macro}_ELEMENT_BYTES" if array else None,
    )


def to_header(problem: Problem, placement: Placement, prefix: str | None = None) -> str:
    """The text of arena.h. Headers with different prefixes may be included together or joined."""
    prefix = c_prefix(problem, prefix)
    names = c_names(problem, prefix)
    stems = _distinct_stems([memory.name for memory in problem.memories])
    arenas = {name: f"{prefix}_{stem}" for name, stem in stems.items()} or {ARENA: prefix}
    types = sorted({(names[buffer.id].type, _c_type(buffer)) for buffer in problem.buffers})
    parts = [
        _PORTABILITY.format(p=prefix, P=prefix.upper()),
        "".join(f"typedef {c} {prefix.upper()}_MAY_ALIAS {name};\n" for name, c in types),
    ]
    for home, size in used_bytes(problem, placement).items():
        buffers = [buffer for buffer in problem.buffers if memory_of(buffer, placement) == home]
        parts.append(_arena(home, size, buffers, arenas[home].upper()))
        for buffer in buffers:
            parts.append(_describe(problem, buffer))
            parts[-1] += _variable(buffer, placement, names[buffer.id], prefix, arenas[home])
        parts += _secrets(buffers, placement, prefix, arenas[home])
    parts.append(_aliases(problem, names, prefix))
    body = "\n".join(part for part in parts if part)
    # Two plans under one prefix must clash aloud: a guard of the prefix alone would hide one.
    guard = f"{prefix}_{hashlib.sha256(body.encode()).hexdigest()[:8]}_H".upper()
    return f"{_opening(problem)}\n#ifndef {guard}\n#define {guard}\n\n{body}\n#endif\n"


def _aliases(problem: Problem, names: Mapping[str, CNames], prefix: str) -> str:
    """The names that each buffer with a former id had under that id."""
    stems = _distinct_stems([buffer.former_id or buffer.id for buffer in problem.buffers])
    taken, lines = {each.accessor for each in names.values()}, []
    for buffer in problem.buffers:
        new = names[buffer.id]
        old = _names(buffer, prefix, stems[buffer.former_id or buffer.id])
        if not buffer.former_id or old == new:
            continue
        if old.accessor in taken:
            raise InputError(
                f"the former id {buffer.former_id!r} is now another buffer's; rename that one"
            )
        taken.add(old.accessor)
        pairs = zip(astuple(old), astuple(new), strict=True)
        lines += [f"#define {was} {now}\n" for was, now in pairs if was != now]
    return "/* Earlier names of the same variables. */\n" * bool(lines) + "".join(lines)


def _opening(problem: Problem) -> str:
    lines = [f"The memory plan of {problem.name}. Generated: make it again rather than edit it."]
    if problem.steps:
        lines += ["", "Variables that share bytes are never alive together in this program:", ""]
        lines += [f"{n:3}  {'  ' * s.depth}{s.text}" for n, s in enumerate(problem.steps, 1)]
    else:
        lines += ["Variables that share bytes are never alive together."]
    # A backslash at the end of a line would join it to the next.
    lines = [re.sub(r"\\$", r"\\.", f" {_comment(line)}".rstrip()) for line in lines]
    return "/*" + "\n *".join(lines) + "\n */\n"


def _arena(home: str, size: int, buffers: Sequence[Buffer], macro: str) -> str:
    # C aligns to powers of two only.
    needs = (max(b.alignment & -b.alignment, _WIDTHS[_c_type(b)]) for b in buffers)
    what = f"The block in {_comment(home)}" if home else "The arena"
    return (
        f"/* {what}: its size, and what its address must be a multiple of. */\n"
        f"#define {macro}_ARENA_BYTES {size}u\n"
        f"#define {macro}_ARENA_ALIGN {max(needs, default=1)}u\n"
    )


def _describe(problem: Problem, buffer: Buffer) -> str:
    facts = [
        buffer.meaning,
        buffer.storage,
        "secret" if buffer.secret else "",
        f"alive: {lifetime(problem, buffer)}",
        f"takes over {buffer.renames.source} in place" if buffer.renames else "",
    ]
    name = buffer.id if buffer.label in ("", buffer.id) else f"{buffer.id} ({buffer.label})"
    text = f"{name}: {'; '.join(fact for fact in facts if fact)}"
    return f"/* {_comment(text)} */\n"


def _variable(buffer: Buffer, placement: Placement, names: CNames, prefix: str, arena: str) -> str:
    offset, width = placement.offsets[buffer.id], _WIDTHS[_c_type(buffer)]
    if offset % width:
        raise InputError(
            f"{buffer.id!r} holds {buffer.c_type} at offset {offset}; "
            f"give it an alignment of {width}"
        )
    macro = prefix.upper()
    lines = [f"#define {names.offset} {offset}u", f"#define {names.size} {buffer.size}u"]
    if names.count:
        lines.append(f"#define {names.count} {buffer.count}u")
        lines.append(f"#define {names.element_bytes} {buffer.size // buffer.count}u")
    lines.append(f"{macro}_ASSERT({names.offset} + {names.size} <= {arena.upper()}_ARENA_BYTES);")
    if buffer.alignment > 1:
        lines.append(f"{macro}_ASSERT({names.offset} % {buffer.alignment}u == 0);")
    return "\n".join(lines) + (
        f"\n{macro}_INLINE {names.type} *{names.accessor}(void *arena)\n"
        f"{{\n    return ({names.type} *)(void *)((uint8_t *)arena + {names.offset});\n}}\n"
    )


def _secrets(
    buffers: Sequence[Buffer], placement: Placement, prefix: str, arena: str
) -> Iterator[str]:
    ranges: list[list[int]] = []
    for slot in slots_of((b for b in buffers if b.secret and b.size), placement):
        if ranges and ranges[-1][1] == slot.start:
            ranges[-1][1] = slot.stop
        else:
            ranges.append([slot.start, slot.stop])
    macro = arena.upper()
    if not ranges:
        yield f"/* No variable here is marked secret. */\n#define {macro}_SECRET_RANGES 0u\n"
        return
    pairs = ", \\\n    ".join(f"{{{start}u, {stop - start}u}}" for start, stop in ranges)
    yield (
        "/* Each {offset, size} that ever holds a secret. Wipe them on every way out. */\n"
        f"#define {macro}_SECRET_RANGES {len(ranges)}u\n"
        f"#define {macro}_SECRET_RANGE_LIST {{ \\\n    {pairs} }}\n"
    )
    yield _WIPE.format(P=prefix.upper(), m=arena, M=macro)


def _c_type(buffer: Buffer) -> str:
    return buffer.c_type if buffer.c_type in _WIDTHS else choose("C type", buffer.c_type, _WIDTHS)


def _comment(text: str) -> str:
    """`text` that cannot end a comment, open one, or form a trigraph."""
    return re.sub(r"\*(?=/)|/(?=\*)|\?(?=\?)", r"\g<0> ", printable(text))


def _distinct_stems(ids: Sequence[str]) -> dict[str, str]:
    """An id that is a stem as it stands keeps it. Others are numbered where they would clash."""
    wanted = {id: _stem(id) or "unnamed" for id in ids}
    stems = {id: id for id, stem in wanted.items() if id == stem}
    taken, numbers = set(stems), dict.fromkeys(wanted.values(), 1)
    for id, base in wanted.items():
        if id not in stems:
            stem = base
            while stem in taken:
                numbers[base] += 1
                stem = f"{base}_{numbers[base]}"
            stems[id] = stem
            taken.add(stem)
    return {id: stems[id] for id in ids}


def _stem(text: str) -> str:
    if not text.isascii():
        text = "".join(map(_spell, unicodedata.normalize("NFKD", text)))
    return re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")[:_MAX_STEM].rstrip("_")


def _spell(character: str) -> str:
    if character.isascii() or not character.isalnum():
        return "" if unicodedata.combining(character) else character
    name = unicodedata.name(character, "")
    return f"_{name.split()[-1]}_" if name.startswith("GREEK") else f"_u{ord(character):04x}_"
