/* The seven-layer NTT modulo 257 or 769, on 16-bit coefficients.

   A number x is reduced by way of its `fraction`, x round(2^32 / p) modulo 2^32. That is
   (x mod p) / p in fixed point, to within what rounding removes while |x| < 2^26. */

//= small_field
typedef struct {
    int32_t prime;
    uint32_t unit; /* the fraction of 1 */
    int16_t inverse_scales[2], zetas[128];
} $small_field;

//= field_257
static const $small_field $field_257 = {
${field(257) | rows}
};

//= field_769
static const $small_field $field_769 = {
${field(769) | rows}
};

//= small_fraction
$INLINE uint32_t $small_fraction(const $small_field *field, int32_t x)
{
    return $operand((uint32_t)x * field->unit);
}

//= BUNDLE
/* The coefficients in a bundle, which fills one register. Neighbours meet the same factors. */
//% if dsp
#define $BUNDLE 2
//% else
#define $BUNDLE 1
//% endif

//= bundle_at
$INLINE int32_t $bundle_at(const $i16 *f)
{
    return $integer_at(f, 0, 16 * $BUNDLE);
}

//= set_bundle
$INLINE void $set_bundle($i16 *f, int32_t bundle)
{
    $set_integer(f, 0, 16 * $BUNDLE, bundle);
}

//= sum_and_difference
/* Replaces a and b by a + b and a - b. */
$INLINE void $sum_and_difference(int32_t *a, int32_t *b)
{
//% if dsp
    int32_t sum, difference;
    __asm__("usub16 %1, %2, %3\n uadd16 %0, %2, %3"
            : "=r"(sum), "=&r"(difference)
            : "r"(*a), "r"(*b));
    *a = sum, *b = difference;
//% else
    int32_t difference = *a - *b;
    *a = $barrier(*a + *b);
    *b = $barrier(difference);
//% endif
}

//= small_times
/* A bundle times w, centred, for w given as a fraction. */
$INLINE int32_t $small_times(int32_t a, uint32_t w, int32_t prime)
{
//% if dsp
    int32_t low;
    __asm__("smulwb %1, %3, %2\n smulwt %0, %3, %2\n smlabb %1, %1, %4, %5\n"
            "smlabb %0, %0, %4, %5\n pkhtb %0, %0, %1, asr #16"
            : "=&r"(a), "=&r"(low)
            : "r"(a), "r"(w), "r"(prime), "r"(0x8000));
    return a;
//% else
    return (((int32_t)((uint32_t)a * w) >> 16) * prime + 0x8000) >> 16;
//% endif
}

//= small_butterfly
/* The inverse's butterfly takes b - a, since its factors are the -zetas[m]. */
$INLINE void $small_butterfly(int32_t *a, int32_t *b, uint32_t w, int32_t prime, int inverse)
{
    if (inverse) {
        int32_t sum = *b, difference = *a;
        $sum_and_difference(&sum, &difference);
        *a = sum, *b = $small_times(difference, w, prime);
    } else {
        *b = $small_times(*b, w, prime);
        $sum_and_difference(a, b);
    }
}

//= small_pass
/* Two layers, on coefficients `step` apart, in `blocks` = 64 / step blocks. */
$INLINE void $small_pass($i16 *f, const $small_field *field, unsigned step,
                         unsigned blocks, int inverse)
{
    const int32_t prime = field->prime;
    for (unsigned m = inverse ? 2 * blocks - 1 : blocks; m - blocks < blocks; f += 3 * step) {
        uint32_t parent = $small_fraction(field, field->zetas[m]);
        uint32_t left = $small_fraction(field, field->zetas[2 * m + (unsigned)inverse]);
        uint32_t right = $small_fraction(field, field->zetas[2 * m + 1 - (unsigned)inverse]);
        for (const $i16 *end = f + step; f != end; f += $BUNDLE) {
            int32_t a = $bundle_at(f), b = $bundle_at(f + step);
            int32_t c = $bundle_at(f + 2 * step), d = $bundle_at(f + 3 * step);
            if (!inverse) {
                $small_butterfly(&a, &c, parent, prime, 0);
                $small_butterfly(&b, &d, parent, prime, 0);
            }
            $small_butterfly(&a, &b, left, prime, inverse);
            $small_butterfly(&c, &d, right, prime, inverse);
            if (inverse) {
                $small_butterfly(&a, &c, parent, prime, 1);
                $small_butterfly(&b, &d, parent, prime, 1);
            }
            $set_bundle(f, a), $set_bundle(f + step, b);
            $set_bundle(f + 2 * step, c), $set_bundle(f + 3 * step, d);
        }
        m = inverse ? m - 1 : m + 1;
    }
}

//= small_ntt
/* Each layer adds less than p/2 to the size of a coefficient. */
$NOINLINE void $small_ntt($i16 *f, const $small_field *field)
{
    const int32_t prime = field->prime;
    const uint32_t w = $small_fraction(field, field->zetas[1]);
    for ($i16 *p = f; p != f + 128; p += $BUNDLE) {
        int32_t a = $bundle_at(p), b = $bundle_at(p + 128);
        $small_butterfly(&a, &b, w, prime, 0);
        $set_bundle(p, a), $set_bundle(p + 128, b);
    }
    $UNROLL_FOR_SPEED
    for (unsigned layer = 1; layer < 7; layer += 2)
        $small_pass(f, field, 64u >> layer, 1u << layer, 0);
}

//= small_product
/* Multiplies f by c modulo X^2 - w, for w given as a fraction. Entries are below 4 p in size. */
$INLINE void $small_product($i16 *f, const $i16 *c, uint32_t w, uint32_t unit,
                            int32_t prime)
{
//% if dsp
    int32_t even, odd;
    __asm__("smulwt %0, %4, %3\n smlabb %0, %0, %6, %7\n pkhbt %0, %3, %0\n"
            "smuad %0, %2, %0\n smuadx %1, %2, %3\n mul %0, %5\n mul %1, %5\n"
            "smlatb %0, %0, %6, %7\n smlatb %1, %1, %6, %7\n pkhtb %0, %1, %0, asr #16"
            : "=&r"(even), "=&r"(odd)
            : "r"($bundle_at(f)), "r"($bundle_at(c)), "r"(w), "r"(unit), "r"(prime),
              "r"(0x8000));
    $set_bundle(f, even);
//% else
    int32_t f0 = f[0], f1 = f[1], c0 = c[0], c1 = c[1];
    f[0] = (int16_t)$small_times(f0 * c0 + f1 * $small_times(c1, w, prime), unit, prime);
    f[1] = (int16_t)$small_times(f0 * c1 + f1 * c0, unit, prime);
//% endif
}

//= small_pointwise
$NOINLINE void $small_pointwise($i16 *f, const $i16 *c, const $small_field *field)
{
    const int32_t prime = field->prime;
    const uint32_t unit = field->unit;
    for (const int16_t *zeta = field->zetas + 64; zeta != field->zetas + 128; f += 4, c += 4) {
        uint32_t w = (uint32_t)*zeta++ * unit;
        $small_product(f, c, w, unit, prime);
        $small_product(f + 2, c + 2, 0 - w, unit, prime);
    }
}

//= small_inverse_ntt
/* From centred entries, six layers reach 32 p, which fits 16 bits. The last scales and centres. */
$NOINLINE void $small_inverse_ntt($i16 *f, const $small_field *field)
{
    $UNROLL_FOR_SPEED
    for (unsigned layer = 1; layer < 7; layer += 2)
        $small_pass(f, field, 1u << layer, 64u >> layer, 1);
    const int32_t prime = field->prime;
    const uint32_t scale = $small_fraction(field, field->inverse_scales[0]);
    const uint32_t w = $small_fraction(field, field->inverse_scales[1]);
    /* A lane has no room for 32 p twice. Only the first two of each half exceed 16 p. */
    if ($BUNDLE == 2)
        $set_bundle(f, $small_times($bundle_at(f), field->unit, prime));
    for (const $i16 *end = f + 128; f != end; f += $BUNDLE) {
        int32_t a = $bundle_at(f), b = $bundle_at(f + 128);
        $small_butterfly(&a, &b, w, prime, 1);
        $set_bundle(f, $small_times(a, scale, prime)), $set_bundle(f + 128, b);
    }
}
