/* The twins of kernels/products.py that add shifted copies of packed f. The challenge is public, so
   branches and addresses may depend on it. */

LAB_INLINE unsigned lab_position(const uint8_t *c, unsigned term)
{
    return c[8 + term];
}

/* 1 or -1. */
LAB_INLINE int32_t lab_sign(const uint8_t *c, unsigned term)
{
    return 1 - 2 * (c[term / 8] >> term % 8 & 1);
}

/* Lists the positions of c's negative terms and then the others', and returns where those start. */
LAB_NOINLINE const uint8_t *lab_sort_terms(uint8_t *list, const uint8_t *c, unsigned tau)
{
    uint8_t *positive = list + tau;
    for (uint32_t term = 0, signs = 0; list != positive; term++, signs >>= 1) {
        if (term % 32 == 0)
            signs = lab_load32(c + term / 8);
        if (signs & 1)
            *list++ = c[8 + term];
        else
            *--positive = c[8 + term];
    }
    return positive;
}

/* Adds eight coefficients, from X^first on, times X^position for each listed position. */
LAB_INLINE void lab_scatter(lab_i32 *result, const int32_t *group, unsigned first,
                            const uint8_t *position, const uint8_t *end)
{
    int32_t held[8];
    LAB_EACH(i, 8) held[i] = group[i];
    while (position != end) {
        unsigned start = first + *position++;
        if (start <= 256 - 8) {
            lab_add_eight(result + start, held, 1);
        } else if (start >= 256) {
            lab_add_eight(result + (start - 256), held, -1);
        } else {
            const int32_t *next = group;
            for (; start < 256; start++)
                result[start] += *next++;
            for (start = 0; next != group + 8; start++)
                result[start] -= *next++;
        }
    }
}

LAB_INLINE void lab_add_eight(lab_i32 *f, const int32_t *group, int32_t sign)
{
    LAB_EACH(i, 4) {
        int32_t even = f[2 * i], odd = f[2 * i + 1];
        f[2 * i] = even + sign * group[2 * i], f[2 * i + 1] = odd + sign * group[2 * i + 1];
        LAB_FENCE();
    }
}

/* The shared inner loop of lab_schoolbook_twin. */
typedef struct {
    int32_t group[8];
    unsigned first;
} lab_stretch;

LAB_NOINLINE void lab_scatter_stretch(lab_i32 *result, const lab_stretch *stretch,
                                      const uint8_t *position, const uint8_t *end)
{
    lab_scatter(result, stretch->group, stretch->first, position, end);
}

LAB_INLINE void lab_schoolbook_twin(const uint8_t *c, unsigned tau, const uint8_t *f, unsigned bits,
                                    int32_t top, lab_i32 *result)
{
    uint8_t list[64];
    const uint8_t *positive = lab_sort_terms(list, c, tau);
    lab_stretch stretch;
    lab_clear((uint8_t *)result, 1024);
    for (stretch.first = 0; stretch.first < 256; stretch.first += 8, f += bits) {
        LAB_EACH(i, 8) stretch.group[i] = top - lab_unsigned_at(f, i, bits);
        lab_scatter_stretch(result, &stretch, positive, list + tau);
        LAB_EACH(i, 8) stretch.group[i] = -stretch.group[i];
        lab_scatter_stretch(result, &stretch, list, positive);
    }
}

/* Field i of those that start `shift` < 8 bits into p, for bits <= 18. */
LAB_INLINE int32_t lab_shifted_field(const uint8_t *p, unsigned shift, unsigned i, unsigned bits)
{
    /* As many fields share a word as fit in it at any shifts. */
    const unsigned sharing = bits <= 4 ? 4 : bits <= 10 ? 2 : 1, start = (i - i % sharing) * bits / 8;
    return (int32_t)(lab_load32(p + start) >> shift >> (i * bits - 8 * start) & lab_ones(bits));
}

LAB_INLINE void lab_schoolbook_window_twin(const uint8_t *c, unsigned tau, const uint8_t *f,
                                           unsigned bits, int32_t top, unsigned index,
                                           unsigned count, lab_i32 *result)
{
    /* The last start from which eight fields can be read a word at a time. */
    const unsigned last = (32 * bits - 4 - 7 * bits / 8) * 8 / bits;
    int32_t tops = 0;
    lab_clear((uint8_t *)result, 4 * count);
    for (unsigned term = 0; term < tau; term++) {
        unsigned start = index * count - lab_position(c, term);
        int32_t minus = start < 256 ? -lab_sign(c, term) : lab_sign(c, term);
        lab_i32 *p = result;
        start %= 256;
        while (p != result + count) {
            const uint8_t *bytes = f + start * bits / 8;
            unsigned shift = start * bits % 8;
            if (start <= last) {
                LAB_EACH(i, 8) p[i] += minus * (lab_shifted_field(bytes, shift, i, bits) - top);
                p += 8, start += 8;
            } else {
                LAB_EACH(i, 1) {}
                for (lab_i32 *end = p + 8; p != end;) {
                    *p++ += minus * ((int32_t)lab_field(f, start, bits) - top);
                    if (++start == 256)
                        start = 0, minus = -minus;
                }
            }
        }
    }
    (void)tops;
}
