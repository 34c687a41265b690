"""Keccak-f[1600] in Thumb-2, in loops and with no table: in place, on the standard's 200 bytes.

r0 is the state, and lr the register of FIPS 202's Algorithm 5. The frame has seven lanes: five,
and the first two again, so that no index is taken modulo 5.
"""

from dilithium_lab.engine.c.listing import Listing
from dilithium_lab.engine.targets import Target
from dilithium_lab.keccak import constants

_FRAME_BYTES = 56

_CODE = """
    push {{r4-r7, lr}}; sub sp, #{frame}; mov lr, #{first:#x}
.Lround:
    // The parities of columns 4, 0, 1, 2, 3, 4 and 0, a word at a time.
    mov r6, sp; movs r1, #32; movs r5, #14
1:
    movs r3, #0
2:
    ldr r4, [r0, r1]; eors r3, r4; adds r1, #40; cmp r1, #200; blo 2b
    stm r6!, {{r3}}; subs r1, #236; it ne; addne r1, #40; subs r5, #1; bne 1b

    // Theta.
    add r12, r0, #200; mov r6, sp; mov r1, r0; movs r7, #5
1:
    ldm r6!, {{r2, r3}}; ldrd r4, r5, [r6, #8]
    adds r4, r4, r4; adcs r5, r5; adc r4, r4, #0; eors r2, r4; eors r3, r5
2:
    ldrd r4, r5, [r1]; eors r4, r2; eors r5, r3; strd r4, r5, [r1], #40; cmp r1, r12; blo 2b
    subs r1, #192; subs r7, #1; bne 1b

    // Rho and pi, on lane (r4, r5). r6 has the step t in its upper half, and t (t + 1) / 2 below.
    ldrd r2, r3, [r0, #8]; movs r4, #1; movs r5, #0; movs r6, #0
1:
    adds r1, r4, r5; add r1, r5, r1, lsl #1; mov r4, r5
2:
    mov r5, r1; subs r1, #5; bpl 2b
    add r6, r6, #0x10000; add r6, r6, r6, lsr #16
    // Each half is rotated by itself, and the two then exchange their upper bits.
    negs r1, r6; rors r2, r1; rors r3, r1
    and r1, r6, #31; eor r7, r2, r3; lsrs r7, r1; lsls r7, r1; eors r2, r7; eors r3, r7
    add r7, r5, r5, lsl #2; add r7, r4; add r7, r0, r7, lsl #3
    lsls r1, r6, #27; ldrd r1, r12, [r7]; ite cs; strdcs r2, r3, [r7]; strdcc r3, r2, [r7]
    mov r2, r1; mov r3, r12; cmp r6, #24 << 16; blo 1b

    // Chi, from a copy of each row.
    mov r1, r0
1:
    mov r7, sp; ldm r1!, {{r2-r6}}; stm r7!, {{r2-r6}}; ldm r1!, {{r2-r6}}; stm r7!, {{r2-r6}}
    subs r1, #40; ldm r1, {{r2-r5}}; stm r7!, {{r2-r5}}; mov r7, sp; movs r6, #10
2:
    ldm r7!, {{r2}}; ldr r3, [r7, #4]; ldr r4, [r7, #12]; bics r4, r3; eors r2, r4
    stm r1!, {{r2}}; subs r6, #1; bne 2b
    subs r2, r1, r0; cmp r2, #200; bne 1b

    // Iota, on bit r1 - 1. The register is a step behind, in the top byte, so its bit is the carry.
    movs r1, #1
1:
    lsls lr, lr, #1; bcc 2f; eor lr, lr, #0x71000000
    movs r4, #1; subs r5, r4, r1; rors r4, r5
    lsrs r2, r1, #6; lsls r2, #2; ldr r3, [r0, r2]; eors r3, r4; str r3, [r0, r2]
2:
    lsls r1, #1; cmp r1, #128; bne 1b
    cmp lr, #{last:#x}; bne .Lround
    add sp, #{frame}; pop {{r4-r7, pc}}
"""


def generate(target: Target) -> str:
    """The function `lab_keccak_f`."""
    out = Listing("lab_keccak_f", "Keccak-f[1600] on 200 bytes, in loops.", target)
    # The register has a period of 255 steps, so this is one step before its start and its end.
    first, last = (constants.register_after(steps) << 24 for steps in (254, 24 * 7 - 1))
    code = _CODE.format(frame=_FRAME_BYTES, first=first, last=last)
    for line in filter(None, map(str.strip, code.split("\n"))):
        if line.endswith(":"):
            out.label(line[:-1])
        elif line.startswith("// "):
            out.comment(line[3:])
        else:
            for instruction in line.split("; "):
                out(instruction)
    return out.text()
