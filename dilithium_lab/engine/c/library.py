"""Files of C definitions, from which an export takes only those that it needs.

A file is cut into sections by lines such as `//= reduce`, which name what the section defines.
Code says what it needs by using it: `$reduce` stands for that definition's name in the export.
Before that, a section is filled in as a Jinja template, with `${expression}` and lines such as
`//% if dsp`. Nothing here reads the C itself.

A form is an option that changes only the C. When it is chosen, the sections of an overlay stand in
for the usual ones of the same names.
"""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from allocator.program.source import ScheduleError, Source, caller
from dilithium_lab.engine.c import templating
from dilithium_lab.engine.targets import Target

if TYPE_CHECKING:
    from allocator.program import Kernel

REFERENCE = re.compile(r"\$([A-Za-z_]\w*)")
_HEADING = re.compile(r"//= *(?:(kernel|counted) +(?=\w))?(.*)")
COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_BOUNDS = re.compile(r"^/\* Bounds:.*?\*/", re.DOTALL | re.MULTILINE)

Forms = tuple[tuple[str, Any], ...]
"""The name and the value of each form that is not at its default."""


@dataclass(frozen=True)
class Dialect:
    """What C is written for: a target, the forms, and whether the code at hand sees no secret."""

    target: Target
    public: bool = False
    forms: Forms = ()

    def __hash__(self) -> int:
        """A search asks for this at each call, so it leaves the features to `==`."""
        return hash((self.target.name, self.public, self.forms))

    @cached_property
    def facts(self) -> dict[str, Any]:
        """The names that templates may test. No target's name is among them."""
        target = self.target
        features = {key: on for key, on in asdict(target).items() if isinstance(on, bool)}
        return features | {
            "target": target,
            "arm": target.thumb1 or target.thumb2,
            "public": self.public,
            "forms": dict(self.forms),
            # A long multiply whose time varies is still the fastest way for public data.
            "long_multiply": target.constant_time_long_multiply or (self.public and target.thumb2),
        }


@dataclass(frozen=True, eq=False)
class Piece:
    """A section as it reads in one dialect, with the pieces that its `$names` stand for."""

    names: tuple[str, ...]
    text: str
    needs: Mapping[str, "Piece"]
    sources: tuple[Source, ...] = field(repr=False)
    """Where each line of the text was written."""
    assembly: str = field(default="", repr=False)
    counted: bool = False
    public: bool = False
    """Whether it serves public data alone, and differs from the piece that serves secrets."""

    @cached_property
    def digest(self) -> str:
        """A hash of its code and of all that it needs. Comments and layout play no part."""
        code = COMMENT.sub(" ", self.text + self.assembly).split()
        needed = [self.needs[name].digest for name in sorted(self.needs)]
        return hashlib.sha256(" ".join([*code, *needed]).encode()).hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class Section:
    library: "Library"
    names: tuple[str, ...]
    text: str
    source: Source
    counted: bool = False

    def fill(self, dialect: Dialect, operands: Mapping[str, Any] | None = None) -> Piece:
        files: list[str] = []
        values = {**dialect.facts, **self.library.values, "assembly": files.append}
        text, sources = templating.fill(self.text, self.source, {**values, **(operands or {})})
        needs = {}
        for line, source in zip(text.split("\n"), sources, strict=True):
            for name in REFERENCE.findall(line):
                if name not in self.names and name not in needs:
                    needs[name] = self.library.piece(name, dialect, source)
        return Piece(self.names, text, needs, sources, "".join(files), self.counted)


class Library:
    """C definitions, and the bodies of kernels.

    `code` is the text itself, or the path of a file. A `$name` that it does not define is sought in
    the libraries that it `uses`, and then among the engine's own. Templates can use `values`.
    """

    def __init__(self, code: str | os.PathLike[str], *uses: "Library", **values: Any) -> None:
        if isinstance(code, str):
            self._source = templating.source_of(code, caller())
        else:
            self._source, code = Source(os.fspath(code), 1), _read(Path(code))
        if not all(isinstance(each, Library) for each in uses):
            raise ScheduleError("C can use only a Library; wrap text or a path in Library(...)")
        self.uses, self.values = uses, values
        self._definitions: dict[str, Section] = {}
        self._kernels: dict[str, Section] = {}
        self._overlays: list[tuple[Library, str, Any]] = []
        for kind, section in self._cut(code):
            index = self._kernels if kind == "kernel" else self._definitions
            for name in section.names:
                if index.setdefault(name, section) is not section:
                    raise ScheduleError(f"{name} is defined twice; rename one", section.source)

    @classmethod
    def beside(cls, module_file: str, *uses: "Library", **values: Any) -> "Library":
        """The `.c` file that has the name of a Python file: pass `__file__`."""
        return cls(Path(module_file).with_suffix(".c"), *uses, **values)

    def twin(self, kernel: "Kernel") -> "Kernel":
        """A decorator that gives a kernel the C of this library's section `//= kernel NAME`."""
        from dilithium_lab.engine.c.twins import Twin

        return Twin(self.kernel(getattr(kernel, "name", None) or kernel.__name__))(kernel)  # type: ignore[attr-defined]

    def kernel(self, name: str) -> Section:
        """The body of a kernel, for `Twin`."""
        if name not in self._kernels:
            raise ScheduleError(
                f"{Path(self._source.file).name} has no C for {name}; "
                f"add a section that starts with `//= kernel {name}`"
            )
        return self._kernels[name]

    def overlay(self, form: str, *usual: "Library", unless: Any = None) -> "Library":
        """Let these sections stand in for the `usual` ones, when a form is not at its default, nor
        at the value `unless`.

        A section that comes out empty leaves the usual one in place. The latest overlay wins.
        """
        for each in usual:
            each._overlays.insert(0, (self, form, unless))
        return self

    def body(self, kernel: str, dialect: Dialect, operands: Mapping[str, Any]) -> Piece | None:
        """A kernel's body from an overlay, if one stands in for it. Its bounds are the usual."""
        for overlay in self._laid_over(dialect):
            section = overlay._kernels.get(kernel)
            if section and (body := replace(section, names=()).fill(dialect, operands)).text:
                usual = self._kernels[kernel]
                if not (bounds := _BOUNDS.search(usual.text)):
                    return body
                above = replace(usual, names=(), text=bounds[0]).fill(dialect, operands)
                text, sources = f"{above.text}\n{body.text}", (*above.sources, *body.sources)
                return replace(body, text=text, sources=sources)
        return None

    def piece(self, name: str, dialect: Dialect, source: Source | None = None) -> Piece:
        """What `$name` stands for here."""
        section = self._find(name, dialect) or BASE._find(name, dialect)
        if not section or not (piece := _piece(section, dialect)).text:
            where = f" for {dialect.target.name}" if section else ""
            raise ScheduleError(
                f"${name} is not defined{where}; add a section `//= {name}`, "
                "or use the library that has one",
                source or self._source,
            )
        return piece

    def _find(self, name: str, dialect: Dialect) -> Section | None:
        if usual := self._definitions.get(name):
            others = (each._definitions.get(name) for each in self._laid_over(dialect))
            return next((each for each in others if each and _piece(each, dialect).text), usual)
        return next(filter(None, (each._find(name, dialect) for each in self.uses)), None)

    def _laid_over(self, dialect: Dialect) -> Iterator["Library"]:
        chosen = dialect.facts["forms"]
        return (each for each, form, unless in self._overlays if chosen.get(form, unless) != unless)

    def _cut(self, code: str) -> Iterator[tuple[str | None, Section]]:
        lines, (file, first) = code.split("\n"), self._source
        headings = [(n, m) for n, line in enumerate(lines) if (m := _HEADING.match(line.strip()))]
        stops = [*(n for n, _ in headings), len(lines)]
        if COMMENT.sub("", "\n".join(lines[: stops[0]])).strip():
            raise ScheduleError(
                "this C lies in no section; start each definition with a line `//= NAME`",
                self._source,
            )
        for (start, heading), stop in zip(headings, stops[1:], strict=True):
            kind, names = heading[1], tuple(heading[2].split())
            text, source = "\n".join(lines[start + 1 : stop]), Source(file, first + start + 1)
            yield kind, Section(self, names, text, source, kind == "counted")


_filling: list[Section] = []


@cache
def _piece(section: Section, dialect: Dialect) -> Piece:
    if section in _filling:
        raise ScheduleError(
            f"${section.names[0]} needs itself by way of ${_filling[-1].names[0]}; "
            "put both in one section",
            section.source,
        )
    _filling.append(section)
    try:
        piece = section.fill(dialect)
    finally:
        _filling.pop()
    if not dialect.public:
        return piece
    secret = _piece(section, replace(dialect, public=False))
    if secret.digest == piece.digest:
        return secret
    return replace(piece, public=bool(secret.text))


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or "it is not UTF-8"
        raise ScheduleError(f"cannot read {str(path)!r}: {reason}; check the file") from None


def _own(name: str, *uses: Library) -> Library:
    return Library(Path(__file__).with_name(name), *uses)


BASICS = _own("base.c")
BASE = _own("fields.c", BASICS)
"""What any C may use."""
ENTRY = _own("entry.c")
