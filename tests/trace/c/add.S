/* poly_add as people write it for the Cortex-M4: every register is in use, so the pointers wait in
   floating-point registers, and a sum passes through one of those and through the stack. */
.syntax unified
.thumb
.fpu fpv4-sp-d16
.global poly_add
.type poly_add, %function
poly_add:
    push.w {r4-r11, lr}
    vpush {s16}
    sub sp, #8
    vmov s0, s1, r0, r1
    add.w r3, r0, #1024
    vmov s16, r3
1:  vmov r1, s1
    ldm r1!, {r3-r6}
    vmov s1, r1
    ldrd r7, r8, [r2], #16
    ldrd r9, r10, [r2, #-8]
    add r3, r7
    add r4, r8
    add r5, r9
    add r6, r10
    vmov s2, r3
    str r4, [sp, #4]
    movs r3, #0
    movs r4, #0
    vmov r0, s0
    vstr s2, [r0]
    ldr r1, [sp, #4]
    str r1, [r0, #4]
    strd r5, r6, [r0, #8]
    adds r0, #16
    vmov s0, r0
    vmov lr, s16
    cmp r0, lr
    bne 1b
    add sp, #8
    vpop {s16}
    pop.w {r4-r11, pc}
.size poly_add, . - poly_add
