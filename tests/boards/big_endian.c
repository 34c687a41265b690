/* A big-endian Arm core, whose answers are left in memory. */
#include "known_answers.h"

typedef char is_big_endian[__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 1 : -1];

static uint8_t *out;

static void put(uint8_t byte)
{
    *out++ = byte;
}

/* There is no C library for this core. */
void *memcpy(void *to, const void *from, size_t size)
{
    while (size--)
        ((volatile uint8_t *)to)[size] = ((const uint8_t *)from)[size];
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    while (size--)
        ((volatile uint8_t *)to)[size] = (uint8_t)byte;
    return to;
}

uint8_t *start(uint8_t *buffer)
{
    out = buffer;
    answer();
    return out;
}
