@ Saves 12 bytes, and keeps two words of its argument in a frame of 8.
.syntax unified
.thumb
.global in_assembly
.type in_assembly, %function
in_assembly:
    push {r4, r5, lr}
    sub sp, #8
    ldm r0!, {r4, r5}
    str r4, [sp]
    str r5, [sp, #4]
    ldr r0, [sp]
    ldr r1, [sp, #4]
    adds r0, r1
    add sp, #8
    pop {r4, r5, pc}
.size in_assembly, . - in_assembly
