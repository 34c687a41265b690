/* A schedule's own time is negligible, but its frame counts as RAM. Left alone, GCC keeps offsets
   in registers across the loops, and spills them. */
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 8
#define LAB_SCHEDULE LAB_NOINLINE __attribute__((optimize("no-move-loop-invariants", "no-gcse")))
#else
#define LAB_SCHEDULE LAB_NOINLINE
#endif
