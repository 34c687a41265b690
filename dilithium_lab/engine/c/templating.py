"""Fill in C that has `${expressions}` and `//%` lines, and remember where each line came from."""

import linecache
import re
import textwrap
import traceback
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from allocator.errors import InputError
from allocator.program.source import ScheduleError, Source

if TYPE_CHECKING:
    import jinja2

_STATEMENT = "//%"
# Each line of a template starts with its number between two characters that C has no use for.
_NUMBER = re.compile("\x02(\\d+)\x03")


def fill(text: str, start: Source, values: Mapping[str, Any]) -> tuple[str, tuple[Source, ...]]:
    """The text, without blank lines at its ends, and the source of each of its lines."""
    lines, sources, number = [], [], 0
    for line in _render(textwrap.dedent(text), start, values).split("\n"):
        if found := _NUMBER.match(line):
            number = int(found[1])
        lines.append(_NUMBER.sub("", line).rstrip())
        sources.append(Source(start.file, start.line + number))
    filled = [n for n, line in enumerate(lines) if line]
    kept = slice(filled[0], filled[-1] + 1) if filled else slice(0, 1)
    return "\n".join(lines[kept]), tuple(sources[kept])


def source_of(text: str, call: Source) -> Source:
    """Where a string starts: the nearest place to the call at `call` that has its first line."""
    lines = text.split("\n")
    skipped, first = next(((n, s.strip()) for n, s in enumerate(lines) if s.strip()), (0, ""))
    if not first:
        return call
    found = [n for n, line in enumerate(linecache.getlines(call.file), 1) if first in line]
    nearest = min(found, key=lambda n: (n < call.line, abs(n - call.line)), default=None)
    return Source(call.file, nearest - skipped) if nearest else call


def rows(values: Iterable[object]) -> str:
    """The entries of a table, in indented lines of at most 100 columns."""
    text = ", ".join(map(str, values))
    return textwrap.fill(text, 100, initial_indent="    ", subsequent_indent="    ")


def _render(text: str, start: Source, values: Mapping[str, Any]) -> str:
    if "${" not in text and _STATEMENT not in text:
        return _numbered(text)
    try:
        return _template(text).render(values)
    except InputError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        inside = [frame.lineno for frame in frames if frame.filename == "<template>"]
        line = getattr(error, "lineno", None) or next(iter(inside), None) or 1
        reason = str(getattr(error, "message", None) or error).splitlines()[0]
        raise ScheduleError(
            f"this C cannot be filled in: {reason}; mend its ${{...}} or {_STATEMENT} line",
            Source(start.file, start.line + line - 1),
        ) from error


@cache
def _numbered(text: str) -> str:
    return "\n".join(
        line if line.lstrip().startswith(_STATEMENT) else f"\x02{number}\x03{line}"
        for number, line in enumerate(text.split("\n"))
    )


@cache
def _template(text: str) -> "jinja2.Template":
    return _environment().from_string(_numbered(text))


@cache
def _environment() -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        # The other delimiters are ones that no C has.
        *("\x04%", "%\x04", "${", "}", "\x04#", "#\x04"),
        line_statement_prefix=_STATEMENT,
        undefined=jinja2.StrictUndefined,
        extensions=["jinja2.ext.do"],
        finalize=lambda value: int(value) if isinstance(value, bool) else value,
    )
    environment.filters["rows"] = rows
    return environment
