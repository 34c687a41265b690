"""A plan's addresses as a SystemVerilog package."""

from allocator.formats.header import c_prefix
from dilithium_lab.fpga.plan import Area, RamPlan
from dilithium_lab.fpga.storage import (
    COEFFICIENT_BITS,
    LANE_BITS,
    LANES,
    POLYNOMIAL,
    RAM_BITS,
    RAM_DEPTH,
    RAMS_PER_GROUP,
)

_ADDRESS_BITS = (RAM_DEPTH - 1).bit_length()


def package_name(plan: RamPlan) -> str:
    return f"{c_prefix(plan.allocation.problem)}_pkg"


def to_package(plan: RamPlan) -> str:
    """The text of the package: the array's shape, and each area's group, base and length."""
    shape = {
        "GROUPS": plan.groups,
        "RAMS_PER_GROUP": RAMS_PER_GROUP,
        "RAM_BITS": RAM_BITS,
        "RAM_DEPTH": RAM_DEPTH,
        "LANES": LANES,
        "LANE_BITS": LANE_BITS,
        "COEFFICIENT_BITS": COEFFICIENT_BITS,
        "POLYNOMIAL_WORDS": POLYNOMIAL.addresses,
    }
    lines = [
        "// A block RAM plan. Generated: make it again rather than edit it.",
        "// Polynomial i of a vector starts at its BASE + i * POLYNOMIAL_WORDS.",
        f"package {package_name(plan)};",
        f"  typedef logic [{_ADDRESS_BITS - 1}:0] address_t;",
        *(_number(name, value) for name, value in shape.items()),
        *(line for area in plan.areas() for line in _area(area)),
        "endpackage",
    ]
    return "\n".join(lines) + "\n"


def _area(area: Area) -> list[str]:
    name = area.buffer.id.upper()
    return [
        "",
        f"  // Takes a port in: {', '.join(area.used)}.",
        _number(f"{name}_GROUP", area.group),
        f"  localparam address_t {name}_BASE = {_ADDRESS_BITS}'d{area.start};",
        _number(f"{name}_WORDS", area.addresses),
    ]


def _number(name: str, value: int) -> str:
    return f"  localparam int {name} = {value};"
