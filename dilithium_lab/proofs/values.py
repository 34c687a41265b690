"""What a harness may take for granted about an operand. For most formats, that is only its size."""

from collections.abc import Iterable, Iterator

from allocator.program import Array, Format, Record
from dilithium_lab.keccak import SHAKE

LONGEST_MESSAGE_BYTES = 2**30
_HELPERS = """
#define POSITION(p) ((uint16_t *)(p))[100]
#define RATE(p) ((uint16_t *)(p))[101]
#define IS_STATE(p) ((RATE(p) == 136 || RATE(p) == 168) && POSITION(p) <= RATE(p))
#define MAKE_STATE(p, rate) (RATE(p) = (uint16_t)(rate), POSITION(p) = (uint16_t)ANY(0, rate))
"""


class Buffers:
    """Objects of exact sizes. Eva takes what is declared and never defined to hold any bytes."""

    def __init__(self) -> None:
        self._declared: dict[str, None] = {}

    def __call__(self, name: str, size: int, *, writable: bool = False) -> str:
        symbol = f"{'any' if writable else 'fixed'}_{name}_{size}"
        self._declared[f"extern {'const ' * (not writable)}uint8_t {symbol}[{size}];"] = None
        return symbol

    def declarations(self) -> list[str]:
        return [_HELPERS, *self._declared]


def states(storage: Format, start: int = 0) -> Iterator[int]:
    """Where hash states lie in an operand. Each keeps `IS_STATE` from one kernel to the next."""
    if storage == SHAKE:
        yield start
    elif isinstance(storage, Array):
        for n in range(storage.count):
            yield from states(storage.element, start + n * storage.element.size)
    elif isinstance(storage, Record):
        for field, each in storage.fields.items():
            yield from states(each, start + storage.offsets[field])


def any_state(pointer: str, number: int = 0) -> list[str]:
    """Statements after which a sponge is at any position, with either rate."""
    rate = f"rate_{number}"
    return [
        f"int {rate} = ANY(0, 1) ? 136 : 168; /*@ split {rate}; */;",
        f"MAKE_STATE({pointer}, {rate});",
    ]


def still_a_state(pointer: str) -> str:
    return must(f"IS_STATE({pointer})", "is_a_hash_state")


def must(condition: str, label: str) -> str:
    """A statement that raises an alarm unless this condition, in C, always holds."""
    return rf"if (!({condition})) {{ /*@ assert {label}: \false; */ }}"


def contract(prototype: str, needs: Iterable[str], changed: Iterable[str]) -> str:
    """A declaration that stands for a function, which may put anything in what it changes."""
    changed = [*changed, *[r"\result"] * prototype.startswith("int ")]
    assigns = rf"{', '.join(changed)} \from \nothing" if changed else r"\nothing"
    clauses = [*(f"requires {each};" for each in needs), f"assigns {assigns};"]
    return "/*@ " + "\n    ".join(clauses) + f" */\n{prototype};"
