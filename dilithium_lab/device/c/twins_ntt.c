/* The twins of kernels/products.py that multiply by an NTT, modulo q or a small prime. */

/* Writes out all 256 coefficients of the challenge. */
LAB_INLINE void lab_spread_challenge(const uint8_t *c, unsigned tau, void *f, unsigned bits)
{
    lab_clear(f, 32 * bits);
    for (unsigned term = 0; term < tau; term++)
        lab_set_integer(f, lab_term_position(c, term), bits, lab_term_sign(c, term));
}

LAB_INLINE void lab_ntt_challenge_twin(const void *c, unsigned tau, unsigned bits, void *result,
                                       int secret)
{
    lab_spread_challenge(c, tau, result, bits);
    lab_ntt(result, secret);
}

LAB_INLINE void lab_ntt_forward_twin(const void *f, unsigned bits, int32_t top, unsigned form_bits,
                                     void *result, int secret)
{
    (void)form_bits;
    lab_unpack_twin(f, bits, top, result);
    lab_ntt(result, secret);
}

LAB_INLINE void lab_ntt_multiply_twin(const void *f, unsigned bits, const uint8_t *c, unsigned c_bits,
                                      unsigned product_bits, lab_i32 *result, int secret)
{
    lab_running running = lab_start_running();
    (void)f, (void)product_bits;
    for (lab_i32 *p = result; p != result + 256; p += 4, c += 4 * c_bits / 8) {
        LAB_EACH(i, 4) {
            p[i] = lab_mont_add(&running, 0, p[i], lab_unsigned_at(c, i, c_bits), secret);
            LAB_FENCE();
        }
    }
    lab_inverse_ntt(result, bits, secret);
    /* The product is below 2^22 in size, so bit 22 tells the residues of negative numbers. */
    for (lab_i32 *p = result; p != result + 256; p += 4) {
        LAB_EACH(i, 4) p[i] = lab_less_q(p[i], p[i] >> 22);
    }
}

/* A small prime p. A residue x is reduced by way of its `fraction`, x round(2^32 / p) modulo 2^32,
   which is (x mod p) / p in fixed point, to within what rounding removes while |x| < 2^26. */
typedef struct {
    int32_t prime;
    uint32_t unit;
    int16_t inverse_scales[2], zetas[128];
} lab_small_field;

/* The centred residue that a fraction stands for. */
LAB_INLINE int32_t lab_small_residue(uint32_t fraction, int32_t prime)
{
    return (((int32_t)fraction >> 16) * prime + 0x8000) >> 16;
}

/* targets: cortex-m4 */
/* The centred residue that a fraction stands for. */
LAB_INLINE int32_t lab_small_residue(uint32_t fraction, int32_t prime)
{
    int32_t residue;
    __asm__("smmulr %0, %1, %2" : "=r"(residue) : "r"(fraction), "r"(prime));
    return residue;
}

/* a w, centred, for w given as a fraction. */
LAB_INLINE int32_t lab_small_times(int32_t a, uint32_t w, int32_t prime)
{
    return lab_small_residue((uint32_t)a * w, prime);
}

LAB_INLINE uint32_t lab_small_fraction(const lab_small_field *field, int32_t w)
{
    return lab_operand((uint32_t)w * field->unit);
}

LAB_INLINE void lab_small_butterfly(int32_t *a, int32_t *b, uint32_t w, int32_t prime)
{
    int32_t t = lab_small_times(*b, w, prime);
    *b = lab_barrier(*a - t);
    *a = lab_barrier(*a + t);
}

/* targets: cortex-m4 */
LAB_INLINE void lab_small_butterfly(int32_t *a, int32_t *b, uint32_t w, int32_t prime)
{
    uint32_t fraction = (uint32_t)*b * w;
    __asm__("smmlsr %0, %1, %2, %3" : "=r"(*b) : "r"(fraction), "r"(prime), "r"(*a));
    __asm__("smmlar %0, %1, %2, %0" : "+r"(*a) : "r"(fraction), "r"(prime));
}

/* It takes b - a, since the inverse's factors are the -zetas[m]. */
LAB_INLINE void lab_small_inverse_butterfly(int32_t *a, int32_t *b, uint32_t w, int32_t prime)
{
    int32_t difference = *b - *a;
    *a = lab_barrier(*a + *b);
    *b = lab_small_times(difference, w, prime);
}

/* Two layers, on coefficients `step` apart. */
LAB_INLINE void lab_small_pass(lab_i16 *f, const lab_small_field *field, unsigned step, int inverse)
{
    const int32_t prime = field->prime;
    for (unsigned block = 0; block < 64 / step; block++, f += 3 * step) {
        unsigned m = inverse ? 128 / step - 1 - block : 64 / step + block;
        uint32_t parent = lab_small_fraction(field, field->zetas[m]);
        uint32_t left = lab_small_fraction(field, field->zetas[2 * m + (unsigned)inverse]);
        uint32_t right = lab_small_fraction(field, field->zetas[2 * m + 1 - (unsigned)inverse]);
        for (const lab_i16 *end = f + step; f != end; f++) {
            int32_t a = f[0], b = f[step], c = f[2 * step], d = f[3 * step];
            if (inverse) {
                lab_small_inverse_butterfly(&a, &b, left, prime);
                lab_small_inverse_butterfly(&c, &d, right, prime);
                lab_small_inverse_butterfly(&a, &c, parent, prime);
                lab_small_inverse_butterfly(&b, &d, parent, prime);
            } else {
                lab_small_butterfly(&a, &c, parent, prime);
                lab_small_butterfly(&b, &d, parent, prime);
                lab_small_butterfly(&a, &b, left, prime);
                lab_small_butterfly(&c, &d, right, prime);
            }
            f[0] = (int16_t)a, f[step] = (int16_t)b;
            f[2 * step] = (int16_t)c, f[3 * step] = (int16_t)d;
        }
    }
}

/* Seven layers, each of which adds less than p/2 to the size of a coefficient. */
LAB_NOINLINE void lab_small_ntt(lab_i16 *f, const lab_small_field *field)
{
    const int32_t prime = field->prime;
    const uint32_t w = lab_small_fraction(field, field->zetas[1]);
    for (lab_i16 *p = f; p != f + 128; p += 2) {
        LAB_EACH(i, 2) {
            int32_t a = p[i], b = p[i + 128];
            lab_small_butterfly(&a, &b, w, prime);
            p[i] = (int16_t)a, p[i + 128] = (int16_t)b;
        }
    }
    lab_small_pass(f, field, 32, 0);
    lab_small_pass(f, field, 8, 0);
    lab_small_pass(f, field, 2, 0);
}

/* Multiplies f by c, modulo each X^2 - zeta and X^2 + zeta. Entries are below 4 p in size. */
LAB_NOINLINE void lab_small_pointwise(lab_i16 *f, const lab_i16 *c, const lab_small_field *field)
{
    const int32_t prime = field->prime;
    const uint32_t unit = field->unit;
    for (const int16_t *zeta = field->zetas + 64; zeta != field->zetas + 128; zeta++) {
        uint32_t w = (uint32_t)*zeta * unit;
        LAB_EACH(i, 2) {
            int32_t f0 = f[0], f1 = f[1], c0 = c[0], c1 = c[1];
            int32_t wrapped = f1 * lab_small_times(c1, w, prime);
            f[0] = (int16_t)lab_small_times(i ? f0 * c0 - wrapped : f0 * c0 + wrapped, unit, prime);
            f[1] = (int16_t)lab_small_times(f0 * c1 + f1 * c0, unit, prime);
            f += 2, c += 2;
        }
    }
}

/* From centred entries, six layers reach 32 p, which fits 16 bits. The last scales and centres. */
LAB_NOINLINE void lab_small_inverse_ntt(lab_i16 *f, const lab_small_field *field)
{
    lab_small_pass(f, field, 2, 1);
    lab_small_pass(f, field, 8, 1);
    lab_small_pass(f, field, 32, 1);
    const int32_t prime = field->prime;
    const uint32_t scale = lab_small_fraction(field, field->inverse_scales[0]);
    const uint32_t w = lab_small_fraction(field, field->inverse_scales[1]);
    for (const lab_i16 *end = f + 128; f != end; f++) {
        int32_t a = f[0], b = f[128];
        f[0] = (int16_t)lab_small_times(a + b, scale, prime);
        f[128] = (int16_t)lab_small_times(b - a, w, prime);
    }
}

LAB_INLINE const lab_small_field *lab_small_field_of(unsigned prime)
{
    return prime == 257 ? &lab_field_257 : &lab_field_769;
}

LAB_INLINE void lab_small_ntt_challenge_twin(const void *c, unsigned tau, unsigned count,
                                             unsigned prime, void *result)
{
    (void)count;
    lab_spread_challenge(c, tau, result, 16);
    lab_small_ntt(result, lab_small_field_of(prime));
}

LAB_INLINE void lab_small_ntt_forward_twin(const uint8_t *f, unsigned bits, int32_t top,
                                           unsigned count, unsigned prime, lab_i16 *result)
{
    const unsigned stride = LAB_STRIDE(bits, 0);
    for (lab_i16 *p = result; p != result + count; p += stride, f += stride * bits / 8) {
        LAB_EACH(i, stride) p[i] = (int16_t)(top - lab_unsigned_at(f, i, bits));
    }
    lab_small_ntt(result, lab_small_field_of(prime));
}

LAB_INLINE void lab_small_ntt_multiply_twin(const void *f, unsigned count, unsigned prime,
                                            const void *c, unsigned c_count, unsigned c_prime,
                                            unsigned product_bits, void *result)
{
    (void)f, (void)count, (void)c_count, (void)c_prime, (void)product_bits;
    lab_small_pointwise(result, c, lab_small_field_of(prime));
    lab_small_inverse_ntt(result, lab_small_field_of(prime));
}
