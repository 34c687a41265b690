"""The processors for which C is generated."""

from dataclasses import dataclass

from allocator.errors import choose

__all__ = ["CORES", "DEFAULT_TARGET", "TARGETS", "Target", "core", "target"]


@dataclass(frozen=True)
class Target:
    """A processor, by what matters to the kernels. `cpu` is gcc's -mcpu; `portable` has none."""

    name: str
    cpu: str | None
    thumb2: bool = False
    constant_time_long_multiply: bool = False
    thumb1: bool = False
    """Only the 16-bit Thumb instructions are to be used."""
    dsp: bool = False
    unaligned_access: bool = False


TARGETS = {
    each.name: each
    for each in (
        Target(
            "cortex-m4",
            "cortex-m4",
            thumb2=True,
            constant_time_long_multiply=True,
            dsp=True,
            unaligned_access=True,
        ),
        Target("cortex-m3", "cortex-m3", thumb2=True, unaligned_access=True),
        Target("cortex-m0plus", "cortex-m0plus", thumb1=True),
        Target("portable", None, constant_time_long_multiply=True),
    )
}
DEFAULT_TARGET = "cortex-m4"
CORES = tuple(name for name, each in TARGETS.items() if each.cpu)


def target(name: str | Target = DEFAULT_TARGET) -> Target:
    """The target of this name, in any letter case. `cortex-m0+` is `cortex-m0plus`."""
    if isinstance(name, Target):
        return name
    return TARGETS[choose("target", str(name).replace("+", "plus"), TARGETS)]


def core(name: str | Target = DEFAULT_TARGET) -> Target:
    """The core on which code for a target is built and measured: the default for `portable`."""
    chosen = target(name)
    return chosen if chosen.cpu else TARGETS[DEFAULT_TARGET]
