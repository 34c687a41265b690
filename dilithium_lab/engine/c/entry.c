/* What the entry points of an export need around a schedule. */

//= wipe
/* The stores are volatile, so that no compiler drops them, even at link time. */
$NOINLINE void $wipe(void *start, size_t size)
{
    volatile uint8_t *bytes = (volatile uint8_t *)start;
    if ((uintptr_t)start % 4 == 0) {
        for (; size >= 16; size -= 16, bytes += 16) {
            volatile $u32 *words = (volatile $u32 *)(volatile void *)bytes;
            words[0] = 0;
            words[1] = 0;
            words[2] = 0;
            words[3] = 0;
        }
    }
    while (size--)
        *bytes++ = 0;
}

//= overlap
$NOINLINE int $overlap(const void *a, size_t a_size, const void *b, size_t b_size)
{
    return a_size && b_size &&
           ((uintptr_t)a - (uintptr_t)b < b_size || (uintptr_t)b - (uintptr_t)a < a_size);
}

//= WIPE_REGISTERS
/* A kernel's last values stay in the registers that a function need not restore, from where an
   interrupt or the next call would push them. */
#if defined(__GNUC__) && defined(__arm__)
#define $WIPE_REGISTERS()                                                              \
    __asm__ volatile("movs r0, #0\n\tmovs r1, #0\n\tmovs r2, #0\n\tmovs r3, #0\n\tmov ip, r0" \
                     ::: "r0", "r1", "r2", "r3", "ip", "cc", "memory")
#else
#define $WIPE_REGISTERS() ((void)0)
#endif

//= SCHEDULE
/* A schedule's own time is negligible, but its frame counts as RAM. Left alone, GCC keeps offsets
   in registers across the loops, and spills them. */
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 8
#define $SCHEDULE $NOINLINE __attribute__((optimize("no-move-loop-invariants", "no-gcse")))
#else
#define $SCHEDULE $NOINLINE
#endif
