/* The twins of kernels/rounding.py. */

LAB_INLINE void lab_power2round_twin(uint8_t *t1, unsigned t1_bits, int32_t t1_top, uint8_t *t0,
                                     unsigned t0_bits, int32_t t0_top, const uint8_t *t,
                                     unsigned t_bits, const uint8_t *s2, unsigned s_bits,
                                     int32_t eta, unsigned d)
{
    (void)t1_top;
    for (const uint8_t *end = t + 32 * t_bits; t != end; t += t_bits) {
        uint32_t highs = 0, lows = 0;
        LAB_EACH(i, 8) {
            int32_t sum = lab_unsigned_at(t, i, t_bits) + eta - lab_unsigned_at(s2, i, s_bits);
            uint32_t raised = (uint32_t)(lab_freeze(sum) + t0_top - 1);
            lab_put(t1, i, t1_bits, &highs, raised >> d);
            lab_put(t0, i, t0_bits, &lows, ~raised & lab_ones(d));
            LAB_FENCE();
        }
        LAB_DECLASSIFY(t1, t1_bits);
        t1 += t1_bits, t0 += t0_bits, s2 += s_bits;
    }
}

/* The number of high parts, m = (q - 1) / (2 gamma2). */
#define LAB_HIGH_PARTS(gamma2) ((LAB_Q - 1u) / (2 * (gamma2)))

/* The multiple of 2 gamma2 that is nearest to w in [0, q), from 0 to m; a tie goes down. The
   divisions are of constants, and the products are short. */
LAB_INLINE uint32_t lab_nearest_short(int32_t w, uint32_t gamma2)
{
    const uint32_t step = 2 * gamma2, twos = step & (0 - step), odd = step / twos;
    uint32_t x = (uint32_t)w + gamma2 - 1, estimate;
    /* The reciprocal errs by less than odd / 2^26 for each unit, and (m + 1) odd^2 < 2^26. */
    if (LAB_HIGH_PARTS(gamma2) < 64)
        return x / twos * lab_operand((((uint32_t)1 << 26) + odd - 1) / odd) >> 26;
    estimate = (x >> 8) * (((uint32_t)1 << 28) / step) >> 20;
    return estimate + ((step - 1 - (x - estimate * step)) >> 31);
}

/* The upper word of a b, plus c. */
LAB_INLINE int32_t lab_upper_product(int32_t a, int32_t b, int32_t c)
{
    return (int32_t)((int64_t)a * b >> 32) + c;
}

/* targets: cortex-m4 */
/* The upper word of a b, plus c. */
LAB_INLINE int32_t lab_upper_product(int32_t a, int32_t b, int32_t c)
{
    __asm__("smmla %0, %1, %2, %3" : "=r"(a) : "r"(a), "r"(b), "r"(c));
    return a;
}

/* The same by one long multiply. The reciprocal is just too small, so that a tie goes down, and it
   has enough places for one more than a tie to go up. */
LAB_INLINE uint32_t lab_nearest(int32_t w, uint32_t gamma2)
{
    const unsigned places = gamma2 > 1u << 16 ? 16 : 10;
    const int32_t reciprocal = (int32_t)((((uint64_t)1 << (31 + places)) - 1) / gamma2);
    return (uint32_t)lab_upper_product(w, reciprocal, (int32_t)1 << (places - 1)) >> places;
}

/* targets: cortex-m0plus cortex-m3 */
LAB_INLINE uint32_t lab_nearest(int32_t w, uint32_t gamma2)
{
    return lab_nearest_short(w, gamma2);
}

/* FIPS 204, Algorithm 37. */
LAB_INLINE uint32_t lab_high(int32_t w, uint32_t gamma2)
{
    const uint32_t m = LAB_HIGH_PARTS(gamma2);
    uint32_t nearest = lab_nearest(w, gamma2);
    if ((m & (m - 1)) == 0)
        return nearest & (m - 1);
    return nearest & (uint32_t)(lab_barrier((int32_t)(nearest - m)) >> 31);
}

/* 2 w0, plus 1 if w1 is not 0. Where the nearest multiple is q - 1, w1 is 0 and w0 is one less. */
LAB_INLINE uint32_t lab_low(int32_t w, uint32_t gamma2)
{
    uint32_t nearest = lab_nearest(w, gamma2);
    uint32_t wraps = (uint32_t)(lab_barrier((int32_t)(LAB_HIGH_PARTS(gamma2) - 1 - nearest)) >> 31);
    uint32_t not_zero = (uint32_t)lab_barrier((int32_t)(0 - nearest)) >> 31;
    return 2 * ((uint32_t)w - nearest * lab_operand(2 * gamma2)) + not_zero - (wraps & 3);
}

LAB_INLINE void lab_pack_highs(const uint8_t *w, unsigned bits, unsigned count, uint32_t gamma2,
                               unsigned w1_bits, uint8_t *packed)
{
    const unsigned stride = LAB_STRIDE(bits, w1_bits);
    for (const uint8_t *end = w + count * bits / 8; w != end; w += stride * bits / 8) {
        uint32_t pending = 0;
        LAB_EACH(i, stride)
            lab_put(packed, i, w1_bits, &pending, lab_high(lab_unsigned_at(w, i, bits), gamma2));
        packed += stride * w1_bits / 8;
    }
}

LAB_INLINE void lab_pack_high_twin(const void *w, unsigned bits, uint32_t gamma2, unsigned w1_bits,
                                   void *result)
{
    lab_pack_highs(w, bits, 256, gamma2, w1_bits, result);
}

/* Packed high parts pass to the sponge through this many bytes of stack. */
#define LAB_CHUNK_BYTES 24

/* The coefficients whose high parts fill most of a chunk. */
#define LAB_CHUNK(w1_bits) ((w1_bits) <= 6 ? 32u : 16u)

LAB_INLINE void lab_absorb_high_twin(void *state, const uint8_t *w, unsigned bits, uint32_t gamma2,
                                     unsigned w1_bits)
{
    const unsigned count = LAB_CHUNK(w1_bits);
    uint8_t chunk[LAB_CHUNK_BYTES];
    for (const uint8_t *end = w + 32 * bits; w != end; w += count * bits / 8) {
        lab_pack_highs(w, bits, count, gamma2, w1_bits, chunk);
        lab_shake_absorb(state, chunk, count * w1_bits / 8);
    }
}

/* The bits that a hint flips in the high part of a public w (FIPS 204, Algorithm 40). */
LAB_INLINE uint32_t lab_hinted_change(int32_t w, uint32_t gamma2)
{
    const uint32_t m = LAB_HIGH_PARTS(gamma2);
    uint32_t nearest = lab_nearest(w, gamma2), high = nearest == m ? 0 : nearest;
    if ((uint32_t)w > nearest * 2 * gamma2)
        return high ^ (high == m - 1 ? 0 : high + 1);
    return high ^ ((high ? high : m) - 1);
}

/* Hints are few, so a chunk is packed without them and then corrected. */
LAB_INLINE void lab_absorb_hinted_twin(void *state, const uint8_t *w, unsigned bits,
                                       const uint8_t *h, size_t h_size, unsigned row,
                                       uint32_t gamma2, unsigned w1_bits, unsigned omega)
{
    const unsigned count = LAB_CHUNK(w1_bits);
    const uint8_t *hint = h + (row ? h[omega + row - 1] : 0), *end = h + h[omega + row];
    uint8_t chunk[LAB_CHUNK_BYTES];
    (void)h_size;
    for (unsigned first = 0; first < 256; first += count) {
        lab_pack_highs(w + first / 8 * bits, bits, count, gamma2, w1_bits, chunk);
        for (; hint < end && *hint - first < count; hint++) {
            unsigned bit = (*hint - first) * w1_bits;
            uint32_t change = lab_hinted_change(lab_get(w, *hint, bits), gamma2) << bit % 8;
            for (uint8_t *p = chunk + bit / 8; change; change >>= 8)
                *p++ ^= (uint8_t)change;
        }
        lab_shake_absorb(state, chunk, count * w1_bits / 8);
    }
}

LAB_INLINE void lab_store_low_bits_twin(uint8_t *w0, unsigned low_bits, const uint8_t *w,
                                        unsigned bits, uint32_t gamma2)
{
    const unsigned stride = LAB_STRIDE(bits, low_bits);
    for (const uint8_t *end = w + 32 * bits; w != end; w += stride * bits / 8) {
        uint32_t pending = 0;
        LAB_EACH(i, stride) {
            uint32_t low = lab_low(lab_unsigned_at(w, i, bits), gamma2);
            lab_put(w0, i, low_bits, &pending, low & lab_ones(low_bits));
            LAB_FENCE();
        }
        w0 += stride * low_bits / 8;
    }
}

LAB_INLINE void lab_low_bits_twin(const void *w, unsigned bits, unsigned low_bits, uint32_t gamma2,
                                  void *result)
{
    lab_store_low_bits_twin(result, low_bits, w, bits, gamma2);
}

LAB_INLINE void lab_subtract_from_low_twin(uint8_t *r, unsigned bits, const void *product,
                                           unsigned product_bits, unsigned count, unsigned index)
{
    lab_subtract_from_fields(r + index * (count * bits / 8), bits, product, product_bits, count, 2);
}

LAB_INLINE int lab_low_norm_below_twin(const uint8_t *r, unsigned bits, int32_t bound)
{
    const unsigned stride = LAB_STRIDE(bits, 0);
    int32_t signs = 0;
    for (const uint8_t *end = r + 32 * bits; r != end; r += stride * bits / 8) {
        LAB_EACH(i, stride)
            signs |= lab_outside(lab_signed_at(r, i, bits), 2 - 2 * bound, 2 * bound - 1);
    }
    return lab_verdict(signs);
}

/* Adds a position after the last of its row, if there is room. `total` is that row's, and `last`
   the last row's. */
LAB_INLINE int lab_insert_hint(uint8_t *h, unsigned omega, uint8_t *total, const uint8_t *last,
                               unsigned position)
{
    if (*last == omega)
        return 0;
    for (unsigned i = *last; i > *total; i--)
        h[i] = (uint8_t)lab_barrier(h[i - 1]);
    h[*total] = (uint8_t)position;
    for (; total <= last; total++)
        ++*total;
    return 1;
}

/* With its lowest bit flipped, the field of e = r + product is 2 e + 1 if w1 is 0, and else 2 e.
   There is no hint just if that lies from 1 - 2 gamma2 to 1 + 2 gamma2. */
LAB_INLINE int lab_add_hints_twin(uint8_t *h, size_t h_size, const uint8_t *r, unsigned bits,
                                  const uint8_t *product, unsigned product_bits, unsigned count,
                                  unsigned row, unsigned index, int32_t gamma2, unsigned omega)
{
    const unsigned stride = LAB_STRIDE(bits, 0);
    r += index * (count * bits / 8);
    for (unsigned first = index * count, end = first + count; first != end; first += stride) {
        uint32_t hints = 0;
        LAB_EACH(i, stride) {
            int32_t e = lab_signed_at(r, i, bits) ^ 1;
            e += 2 * lab_integer_at(product, i, product_bits);
            hints = 2 * hints + ((uint32_t)lab_outside(e, 1 - 2 * gamma2, 1 + 2 * gamma2) >> 31);
        }
        hints = (uint32_t)lab_barrier((int32_t)(hints << (32 - stride)));
        LAB_DECLASSIFY(&hints, sizeof hints);
        for (unsigned n = first; hints; hints <<= 1, n++)
            if (hints >> 31 && !lab_insert_hint(h, omega, h + omega + row, h + h_size - 1, n))
                return 0;
        r += stride * bits / 8, product += stride * product_bits / 8;
    }
    return 1;
}

/* FIPS 204, Algorithm 21. */
LAB_NOINLINE int lab_hints_decode(const uint8_t *h, size_t size, unsigned omega)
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

LAB_INLINE int lab_hints_are_well_formed_twin(const void *h, size_t size, unsigned omega)
{
    return lab_hints_decode(h, size, omega);
}
