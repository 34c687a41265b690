/* The NTT of FIPS 204, and its inverse.

   A product with a constant subtracts a multiple of q that is estimated from the constant's
   precomputed ratio to q (Barrett, Shoup). `secret` is 1 or 0, and matters on the Cortex-M3 alone:
   there the estimate takes 16-bit limbs for a secret, and one long multiply for public data. */

/* A constant in (-q/2, q/2), and round(2^32 value / q). */
typedef struct {
    int32_t value, ratio;
} lab_factor;

/* targets: cortex-m0plus cortex-m3 */
/* A constant in (-q/2, q/2), and round(2^30 value / q) = 2^15 high + low. */
typedef struct {
    int32_t value;
    int16_t high, low;
} lab_factor;

/* a w modulo q, below 0.76 q in size. */
LAB_INLINE int32_t lab_times(int32_t a, const lab_factor *w, int secret)
{
    int32_t quotient = (int32_t)(((int64_t)a * w->ratio + 0x80000000) >> 32);
    (void)secret;
    return lab_less_q(lab_wrap_mul(a, w->value), quotient);
}

/* targets: cortex-m4 */
/* a w modulo q, below 0.76 q in size. */
LAB_INLINE int32_t lab_times(int32_t a, const lab_factor *w, int secret)
{
    int32_t quotient;
    (void)secret;
    __asm__("smmulr %0, %1, %2" : "=r"(quotient) : "r"(a), "r"(w->ratio));
    return lab_less_q(lab_wrap_mul(a, w->value), quotient);
}

/* targets: cortex-m0plus cortex-m3 */
/* An estimate of a w / q, which omits the low limbs' product. */
LAB_INLINE int32_t lab_quotient_limbs(int32_t a, const lab_factor *w)
{
    int32_t high = a >> 15;
    return high * w->high + (((a & 0x7fff) * w->high + high * w->low) >> 15);
}

/* targets: cortex-m3 */
/* An estimate of a w / q, in a time that depends on a. */
LAB_INLINE int32_t lab_quotient_public(int32_t a, const lab_factor *w)
{
    int32_t ratio = 4 * (w->high * 32768 + w->low), low, high;
    __asm__("smull %0, %1, %2, %3" : "=r"(low), "=r"(high) : "r"(a), "r"(ratio));
    return high;
}

/* targets: cortex-m3 */
/* a w modulo q, within q (1 + |a| / 2^31) of q/2. */
LAB_INLINE int32_t lab_times(int32_t a, const lab_factor *w, int secret)
{
    int32_t quotient = 0;
    LAB_CASE(secret == 1) quotient = lab_quotient_limbs(a, w);
    LAB_CASE(secret == 0) quotient = lab_quotient_public(a, w);
    return lab_less_q(lab_wrap_mul(a, w->value), quotient);
}

/* targets: cortex-m0plus */
/* a w modulo q, within q (1 + |a| / 2^31) of q/2. */
LAB_INLINE int32_t lab_times(int32_t a, const lab_factor *w, int secret)
{
    int32_t quotient = lab_quotient_limbs(a, w);
    (void)secret;
    return lab_less_q(lab_wrap_mul(a, w->value), quotient);
}

/* A result of lab_times, moved to fit in 23 or 24 bits; for 23, into [0, q). */
LAB_INLINE int32_t lab_fit_product(int32_t a, unsigned bits)
{
    return bits == 24 ? a + LAB_Q : lab_add_q_if_negative(a);
}

/* targets: cortex-m0plus cortex-m3 */
/* A result of lab_times, moved to fit in 23 or 24 bits; for 23, into [0, q). */
LAB_INLINE int32_t lab_fit_product(int32_t a, unsigned bits)
{
    return lab_fit(a, bits);
}

/* The layers of the NTT that remain for one block of 16 to 256 coefficients. Blocks are numbered
   as a heap: the whole is node 1, and node m splits by zetas[m] into nodes 2m and 2m + 1. Each
   layer adds less than 1.6 q to the size of a coefficient. */
LAB_NOINLINE void lab_ntt_block(lab_i32 *f, unsigned count, unsigned node, const lab_factor *zetas)
{
    for (unsigned half = count / 2; half; half /= 2, node *= 2) {
        const lab_factor *zeta = zetas + node;
        for (lab_i32 *p = f; p != f + count; p += half, zeta++) {
            const lab_factor w = *zeta;
            for (const lab_i32 *end = p + half; p != end; p++) {
                int32_t t = lab_times(p[half], &w, 1);
                p[half] = p[0] - t;
                p[0] += t;
            }
        }
    }
}

/* targets: cortex-m0plus cortex-m3 cortex-m4 */
/* The layers of the NTT that remain for one block of 16 to 256 coefficients. Blocks are numbered
   as a heap: the whole is node 1, and node m splits by zetas[m] into nodes 2m and 2m + 1. */
void lab_ntt_block(lab_i32 *f, unsigned count, unsigned node, const lab_factor *zetas);

/* targets: cortex-m3 */
/* The layers of the NTT that remain for one block, in a time that depends on its coefficients. */
void lab_ntt_block_public(lab_i32 *f, unsigned count, unsigned node, const lab_factor *zetas);

LAB_INLINE void lab_ntt_layers(lab_i32 *f, unsigned count, unsigned node, int secret)
{
    (void)secret;
    lab_ntt_block(f, count, node, lab_zetas);
}

/* targets: cortex-m3 */
LAB_INLINE void lab_ntt_layers(lab_i32 *f, unsigned count, unsigned node, int secret)
{
    LAB_CASE(secret == 1) lab_ntt_block(f, count, node, lab_zetas);
    LAB_CASE(secret == 0) lab_ntt_block_public(f, count, node, lab_zetas);
}

/* FIPS 204, Algorithm 41, in place. Inputs are below 2 q in size, and results below 16 q. */
LAB_INLINE void lab_ntt(lab_i32 *f, int secret)
{
    lab_ntt_layers(f, 256, 1, secret);
}

/* A Gentleman-Sande butterfly. It takes b - a, since the inverse's factors are the -zetas[m]. */
LAB_INLINE void lab_inverse_butterfly(int32_t *a, int32_t *b, const lab_factor *zeta, int secret)
{
    int32_t difference = *b - *a;
    *a = lab_barrier(*a + *b);
    *b = lab_barrier(lab_times(difference, zeta, secret));
    LAB_FENCE();
}

/* Coefficient i + n step, for n from 0 to 3. */
LAB_INLINE int32_t lab_get_of_four(const void *f, unsigned bits, unsigned i, unsigned n,
                                   unsigned step)
{
    return lab_get(f, i + n * step, bits);
}

LAB_INLINE void lab_set_of_four(void *f, unsigned bits, unsigned i, unsigned n, unsigned step,
                                int32_t value)
{
    lab_set(f, i + n * step, bits, value);
}

/* targets: cortex-m3 cortex-m4 */
/* The four bytes that hold 23-bit coefficient i + n step, and its place in them. The pattern
   repeats every 8 coefficients, whose last starts a byte early so as to end with them. */
LAB_INLINE uint8_t *lab_word23(const void *f, unsigned i, unsigned n, unsigned step,
                               unsigned *shift)
{
    unsigned index = step % 8 ? i + n * step : i;
    unsigned start = 23 * index / 8 - (index % 8 + 1) / 8;
    *shift = 23 * index - 8 * start;
    return (uint8_t *)f + start + (step % 8 ? 0 : 23 * n * step / 8);
}

/* targets: cortex-m3 cortex-m4 */
/* Coefficient i + n step, for n from 0 to 3. At 24 bits, one load takes a neighbour's byte too. */
LAB_INLINE int32_t lab_get_of_four(const void *f, unsigned bits, unsigned i, unsigned n,
                                   unsigned step)
{
    const uint8_t *p;
    unsigned shift;
    if (bits == 32)
        return lab_get(f, i + n * step, bits);
    if (bits == 24) {
        p = (const uint8_t *)f + 3 * (i + n * step);
        return (int32_t)(n ? lab_load32(p - 1) >> 8 : lab_load32(p) & 0xffffff);
    }
    p = lab_word23(f, i, n, step, &shift);
    return (int32_t)(lab_load32(p) >> shift & 0x7fffff);
}

/* targets: cortex-m3 cortex-m4 */
LAB_INLINE void lab_set_of_four(void *f, unsigned bits, unsigned i, unsigned n, unsigned step,
                                int32_t value)
{
    if (bits == 23) {
        unsigned shift;
        uint8_t *p = lab_word23(f, i, n, step, &shift);
        lab_store32(p, (lab_load32(p) & ~((uint32_t)0x7fffff << shift)) | (uint32_t)value << shift);
    } else {
        lab_set(f, i + n * step, bits, value);
    }
}

/* Two layers of the inverse, on coefficients i + {0, 1, 2, 3} step. All results but the first, the
   sum of all four, are below 4 q in size. That one is reduced at step 4, from up to 256 q. */
LAB_INLINE void lab_inverse_four(void *f, unsigned bits, unsigned i, unsigned step,
                                 const lab_factor *parent, const lab_factor *children, int secret)
{
    int32_t a = lab_get_of_four(f, bits, i, 0, step), b = lab_get_of_four(f, bits, i, 1, step);
    int32_t c = lab_get_of_four(f, bits, i, 2, step), d = lab_get_of_four(f, bits, i, 3, step);
    LAB_FENCE();
    lab_inverse_butterfly(&a, &b, &children[1], secret);
    lab_inverse_butterfly(&c, &d, &children[0], secret);
    lab_inverse_butterfly(&a, &c, parent, secret);
    lab_inverse_butterfly(&b, &d, parent, secret);
    lab_set_of_four(f, bits, i, 3, step, bits == 32 ? d : lab_fit_product(d, bits));
    lab_set_of_four(f, bits, i, 2, step, bits == 32 ? c : lab_fit_product(c, bits));
    lab_set_of_four(f, bits, i, 1, step, lab_fit(b, bits));
    /* Packed inputs are not negative, so nor is their sum, and one step down fits it in 24 bits. */
    if (bits == 24 || (bits == 32 && step == 4))
        a = lab_less_q(a, a >> 23);
    lab_set_of_four(f, bits, i, 0, step, bits == 23 ? lab_freeze(a) : a);
}

/* The last two layers, on coefficients i + {0, 64, 128, 192}, with the scaling and reduction. */
LAB_INLINE void lab_inverse_last(void *f, unsigned bits, unsigned i, int secret)
{
    int32_t a = lab_get_of_four(f, bits, i, 0, 64), b = lab_get_of_four(f, bits, i, 1, 64);
    int32_t c = lab_get_of_four(f, bits, i, 2, 64), d = lab_get_of_four(f, bits, i, 3, 64);
    LAB_FENCE();
    lab_inverse_butterfly(&a, &b, &lab_zetas[3], secret);
    lab_inverse_butterfly(&c, &d, &lab_zetas[2], secret);
    lab_inverse_butterfly(&a, &c, &lab_inverse_scales[1], secret);
    lab_inverse_butterfly(&b, &d, &lab_inverse_scales[1], secret);
    lab_set_of_four(f, bits, i, 3, 64, lab_fit_product(d, 23));
    lab_set_of_four(f, bits, i, 2, 64, lab_fit_product(c, 23));
    b = lab_times(b, &lab_inverse_scales[0], secret);
    lab_set_of_four(f, bits, i, 1, 64, lab_fit_product(b, 23));
    a = lab_times(a, &lab_inverse_scales[0], secret);
    lab_set_of_four(f, bits, i, 0, 64, lab_fit_product(a, 23));
}

/* Two layers throughout, for coefficients of whole bytes. */
LAB_INLINE void lab_inverse_pass(uint8_t *f, unsigned bits, unsigned step, int secret)
{
    const unsigned size = bits / 8;
    for (unsigned m = 128 / step - 1; m >= 64 / step; m--, f += 3 * step * size) {
        const lab_factor parent = lab_zetas[m];
        const lab_factor children[2] = {lab_zetas[2 * m], lab_zetas[2 * m + 1]};
        for (const uint8_t *end = f + step * size; f != end; f += size)
            lab_inverse_four(f, bits, 0, step, &parent, children, secret);
    }
}

LAB_INLINE void lab_inverse_layers(uint8_t *f, unsigned bits, int secret)
{
    lab_inverse_pass(f, bits, 1, secret);
    lab_inverse_pass(f, bits, 4, secret);
    lab_inverse_pass(f, bits, 16, secret);
    for (const uint8_t *end = f + 64 * bits / 8; f != end; f += bits / 8)
        lab_inverse_last(f, bits, 0, secret);
}

LAB_NOINLINE void lab_inverse_ntt_32(void *f)
{
    lab_inverse_layers(f, 32, 1);
}

/* targets: cortex-m0plus */
/* With few registers, one layer at a time is faster. After four, every 16th coefficient is a sum of
   16 inputs and is reduced; the rest are below 14 q in size, and so last four more. */
LAB_NOINLINE void lab_inverse_ntt_32(void *coefficients)
{
    lab_i32 *f = (lab_i32 *)coefficients;
    lab_inverse_block(f, 4, 64, lab_zetas + 255);
    for (unsigned i = 0; i < 256; i += 16)
        f[i] = lab_less_q(f[i], f[i] >> 23);
    lab_inverse_block(f, 64, 512, lab_zetas + 15);
    for (const lab_i32 *end = f + 128; f != end; f++) {
        int32_t a = f[0], b = f[128];
        lab_inverse_butterfly(&a, &b, &lab_inverse_scales[1], 1);
        f[128] = lab_freeze(b);
        f[0] = lab_freeze(lab_times(a, &lab_inverse_scales[0], 1));
    }
}

/* targets: cortex-m0plus */
/* The inverse's layers whose butterflies span from `first` bytes to less than `limit`. Their
   factors run down from `zeta`. */
void lab_inverse_block(lab_i32 *f, unsigned first, unsigned limit, const lab_factor *zeta);

LAB_NOINLINE void lab_inverse_ntt_24(void *f)
{
    lab_inverse_layers(f, 24, 1);
}

LAB_INLINE void lab_inverse_layers_23(void *f, int secret)
{
    for (unsigned step = 1, first = 64; step < 64; step *= 4, first /= 4)
        for (unsigned i = 0, m = 2 * first - 1; i < 256; i += 3 * step, m--)
            for (unsigned end = i + step; i != end; i++)
                lab_inverse_four(f, 23, (unsigned)lab_barrier((int32_t)i), step, lab_zetas + m,
                                 lab_zetas + 2 * m, secret);
    for (unsigned i = 0; i < 64; i++)
        lab_inverse_last(f, 23, (unsigned)lab_barrier((int32_t)i), secret);
}

/* targets: cortex-m3 cortex-m4 */
/* Each pass moves by whole bytes, so that a coefficient's place is constant or shared by four. */
LAB_INLINE void lab_inverse_layers_23(uint8_t *f, int secret)
{
    const lab_factor *zetas = lab_zetas;
    for (unsigned m = 127; m >= 64; m -= 2, f += 23) {
        lab_inverse_four(f, 23, 0, 1, zetas + m, zetas + 2 * m, secret);
        lab_inverse_four(f, 23, 4, 1, zetas + m - 1, zetas + 2 * m - 2, secret);
    }
    f -= 736;
    for (unsigned m = 31; m >= 16; m--, f += 46) {
        LAB_UNROLL
        for (unsigned i = 0; i < 4; i++)
            lab_inverse_four(f, 23, i, 4, zetas + m, zetas + 2 * m, secret);
    }
    f -= 736;
    for (unsigned m = 7; m >= 4; m--, f += 184)
        for (unsigned i = 0; i < 16; i++)
            lab_inverse_four(f, 23, (unsigned)lab_barrier((int32_t)i), 16, zetas + m,
                             zetas + 2 * m, secret);
    for (unsigned i = 0; i < 64; i++)
        lab_inverse_last(f - 736, 23, (unsigned)lab_barrier((int32_t)i), secret);
}

LAB_NOINLINE void lab_inverse_ntt_23(void *f)
{
    lab_inverse_layers_23(f, 1);
}

/* targets: cortex-m3 */
LAB_NOINLINE void lab_inverse_ntt_32_public(void *f)
{
    lab_inverse_layers(f, 32, 0);
}

/* targets: cortex-m3 */
LAB_NOINLINE void lab_inverse_ntt_24_public(void *f)
{
    lab_inverse_layers(f, 24, 0);
}

/* targets: cortex-m3 */
LAB_NOINLINE void lab_inverse_ntt_23_public(void *f)
{
    lab_inverse_layers_23(f, 0);
}

/* FIPS 204, Algorithm 42, times 2^32, in place at 32, 24 or 23 bits. Inputs at 32 bits are at most
   16 q in size. Results lie in [0, q). */
LAB_INLINE void lab_inverse_ntt(void *f, unsigned bits, int secret)
{
    (void)secret;
    LAB_CASE(bits == 32) lab_inverse_ntt_32(f);
    LAB_CASE(bits == 24) lab_inverse_ntt_24(f);
    LAB_CASE(bits == 23) lab_inverse_ntt_23(f);
}

/* targets: cortex-m3 */
/* FIPS 204, Algorithm 42, times 2^32, in place at 32, 24 or 23 bits. Inputs at 32 bits are at most
   16 q in size. Results lie in [0, q). */
LAB_INLINE void lab_inverse_ntt(void *f, unsigned bits, int secret)
{
    LAB_CASE(bits == 32 && secret == 1) lab_inverse_ntt_32(f);
    LAB_CASE(bits == 24 && secret == 1) lab_inverse_ntt_24(f);
    LAB_CASE(bits == 23 && secret == 1) lab_inverse_ntt_23(f);
    LAB_CASE(bits == 32 && secret == 0) lab_inverse_ntt_32_public(f);
    LAB_CASE(bits == 24 && secret == 0) lab_inverse_ntt_24_public(f);
    LAB_CASE(bits == 23 && secret == 0) lab_inverse_ntt_23_public(f);
}
