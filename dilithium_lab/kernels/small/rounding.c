/* The kernels of rounding.py, a coefficient at a time. */

//= nearest_multiple
/* The multiple of 2 gamma2 that is nearest to w in [0, q), from 0 to m; a tie goes down. */
//% if forms.kernels == "runtime"
/* It divides a bit at a time, since a division instruction's time may depend on its operands. */
$NOINLINE int32_t $nearest_multiple(int32_t w, int32_t gamma2)
{
    int32_t step = gamma2, quotient = 0;
    while (step <= $Q / 2)
        step *= 2;
    for (w += gamma2 - 1; step != gamma2; step /= 2) {
        w -= step;
        quotient = 2 * quotient + (int32_t)$sign_bit(~w);
        w += $if_negative(w, step);
    }
    return quotient;
}
//% else
$INLINE int32_t $nearest_multiple(int32_t w, int32_t gamma2)
{
    return (int32_t)$nearest(w, (uint32_t)gamma2);
}
//% endif

//= high_part
/* A multiple below 2 m, modulo the number m of high parts (FIPS 204, Algorithm 36). */
$INLINE uint32_t $high_part(int32_t multiple, int32_t m)
{
//% if forms.kernels != "runtime"
    if ((m & (m - 1)) == 0)
        return (uint32_t)(multiple & (m - 1));
//% endif
    return (uint32_t)(multiple - m + $if_negative(multiple - m, m));
}

//= absorb_low_byte
$INLINE void $absorb_low_byte($shake *state, uint32_t word)
{
//% if "sponge" in forms
    $absorb_byte(state, (unsigned)word);
//% else
    const uint8_t byte = (uint8_t)word;
    $shake_absorb(state, &byte, 1);
//% endif
}

//= absorb_highs
/* Absorbs w1Encode of the high parts of w. Where there are hints, w is public, and UseHint (FIPS
   204, Algorithm 40) takes the next multiple on w's side. */
$SHARED void $absorb_highs($shake *state, const uint8_t *w, const uint8_t *hint, const uint8_t *end,
                           unsigned bits, int32_t gamma2, int32_t m, unsigned w1_bits)
{
    uint32_t pending = 0;
    /*@ loop unroll 256; */
    for (unsigned i = 0, held = 0; i < 256; i++) {
        const int32_t entry = $entry(w, i, bits);
        int32_t multiple = $nearest_multiple(entry, gamma2);
        if (hint < end && *hint == i) {
            multiple += entry > multiple * 2 * gamma2 ? 1 : m - 1;
            hint++;
        }
        pending |= $high_part(multiple, m) << held;
        /*@ loop unroll 2; */
        for (held += w1_bits; held >= 8; held -= 8, pending >>= 8)
            $absorb_low_byte(state, pending);
    }
}

//= kernel absorb_high
{
    $absorb_highs(state, w, w, w, ${w.bits}, ${p.gamma2}, $HIGH_PARTS(${p.gamma2}), ${p.w1_bits});
}

//= kernel absorb_hinted
{
//% if arm or riscv
    $absorb_highs(state, w, h + (row ? h[${p.omega - 1} + row] : 0), h + h[${p.omega} + row], ${w.bits},
                  ${p.gamma2}, $HIGH_PARTS(${p.gamma2}), ${p.w1_bits});
//% else
    $absorb_highs(state, w, h + $hint_total(h, ${p.omega}, row), h + $hint_total(h, ${p.omega}, row + 1),
                  ${w.bits}, ${p.gamma2}, $HIGH_PARTS(${p.gamma2}), ${p.w1_bits});
//% endif
}

//= set_highs
$SHARED void $set_highs(const uint8_t *w, uint8_t *result, unsigned bits, int32_t gamma2,
                        int32_t m, unsigned w1_bits)
{
    for (unsigned i = 0; i < 256; i++) {
        const int32_t multiple = $nearest_multiple($entry(w, i, bits), gamma2);
        $set_any_field(result, i, w1_bits, $high_part(multiple, m));
    }
}

//= kernel pack_high
{
    $set_highs(w, result, ${w.bits}, ${p.gamma2}, $HIGH_PARTS(${p.gamma2}), ${p.w1_bits});
}

//= set_lows
/* 2 w0, plus 1 if w1 is not 0. Where the nearest multiple is q - 1, w1 is 0 and w0 is one less. */
$SHARED void $set_lows(const uint8_t *w, uint8_t *w0, int32_t gamma2, unsigned bits,
                       unsigned low_bits)
{
    for (unsigned i = 0; i < 256; i++) {
        const int32_t entry = $entry(w, i, bits);
        const int32_t nearest = $nearest_multiple(entry, gamma2) * 2 * gamma2;
        const int32_t low = 2 * (entry - nearest) + (int32_t)$is_positive(nearest);
        $set_entry(w0, i, low_bits, low - $if_negative($Q - 2 - nearest, 3));
    }
}

//= kernel store_low_bits
{
    $set_lows(w, w0, ${gamma2}, ${w.bits}, ${w0.bits});
}

//= kernel low_bits
{
    $set_lows(w, result, ${gamma2}, ${w.bits}, ${low.bits});
}

//= split_t
/* FIPS 204, Algorithm 35, on t + s2. */
$SHARED void $split_t(uint8_t *t1, uint8_t *t0, const uint8_t *t, const uint8_t *s2,
                      unsigned t_bits, unsigned s_bits, int32_t eta, unsigned d)
{
    for (unsigned i = 0; i < 256; i++) {
        const int32_t sum = $entry(t, i, t_bits) + eta - $any_field(s2, i, s_bits);
        const uint32_t raised = (uint32_t)$residue(sum) + $ones(d - 1);
        $set_any_field(t1, i, 23 - d, raised >> d);
        $set_any_field(t0, i, d, ~raised);
    }
    $DECLASSIFY(t1, 32 * (23 - d));
}

//= kernel power2round
{
    $split_t(t1, t0, t, s2, ${t.bits}, ${s2.bits}, ${s2.top}, ${d});
}

//= kernel subtract_from_low
//% if product.bits == 32
{
    $subtract_from_entries(r, product, index * ${product.count}, ${r.bits}, ${product.count}, 2);
}
//% endif

//= kernel low_norm_below
{
    return $entries_within(r, ${r.bits}, ${2 - 2 * bound}, ${4 * bound - 3});
}

//= find_hints
/* With its lowest bit flipped, the field of e = r + product is 2 e + 1 if w1 is 0, and else 2 e.
   There is no hint just if that lies from 1 - 2 gamma2 to 1 + 2 gamma2. */
$SHARED int $find_hints(uint8_t *h, const uint8_t *r, const void *product, unsigned row,
                        unsigned first, unsigned count, unsigned bits, int32_t gamma2,
                        unsigned omega, unsigned size)
{
    /*@ loop unroll 256; */
    for (unsigned i = first; i != first + count; i++) {
        int32_t e = $signed((uint32_t)$entry(r, i, bits), bits) ^ 1;
        e += 2 * ((const $i32 *)product)[i - first];
        if ($shown((int)$sign_bit($outside(e, 1 - 2 * gamma2, 1 + 2 * gamma2))) &&
            !$insert_hint(h, omega, h + omega + row, h + size - 1, i))
            return 0;
    }
    return 1;
}

//= kernel add_hints
//% if product.bits == 32
{
    return $find_hints(h, r, product, row, index * ${product.count}, ${product.count}, ${r.bits},
                       ${p.gamma2}, ${p.omega}, ${h.size});
}
//% endif
