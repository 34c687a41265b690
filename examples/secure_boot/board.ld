MEMORY {
    FLASH (rx) : ORIGIN = 0, LENGTH = 8K
    RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 4K
}

ENTRY(reset)

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) *(.ARM.exidx*) } > FLASH

    /* The stack lies lowest, so that an overflow leaves the RAM and faults. */
    .stack (NOLOAD) : { . += 768; stack_top = .; } > RAM
    .next_stage (NOLOAD) : { *(.next_stage) } > RAM
    .bss (NOLOAD) : ALIGN(8) { bss_start = .; *(.bss*) *(COMMON) . = ALIGN(4); bss_end = .; } > RAM

    .data : { *(.data*) } > RAM AT > FLASH
    ASSERT(SIZEOF(.data) == 0, "reset() in board.c copies no initialised data; add that first")
}
