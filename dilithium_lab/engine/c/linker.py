"""Give pieces their names in one build, and write out those that are needed, each once."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from allocator.program.source import Source
from allocator.program.streams import kernel_calls
from allocator.program.tree import Call
from dilithium_lab.engine.c.library import BASE, COMMENT, REFERENCE, Dialect, Library, Piece
from dilithium_lab.engine.c.text import identifier
from dilithium_lab.engine.c.twins import FUNCTION, Instance, Twin, instance

_FREESTANDING = "#include <stddef.h>\n#include <stdint.h>\n"
INCLUDES = f"{_FREESTANDING}#include <string.h>\n"
_OF_STRING_H = re.compile(
    r"\b(mem(chr|cmp|cpy|move|set)|str(n?(cat|cmp|cpy|len)|r?chr|c?spn|pbrk|str))\b"
)
KERNEL_PREFIX = "lab_k_"
_HOLLOW = {False: Twin("$FENCE();"), True: Twin("$FENCE();\nreturn $verdict(0);")}


class Linker:
    """The instances that serve `calls`, and names for all that they need.

    Every name starts with `lab_` or `LAB_`, and none is among `taken`. With `hollow`, each kernel
    does nothing and each check passes.
    """

    def __init__(
        self,
        dialect: Dialect,
        calls: Iterable[Call] = (),
        taken: Iterable[str] = (),
        *,
        hollow: bool = False,
    ) -> None:
        self.dialect, self._hollow = dialect, hollow
        self._taken = set(taken)
        self._names: dict[tuple[str, str], str] = {}
        self._functions: dict[tuple[str, str], str] = {}
        self.instances: list[Instance] = []
        by_kernel: dict[str, dict[str, Instance]] = defaultdict(dict)
        for each in map(self.instance, kernel_calls(calls)):
            by_kernel[each.kernel.name].setdefault(each.digest, each)
        for kernel, found in sorted(by_kernel.items()):
            alike = sorted(found.values(), key=lambda each: (each.facts, each.public))
            for each, tags in zip(alike, _tags(alike), strict=True):
                name = KERNEL_PREFIX + identifier("_".join([kernel, *tags]))
                self._functions[kernel, each.digest] = self._claim(name)
            self.instances += alike

    def instance(self, call: Call) -> Instance:
        return instance(call, self.dialect, _HOLLOW[call.kernel.check] if self._hollow else None)

    def function(self, instance: Instance) -> str:
        """An instance's name: its kernel's, then only what tells it from the others here."""
        return self._functions[instance.kernel.name, instance.digest]

    def name(self, piece: Piece, name: str) -> str:
        """What `$name`, which `piece` defines, is called in this build."""
        if (piece.digest, name) not in self._names:
            wanted = f"{name}{'_public' * piece.public}"
            wanted = f"LAB_{wanted.upper()}" if name.isupper() else f"lab_{wanted}"
            self._names[piece.digest, name] = self._claim(wanted)
        return self._names[piece.digest, name]

    def text(self, piece: Piece, instance: Instance | None = None) -> str:
        def named(name: str) -> str:
            if instance and name == FUNCTION:
                return self.function(instance)
            return self.name(piece.needs.get(name, piece), name)

        return REFERENCE.sub(lambda found: named(found[1]), piece.text)

    def fragment(self, text: str, *libraries: Library) -> Piece:
        """Generated C, whose `$names` are those of the libraries."""
        scope = Library("", *libraries) if libraries else BASE
        names = dict.fromkeys(REFERENCE.findall(text))
        return Piece((), text, {name: scope.piece(name, self.dialect) for name in names}, ())

    def assembly(self, pieces: Iterable[Piece]) -> dict[str, str]:
        """A file for each piece that is written in assembly."""
        files = {}
        for piece in pieces:
            if piece.assembly:
                name = self.name(piece, piece.names[0])
                files[f"{name}.S"] = re.sub(rf"\blab_{piece.names[0]}\b", name, piece.assembly)
        return files

    def whole(self, *more: Piece) -> dict[str, str]:
        """The instances and `more`, as `kernels.c` and its assembly.

        The compiler's messages name the files and lines in which the C was written.
        """
        roots = [*((each.piece, each) for each in self.instances), *((each, None) for each in more)]
        pieces = needed(piece for piece, _ in roots)
        parts = [self._traced(*each) for each in [*((piece, None) for piece in pieces), *roots]]
        return {"kernels.c": "\n".join([INCLUDES, *parts]), **self.assembly(pieces)}

    def written_at(self, name: str) -> Source | None:
        """The first line of the instances' C that has this name outside a comment."""
        roots = {each.piece: each for each in self.instances}
        for piece in [*needed(roots), *roots]:
            text = self.text(piece, roots.get(piece))
            code = COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text)
            for line, source in zip(code.split("\n"), piece.sources, strict=False):
                if re.search(rf"\b{re.escape(name)}\b", line):
                    return source
        return None

    def _traced(self, piece: Piece, instance: Instance | None) -> str:
        lines: list[str] = []
        expected = None
        texts = self.text(piece, instance).split("\n")
        for text, source in zip(texts, piece.sources or [None] * len(texts), strict=True):
            if source and source != expected and not (lines and lines[-1].endswith("\\")):
                file = source.file.replace("\\", "/").replace('"', "'")
                lines.append(f'#line {source.line} "{file}"')
            lines.append(text)
            expected = source and source._replace(line=source.line + 1)
        return "\n".join(lines) + "\n"

    def _claim(self, wanted: str) -> str:
        name, number = wanted, 1
        while name in self._taken:
            number += 1
            name = f"{wanted}_{number}"
        self._taken.add(name)
        return name


def includes_for(pieces: Iterable[Piece]) -> str:
    """A bare clang has no string.h, so C that takes nothing from it does without."""
    code = (COMMENT.sub(" ", REFERENCE.sub(" ", each.text)) for each in pieces)
    return INCLUDES if any(map(_OF_STRING_H.search, code)) else _FREESTANDING


def needed(roots: Iterable[Piece]) -> list[Piece]:
    """All that the roots need, each piece after those that it needs itself."""
    found: dict[str, Piece] = {}

    def visit(piece: Piece) -> None:
        for each in piece.needs.values():
            if each.digest not in found:
                visit(each)
                found[each.digest] = each

    for root in roots:
        visit(root)
    return list(found.values())


def _tags(alike: Sequence[Instance]) -> Iterator[list[str]]:
    """For each instance of one kernel, the first few facts that tell it from all the others."""
    chosen: list[int] = []

    def kinds(positions: list[int]) -> int:
        return len({tuple(each.facts[n] for n in positions) for each in alike})

    for position in range(min(len(each.facts) for each in alike)):
        if kinds([*chosen, position]) > kinds(chosen):
            chosen.append(position)
    both = len({each.public for each in alike}) > 1
    for each in alike:
        facts = [each.facts[n] for n in chosen]
        tags = [f"{label}{'_' * label[-1].isdigit()}{number}" for label, number in facts]
        yield [tag.replace("-", "minus") for tag in tags] + ["public"] * (both and each.public)
