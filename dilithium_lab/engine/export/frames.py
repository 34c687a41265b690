"""How an export learns the depth of its stack, in whatever way it is built.

Each C function gets a first line that makes it tell its frame when it is asked. The pieces' needs
say which function may call which, and the frames of assembly are read from its text.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import count
from typing import NamedTuple

from allocator.program import Program
from allocator.program.tree import reads_secret
from dilithium_lab.engine import targets
from dilithium_lab.engine.c.library import Dialect, Piece
from dilithium_lab.engine.c.linker import Linker
from dilithium_lab.engine.c.text import INDENT, comment
from dilithium_lab.engine.c.twins import Instance
from dilithium_lab.engine.export.units import template
from dilithium_lab.engine.toolchain import Toolchain

_DEFINITION = re.compile(
    r"^(?!typedef|struct)([\w$][\w$ *]*?[ *])([\w$]+)\(([^{};]*)\)\s*\{$", re.MULTILINE
)
_ASKED = re.compile(r"(?:static )?(?:\$|LAB_)(?:KERNEL|NOINLINE|SCHEDULE)\w* (.*)")
_FRAMELESS = re.compile(r"(?:\$|LAB_)(?:INLINE|ASSEMBLY)")
_ALIAS = re.compile(r"^#define \$(\w+) \$(INLINE|NOINLINE)$", re.MULTILINE)
_WORD = re.compile(r"\s*(?:const )?(?:unsigned|int|size_t|u?int(?:8|16|32)_t)\b[^*]*")
_POINTER = re.compile(r"[^(]*\* *(?:const |restrict )*(\w+)\s*")
_ARGUMENTS_ASKED = 4
_IF_PRESENT = "_if_present"
_SUPPLIED = re.compile(r"/\* Supplied, with (\d+) bytes of stack")
_STACK_STEP = re.compile(
    r"\b(push|pop)(?:\.w)? *\{([^}]*)\}|\b(sub|add)[iw]? +sp, *(?:sp, *)?#?(-?\d+|\.L\w+)"
)


class Build(NamedTuple):
    """The core, the compiler and the flags with which stacks were measured."""

    core: targets.Target
    compiler: str = "arm-none-eabi-gcc 12"
    flags: Sequence[str] = ("-O2",)

    @classmethod
    def of(cls, toolchain: Toolchain) -> "Build":
        return cls(toolchain.core, toolchain.version, toolchain.flags)


def is_frugal(programs: Iterable[Program], dialect: Dialect) -> bool:
    """Whether frames are asked for only in a build that is plainly not the measured one."""
    calls = (call for program in programs for call in program.calls)
    return bool(dialect.forms) or not any(map(reads_secret, calls))


def settings(build: Build, *, frugal: bool) -> str:
    """The macros that choose how the stack is wiped."""
    core = build.core
    level = next((flag[2:] for flag in reversed(build.flags) if flag.startswith("-O")), "0")
    major = re.search(r" (\d+)", build.compiler)
    family = "__clang_major__" if "clang" in build.compiler else "!defined(__clang__) && __GNUC__"
    features = {_architecture(build): True, "__OPTIMIZE__": level != "0"}
    if not core.riscv:
        features["__ARM_FEATURE_DSP"] = core.dsp
    tests = [f"{'!' * (not on)}defined({name})" for name, on in features.items()]
    return template(
        "stack.h",
        compiler=f"{build.compiler} -O{level if level.isalnum() else ''}",
        core=comment(core.name),
        as_measured=f"{family} == {major[1] if major else 0} && \\\n{INDENT}{' && '.join(tests)}",
        small=level in ("s", "z"),
        frugal=frugal,
    )


def telling(piece: Piece, text: str) -> str:
    """The piece's C, with a line at the top of each function that can tell its frame."""

    def told(found: re.Match[str]) -> str:
        asked = _how_to_ask(piece, found)
        mark = f"\n#define {found[2]}{_IF_PRESENT} {found[2]}" * _is_conditional(found)
        return f"{found[0]}{mark}\n{INDENT}LAB_TELL_FRAME({asked})" if asked else found[0]

    return _DEFINITION.sub(told, text)


def linked(linker: Linker, piece: Piece, instance: Instance | None = None) -> str:
    """The same, under the names that the linker gives."""
    return telling(piece, linker.text(piece, instance))


class _Frame(NamedTuple):
    """A function, or none, above the deepest of each set of `callees` in turn, and `more` bytes."""

    function: str
    callees: tuple[frozenset["_Frame"], ...]
    more: tuple[str, ...]


class Depths:
    """C functions that give the depth of the stack below some callers."""

    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self._frames: dict[str, frozenset[_Frame]] = {}
        self._names: dict[frozenset[_Frame], str] = {}
        self.functions: list[str] = []

    def of_kernels(self, name: str, instances: Iterable[Instance]) -> None:
        frames = (self._of_piece(each.piece, self._linker.function(each)) for each in instances)
        self._define(f"size_t {name}", frozenset().union(*frames))

    def of_callees(self, name: str, piece: Piece) -> None:
        self._define(f"size_t {name}", frozenset({_Frame("", self._callees(piece), ())}))

    def _of_piece(self, piece: Piece, kernel: str = "") -> frozenset[_Frame]:
        """The outermost frames that a use of this piece may put on the stack."""
        if not kernel and piece.digest in self._frames:
            return self._frames[piece.digest]
        asked, unknown, pushed = _functions(piece)
        callees = self._callees(piece)
        more = ("LAB_UNKNOWN_FRAME",) * unknown + (str(pushed),) * bool(pushed)
        if asked or more or len(callees) > 1:
            names = [kernel or self._name(piece, *each) for each in asked.items()] or [""]
            # Of several functions in one piece, each may call those before it.
            frames = frozenset({_Frame(names[0], callees, more)})
            for name in names[1:]:
                frames = frozenset({_Frame(name, (frames,), ())})
        else:
            frames = callees[0] if callees else frozenset()
        self._frames[piece.digest] = frames
        return frames

    def _name(self, piece: Piece, name: str, conditional: bool) -> str:
        """Another branch of an #if may define the function in assembly, or not at all."""
        name = self._linker.name(piece, name) + _IF_PRESENT * conditional
        if conditional:
            self.functions.append(f"#ifndef {name}\n#define {name} 0\n#endif")
        return name

    def _callees(self, piece: Piece) -> tuple[frozenset[_Frame], ...]:
        """Those that it calls, and then those whose address it takes, which those may call."""
        called: set[_Frame] = set()
        pointed: set[_Frame] = set()
        for name, need in piece.needs.items():
            is_pointed = name in _functions(need)[0] and re.search(rf"\${name}\b(?!\()", piece.text)
            (pointed if is_pointed else called).update(self._of_piece(need))
        # A callee that another callee also calls is never the deepest.
        covered = {each for frame in called for below in frame.callees for each in below}
        return tuple(frozenset(each) for each in (called - covered, pointed) if each)

    def _depth(self, frames: frozenset[_Frame]) -> str:
        if len(frames) == 1 and not (only := next(iter(frames))).function:
            return self._below(only)
        if frames not in self._names:
            body = self._body(frames)
            # Named for what it asks, so that a change elsewhere in the export leaves it alone.
            first = min((each.function for each in frames if each.function), default="lab_callees")
            stem = f"lab_depth_{first.removeprefix('lab_').removesuffix(_IF_PRESENT)}"
            taken = self._names.values()
            names = (f"{stem}_{n}" if n > 1 else stem for n in count(1))
            self._names[frames] = name = next(each for each in names if each not in taken)
            self.functions.append(f"$NOINLINE size_t {name}(void)\n{body}")
        return f"{self._names[frames]}()"

    def _below(self, frame: _Frame) -> str:
        return " + ".join([*map(self._depth, frame.callees), *frame.more]) or "0"

    def _define(self, head: str, frames: frozenset[_Frame]) -> None:
        body = self._body(frames)
        self.functions.append(f"$KERNEL {head}(void)\n{body}")

    def _body(self, frames: frozenset[_Frame]) -> str:
        lines = [
            f"deepest = LAB_DEEPER(deepest, {each.function or 0}, {self._below(each)});"
            for each in sorted(frames, key=_order)
        ]
        body = f"\n{INDENT}".join(["{", "size_t deepest = 0;", *lines, "return deepest;"])
        return f"{body}\n}}"


def _order(frame: _Frame) -> str:
    below = [sorted(map(_order, each)) for each in frame.callees if not frame.function]
    return f"{frame.function} {frame.more} {below}"


@cache
def _functions(piece: Piece) -> tuple[dict[str, bool], int, int]:
    """The functions that tell their frames, each with whether it lies under an #if; how many
    others the piece has; and what its assembly pushes."""
    found = [x for x in _DEFINITION.finditer(piece.text) if not _FRAMELESS.match(_head(piece, x))]
    named = (each for each in found if each[2][0] == "$")
    asked = {each[2][1:]: _is_conditional(each) for each in named if _how_to_ask(piece, each)}
    unknown = {each[2] for each in found if each[2][1:] not in asked}
    declared = map(int, _SUPPLIED.findall(piece.text))
    return asked, len(unknown), max([0, *declared, *_pushed(piece.assembly or piece.text)])


def _is_conditional(definition: re.Match[str]) -> bool:
    before = definition.string[: definition.start()]
    return len(re.findall(r"^# *if", before, re.MULTILINE)) > before.count("#endif")


def _head(piece: Piece, definition: re.Match[str]) -> str:
    """What precedes a function's name, with a macro that chooses its inlining written out."""
    head = definition[1]
    for need in piece.needs.values():
        if len(aliases := _ALIAS.findall(need.text)) == 1:
            [(name, meaning)] = aliases
            head = re.sub(rf"^(\$|LAB_){name}\b", rf"\1{meaning}", head)
    return head


def _how_to_ask(piece: Piece, definition: re.Match[str]) -> str:
    """A pointer that comes in a register, and the statement that leaves; or else nothing."""
    if not (result := _ASKED.fullmatch(_head(piece, definition))):
        return ""
    kind = result[1].strip()
    if kind != "void" and not kind.endswith("*") and not _WORD.fullmatch(kind):
        return ""
    for parameter in definition[3].split(",")[:_ARGUMENTS_ASKED]:
        if pointer := _POINTER.fullmatch(parameter):
            return f"{pointer[1]}, return{' 0' * (kind != 'void')}"
        if not _WORD.fullmatch(parameter):
            break
    return ""


def _pushed(assembly: str) -> Iterator[int]:
    """The depth after each instruction that moves the stack pointer, in the order of the text."""
    depth, symbols = 0, dict(re.findall(r"\.set (\.L\w+), (\d+)", assembly))
    for transfer, registers, step, size in _STACK_STEP.findall(assembly):
        ranges = re.findall(r"r(\d+) *- *r(\d+)", registers)
        words = registers.count(",") + 1 + sum(int(last) - int(first) for first, last in ranges)
        moved = 4 * words if transfer else int(symbols.get(size, size))
        depth = max(depth + (moved if transfer == "push" or step == "sub" else -moved), 0)
        yield depth


def _architecture(build: Build) -> str:
    """The macro by which the compiler tells the architecture. GCC has none for Armv8.1-M."""
    core = build.core
    if core.low_overhead_loops and "clang" in build.compiler:
        return "__ARM_ARCH_8_1M_MAIN__"
    if core.riscv:
        return "__riscv"
    if core.armv8:
        return "__ARM_ARCH_8M_BASE__" if core.thumb1 else "__ARM_ARCH_8M_MAIN__"
    return "__ARM_ARCH_6M__" if core.thumb1 else f"__ARM_ARCH_7{'E' * core.dsp}M__"
