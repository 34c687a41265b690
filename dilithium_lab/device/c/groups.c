/* The kernels walk packed polynomials a group of fields at a time, so that shifts are constants.
   Fields of 32 bits are words in the host's order. Those of 32 or 24 bits are 4-byte aligned. */

/* LAB_STRIDE is the number of fields in a group, for a loop over formats of these two widths. It
   fills whole bytes. LAB_UNROLL_FOR_SPEED unrolls a loop unless the build is to be small. */
#if defined(__OPTIMIZE_SIZE__)
#define LAB_STRIDE(bits, other) LAB_GROUP((bits) | (other))
#define LAB_UNROLL_FOR_SPEED
#else
#define LAB_STRIDE(bits, other) (4u << ((bits) | (other)) % 2)
#define LAB_UNROLL_FOR_SPEED LAB_UNROLL
#endif

#define LAB_EACH(i, stride) LAB_UNROLL for (unsigned i = 0; i < (stride); i++)

#if defined(__GNUC__)
#define LAB_RARELY(condition) __builtin_expect(condition, 0)
#else
#define LAB_RARELY(condition) (condition)
#endif

LAB_INLINE uint32_t lab_ones(unsigned bits)
{
    return ~(uint32_t)0 >> (32 - bits);
}

/* The low bits of x, in two's complement. */
LAB_INLINE int32_t lab_signed(uint32_t x, unsigned bits)
{
    return (int32_t)(x << (32 - bits)) >> (32 - bits);
}

/* A constant as an operand for a multiply, which GCC would expand into a longer run of shifts. */
LAB_INLINE uint32_t lab_operand(uint32_t constant)
{
    return (uint32_t)lab_barrier((int32_t)constant);
}

/* Field i of a group, and above it anything. It reads nothing outside the group. */
LAB_INLINE uint32_t lab_peek(const uint8_t *group, unsigned i, unsigned bits)
{
    return lab_field(group, i, bits);
}

/* targets: cortex-m0plus */
/* Field i of a group, and above it anything. It reads nothing outside the group. */
LAB_INLINE uint32_t lab_peek(const uint8_t *group, unsigned i, unsigned bits)
{
    unsigned shift = i * bits % 8, end = shift + bits;
    const uint8_t *p = group + i * bits / 8;
    if (bits == 24 && LAB_STRIDE(24, 0) == 4) {
        const lab_u32 *word = (const lab_u32 *)group + 3 * i / 4;
        shift = 24 * i % 32;
        return shift <= 8 ? word[0] >> shift : word[0] >> shift | word[1] << (32 - shift);
    }
    if (end <= 16)
        return (end <= 8 ? *p : lab_load16(p)) >> shift;
    return (end <= 24 ? lab_load24(p) : lab_load32(p)) >> shift;
}

/* targets: cortex-m3 cortex-m4 */
/* Field i of a group, and above it anything. It reads nothing outside the group. */
LAB_INLINE uint32_t lab_peek(const uint8_t *group, unsigned i, unsigned bits)
{
    const unsigned stride = LAB_STRIDE(bits, 0), size = (i / stride + 1) * (stride * bits / 8);
    unsigned first = i * bits, start = first % 32 + bits <= 32 ? first / 32 * 4 : first / 8;
    if (size < 4)
        return lab_field(group, i, bits);
    if (start > size - 4)
        start = size - 4;
    return lab_load32(group + start) >> (first - 8 * start);
}

LAB_INLINE int32_t lab_unsigned_at(const uint8_t *group, unsigned i, unsigned bits)
{
    if (bits == 32)
        return ((const lab_i32 *)group)[i];
    return (int32_t)(lab_peek(group, i, bits) & lab_ones(bits));
}

LAB_INLINE int32_t lab_signed_at(const uint8_t *group, unsigned i, unsigned bits)
{
    return bits == 32 ? ((const lab_i32 *)group)[i] : lab_signed(lab_peek(group, i, bits), bits);
}

/* Entry i of an array of int16_t or int32_t. */
LAB_INLINE int32_t lab_integer_at(const void *f, unsigned i, unsigned bits)
{
    return bits == 16 ? ((const lab_i16 *)f)[i] : ((const lab_i32 *)f)[i];
}

LAB_INLINE void lab_set_integer(void *f, unsigned i, unsigned bits, int32_t value)
{
    if (bits == 16)
        ((lab_i16 *)f)[i] = (int16_t)value;
    else
        ((lab_i32 *)f)[i] = value;
}

LAB_INLINE uint32_t lab_load_aligned(const lab_u32 *p)
{
    return lab_load32((const uint8_t *)p);
}

/* targets: cortex-m0plus */
LAB_INLINE uint32_t lab_load_aligned(const lab_u32 *p)
{
    return *p;
}

LAB_INLINE void lab_store_aligned(uint8_t *p, uint32_t word)
{
    lab_store32(p, word);
}

/* targets: cortex-m0plus */
LAB_INLINE void lab_store_aligned(uint8_t *p, uint32_t word)
{
    *(lab_u32 *)p = word;
}

/* Writes field i of a group, whose fields must come in order, and below 2^bits. They wait in
   `pending` for a whole word, or for the group's end. No later field is touched. */
LAB_INLINE void lab_put(uint8_t *group, unsigned i, unsigned bits, uint32_t *pending,
                        uint32_t value)
{
    unsigned size = LAB_STRIDE(bits, 0), first = i % size * bits, held = first % 32;
    uint8_t *p = group + i / size * (size * bits / 8) + first / 32 * 4;
    uint32_t word = held ? *pending | value << held : value;
    held += bits;
    if (held >= 32) {
        if (bits == 32)
            *(lab_u32 *)p = word;
        else if (bits == 24)
            lab_store_aligned(p, word);
        else
            lab_store32(p, word);
        held -= 32, p += 4;
        word = held ? value >> (bits - held) : 0;
    }
    *pending = word;
    if (i % size != size - 1)
        return;
    if (held == 24)
        lab_store24(p, word);
    else if (held == 16)
        lab_store16(p, word);
    else if (held == 8)
        *p = (uint8_t)word;
}

/* A check gathers signs with |, and shows only whether any was negative. */
LAB_INLINE int lab_verdict(int32_t signs)
{
    int passed = (int)(~(uint32_t)lab_barrier(signs) >> 31);
    LAB_DECLASSIFY(&passed, sizeof passed);
    return passed;
}

/* Negative unless least <= x <= most. */
LAB_INLINE int32_t lab_outside(int32_t x, int32_t least, int32_t most)
{
    return (x - least) | (most - x);
}

/* A branch may depend on what this returns. */
LAB_INLINE int lab_shown(int bit)
{
    LAB_DECLASSIFY(&bit, sizeof bit);
    return bit;
}

/* targets: cortex-m0plus cortex-m3 cortex-m4 */
/* A function whose whole body is assembly, since it needs every register. */
#define LAB_ASSEMBLY static __attribute__((naked, noinline, unused))

/* targets: cortex-m0plus cortex-m3 cortex-m4 */
/* A parameter that only the assembly reads. */
#define LAB_IN_REGISTER __attribute__((unused))
