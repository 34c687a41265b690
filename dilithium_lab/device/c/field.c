/* Arithmetic modulo q, and access to packed numbers. No branch or address depends on a value. */

#define LAB_Q 8380417

/* 1/q modulo 2^32. */
#define LAB_Q_INVERSE 58728449u

/* 2^32 and 2^64 modulo q: lab_mont_mul(a, the first) is a, and with the second a 2^32. */
#define LAB_MONT_ONE (-4186625)
#define LAB_MONT_SQUARE 2365951

/* q, as an operand for a multiply. */
LAB_INLINE int32_t lab_q(void)
{
    return LAB_Q;
}

/* targets: cortex-m0plus cortex-m3 cortex-m4 */
/* q, as an operand for a multiply. GCC would expand a known q into a longer run of shifts. */
LAB_INLINE int32_t lab_q(void)
{
    return lab_barrier(LAB_Q);
}

/* a b modulo 2^32. */
LAB_INLINE int32_t lab_wrap_mul(int32_t a, int32_t b)
{
    return (int32_t)((uint32_t)a * (uint32_t)b);
}

/* a - quotient q, modulo 2^32. */
LAB_INLINE int32_t lab_less_q(int32_t a, int32_t quotient)
{
    return (int32_t)((uint32_t)a - (uint32_t)quotient * (uint32_t)lab_q());
}

/* A representative of at most 2^22 + |a|/1024 + 4096 in size (so below 0.76 q), for
   |a| <= 255 q. */
LAB_INLINE int32_t lab_reduce(int32_t a)
{
    return lab_less_q(a, (a + (1 << 22)) >> 23);
}

/* The representative in [0, q), for -q <= a < q. */
LAB_INLINE int32_t lab_add_q_if_negative(int32_t a)
{
    return a + (lab_barrier(a >> 31) & LAB_Q);
}

/* targets: cortex-m3 cortex-m4 */
/* The representative in [0, q), for -q <= a < q. */
LAB_INLINE int32_t lab_add_q_if_negative(int32_t a)
{
    int32_t addend;
    __asm__("and %0, %1, %2, asr #31" : "=r"(addend) : "r"(lab_q()), "r"(a));
    return a + addend;
}

/* The representative in [0, q), for |a| <= 255 q. */
LAB_INLINE int32_t lab_freeze(int32_t a)
{
    return lab_add_q_if_negative(lab_reduce(a));
}

/* a / 2^32 modulo q, at most |a| / 2^32 + q/2 in size. It takes a long multiply. */
LAB_INLINE int32_t lab_mont_reduce(int64_t a)
{
    int32_t m = lab_wrap_mul((int32_t)a, (int32_t)(0u - LAB_Q_INVERSE));
    return (int32_t)((a + (int64_t)m * LAB_Q) >> 32);
}

/* targets: cortex-m3 cortex-m4 */
/* a / 2^32 modulo q, at most |a| / 2^32 + q/2 in size. It takes a long multiply. */
LAB_INLINE int32_t lab_mont_reduce(int64_t a)
{
    int32_t m = lab_wrap_mul((int32_t)a, lab_barrier((int32_t)(0u - LAB_Q_INVERSE)));
    __asm__("smlal %Q0, %R0, %1, %2" : "+r"(a) : "r"(m), "r"(lab_q()));
    return (int32_t)(a >> 32);
}

/* targets: cortex-m3 */
/* The Montgomery product (a b + m q) / 2^32 from 16-bit limbs (Greconici, Kannwischer and
   Sprenkels). As q = 2^23 - 2^13 + 1, m q takes only shifts. */
LAB_INLINE int32_t lab_mont_mul_limbs(int32_t a, int32_t b)
{
    int32_t a0 = a & 0xffff, a1 = a >> 16, b0 = b & 0xffff, b1 = b >> 16;
    int32_t m = lab_wrap_mul(lab_wrap_mul(a, b), lab_barrier((int32_t)(0u - LAB_Q_INVERSE)));
    int32_t middle = a0 * b1 + a1 * b0 + (int32_t)((uint32_t)a0 * (uint32_t)b0 >> 16);
    /* In units of 2^-8, what is left of the result is a whole number to within 3. */
    int32_t rest = (middle >> 8) + (m >> 1) - (m >> 11) + (m >> 24);
    return a1 * b1 + ((rest + 128) >> 8);
}

/* a b / 2^32 modulo q, at most |a b| / 2^32 + q/2 in size, for |a| and |b| up to 2^29 (64 q). */
LAB_INLINE int32_t lab_mont_mul(int32_t a, int32_t b, int secret)
{
    (void)secret;
    return lab_mont_reduce((int64_t)a * b);
}

/* targets: cortex-m3 */
/* a b / 2^32 modulo q, at most |a b| / 2^32 + q/2 in size, for |a| and |b| up to 2^29 (64 q).
   The time of a long multiply depends on its operands here, so secrets avoid it. */
LAB_INLINE int32_t lab_mont_mul(int32_t a, int32_t b, int secret)
{
    LAB_CASE(secret == 1) a = lab_mont_mul_limbs(a, b);
    LAB_CASE(secret == 0) a = lab_mont_reduce((int64_t)a * b);
    return a;
}

/* targets: cortex-m0plus */
/* a b / 2^32 modulo q, at most |a b| / 2^32 + q/2 in size, for |a| and |b| up to 2^29 (64 q).
   It is taken from 16-bit limbs, in an order that needs five low registers. As q = 2^23 - 8191,
   the multiple of q takes only shifts; they are good to 3/256, and the sum is a whole number. */
LAB_INLINE int32_t lab_mont_mul(int32_t a, int32_t b, int secret)
{
    int32_t x = (int32_t)(0u - LAB_Q_INVERSE), y, z, rest;
    (void)secret;
    __asm__(".syntax unified\n\t"
            "muls %[x], %[a]; muls %[x], %[b]; asrs %[y], %[x], #1; asrs %[x], #11\n\t"
            "subs %[y], %[x]; asrs %[x], #13; adds %[y], %[x]; adds %[y], #128\n\t"
            "mov %[rest], %[y]\n\t"
            "uxth %[x], %[a]; asrs %[a], #16; uxth %[z], %[b]; asrs %[b], #16\n\t"
            "movs %[y], %[x]; muls %[y], %[z]; lsrs %[y], #16\n\t"
            "muls %[x], %[b]; adds %[y], %[x]; muls %[z], %[a]; adds %[y], %[z]\n\t"
            "asrs %[y], #8; add %[y], %[rest]; asrs %[y], #8; muls %[a], %[b]; adds %[a], %[y]"
            : [a] "+l"(a), [b] "+l"(b), [x] "+l"(x), [y] "=l"(y), [z] "=l"(z), [rest] "=r"(rest)
            :
            : "cc");
    return a;
}

/* The first of four bytes that hold 23-bit coefficient i. It lags by up to two bits, so that the
   last coefficient's four end with the polynomial. */
LAB_INLINE unsigned lab_start23(unsigned i)
{
    return i * (23 * 128 - 1) >> 10;
}

LAB_INLINE int32_t lab_get23(const void *f, unsigned i)
{
    unsigned start = lab_start23(i);
    return (int32_t)(lab_load32((const uint8_t *)f + start) >> (23 * i - 8 * start) & 0x7fffff);
}

/* targets: cortex-m0plus */
LAB_INLINE int32_t lab_get23(const void *f, unsigned i)
{
    const lab_u32 *words = (const lab_u32 *)f;
    unsigned bit = 23 * i, shift = bit % 32;
    uint32_t both = words[bit / 32] >> shift | words[(bit + 22) / 32] << 1 << (31 - shift);
    return (int32_t)(both << 9 >> 9);
}

LAB_INLINE void lab_set23(void *f, unsigned i, int32_t value)
{
    unsigned start = lab_start23(i), shift = 23 * i - 8 * start;
    uint8_t *p = (uint8_t *)f + start;
    lab_store32(p, (lab_load32(p) & ~((uint32_t)0x7fffff << shift)) | (uint32_t)value << shift);
}

/* targets: cortex-m0plus */
LAB_INLINE void lab_set23(void *f, unsigned i, int32_t value)
{
    lab_u32 *word = (lab_u32 *)f + 23 * i / 32;
    unsigned shift = 23 * i % 32;
    word[0] = (word[0] & ~((uint32_t)0x7fffff << shift)) | (uint32_t)value << shift;
    if (shift > 9)
        word[1] = word[1] >> (shift - 9) << (shift - 9) | (uint32_t)value >> (32 - shift);
}

/* Coefficient i of a 4-byte-aligned polynomial stored at 32, 24 or 23 bits. */
LAB_INLINE int32_t lab_get(const void *f, unsigned i, unsigned bits)
{
    if (bits == 32)
        return ((const lab_i32 *)f)[i];
    return bits == 24 ? (int32_t)lab_load24((const uint8_t *)f + 3 * i) : lab_get23(f, i);
}

/* Stores a value that fits: any at 32 bits, and otherwise one in [0, 2^bits). */
LAB_INLINE void lab_set(void *f, unsigned i, unsigned bits, int32_t value)
{
    if (bits == 32)
        ((lab_i32 *)f)[i] = value;
    else if (bits == 24)
        lab_store24((uint8_t *)f + 3 * i, (uint32_t)value);
    else
        lab_set23(f, i, value);
}

/* A representative that lab_set can store, for |a| <= 255 q. At 32 bits it is a itself. */
LAB_INLINE int32_t lab_fit(int32_t a, unsigned bits)
{
    if (bits == 32)
        return a;
    return bits == 24 ? lab_less_q(a, (a - (1 << 22)) >> 23) : lab_freeze(a);
}

/* The fewest fields of this width that fill whole bytes. */
#define LAB_GROUP(bits) (8u >> (((bits) % 2 == 0) + ((bits) % 4 == 0) + ((bits) % 8 == 0)))

/* The three bytes at p, and above them anything. A field starts at bit `shift` of the first. */
LAB_INLINE uint32_t lab_field_bytes(const uint8_t *p, unsigned shift, unsigned bits)
{
    (void)shift, (void)bits;
    return lab_load24(p);
}

/* targets: cortex-m3 cortex-m4 */
/* The three bytes at p, and above them anything. A field starts at bit `shift` of the first, and
   the fourth byte is borrowed from a neighbour in its group. */
LAB_INLINE uint32_t lab_field_bytes(const uint8_t *p, unsigned shift, unsigned bits)
{
    if (bits == 24)
        return lab_load24(p);
    return shift ? lab_load32(p - 1) >> 8 : lab_load32(p);
}

/* Field i of little-endian packed fields, at any address, for bits <= 24. It reads nothing outside
   the field's group. With a constant i it is a load and a shift: step a pointer from group to
   group, and put LAB_UNROLL on the loop over a group. */
LAB_INLINE uint32_t lab_field(const uint8_t *packed, unsigned i, unsigned bits)
{
    const uint8_t *p = packed + i * bits / 8;
    unsigned shift = i * bits % 8, end = shift + bits;
    uint32_t word = end <= 8    ? *p
                    : end <= 16 ? lab_load16(p)
                    : end <= 24 ? lab_field_bytes(p, shift, bits)
                                : lab_load32(p);
    return word >> shift & (((uint32_t)1 << bits) - 1);
}

/* Reads packed fields of up to 24 bits in order, and no byte before it is needed. */
typedef struct {
    const uint8_t *next;
    uint32_t pending;
    unsigned held;
} lab_reader;

LAB_INLINE lab_reader lab_read_from(const uint8_t *packed)
{
    lab_reader reader = {packed, 0, 0};
    return reader;
}

LAB_INLINE uint32_t lab_read(lab_reader *reader, unsigned bits)
{
    /* Fewer than 8 bits are held, so the field's whole bytes are surely needed. */
    uint32_t word = reader->pending;
    if (bits >= 8) {
        const uint8_t *p = reader->next;
        word |= (bits == 24 ? lab_load24(p) : bits >= 16 ? lab_load16(p) : *p) << reader->held;
        reader->next += bits / 8;
    }
    if (reader->held < bits % 8) {
        word |= (uint32_t)*reader->next++ << (reader->held + bits / 8 * 8);
        reader->held += 8;
    }
    reader->held -= bits % 8;
    reader->pending = word >> bits;
    return word & (((uint32_t)1 << bits) - 1);
}

/* Writes packed fields of up to 24 bits in order, each byte once it is full. */
typedef struct {
    uint8_t *next;
    uint32_t pending;
    unsigned held;
} lab_writer;

LAB_INLINE lab_writer lab_write_to(uint8_t *packed)
{
    lab_writer writer = {packed, 0, 0};
    return writer;
}

/* The value must lie in [0, 2^bits). */
LAB_INLINE void lab_write(lab_writer *writer, uint32_t value, unsigned bits)
{
    uint32_t word = writer->pending | value << writer->held;
    if (bits == 24)
        lab_store24(writer->next, word);
    else if (bits >= 16)
        lab_store16(writer->next, word);
    else if (bits >= 8)
        *writer->next = (uint8_t)word;
    writer->next += bits / 8;
    word >>= bits / 8 * 8;
    writer->held += bits % 8;
    if (writer->held >= 8) {
        *writer->next++ = (uint8_t)word;
        word >>= 8;
        writer->held -= 8;
    }
    writer->pending = word;
}
