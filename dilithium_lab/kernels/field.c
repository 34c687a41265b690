/* Arithmetic modulo q, and polynomials at 32, 24 or 23 bits. No branch or address depends on a
   value. */

//= Q
#define $Q 8380417

//= Q_INVERSE
/* 1/q modulo 2^32. */
#define $Q_INVERSE 58728449u

//= MONT_ONE MONT_SQUARE
/* 2^32 and 2^64 modulo q: lab_mont_mul(a, the first) is a, and with the second a 2^32. */
#define $MONT_ONE (-4186625)
#define $MONT_SQUARE 2365951

//= q
/* q, as an operand for a multiply. */
$INLINE int32_t $q(void)
{
    return (int32_t)$operand($Q);
}

//= wrap_mul
/* a b modulo 2^32. */
$INLINE int32_t $wrap_mul(int32_t a, int32_t b)
{
    return (int32_t)((uint32_t)a * (uint32_t)b);
}

//= less_q
/* a - quotient q, modulo 2^32. */
$INLINE int32_t $less_q(int32_t a, int32_t quotient)
{
    return (int32_t)((uint32_t)a - (uint32_t)quotient * (uint32_t)$q());
}

//= reduce
/* A representative of at most 2^22 + |a|/1024 + 4096 in size (so below 0.76 q), for
   |a| <= 255 q. */
$INLINE int32_t $reduce(int32_t a)
{
    return $less_q(a, (a + ((int32_t)1 << 22)) >> 23);
}

//= add_q_if_negative
/* The representative in [0, q), for -q <= a < q. */
$INLINE int32_t $add_q_if_negative(int32_t a)
{
    return a + $if_negative(a, $q());
}

//= freeze
/* The representative in [0, q), for |a| <= 255 q. */
$INLINE int32_t $freeze(int32_t a)
{
    return $add_q_if_negative($reduce(a));
}

//= mont_reduce
/* a / 2^32 modulo q, at most |a| / 2^32 + q/2 in size. It takes a long multiply. */
$INLINE int32_t $mont_reduce(int64_t a)
{
//% if thumb2
    int32_t m = $wrap_mul((int32_t)a, $barrier((int32_t)(0u - $Q_INVERSE)));
    __asm__("smlal %Q0, %R0, %1, %2" : "+r"(a) : "r"(m), "r"($q()));
    return (int32_t)(a >> 32);
//% else
    /* The lower words of a and m q are equal, so nothing is borrowed. */
    int32_t m = $wrap_mul((int32_t)a, (int32_t)$operand($Q_INVERSE));
    return (int32_t)(a >> 32) - (int32_t)((int64_t)m * $q() >> 32);
//% endif
}

//= mont_mul_limbs
/* The Montgomery product (a b + m q) / 2^32 from 16-bit limbs (Greconici, Kannwischer and
   Sprenkels). As q = 2^23 - 2^13 + 1, m q takes only shifts. */
$INLINE int32_t $mont_mul_limbs(int32_t a, int32_t b)
{
    int32_t a0 = a & 0xffff, a1 = a >> 16, b0 = b & 0xffff, b1 = b >> 16;
    int32_t m = $wrap_mul($wrap_mul(a, b), $barrier((int32_t)(0u - $Q_INVERSE)));
    int32_t middle = a0 * b1 + a1 * b0 + (int32_t)((uint32_t)a0 * (uint32_t)b0 >> 16);
    /* In units of 2^-8, what is left of the result is a whole number to within 3. */
    int32_t rest = (middle >> 8) + (m >> 1) - (m >> 11) + (m >> 24);
    return a1 * b1 + ((rest + 128) >> 8);
}

//= mont_mul
//% if thumb1
/* a b / 2^32 modulo q, at most |a b| / 2^32 + q/2 in size, for |a| and |b| up to 2^29 (64 q).
   It is taken from 16-bit limbs, in an order that needs five low registers. As q = 2^23 - 8191,
   the multiple of q takes only shifts; they are good to 3/256, and the sum is a whole number. */
$INLINE int32_t $mont_mul(int32_t a, int32_t b)
{
    int32_t x = (int32_t)(0u - $Q_INVERSE), y, z, rest;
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
//% else
/* a b / 2^32 modulo q, at most |a b| / 2^32 + q/2 in size, for |a| and |b| up to 2^29 (64 q). */
$INLINE int32_t $mont_mul(int32_t a, int32_t b)
{
//% if not arm and not riscv
    return $LONG_MULTIPLY ? $mont_reduce((int64_t)a * b) : $mont_mul_limbs(a, b);
//% elif long_multiply
    return $mont_reduce((int64_t)a * b);
//% else
    return $mont_mul_limbs(a, b);
//% endif
}
//% endif

//= start23
/* The first of four bytes that hold 23-bit coefficient i. It lags by up to two bits, so that the
   last coefficient's four end with the polynomial. */
$INLINE unsigned $start23(unsigned i)
{
    return (unsigned)((uint32_t)i * (23 * 128 - 1) >> 10);
}

//= get23
$INLINE int32_t $get23(const void *f, unsigned i)
{
//% if not (thumb2 and unaligned_access)
    const $u32 *words = (const $u32 *)f;
    unsigned bit = 23 * i, shift = bit % 32;
    uint32_t both = $load_aligned(words + bit / 32) >> shift |
                    $load_aligned(words + (bit + 22) / 32) << 1 << (31 - shift);
    return (int32_t)(both << 9 >> 9);
//% else
    unsigned start = $start23(i);
    return (int32_t)($load32((const uint8_t *)f + start) >> (23 * i - 8 * start) & 0x7fffff);
//% endif
}

//= set23
$INLINE void $set23(void *f, unsigned i, int32_t value)
{
//% if not (thumb2 and unaligned_access)
    $u32 *word = ($u32 *)f + 23 * i / 32;
    unsigned shift = 23 * i % 32;
    uint32_t kept = $load_aligned(word) & ~((uint32_t)0x7fffff << shift);
    $store_aligned((uint8_t *)word, kept | (uint32_t)value << shift);
    if (shift > 9) {
        word = ${"word + 1" if arm or riscv else "($u32 *)f + (23 * i + 22) / 32"};
        kept = $load_aligned(word) >> (shift - 9) << (shift - 9);
        $store_aligned((uint8_t *)word, kept | (uint32_t)value >> (32 - shift));
    }
//% else
    unsigned start = $start23(i), shift = 23 * i - 8 * start;
    uint8_t *p = (uint8_t *)f + start;
    $store32(p, ($load32(p) & ~((uint32_t)0x7fffff << shift)) | (uint32_t)value << shift);
//% endif
}

//= get
/* Coefficient i of a 4-byte-aligned polynomial stored at 32, 24 or 23 bits. */
$INLINE int32_t $get(const void *f, unsigned i, unsigned bits)
{
    if (bits == 32)
        return ((const $i32 *)f)[i];
    return bits == 24 ? (int32_t)$load24((const uint8_t *)f + 3 * i) : $get23(f, i);
}

//= set
/* Stores a value that fits: any at 32 bits, and otherwise one in [0, 2^bits). */
$INLINE void $set(void *f, unsigned i, unsigned bits, int32_t value)
{
    if (bits == 32)
        (($i32 *)f)[i] = value;
    else if (bits == 24)
        $store24((uint8_t *)f + 3 * i, (uint32_t)value);
    else
        $set23(f, i, value);
}

//= fit
/* A representative that lab_set can store, for |a| <= 255 q. At 32 bits it is a itself. */
$INLINE int32_t $fit(int32_t a, unsigned bits)
{
    if (bits == 32)
        return a;
    return bits == 24 ? $less_q(a, (a - ((int32_t)1 << 22)) >> 23) : $freeze(a);
}

//= running
/* What a run of products keeps in registers. */
typedef struct {
    int32_t q, minus_q_inverse, zero;
} $running;

//= start_running
$INLINE $running $start_running(void)
{
    $running running;
    running.q = $q(), running.zero = 0;
    running.minus_q_inverse = $barrier((int32_t)(0u - $Q_INVERSE));
    return running;
}

//= mont_add
//% if thumb2 and long_multiply
/* total + a b / 2^32 modulo q, within the bounds of lab_mont_mul. The total is the upper word of a
   long sum, whose lower word the reduction clears again. */
$INLINE int32_t $mont_add($running *running, int32_t total, int32_t a, int32_t b)
{
    __asm__("smlal %0, %1, %2, %3\n mul %2, %0, %4\n smlal %0, %1, %2, %5"
            : "+&r"(running->zero), "+&r"(total), "+&r"(a)
            : "r"(b), "r"(running->minus_q_inverse), "r"(running->q));
    return total;
}
//% else
/* total + a b / 2^32 modulo q, within the bounds of lab_mont_mul. */
$INLINE int32_t $mont_add($running *running, int32_t total, int32_t a, int32_t b)
{
    (void)running;
    return total + $mont_mul(a, b);
}
//% endif

//= add_product
/* total + a b / 2^32, as a representative that fits in `bits` bits. */
$INLINE int32_t $add_product($running *running, int32_t total, unsigned bits, int32_t a,
                             int32_t b)
{
    total = $mont_add(running, total, a, b);
    if (bits == 32)
        return total;
    /* The sum is at least -q, so rounding the quotient down leaves nothing negative. */
    return bits == 24 ? total - (total >> 23) * running->q : $freeze(total);
}
