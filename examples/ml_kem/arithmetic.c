/* Arithmetic modulo q = 3329, after Plantard. The residue of x is held in the fractional part of
   x/q, and a 32-bit product drops the whole part by itself. So nothing here divides, branches on a
   value, or needs the long multiply whose time varies on a Cortex-M3 and that a Cortex-M0+ lacks. */

//= Q
#define $Q 3329

//= fraction
/* The fractional part of x/q, in units of 2^-32, to within 14 + |x|/5000 of them.
   2^32/q is 1290167 + 13/32, and a little more. */
$INLINE uint32_t $fraction(int32_t x)
{
    return (uint32_t)x * $operand(1290167) + (uint32_t)(x >> 5) * $operand(13);
}

//= residue
/* The r with |r| < q/2 for which r/q has this fractional part, given to within 2^19 units. */
$INLINE int32_t $residue(uint32_t fraction)
{
//% if dsp
    int32_t r;
    __asm__("smlatb %0, %1, %2, %3" : "=r"(r) : "r"(fraction), "r"($Q), "r"(0x8000));
    return r >> 16;
//% else
    return (((int32_t)fraction >> 16) * (int32_t)$operand($Q) + 0x8000) >> 16;
//% endif
}

//= times
/* The residue of x w, for |x| <= 2^20. `factor` is the fraction of w, rounded. */
$INLINE int32_t $times(int32_t x, uint32_t factor)
{
    return $residue((uint32_t)x * factor);
}

//= canonical
/* x mod q, from 0 to q - 1. Half of 1/q is added first, so that rounding down is safe. */
$INLINE uint32_t $canonical(int32_t x)
{
    return (($fraction(x) + 0x80000000u / $Q) >> 16) * $operand($Q) >> 16;
}

//= compressed
/* Compress (4.7) is the first d bits of the fraction, rounded. It is exact for any int16_t and
   d <= 11, since x/q is then at least 315 units from a tie. */
$INLINE uint32_t $compressed(int32_t x, unsigned d)
{
    return ($fraction(x) + (0x80000000u >> d)) >> (32 - d);
}

//= zetas
static const uint32_t $zetas[128] = {
${zeta_fractions | rows}
};

//= gammas
static const uint32_t $gammas[128] = {
${gamma_fractions | rows}
};

//= butterfly
$INLINE void $butterfly(int32_t *low, int32_t *high, uint32_t zeta)
{
    int32_t t = $times(*high, zeta);
    *high = *low - t;
    *low += t;
}

//= inverse_butterfly
$INLINE void $inverse_butterfly(int32_t *low, int32_t *high, uint32_t zeta)
{
    int32_t t = *low;
    *low = t + *high;
    *high = $times(*high - t, zeta);
}

//= two_layers
/* The layers 2 len and len of algorithm 9, in one pass over f. */
$INLINE void $two_layers($i16 *f, unsigned len)
{
    for (unsigned i = 64 / len; i < 128 / len; i++, f += 3 * len) {
        uint32_t outer = $zetas[i], left = $zetas[2 * i], right = $zetas[2 * i + 1];
        for (const $i16 *end = f + len; f != end; f++) {
            int32_t a = f[0], b = f[len], c = f[2 * len], d = f[3 * len];
            $butterfly(&a, &c, outer), $butterfly(&b, &d, outer);
            $butterfly(&a, &b, left), $butterfly(&c, &d, right);
            f[0] = (int16_t)a, f[len] = (int16_t)b;
            f[2 * len] = (int16_t)c, f[3 * len] = (int16_t)d;
        }
    }
}

//= two_inverse_layers
/* The layers len and 2 len of algorithm 10. The sum of four is reduced, so results are below q. */
$INLINE void $two_inverse_layers($i16 *f, unsigned len)
{
    for (unsigned i = 128 / len - 1; i >= 64 / len; i--, f += 3 * len) {
        uint32_t outer = $zetas[i], left = $zetas[2 * i + 1], right = $zetas[2 * i];
        for (const $i16 *end = f + len; f != end; f++) {
            int32_t a = f[0], b = f[len], c = f[2 * len], d = f[3 * len];
            $inverse_butterfly(&a, &b, left), $inverse_butterfly(&c, &d, right);
            $inverse_butterfly(&a, &c, outer), $inverse_butterfly(&b, &d, outer);
            f[0] = (int16_t)$times(a, $operand(${fraction(1)})), f[len] = (int16_t)b;
            f[2 * len] = (int16_t)c, f[3 * len] = (int16_t)d;
        }
    }
}

//= ntt_in_place
/* Algorithm 9. Each layer adds less than q/2, so |f| <= q ends below 4.5 q and fits 16 bits. */
$INLINE void $ntt_in_place($i16 *f)
{
    for (unsigned j = 0; j < 128; j++) {
        int32_t a = f[j], b = f[j + 128];
        $butterfly(&a, &b, $operand(${fraction(zetas[1])}));
        f[j] = (int16_t)a, f[j + 128] = (int16_t)b;
    }
    $two_layers(f, 32), $two_layers(f, 8), $two_layers(f, 2);
}

//= inverse_ntt_in_place
/* Algorithm 10, for any f. The last layer takes in the factor 3303, and leaves |f| < q/2. */
$INLINE void $inverse_ntt_in_place($i16 *f)
{
    $two_inverse_layers(f, 2), $two_inverse_layers(f, 8), $two_inverse_layers(f, 32);
    for (unsigned j = 0; j < 128; j++) {
        int32_t a = f[j], b = f[j + 128];
        $inverse_butterfly(&a, &b, $operand(${fraction(3303 * zetas[1])}));
        f[j] = (int16_t)$times(a, $operand(${fraction(3303)})), f[j + 128] = (int16_t)b;
    }
}

//= pair_at
/* Coefficient 0 or 1 of a pair, which is two int16_t or else three packed bytes. */
$INLINE int32_t $pair_at(const uint8_t *pair, unsigned i, unsigned bits)
{
    return bits == 16 ? $integer_at(pair, i, 16) : (int32_t)$field(pair, i, 12);
}

//= add_base_case
/* Adds the product of algorithm 12 to the pair h, and leaves |h| < q/2. a0 and a1 have 12 bits. */
$INLINE void $add_base_case($i16 *h, int32_t a0, int32_t a1, const uint8_t *b, unsigned bits,
                            uint32_t gamma)
{
    int32_t b0 = $pair_at(b, 0, bits), b1 = $pair_at(b, 1, bits);
    h[0] = (int16_t)$residue($fraction(h[0] + a0 * b0 + a1 * $times(b1, gamma)));
    h[1] = (int16_t)$residue($fraction(h[1] + a0 * b1 + a1 * b0));
}
