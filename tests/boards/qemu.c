/* A Cortex-M or an RV32 machine in QEMU, whose timer interrupts every few hundred instructions.
   The answers are printed in hex, and then the number of interrupts. */
#include "known_answers.h"

/* A prime, so that interrupts fall at every place in a loop. */
#define PERIOD 499

extern char stack_top[];
void reset(void);
static void send(char c);
static void stop(void);
static void start_timer(void);
static volatile uint32_t interrupts;

static void put(uint8_t byte)
{
    send("0123456789abcdef"[byte >> 4]), send("0123456789abcdef"[byte & 15]);
}

static void say(const char *text)
{
    while (*text)
        send(*text++);
}

/* Like any handler, this overwrites what lies below the stack pointer. */
static void count_interrupt(void)
{
    volatile uint32_t frame[8];
    for (unsigned i = 0; i < 8; i++)
        frame[i] = 0xdeadbeef;
    interrupts += frame[7] & 1;
}

static void fault(void)
{
    say(" fault");
    stop();
}

__attribute__((used)) static void run(void)
{
    start_timer();
#ifdef STRAY_LOAD
    {
        const uint8_t *volatile odd = (const uint8_t *)arena + 1;
        put((uint8_t)*(const volatile uint32_t *)odd);
    }
#endif
    answer();
    send(' ');
    for (uint32_t seen = interrupts, i = 0; i < 4; i++)
        put((uint8_t)(seen >> (24 - 8 * i)));
    stop();
}

#ifdef __riscv
#define UART (*(volatile uint8_t *)0x10000000)
#define POWER (*(volatile uint32_t *)0x100000)
#define MTIMECMP (*(volatile uint64_t *)0x2004000)
#define MTIME (*(volatile uint32_t *)0x200bff8)
#define CSR(instruction) ".option push\n .option arch, +zicsr\n" instruction "\n .option pop"

__asm__(".pushsection .start, \"ax\"\n .global reset\n reset: la sp, stack_top\n j run\n .popsection");

static void send(char c)
{
    UART = (uint8_t)c;
}

static void stop(void)
{
    POWER = 0x5555;
}

__attribute__((interrupt("machine"), aligned(4))) static void trap(void)
{
    uint32_t cause;
    __asm__ volatile(CSR("csrr %0, mcause") : "=r"(cause));
    if (cause != 0x80000007)
        fault();
    count_interrupt();
    MTIMECMP = MTIME + PERIOD;
}

static void start_timer(void)
{
    __asm__ volatile(CSR("csrw mtvec, %0\n csrs mie, %1\n csrsi mstatus, 8") : : "r"(trap), "r"(128));
}
#else
#define SYSTICK ((volatile uint32_t *)0xe000e010)
#define CCR (*(volatile uint32_t *)0xe000ed14)
#define UNALIGN_TRP 8u

static void semihost(int operation, uintptr_t argument)
{
    register int r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

static void send(char c)
{
    semihost(0x03, (uintptr_t)&c);
}

static void stop(void)
{
    semihost(0x18, 0x20026);
}

static void start_timer(void)
{
    SYSTICK[1] = PERIOD - 1, SYSTICK[2] = 0, SYSTICK[0] = 7;
}

void reset(void)
{
#ifndef __ARM_FEATURE_UNALIGNED
    CCR |= UNALIGN_TRP;
    __asm__ volatile("dsb\n isb" : : : "memory");
#endif
    run();
}

__attribute__((used, section(".start"))) static const struct {
    void *stack;
    void (*handlers[15])(void);
} vectors = {stack_top, {reset, fault, fault, [14] = count_interrupt}};
#endif
