/* CODE, RAM and RAM_BYTES are given on the command line. QEMU loads each section where it lies. */
ENTRY(reset)
SECTIONS {
  .text CODE : { KEEP(*(.start)) *(.text*) *(.rodata*) *(.srodata*) }
  .ARM.exidx : { *(.ARM.exidx*) }
  .data RAM : { *(.data*) *(.sdata*) *(.bss*) *(.sbss*) *(COMMON) }
  stack_top = RAM + RAM_BYTES;
}
