/* Memory, a byte at a time. Volatile stores keep these loops from becoming calls of the C library,
   and keep a wipe from being dropped. */

//= copy
$NOINLINE void $copy(uint8_t *to, const uint8_t *from, size_t size)
{
    for (const uint8_t *end = from + size; from != end;)
        *(volatile uint8_t *)to++ = *from++;
}

//= clear
//% if forms.kernels != "loops"
$NOINLINE void $clear(uint8_t *to, size_t size)
{
    while (size)
        ((volatile uint8_t *)to)[--size] = 0;
}
//% endif

//= wipe
$NOINLINE void $wipe(void *start, size_t size)
{
    while (size)
        ((volatile uint8_t *)start)[--size] = 0;
}

//= SCHEDULE
/* A schedule's own time is negligible, so it is compiled for size in any build that optimizes. */
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 8 && defined(__OPTIMIZE__)
#define $SCHEDULE $NOINLINE __attribute__((optimize("Os", "no-move-loop-invariants", "no-gcse")))
#else
#define $SCHEDULE $NOINLINE
#endif

//= differ
/* Negative if any bytes differ. */
$SHARED int32_t $differ(const uint8_t *one, const uint8_t *other, size_t size)
{
    int32_t difference = 0;
    while (size--)
        difference |= -(one[size] ^ other[size]);
    return difference;
}

//= kernel equal
{
    return $verdict($differ(one, other, ${one.size}));
}
