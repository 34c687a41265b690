"""Take off what terminals and loggers put around a line."""

import re

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]{0,200}\a|[()][A-Z0-9]|[=>c])")
_STAMP = re.compile(
    r"""\s*(?:
        (?P<esp>[EWIDV]\ \([\d:.]+\))                     # ESP-IDF: I (312) main:
      | (?P<zephyr><(?:err|wrn|inf|dbg|info|debug|warning|error)>)  # Zephyr and nRF5
      | \d\d>                                             # a terminal of SEGGER's RTT
      | \d{4}-\d\d-\d\d[T\ ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?:?
      | \d\d:\d\d:\d\d(?:[.,]\d+:?|(?=\ +(?:->|[^\W\da-fA-F])))
      | \[\s*\d+(?:[-:.\ T/]\d+)+(?:,\d+)?Z?\s*m?s?\]
      | \[\s*\d+\s*m?s?\](?=\s*[\w\[<])
      | \[(?![\da-fA-Fx\s]*\])\s*[A-Za-z*+][\w\ ./:-]*\]  # [INFO], but not a list
      | \d+\.\d+(?=\s)
      | (?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR)\b:?
      | ->
    )""",
    re.VERBOSE,
)
_MODULE = re.compile(r" [\w.-]+:")
_LIST = re.compile(r"\s*\[[\d\s]+\d\s+\d+\s*\]")


def without_colours(text: str) -> str:
    return _ESCAPES.sub("", text)


def without_stamps(line: str, *, keep_module: bool = False) -> str:
    """`line` after its timestamps, levels and bracketed tags, and the module that logged it."""
    at = 0
    while (stamp := _STAMP.match(line, at)) and not _LIST.match(line, at):
        at = stamp.end()
        if stamp.lastgroup and not keep_module and (module := _MODULE.match(line, at)):
            at = module.end()
    return line[at:]
