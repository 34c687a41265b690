/* The twins of kernels/products.py that add shifted copies of f. The challenge is public, so
   branches and addresses may depend on it. */

LAB_INLINE unsigned lab_position(const uint8_t *c, unsigned term)
{
    return c[8 + term];
}

/* 1 or -1. */
LAB_INLINE int32_t lab_term_sign(const uint8_t *c, unsigned term)
{
    return 1 - 2 * (c[term / 8] >> term % 8 & 1);
}

LAB_INLINE void lab_schoolbook_twin(const uint8_t *c, unsigned tau, const uint8_t *f, unsigned bits,
                                    int32_t top, lab_i32 *result)
{
    lab_clear((uint8_t *)result, 1024);
    for (unsigned first = 0; first < 256; first += 8, f += bits) {
        int32_t group[8];
        LAB_EACH(i, 8) group[i] = top - lab_unsigned_at(f, i, bits);
        for (unsigned term = 0; term < tau; term++) {
            unsigned start = first + lab_position(c, term);
            int32_t sign = lab_term_sign(c, term);
            for (unsigned i = 0; i < 8; i++)
                result[(start + i) % 256] += (start + i < 256 ? sign : -sign) * group[i];
        }
    }
}

LAB_INLINE void lab_schoolbook_window_twin(const uint8_t *c, unsigned tau, const uint8_t *f,
                                           unsigned bits, int32_t top, unsigned index,
                                           unsigned count, lab_i32 *result)
{
    lab_clear((uint8_t *)result, 4 * count);
    for (unsigned term = 0; term < tau; term++) {
        unsigned start = 256 + index * count - lab_position(c, term);
        int32_t sign = lab_term_sign(c, term);
        for (unsigned i = 0; i < count; i++)
            result[i] += (start + i < 256 ? -sign : sign) * (top - (int32_t)lab_field(f, (start + i) % 256, bits));
    }
}

LAB_INLINE void lab_set_table(void *table, unsigned i, unsigned bits, int32_t entry)
{
    if (bits == 8)
        ((uint8_t *)table)[i] = (uint8_t)entry;
    else
        ((lab_u16 *)table)[i] = (uint16_t)entry;
}

LAB_INLINE int32_t lab_table_at(const void *table, unsigned i, unsigned bits)
{
    return bits == 8 ? ((const uint8_t *)table)[i] : ((const lab_u16 *)table)[i];
}

LAB_INLINE void lab_lane_table_twin(const uint8_t *f, unsigned bits, int32_t top, uint8_t *result)
{
    const int32_t bound = top ? top : (int32_t)lab_ones(bits);
    const unsigned stride = LAB_STRIDE(bits, 0), lane = 16 * 2 * bound < 256 ? 8 : 16;
    for (uint8_t *p = result; p != result + 32 * lane; p += stride * lane / 8) {
        LAB_EACH(i, stride) lab_set_table(p, i, lane, bound + top - lab_unsigned_at(f, i, bits));
        f += stride * bits / 8;
    }
    for (unsigned i = 0; i < 16; i++)
        lab_set_table(result, 256 + i, lane, 2 * bound - lab_table_at(result, i, lane));
}

LAB_INLINE void lab_lanes_window_twin(const uint8_t *c, unsigned tau, const uint8_t *f, unsigned lane,
                                      int32_t bound, unsigned index, unsigned count, uint8_t *result)
{
    for (unsigned n = 0; n < count; n++) {
        int32_t sum = 0;
        for (unsigned term = 0; term < tau; term++) {
            unsigned start = 256 + index * count + n - lab_position(c, term);
            sum += (start < 256 ? -1 : 1) * lab_term_sign(c, term) * (lab_table_at(f, start % 256, lane) - bound);
        }
        lab_set_integer(result, n, 2 * lane, sum);
    }
}
