/* Memory, a byte at a time. Volatile stores keep these loops from becoming calls of the C library,
   and keep a wipe from being dropped. */

//= copy
$NOINLINE void $copy(uint8_t *to, const uint8_t *from, size_t size)
{
    for (size_t i = 0; i != size; i++)
        ((volatile uint8_t *)to)[i] = from[i];
}

//= clear
$NOINLINE void $clear(uint8_t *to, size_t size)
{
    while (size)
        ((volatile uint8_t *)to)[--size] = 0;
}

//= wipe
$NOINLINE void $wipe(void *start, size_t size)
{
    $clear(start, size);
}
