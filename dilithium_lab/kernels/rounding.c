/* The C of the kernels in rounding.py. */

//= kernel power2round
/* Bounds: t lies in [0, q); t1 takes ${t1.bits} bits, and t0 lies in (-2^${d - 1}, 2^${d - 1}]. */
{
    const unsigned t1_bits = ${t1.bits}, t0_bits = ${t0.bits}, t_bits = ${t.bits};
    const unsigned s_bits = ${s2.bits}, d = ${d};
    const int32_t t0_top = ${t0.top}, eta = ${s2.top};
    for (const uint8_t *end = t + 32 * t_bits; t != end; t += t_bits) {
        uint32_t highs = 0, lows = 0;
        $EACH(i, 8) {
            int32_t sum = $unsigned_at(t, i, t_bits) + eta - $unsigned_at(s2, i, s_bits);
            uint32_t raised = (uint32_t)($freeze(sum) + t0_top - 1);
            $put(t1, i, t1_bits, &highs, raised >> d);
            $put(t0, i, t0_bits, &lows, ~raised & $ones(d));
            $FENCE();
        }
        $DECLASSIFY(t1, t1_bits);
        t1 += t1_bits, t0 += t0_bits, s2 += s_bits;
    }
}

//= HIGH_PARTS
/* The number of high parts, m = (q - 1) / (2 gamma2). */
#define $HIGH_PARTS(gamma2) (($Q - 1u) / (2 * (gamma2)))

//= nearest_short
/* The multiple of 2 gamma2 that is nearest to w in [0, q), from 0 to m; a tie goes down. */
$INLINE uint32_t $nearest_short(int32_t w, uint32_t gamma2)
{
    return $divide((uint32_t)w + gamma2 - 1, 2 * gamma2, $HIGH_PARTS(gamma2));
}

//= upper_product
/* The upper word of a b, plus c. */
$INLINE int32_t $upper_product(int32_t a, int32_t b, int32_t c)
{
//% if dsp
    __asm__("smmla %0, %1, %2, %3" : "=r"(a) : "r"(a), "r"(b), "r"(c));
    return a;
//% else
    return (int32_t)((int64_t)a * b >> 32) + c;
//% endif
}

//= nearest
//% if not (constant_time_long_multiply and (arm or riscv))
$INLINE uint32_t $nearest(int32_t w, uint32_t gamma2)
{
    return $nearest_short(w, gamma2);
}
//% else
/* The same by one long multiply. The reciprocal is just too small, so that a tie goes down, and it
   has enough places for one more than a tie to go up. */
$INLINE uint32_t $nearest(int32_t w, uint32_t gamma2)
{
    const unsigned places = gamma2 > 0x10000 ? 16 : 10;
    const int32_t reciprocal = (int32_t)((((uint64_t)1 << (31 + places)) - 1) / gamma2);
    return (uint32_t)$upper_product(w, reciprocal, (int32_t)1 << (places - 1)) >> places;
}
//% endif

//= high
/* FIPS 204, Algorithm 37. */
$INLINE uint32_t $high(int32_t w, uint32_t gamma2)
{
    const uint32_t m = $HIGH_PARTS(gamma2);
    uint32_t nearest = $nearest(w, gamma2);
    if ((m & (m - 1)) == 0)
        return nearest & (m - 1);
    return (uint32_t)$if_negative((int32_t)(nearest - m), (int32_t)nearest);
}

//= low
/* 2 w0, plus 1 if w1 is not 0. Where the nearest multiple is q - 1, w1 is 0 and w0 is one less. */
$INLINE uint32_t $low(int32_t w, uint32_t gamma2)
{
    uint32_t nearest = $nearest(w, gamma2);
    uint32_t wraps = (uint32_t)$if_negative((int32_t)($HIGH_PARTS(gamma2) - 1 - nearest), 3);
    uint32_t not_zero = $is_positive((int32_t)nearest);
    return 2 * ((uint32_t)w - nearest * $operand(2 * gamma2)) + not_zero - wraps;
}

//= pack_highs
$INLINE void $pack_highs(const uint8_t *w, unsigned bits, unsigned count, uint32_t gamma2,
                         unsigned w1_bits, uint8_t *packed)
{
    const unsigned stride = $STRIDE(bits, w1_bits);
    for (const uint8_t *end = w + count * bits / 8; w != end; w += stride * bits / 8) {
        uint32_t pending = 0;
        $EACH(i, stride)
            $put(packed, i, w1_bits, &pending, $high($unsigned_at(w, i, bits), gamma2));
        packed += stride * w1_bits / 8;
    }
}

//= kernel pack_high
/* Bounds: w lies in [0, q), and each high part takes ${p.w1_bits} bits. */
{
    $pack_highs(w, ${w.bits}, 256, ${p.gamma2}, ${p.w1_bits}, result);
}

//= CHUNK_BYTES
/* Packed high parts pass to the sponge through this many bytes of stack. */
#define $CHUNK_BYTES 24

//= CHUNK
/* The coefficients whose high parts fill most of a chunk. */
#define $CHUNK(w1_bits) ((w1_bits) <= 6 ? 32u : 16u)

//= kernel absorb_high
/* Bounds: w lies in [0, q), and each high part takes ${p.w1_bits} bits. */
{
    const unsigned bits = ${w.bits}, w1_bits = ${p.w1_bits};
    const uint32_t gamma2 = ${p.gamma2};
    const unsigned count = $CHUNK(w1_bits);
    uint8_t chunk[$CHUNK_BYTES];
    for (const uint8_t *end = w + 32 * bits; w != end; w += count * bits / 8) {
        $pack_highs(w, bits, count, gamma2, w1_bits, chunk);
        $shake_absorb(state, chunk, count * w1_bits / 8);
    }
}

//= hinted_change
/* The bits that a hint flips in the high part of a public w (FIPS 204, Algorithm 40). */
$INLINE uint32_t $hinted_change(int32_t w, uint32_t gamma2)
{
    const uint32_t m = $HIGH_PARTS(gamma2);
    uint32_t nearest = $nearest(w, gamma2), high = nearest == m ? 0 : nearest;
    if ((uint32_t)w > nearest * 2 * gamma2)
        return high ^ (high == m - 1 ? 0 : high + 1);
    return high ^ ((high ? high : m) - 1);
}

//= hint_total
/* The number of hints in the first `rows` rows. It stays within h even if h is not well formed. */
$INLINE unsigned $hint_total(const uint8_t *h, unsigned omega, unsigned rows)
{
    const unsigned total = rows ? h[omega + rows - 1] : 0;
    return total < omega ? total : omega;
}

//= kernel absorb_hinted
/* Hints are few, so a chunk is packed without them and then corrected. */
/* Bounds: w lies in [0, q), h is well formed, and row is one of its rows. */
{
    const unsigned bits = ${w.bits}, w1_bits = ${p.w1_bits}, omega = ${p.omega};
    const uint32_t gamma2 = ${p.gamma2};
    const unsigned count = $CHUNK(w1_bits);
    const uint8_t *hint = h + $hint_total(h, omega, row), *end = h + $hint_total(h, omega, row + 1);
    uint8_t chunk[$CHUNK_BYTES];
    for (unsigned first = 0; first < 256; first += count) {
        $pack_highs(w + first / 8 * bits, bits, count, gamma2, w1_bits, chunk);
        for (unsigned n; hint < end && (n = *hint - first) < count; hint++) {
            const unsigned bit = n * w1_bits;
            uint32_t change = $hinted_change($get(w, first + n, bits), gamma2) << bit % 8;
            for (unsigned i = bit / 8; change && i < sizeof chunk; change >>= 8)
                chunk[i++] ^= (uint8_t)change;
        }
        $shake_absorb(state, chunk, count * w1_bits / 8);
    }
}

//= store_low_bits
$INLINE void $store_low_bits(uint8_t *w0, unsigned low_bits, const uint8_t *w,
                             unsigned bits, uint32_t gamma2)
{
    const unsigned stride = $STRIDE(bits, low_bits);
    for (const uint8_t *end = w + 32 * bits; w != end; w += stride * bits / 8) {
        uint32_t pending = 0;
        $EACH(i, stride) {
            uint32_t low = $low($unsigned_at(w, i, bits), gamma2);
            $put(w0, i, low_bits, &pending, low & $ones(low_bits));
            $FENCE();
        }
        w0 += stride * low_bits / 8;
    }
}

//= kernel store_low_bits
/* Bounds: w lies in [0, q), and |w0| <= ${gamma2}. */
{
    $store_low_bits(w0, ${w0.bits}, w, ${w.bits}, ${gamma2});
}

//= kernel low_bits
/* Bounds: w lies in [0, q), and |w0| <= ${gamma2}. */
{
    $store_low_bits(result, ${low.bits}, w, ${w.bits}, ${gamma2});
}

//= kernel subtract_from_low
/* Bounds: twice the difference must fit ${r.bits} signed bits, and index < ${256 // product.count}. */
{
    const unsigned bits = ${r.bits}, count = ${product.count};
    $subtract_from_fields(r + index * (count * bits / 8), bits, product, ${product.bits}, count, 2);
}

//= kernel low_norm_below
/* Bounds: passes if each low part is below ${bound} in size; all 256 are read. */
{
    const unsigned bits = ${r.bits};
    const int32_t bound = ${bound};
    const unsigned stride = $STRIDE(bits, 0);
    int32_t signs = 0;
    for (const uint8_t *end = r + 32 * bits; r != end; r += stride * bits / 8) {
        $EACH(i, stride)
            signs |= $outside($signed_at(r, i, bits), 2 - 2 * bound, 2 * bound - 1);
    }
    return $verdict(signs);
}

//= insert_hint
/* Adds a position after the last of its row, if there is room. `total` is that row's, and `last`
   the last row's. */
$INLINE int $insert_hint(uint8_t *h, unsigned omega, uint8_t *total, const uint8_t *last,
                         unsigned position)
{
    unsigned i = *last;
    if (i >= omega)
        return 0;
    for (; i > *total; i--)
        h[i] = (uint8_t)$barrier(h[i - 1]);
    h[i] = (uint8_t)position;
    for (; total <= last; total++)
        ++*total;
    return 1;
}

//= kernel add_hints
/* With its lowest bit flipped, the field of e = r + product is 2 e + 1 if w1 is 0, and else 2 e.
   There is no hint just if that lies from 1 - 2 gamma2 to 1 + 2 gamma2. */
/* Bounds: index < ${256 // product.count}; it fails rather than write more than ${p.omega} positions. */
{
    const unsigned bits = ${r.bits}, product_bits = ${product.bits}, count = ${product.count};
    const unsigned omega = ${p.omega}, h_size = ${h.size};
    const int32_t gamma2 = ${p.gamma2};
    const unsigned stride = $STRIDE(bits, 0);
    r += index * (count * bits / 8);
    for (unsigned first = index * count, end = first + count; first != end; first += stride) {
        uint32_t hints = 0;
        $EACH(i, stride) {
            int32_t e = $signed_at(r, i, bits) ^ 1;
            e += 2 * $integer_at(product, i, product_bits);
            hints = 2 * hints + $sign_bit($outside(e, 1 - 2 * gamma2, 1 + 2 * gamma2));
        }
        hints = (uint32_t)$barrier((int32_t)(hints << (32 - stride)));
        $DECLASSIFY(&hints, sizeof hints);
        for (unsigned n = first; hints; hints <<= 1, n++)
            if (hints >> 31 && !$insert_hint(h, omega, h + omega + row, h + h_size - 1, n))
                return 0;
        r += stride * bits / 8, product += stride * product_bits / 8;
    }
    return 1;
}

//= hints_decode
/* FIPS 204, Algorithm 21. */
$NOINLINE int $hints_decode(const uint8_t *h, size_t size, unsigned omega)
{
    unsigned i = 0;
    for (const uint8_t *total = h + omega; total != h + size; total++) {
        if (*total < i || *total > omega)
            return 0;
        for (int previous = -1; i < *total; previous = h[i++])
            if (h[i] <= previous)
                return 0;
    }
    for (; i < omega; i++)
        if (h[i])
            return 0;
    return 1;
}

//= kernel hints_are_well_formed
/* Bounds: any ${h.size} bytes; nothing past them is read. */
{
    return $hints_decode(h, ${h.size}, ${p.omega});
}
