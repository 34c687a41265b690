/* A Cortex-M0 in QEMU. The storage is the host's file storage.bin, which has no address in the
   core's memory. For a real board, replace this file and board.ld. */
#include "board.h"

#include "semihosting.h"

enum { READ_BINARY = 1, APPLICATION_EXIT = 0x20026, RUN_TIME_ERROR = 0x20023 };

extern uint32_t stack_top[], bss_start[], bss_end[];
int main(void);

__attribute__((section(".next_stage"))) _Alignas(4) uint8_t next_stage[STAGE_BYTES];
static uintptr_t storage;

int storage_read(uint32_t address, uint8_t *to, size_t size) {
    uintptr_t seek[] = {storage, address}, read[] = {storage, (uintptr_t)to, size};
    return semihost(SYS_SEEK, (uintptr_t)seek) || semihost(SYS_READ, (uintptr_t)read);
}

int run_next_stage(void) {
    __asm__ volatile("dsb\n\tisb" ::: "memory");
    return ((int (*)(void))((uintptr_t)next_stage | 1))(); /* Bit 0 says that it is Thumb code. */
}

void say(const char *text) { semihost(SYS_WRITE0, (uintptr_t)text); }

void reset(void) {
    static const char name[] = "storage.bin";
    uintptr_t open[] = {(uintptr_t)name, READ_BINARY, sizeof name - 1};
    for (volatile uint32_t *word = bss_start; word < bss_end; word++) *word = 0;
    storage = (uintptr_t)semihost(SYS_OPEN, (uintptr_t)open);
    semihost(SYS_EXIT, main() ? RUN_TIME_ERROR : APPLICATION_EXIT);
}

static void fault(void) {
    say("boot: fault\n");
    semihost(SYS_EXIT, RUN_TIME_ERROR);
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vectors = {stack_top, reset, fault, fault};
