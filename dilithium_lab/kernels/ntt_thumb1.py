"""Layers of the NTT and its inverse for the Cortex-M0+, which has registers for one at a time.

c/ntt.c declares these routines, and describes the arithmetic.
"""

from dilithium_lab.engine.c.listing import Listing, at
from dilithium_lab.engine.targets import Target
from dilithium_lab.spec.parameters import Q

_POINTER, _DISTANCE, _VALUE, _HIGH = "r0", "r1", "r2", "r3"
_B, _QUOTIENT, _CROSS, _SPARE = "r4", "r5", "r6", "r7"
_LOW, _Q, _END, _STOP, _FACTOR = "r8", "lr", "r10", "r11", "r12"
_START, _NODE, _ZETAS = (at("sp", 4 * n) for n in range(3))


def forward(target: Target) -> str:
    out = Listing(
        "lab_ntt_block", "The NTT's layers for the r1 words at r0: node r2, zetas at r3.", target
    )
    out.enter_thumb1()
    out("push", "{r0, r2, r3}")
    out("lsls", _SPARE, "r1", 2)
    out("adds", _SPARE, "r0")
    out("mov", _STOP, _SPARE)
    out("lsls", _DISTANCE, 1)
    out.constant_thumb1(_SPARE, Q)
    out("mov", _Q, _SPARE)

    out.label(".Llayer")
    _start_layer(out)
    out.label(".Lblock")
    _next_factor(out)
    out("adds", _SPARE, _POINTER, _DISTANCE)
    out("mov", _END, _SPARE)
    out.label(".Lbutterflies")
    _butterfly(out)
    _butterfly(out)
    out("cmp", _POINTER, _END)
    out("bne", ".Lbutterflies")
    _end_block(out, ".Lblock")
    out("lsrs", _DISTANCE, 1)
    out("cmp", _DISTANCE, 4)
    out("bne", ".Llayer")

    out.comment("The last layer has one butterfly to a block.")
    _start_layer(out)
    out.label(".Lpair")
    _next_factor(out)
    _butterfly(out)
    _end_block(out, ".Lpair")
    out("add", "sp", 12)
    out.leave_thumb1()
    return out.text()


def inverse(target: Target) -> str:
    out = Listing(
        "lab_inverse_block", "The inverse's layers of spans r1 up to r2; factors from r3.", target
    )
    out.enter_thumb1()
    out("push", "{r0, r2}")
    out("mov", _FACTOR, "r3")
    out.constant_thumb1(_SPARE, 1024)
    out("adds", _SPARE, "r0")
    out("mov", _STOP, _SPARE)
    out.constant_thumb1(_SPARE, Q)
    out("mov", _Q, _SPARE)

    out.label(".Lblock")
    _next_factor(out, downward=True)
    out("adds", _SPARE, _POINTER, _DISTANCE)
    out("mov", _END, _SPARE)
    out.label(".Lbutterfly")
    out("ldr", _CROSS, at(_POINTER))
    out("ldr", _SPARE, at(_POINTER, _DISTANCE))
    out("subs", _B, _SPARE, _CROSS)
    out("adds", _CROSS, _SPARE)
    out("str", _CROSS, at(_POINTER))
    _multiply(out)
    out("str", _B, at(_POINTER, _DISTANCE))
    out("adds", _POINTER, 4)
    out("cmp", _POINTER, _END)
    out("bne", ".Lbutterfly")
    _end_block(out, ".Lblock")
    out("ldr", _POINTER, _START)
    out("ldr", _SPARE, at("sp", 4))
    out("lsls", _DISTANCE, 1)
    out("cmp", _DISTANCE, _SPARE)
    out("bne", ".Lblock")
    out("add", "sp", 8)
    out.leave_thumb1()
    return out.text()


def _start_layer(out: Listing) -> None:
    out("ldr", _POINTER, _START)
    out("ldr", _B, _NODE)
    out("ldr", _SPARE, _ZETAS)
    out("lsls", _B, 1)
    out("str", _B, _NODE)
    out("lsls", _B, 2)
    out("adds", _SPARE, _B)
    out("mov", _FACTOR, _SPARE)


def _next_factor(out: Listing, downward: bool = False) -> None:
    out("mov", _SPARE, _FACTOR)
    out("ldm", f"{_SPARE}!", f"{{{_VALUE}, {_B}}}")
    if downward:
        out("subs", _SPARE, 16)
    out("mov", _FACTOR, _SPARE)
    out("sxth", _HIGH, _B)
    out("asrs", _B, 16)
    # Then b high + (b >> 15) low is the sum of the cross terms, with no need for b's low limb.
    out("lsls", _SPARE, _HIGH, 15)
    out("subs", _B, _SPARE)
    out("mov", _LOW, _B)


def _multiply(out: Listing) -> None:
    out("asrs", _QUOTIENT, _B, 15)
    out("mov", _CROSS, _LOW)
    out("muls", _CROSS, _QUOTIENT)
    out("movs", _SPARE, _HIGH)
    out("muls", _SPARE, _B)
    out("adds", _CROSS, _SPARE)
    out("asrs", _CROSS, 15)
    out("muls", _QUOTIENT, _HIGH)
    out("adds", _QUOTIENT, _CROSS)
    out("mov", _SPARE, _Q)
    out("muls", _QUOTIENT, _SPARE)
    out("muls", _B, _VALUE)
    out("subs", _B, _QUOTIENT)


def _butterfly(out: Listing) -> None:
    out("ldr", _B, at(_POINTER, _DISTANCE))
    _multiply(out)
    out("ldr", _CROSS, at(_POINTER))
    out("subs", _SPARE, _CROSS, _B)
    out("adds", _CROSS, _B)
    out("str", _SPARE, at(_POINTER, _DISTANCE))
    out("stm", f"{_POINTER}!", f"{{{_CROSS}}}")


def _end_block(out: Listing, again: str) -> None:
    out("adds", _POINTER, _DISTANCE)
    out("cmp", _POINTER, _STOP)
    out("bne", again)
