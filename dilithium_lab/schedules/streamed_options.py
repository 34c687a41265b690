"""The options of the streamed operations. docs/streams.md says what the new ones do."""

from dataclasses import replace

from dilithium_lab.engine.options import Option, Options
from dilithium_lab.schedules.options import OPTIONS

_IN_THE_BUFFER = "signature"


def is_streamed(options: Options) -> bool:
    return hasattr(options, "stream")


def _without_buffer(option: Option) -> Option:
    """There is no signature buffer in which to keep anything."""
    if callable(option.values) or _IN_THE_BUFFER not in option.values:
        return option
    values = tuple(each for each in option.values if each != _IN_THE_BUFFER)
    return replace(option, values=values, secret_scratch=None)


STREAMED_OPTIONS = (
    Option("stream", ("on",), changes_interface=True),
    *map(_without_buffer, OPTIONS),
    Option(
        "reread",
        ("z", "all"),
        operations=("verify",),
        moves_with=["c"],
    ),
    Option("s1", ("keep", "recompute"), operations=("keygen",)),
)
