/* The NTT of FIPS 204, and its inverse.

   A product with a constant subtracts a multiple of q that is estimated from the constant's
   precomputed ratio to q (Barrett, Shoup). On a core whose long multiply takes varying time, the
   estimate takes 16-bit limbs for a secret, and one long multiply for public data. */

//= factor
//% if not constant_time_long_multiply
/* A constant in (-q/2, q/2), and round(2^30 value / q) = 2^15 high + low. */
typedef struct {
    int32_t value;
    int16_t high, low;
} $factor;
//% else
/* A constant in (-q/2, q/2), and round(2^32 value / q). */
typedef struct {
    int32_t value, ratio;
} $factor;
//% endif

//= zetas
/* zetas[m] of FIPS 204. */
static const $factor $zetas[] = {
${tables.zetas(not constant_time_long_multiply) | rows}
};

//= inverse_scales
/* 2^32 / 256, and its product with zetas[1], for the last layer of the inverse NTT. */
static const $factor $inverse_scales[] = {
${tables.inverse_scales(not constant_time_long_multiply) | rows}
};

//= quotient_limbs
/* An estimate of a w / q, which omits the low limbs' product. */
$INLINE int32_t $quotient_limbs(int32_t a, const $factor *w)
{
    int32_t high = a >> 15;
    return high * w->high + (((a & 0x7fff) * w->high + high * w->low) >> 15);
}

//= quotient_long
/* An estimate of a w / q, by one long multiply. */
$INLINE int32_t $quotient_long(int32_t a, const $factor *w)
{
    int32_t ratio = 4 * (w->high * 32768 + w->low), low, high;
    __asm__("smull %0, %1, %2, %3" : "=r"(low), "=r"(high) : "r"(a), "r"(ratio));
    return high;
}

//= quotient_floor
/* An estimate of a w / q that is rounded down, which spares the lower word of the product. */
$INLINE int32_t $quotient_floor(int32_t a, const $factor *w)
{
//% if not riscv
    if (!$LONG_MULTIPLY) {
        int32_t high = a >> 15, ratio_high = ((w->ratio >> 16) + 1) >> 1;
        int32_t ratio_low = (w->ratio >> 2) - ratio_high * 32768;
        return high * ratio_high + (((a & 0x7fff) * ratio_high + high * ratio_low) >> 15);
    }
//% endif
    return (int32_t)((int64_t)a * w->ratio >> 32);
}

//= times
//% if not (thumb2 and constant_time_long_multiply)
/* a w modulo q, within q (1 + |a| / 2^31) of q/2. */
//% else
/* a w modulo q, below 0.76 q in size. */
//% endif
$INLINE int32_t $times(int32_t a, const $factor *w)
{
//% if dsp
    int32_t quotient;
    __asm__("smmulr %0, %1, %2" : "=r"(quotient) : "r"(a), "r"(w->ratio));
//% elif not arm
    int32_t quotient = $quotient_floor(a, w);
//% elif constant_time_long_multiply
    int32_t quotient = (int32_t)(((int64_t)a * w->ratio + 0x80000000) >> 32);
//% elif thumb2 and long_multiply
    int32_t quotient = $quotient_long(a, w);
//% else
    int32_t quotient = $quotient_limbs(a, w);
//% endif
    return $less_q($wrap_mul(a, w->value), quotient);
}

//= fit_product
/* A result of lab_times, moved to fit in 23 or 24 bits; for 23, into [0, q). */
$INLINE int32_t $fit_product(int32_t a, unsigned bits)
{
//% if not (thumb2 and constant_time_long_multiply)
    return $fit(a, bits);
//% else
    return bits == 24 ? a + $Q : $add_q_if_negative(a);
//% endif
}

//= butterfly
/* A Cooley-Tukey butterfly. */
$INLINE void $butterfly(int32_t *a, int32_t *b, const $factor *zeta)
{
    int32_t product = $times(*b, zeta);
    *b = $barrier(*a - product);
    *a = $barrier(*a + product);
}

//= forward_pass
/* Two layers, on coefficients `step` apart, from node m on. */
$INLINE void $forward_pass($i32 *f, const $i32 *end, unsigned step, unsigned m,
                           const $factor *zetas)
{
    const $factor *next = zetas + m, *children = zetas + 2 * m;
    for (; f != end; f += 3 * step, next++, children += 2) {
        const $factor parent = *next, left = children[0], right = children[1];
        const $i32 *stop = f + step;
        do {
            int32_t a = f[0], b = f[step], c = f[2 * step], d = f[3 * step];
            $butterfly(&a, &c, &parent);
            $butterfly(&b, &d, &parent);
            $butterfly(&a, &b, &left);
            $butterfly(&c, &d, &right);
            f[0] = a, f[step] = b, f[2 * step] = c, f[3 * step] = d;
        } while (++f != stop);
    }
}

//= ntt_block
/* The layers of the NTT that remain for one block of 16 to 256 coefficients. Blocks are numbered
   as a heap: the whole is node 1, and node m splits by zetas[m] into nodes 2m and 2m + 1. Each
   layer adds less than 1.6 q to the size of a coefficient. */
//% if arm
//% do assembly(forward_listing(target, long_multiply))
//% if thumb2 and not fixed_r9
/* See $r9_guard. */
//% endif
void $ntt_block($i32 *f, unsigned count, unsigned node, const $factor *zetas);
//% else
$NOINLINE void $ntt_block($i32 *f, unsigned count, unsigned node, const $factor *zetas)
{
    const $i32 *end = f + count;
    if (count == 32 || count == 128) {
        const $factor zeta = zetas[node];
        count /= 2, node *= 2;
        for ($i32 *p = f; p != f + count; p++) {
            int32_t a = p[0], b = p[count];
            $butterfly(&a, &b, &zeta);
            p[0] = a, p[count] = b;
        }
    }
    $UNROLL_FOR_SPEED
    for (unsigned layer = 0; layer < 8; layer += 2) {
        if (count >= 256u >> layer) {
            $forward_pass(f, end, 64u >> layer, node, zetas);
            node *= 4;
        }
    }
}
//% endif

//= ntt_layers
$INLINE void $ntt_layers($i32 *f, unsigned count, unsigned node)
{
    $ntt_block(f, count, node, $zetas);
}

//= ntt
/* FIPS 204, Algorithm 41, in place. Inputs are below 2 q in size, and results below 16 q. */
$INLINE void $ntt($i32 *f)
{
    $ntt_layers(f, 256, 1);
}

//= inverse_butterfly
/* A Gentleman-Sande butterfly. It takes b - a, since the inverse's factors are the -zetas[m]. */
$INLINE void $inverse_butterfly(int32_t *a, int32_t *b, const $factor *zeta)
{
    int32_t difference = *b - *a;
    *a = $barrier(*a + *b);
    *b = $barrier($times(difference, zeta));
    $FENCE();
}

//= get_of_four
//% if thumb2 and unaligned_access
/* Coefficient i + n step, for n from 0 to 3. At 24 bits, one load takes a neighbour's byte too. */
$INLINE int32_t $get_of_four(const void *f, unsigned bits, unsigned i, unsigned n,
                             unsigned step)
{
    const uint8_t *p;
    unsigned shift;
    if (bits == 32)
        return $get(f, i + n * step, bits);
    if (bits == 24) {
        p = (const uint8_t *)f + 3 * (i + n * step);
        return (int32_t)(n ? $load32(p - 1) >> 8 : $load32(p) & 0xffffff);
    }
    p = $word23(f, i, n, step, &shift);
    return (int32_t)($load32(p) >> shift & 0x7fffff);
}
//% else
/* Coefficient i + n step, for n from 0 to 3. */
$INLINE int32_t $get_of_four(const void *f, unsigned bits, unsigned i, unsigned n,
                             unsigned step)
{
    return $get(f, i + n * step, bits);
}
//% endif

//= set_of_four
$INLINE void $set_of_four(void *f, unsigned bits, unsigned i, unsigned n, unsigned step,
                          int32_t value)
{
//% if thumb2 and unaligned_access
    if (bits == 23) {
        unsigned shift;
        uint8_t *p = $word23(f, i, n, step, &shift);
        $store32(p, ($load32(p) & ~((uint32_t)0x7fffff << shift)) | (uint32_t)value << shift);
    } else {
        $set(f, i + n * step, bits, value);
    }
//% else
    $set(f, i + n * step, bits, value);
//% endif
}

//= word23
/* The four bytes that hold 23-bit coefficient i + n step, and its place in them. The pattern
   repeats every 8 coefficients, whose last starts a byte early so as to end with them. */
$INLINE uint8_t *$word23(const void *f, unsigned i, unsigned n, unsigned step,
                         unsigned *shift)
{
    unsigned index = step % 8 ? i + n * step : i;
    unsigned start = 23 * index / 8 - (index % 8 + 1) / 8;
    *shift = 23 * index - 8 * start;
    return (uint8_t *)f + start + (step % 8 ? 0 : 23 * n * step / 8);
}

//= inverse_four
/* Two layers of the inverse, on coefficients i + {0, 1, 2, 3} step. All results but the first, the
   sum of all four, are below 4 q in size. That one is reduced at step 4, from up to 256 q. */
$INLINE void $inverse_four(void *f, unsigned bits, unsigned i, unsigned step,
                           const $factor *parent, const $factor *children)
{
    int32_t a = $get_of_four(f, bits, i, 0, step), b = $get_of_four(f, bits, i, 1, step);
    int32_t c = $get_of_four(f, bits, i, 2, step), d = $get_of_four(f, bits, i, 3, step);
    $FENCE();
    $inverse_butterfly(&a, &b, &children[1]);
    $inverse_butterfly(&c, &d, &children[0]);
    $inverse_butterfly(&a, &c, parent);
    $inverse_butterfly(&b, &d, parent);
    $set_of_four(f, bits, i, 3, step, bits == 32 ? d : $fit_product(d, bits));
    $set_of_four(f, bits, i, 2, step, bits == 32 ? c : $fit_product(c, bits));
    $set_of_four(f, bits, i, 1, step, $fit(b, bits));
    /* Packed inputs are not negative, so nor is their sum, and one step down fits it in 24 bits. */
    if (bits == 24 || (bits == 32 && step == 4))
        a = $less_q(a, a >> 23);
    $set_of_four(f, bits, i, 0, step, bits == 23 ? $freeze(a) : a);
}

//= inverse_last
/* The last two layers, on coefficients i + {0, 64, 128, 192}, with the scaling and reduction. */
$INLINE void $inverse_last(void *f, unsigned bits, unsigned i)
{
    int32_t a = $get_of_four(f, bits, i, 0, 64), b = $get_of_four(f, bits, i, 1, 64);
    int32_t c = $get_of_four(f, bits, i, 2, 64), d = $get_of_four(f, bits, i, 3, 64);
    $FENCE();
    $inverse_butterfly(&a, &b, &$zetas[3]);
    $inverse_butterfly(&c, &d, &$zetas[2]);
    $inverse_butterfly(&a, &c, &$inverse_scales[1]);
    $inverse_butterfly(&b, &d, &$inverse_scales[1]);
    $set_of_four(f, bits, i, 3, 64, $fit_product(d, 23));
    $set_of_four(f, bits, i, 2, 64, $fit_product(c, 23));
    b = $times(b, &$inverse_scales[0]);
    $set_of_four(f, bits, i, 1, 64, $fit_product(b, 23));
    a = $times(a, &$inverse_scales[0]);
    $set_of_four(f, bits, i, 0, 64, $fit_product(a, 23));
}

//= inverse_pass
/* Two layers throughout, for coefficients of whole bytes. */
$INLINE void $inverse_pass(uint8_t *f, unsigned bits, unsigned step)
{
    const unsigned size = bits / 8;
    for (unsigned m = 128 / step - 1; m >= 64 / step; m--, f += 3 * step * size) {
        const $factor parent = $zetas[m];
        const $factor children[2] = {$zetas[2 * m], $zetas[2 * m + 1]};
        for (const uint8_t *end = f + step * size; f != end; f += size)
            $inverse_four(f, bits, 0, step, &parent, children);
    }
}

//= inverse_layers
/* FIPS 204, Algorithm 42, times 2^32, in place. Inputs at 32 bits are at most 16 q in size. Results
   lie in [0, q). */
$INLINE void $inverse_layers(uint8_t *f, unsigned bits)
{
    $inverse_pass(f, bits, 1);
    $inverse_pass(f, bits, 4);
    $inverse_pass(f, bits, 16);
    for (const uint8_t *end = f + 64 * bits / 8; f != end; f += bits / 8)
        $inverse_last(f, bits, 0);
}

//= inverse_ntt_32
//% if thumb1
/* With few registers, one layer at a time is faster. After four, every 16th coefficient is a sum of
   16 inputs and is reduced; the rest are below 14 q in size, and so last four more. */
$NOINLINE void $inverse_ntt_32(void *coefficients)
{
    $i32 *f = ($i32 *)coefficients;
    $inverse_block(f, 4, 64, $zetas + 255);
    for (unsigned i = 0; i < 256; i += 16)
        f[i] = $less_q(f[i], f[i] >> 23);
    $inverse_block(f, 64, 512, $zetas + 15);
    for (const $i32 *end = f + 128; f != end; f++) {
        int32_t a = f[0], b = f[128];
        $inverse_butterfly(&a, &b, &$inverse_scales[1]);
        f[128] = $freeze(b);
        f[0] = $freeze($times(a, &$inverse_scales[0]));
    }
}
//% else
$NOINLINE void $inverse_ntt_32(void *f)
{
    $inverse_layers(f, 32);
}
//% endif

//= inverse_block
/* The inverse's layers whose butterflies span from `first` bytes to less than `limit`. Their
   factors run down from `zeta`. */
//% do assembly(inverse_listing(target))
void $inverse_block($i32 *f, unsigned first, unsigned limit, const $factor *zeta);

//= inverse_ntt_24
$NOINLINE void $inverse_ntt_24(void *f)
{
    $inverse_layers(f, 24);
}

//= inverse_layers_23
//% if thumb2 and unaligned_access
/* Each pass moves by whole bytes, so that a coefficient's place is constant or shared by four. */
$INLINE void $inverse_layers_23(uint8_t *f)
{
    const $factor *zetas = $zetas;
    for (unsigned m = 127; m >= 64; m -= 2, f += 23) {
        $inverse_four(f, 23, 0, 1, zetas + m, zetas + 2 * m);
        $inverse_four(f, 23, 4, 1, zetas + m - 1, zetas + 2 * m - 2);
    }
    f -= 736;
    for (unsigned m = 31; m >= 16; m--, f += 46) {
        $UNROLL
        for (unsigned i = 0; i < 4; i++)
            $inverse_four(f, 23, i, 4, zetas + m, zetas + 2 * m);
    }
    f -= 736;
    for (unsigned m = 7; m >= 4; m--, f += 184)
        for (unsigned i = 0; i < 16; i++)
            $inverse_four(f, 23, (unsigned)$barrier((int32_t)i), 16, zetas + m,
                          zetas + 2 * m);
    for (unsigned i = 0; i < 64; i++)
        $inverse_last(f - 736, 23, (unsigned)$barrier((int32_t)i));
}
//% else
$INLINE void $inverse_layers_23(void *f)
{
    for (unsigned step = 1, first = 64; step < 64; step *= 4, first /= 4)
        for (unsigned i = 0, m = 2 * first - 1; i < 256; i += 3 * step, m--)
            for (unsigned end = i + step; i != end; i++)
                $inverse_four(f, 23, (unsigned)$barrier((int32_t)i), step, $zetas + m,
                              $zetas + 2 * m);
    for (unsigned i = 0; i < 64; i++)
        $inverse_last(f, 23, (unsigned)$barrier((int32_t)i));
}
//% endif

//= inverse_ntt_23
$NOINLINE void $inverse_ntt_23(void *f)
{
    $inverse_layers_23(f);
}
