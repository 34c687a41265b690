/* What the entry points of an export need around a schedule. */

//= wipe
/* The stores are volatile, so that no compiler drops them, even at link time. */
$NOINLINE void $wipe(void *start, size_t size)
{
    while (size && ((uintptr_t)start | size) % 4)
        ((volatile uint8_t *)start)[--size] = 0;
//% if not forms
    for (; size >= 32; size -= 32) {
        volatile $u32 *words = (volatile $u32 *)start + size / 4 - 8;
        words[0] = 0, words[1] = 0, words[2] = 0, words[3] = 0;
        words[4] = 0, words[5] = 0, words[6] = 0, words[7] = 0;
    }
//% endif
    for (size /= 4; size;)
        ((volatile $u32 *)start)[--size] = 0;
}

//= SCHEDULE
/* A schedule's own time is negligible, but its frame counts as RAM. Left alone, GCC keeps offsets
   in registers across the loops, and spills them. */
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 8
#define $SCHEDULE $NOINLINE __attribute__((optimize("no-move-loop-invariants", "no-gcse")))
#else
#define $SCHEDULE $NOINLINE
#endif
