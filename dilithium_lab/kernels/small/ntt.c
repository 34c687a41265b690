/* The NTT and its inverse, one butterfly at a time, with Montgomery products. */

//= twiddles
//% if forms.ntt == "table"
/* zetas[m] of FIPS 204, times 2^32. */
static const int32_t $twiddles[256] = {
${twiddles(range(256)) | rows}
};
//% elif forms.ntt == "powers"
/* zetas[m] of FIPS 204, times 2^32, for each m that is a power of two. */
static const int32_t $twiddles[8] = {
${twiddles([1, 2, 4, 8, 16, 32, 64, 128]) | rows}
};
//% else
/* zetas[m] of FIPS 204, times 2^32: for each m below 16, then for each multiple of 16. */
static const int32_t $twiddles[32] = {
${twiddles(range(16), range(0, 256, 16)) | rows}
};
//% endif

//= twiddle
//% if forms.ntt == "table"
$INLINE int32_t $twiddle(unsigned m)
{
    return $twiddles[m];
}
//% elif forms.ntt == "powers"
/* The exponent of zetas[m] is m with its bits reversed, and so the sum of those of m's bits. */
$NOINLINE int32_t $twiddle(unsigned m)
{
    int32_t product = $MONT_ONE;
    for (const int32_t *power = $twiddles; m; m /= 2, power++)
        if (m % 2)
            product = $multiply(product, *power);
    return product;
}
//% else
/* The exponent of zetas[m] is m with its bits reversed, and so the sum of those of m's halves. */
$NOINLINE int32_t $twiddle(unsigned m)
{
    return $multiply($twiddles[m % 16], $twiddles[16 + m / 16]);
}
//% endif

//= butterfly_product
/* Most of the time goes here, so only the smallest form makes a call of it. */
$INLINE int32_t $butterfly_product(int32_t a, int32_t twiddle)
{
    return ${"$multiply" if forms.ntt == "powers" else "$mont_mul"}(a, twiddle);
}

//= ntt_layers
/* The layers that remain for one block. Blocks are numbered as a heap: the whole is node 1, and
   node m splits into nodes 2m and 2m + 1. Each layer adds less than 0.6 q to a coefficient. */
$NOINLINE void $ntt_layers($i32 *f, unsigned count, unsigned node)
{
    for (unsigned half = count / 2; half; half /= 2, node *= 2) {
        $i32 *p = f;
        for (unsigned m = node; p != f + count; m++, p += half) {
            const int32_t twiddle = $twiddle(m);
            const $i32 *end = p + half;
            do {
                const int32_t t = $butterfly_product(p[half], twiddle), a = *p;
                p[half] = a - t;
                *p++ = a + t;
            } while (p != end);
        }
    }
}

//= inverse_in_loops
/* FIPS 204, Algorithm 42, times 2^32, in place. Inputs are at most 16 q in size, and results lie
   in [0, q). The scale, 2^32 / 256, is a factor of 8 in each of the eight layers. */
$SHARED void $inverse_in_loops(void *f, unsigned bits)
{
    unsigned m = 256;
    for (unsigned half = 1; half < 256; half *= 2) {
        for (unsigned i = 0; i < 256; i += half) {
            const int32_t twiddle = $twiddle(--m);
            do {
                const int32_t a = $entry(f, i, bits), b = $entry(f, i + half, bits);
                $set_residue(f, i, bits, 8 * (a + b));
                $set_residue(f, i + half, bits, 8 * $multiply(b - a, twiddle));
            } while (++i & (half - 1));
        }
    }
}

//= inverse_ntt_32
$NOINLINE void $inverse_ntt_32(void *f)
{
    $inverse_in_loops(f, 32);
}

//= inverse_ntt_24
$NOINLINE void $inverse_ntt_24(void *f)
{
    $inverse_in_loops(f, 24);
}

//= inverse_ntt_23
$NOINLINE void $inverse_ntt_23(void *f)
{
    $inverse_in_loops(f, 23);
}

//= kernel inverse_ntt
{
    $inverse_in_loops(result, ${f.bits});
}

//= kernel inverse_ntt_wide
/* Widening would save time, but take more code. */
{
    $inverse_in_loops(result, ${f.bits});
}
