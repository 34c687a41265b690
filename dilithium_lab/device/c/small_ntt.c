/* The seven-layer NTT modulo 257 or 769, on 16-bit coefficients.

   A number x is reduced by way of its `fraction`, x round(2^32 / p) modulo 2^32. That is
   (x mod p) / p in fixed point, to within what rounding removes while |x| < 2^26. */

typedef struct {
    int32_t prime;
    uint32_t unit; /* the fraction of 1 */
    int16_t inverse_scales[2], zetas[128];
} lab_small_field;

LAB_INLINE uint32_t lab_small_fraction(const lab_small_field *field, int32_t x)
{
    return lab_operand((uint32_t)x * field->unit);
}

/* The coefficients in a bundle, which fills one register. Neighbours meet the same factors. */
#define LAB_BUNDLE 1

/* targets: cortex-m4 */
/* The coefficients in a bundle, which fills one register. Neighbours meet the same factors. */
#define LAB_BUNDLE 2

LAB_INLINE int32_t lab_bundle_at(const lab_i16 *f)
{
    return lab_integer_at(f, 0, 16 * LAB_BUNDLE);
}

LAB_INLINE void lab_set_bundle(lab_i16 *f, int32_t bundle)
{
    lab_set_integer(f, 0, 16 * LAB_BUNDLE, bundle);
}

/* Replaces a and b by a + b and a - b. */
LAB_INLINE void lab_sum_and_difference(int32_t *a, int32_t *b)
{
    int32_t difference = *a - *b;
    *a = lab_barrier(*a + *b);
    *b = lab_barrier(difference);
}

/* targets: cortex-m4 */
/* Replaces a and b by a + b and a - b. */
LAB_INLINE void lab_sum_and_difference(int32_t *a, int32_t *b)
{
    int32_t sum, difference;
    __asm__("usub16 %1, %2, %3\n uadd16 %0, %2, %3"
            : "=r"(sum), "=&r"(difference)
            : "r"(*a), "r"(*b));
    *a = sum, *b = difference;
}

/* A bundle times w, centred, for w given as a fraction. */
LAB_INLINE int32_t lab_small_times(int32_t a, uint32_t w, int32_t prime)
{
    return (((int32_t)((uint32_t)a * w) >> 16) * prime + 0x8000) >> 16;
}

/* targets: cortex-m4 */
/* A bundle times w, centred, for w given as a fraction. */
LAB_INLINE int32_t lab_small_times(int32_t a, uint32_t w, int32_t prime)
{
    int32_t low;
    __asm__("smulwb %1, %3, %2\n smulwt %0, %3, %2\n smlabb %1, %1, %4, %5\n"
            "smlabb %0, %0, %4, %5\n pkhtb %0, %0, %1, asr #16"
            : "=&r"(a), "=&r"(low)
            : "r"(a), "r"(w), "r"(prime), "r"(0x8000));
    return a;
}

/* The inverse's butterfly takes b - a, since its factors are the -zetas[m]. */
LAB_INLINE void lab_small_butterfly(int32_t *a, int32_t *b, uint32_t w, int32_t prime, int inverse)
{
    if (inverse) {
        int32_t sum = *b, difference = *a;
        lab_sum_and_difference(&sum, &difference);
        *a = sum, *b = lab_small_times(difference, w, prime);
    } else {
        *b = lab_small_times(*b, w, prime);
        lab_sum_and_difference(a, b);
    }
}

/* Two layers, on coefficients `step` apart, in `blocks` = 64 / step blocks. */
LAB_INLINE void lab_small_pass(lab_i16 *f, const lab_small_field *field, unsigned step,
                               unsigned blocks, int inverse)
{
    const int32_t prime = field->prime;
    for (unsigned m = inverse ? 2 * blocks - 1 : blocks; m - blocks < blocks; f += 3 * step) {
        uint32_t parent = lab_small_fraction(field, field->zetas[m]);
        uint32_t left = lab_small_fraction(field, field->zetas[2 * m + (unsigned)inverse]);
        uint32_t right = lab_small_fraction(field, field->zetas[2 * m + 1 - (unsigned)inverse]);
        for (const lab_i16 *end = f + step; f != end; f += LAB_BUNDLE) {
            int32_t a = lab_bundle_at(f), b = lab_bundle_at(f + step);
            int32_t c = lab_bundle_at(f + 2 * step), d = lab_bundle_at(f + 3 * step);
            if (!inverse) {
                lab_small_butterfly(&a, &c, parent, prime, 0);
                lab_small_butterfly(&b, &d, parent, prime, 0);
            }
            lab_small_butterfly(&a, &b, left, prime, inverse);
            lab_small_butterfly(&c, &d, right, prime, inverse);
            if (inverse) {
                lab_small_butterfly(&a, &c, parent, prime, 1);
                lab_small_butterfly(&b, &d, parent, prime, 1);
            }
            lab_set_bundle(f, a), lab_set_bundle(f + step, b);
            lab_set_bundle(f + 2 * step, c), lab_set_bundle(f + 3 * step, d);
        }
        m = inverse ? m - 1 : m + 1;
    }
}

/* Each layer adds less than p/2 to the size of a coefficient. */
LAB_NOINLINE void lab_small_ntt(lab_i16 *f, const lab_small_field *field)
{
    const int32_t prime = field->prime;
    const uint32_t w = lab_small_fraction(field, field->zetas[1]);
    for (lab_i16 *p = f; p != f + 128; p += LAB_BUNDLE) {
        int32_t a = lab_bundle_at(p), b = lab_bundle_at(p + 128);
        lab_small_butterfly(&a, &b, w, prime, 0);
        lab_set_bundle(p, a), lab_set_bundle(p + 128, b);
    }
    LAB_UNROLL_FOR_SPEED
    for (unsigned layer = 1; layer < 7; layer += 2)
        lab_small_pass(f, field, 64u >> layer, 1u << layer, 0);
}

/* Multiplies f by c modulo X^2 - w, for w given as a fraction. Entries are below 4 p in size. */
LAB_INLINE void lab_small_product(lab_i16 *f, const lab_i16 *c, uint32_t w, uint32_t unit,
                                  int32_t prime)
{
    int32_t f0 = f[0], f1 = f[1], c0 = c[0], c1 = c[1];
    f[0] = (int16_t)lab_small_times(f0 * c0 + f1 * lab_small_times(c1, w, prime), unit, prime);
    f[1] = (int16_t)lab_small_times(f0 * c1 + f1 * c0, unit, prime);
}

/* targets: cortex-m4 */
/* Multiplies f by c modulo X^2 - w, for w given as a fraction. Entries are below 4 p in size. */
LAB_INLINE void lab_small_product(lab_i16 *f, const lab_i16 *c, uint32_t w, uint32_t unit,
                                  int32_t prime)
{
    int32_t even, odd;
    __asm__("smulwt %0, %4, %3\n smlabb %0, %0, %6, %7\n pkhbt %0, %3, %0\n"
            "smuad %0, %2, %0\n smuadx %1, %2, %3\n mul %0, %5\n mul %1, %5\n"
            "smlatb %0, %0, %6, %7\n smlatb %1, %1, %6, %7\n pkhtb %0, %1, %0, asr #16"
            : "=&r"(even), "=&r"(odd)
            : "r"(lab_bundle_at(f)), "r"(lab_bundle_at(c)), "r"(w), "r"(unit), "r"(prime),
              "r"(0x8000));
    lab_set_bundle(f, even);
}

LAB_NOINLINE void lab_small_pointwise(lab_i16 *f, const lab_i16 *c, const lab_small_field *field)
{
    const int32_t prime = field->prime;
    const uint32_t unit = field->unit;
    for (const int16_t *zeta = field->zetas + 64; zeta != field->zetas + 128; f += 4, c += 4) {
        uint32_t w = (uint32_t)*zeta++ * unit;
        lab_small_product(f, c, w, unit, prime);
        lab_small_product(f + 2, c + 2, 0 - w, unit, prime);
    }
}

/* From centred entries, six layers reach 32 p, which fits 16 bits. The last scales and centres. */
LAB_NOINLINE void lab_small_inverse_ntt(lab_i16 *f, const lab_small_field *field)
{
    LAB_UNROLL_FOR_SPEED
    for (unsigned layer = 1; layer < 7; layer += 2)
        lab_small_pass(f, field, 1u << layer, 64u >> layer, 1);
    const int32_t prime = field->prime;
    const uint32_t scale = lab_small_fraction(field, field->inverse_scales[0]);
    const uint32_t w = lab_small_fraction(field, field->inverse_scales[1]);
    /* A lane has no room for 32 p twice. Only the first two of each half exceed 16 p. */
    if (LAB_BUNDLE == 2)
        lab_set_bundle(f, lab_small_times(lab_bundle_at(f), field->unit, prime));
    for (const lab_i16 *end = f + 128; f != end; f += LAB_BUNDLE) {
        int32_t a = lab_bundle_at(f), b = lab_bundle_at(f + 128);
        lab_small_butterfly(&a, &b, w, prime, 1);
        lab_set_bundle(f, lab_small_times(a, scale, prime)), lab_set_bundle(f + 128, b);
    }
}
