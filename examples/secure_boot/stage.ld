/* The start of the image runs at the bootloader's `next_stage`. */
ENTRY(start)

SECTIONS {
    .text next_stage : { KEEP(*(.start)) *(.text*) *(.rodata*) }
    ASSERT(SIZEOF(.text) <= 256, "only STAGE_BYTES of the image are kept in RAM")
}
