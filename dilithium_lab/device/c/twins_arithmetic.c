/* The twins of kernels/arithmetic.py.

   At 32 bits, an entry in the NTT domain is at most 16 q in size. A product of two of them is at
   most q, and one with an entry of A is below 0.54 q, so a row's l <= 15 products and that of c t1
   are summed with no reduction. */

LAB_INLINE void lab_unpack_scaled_twin(const uint8_t *f, unsigned bits, int32_t top, unsigned d,
                                       lab_i32 *result)
{
    const unsigned stride = LAB_STRIDE(bits, 0);
    for (const lab_i32 *end = result + 256; result != end; result += stride) {
        LAB_EACH(i, stride) result[i] = (top - lab_unsigned_at(f, i, bits)) * ((int32_t)1 << d);
        f += stride * bits / 8;
    }
}

LAB_INLINE void lab_unpack_twin(const uint8_t *f, unsigned bits, int32_t top, lab_i32 *result)
{
    lab_unpack_scaled_twin(f, bits, top, 0, result);
}

LAB_INLINE void lab_pack_twin(uint8_t *packed, unsigned bits, int32_t top, const lab_i32 *f)
{
    const unsigned stride = LAB_STRIDE(bits, 0);
    for (const lab_i32 *end = f + 256; f != end; f += stride, packed += stride * bits / 8) {
        uint32_t pending = 0;
        LAB_EACH(i, stride)
            lab_put(packed, i, bits, &pending, (uint32_t)(top - f[i]) & lab_ones(bits));
    }
}

LAB_INLINE void lab_ntt_twin(const void *f, lab_i32 *result, int secret)
{
    (void)f;
    lab_ntt(result, secret);
}

/* For the z of a custom set, whose fields are too wide for lab_ntt_window's short products. It
   folds by Horner's rule, modulo X^count - zetas[node / 2], or plus that for an odd node. */
LAB_INLINE void lab_wide_window(lab_i32 *out, unsigned count, unsigned node, const uint8_t *f,
                                unsigned bits, int32_t top, int secret)
{
    const int32_t sign = node % 2 ? -1 : 1;
    for (unsigned i = 0; i < count; i++) {
        int32_t sum = 0;
        for (unsigned n = 256 - count + i; n < 256; n -= count) {
            sum = sign * lab_times(sum, &lab_zetas[node / 2], secret);
            sum += top - (int32_t)lab_field(f, n, bits);
        }
        out[i] = lab_reduce(sum);
    }
    lab_ntt_layers(out, count, node, secret);
}

LAB_INLINE void lab_ntt_window_twin(const uint8_t *f, unsigned bits, int32_t top, unsigned index,
                                    unsigned count, lab_i32 *result, int secret)
{
    if (bits <= 20)
        lab_ntt_window(result, count, index, f, bits, top, secret);
    else
        lab_wide_window(result, count, 256 / count + index, f, bits, top, secret);
}

/* Stores f at another width. Unless `reduce` is set, its entries must fit as they are. */
LAB_INLINE void lab_repack(const uint8_t *f, unsigned from, unsigned to, uint8_t *result,
                           int reduce)
{
    const unsigned stride = LAB_STRIDE(from, to);
    for (const uint8_t *end = f + 32 * from; f != end; f += stride * from / 8) {
        uint32_t pending = 0;
        LAB_EACH(i, stride) {
            int32_t entry = lab_unsigned_at(f, i, from);
            lab_put(result, i, to, &pending, (uint32_t)(reduce ? lab_fit(entry, to) : entry));
        }
        result += stride * to / 8;
    }
}

LAB_INLINE void lab_convert_twin(const void *f, unsigned from, unsigned to, void *result)
{
    lab_repack(f, from, to, result, to < from);
}

LAB_INLINE void lab_narrow_twin(const void *f, unsigned bits, void *result)
{
    lab_convert_twin(f, 32, bits, result);
}

/* What a run of products keeps in registers. */
typedef struct {
    int32_t q, minus_q_inverse, zero;
} lab_running;

LAB_INLINE lab_running lab_start_running(void)
{
    lab_running running;
    running.q = lab_q(), running.zero = 0;
    running.minus_q_inverse = lab_barrier((int32_t)(0u - LAB_Q_INVERSE));
    return running;
}

/* total + a b / 2^32 modulo q, within the bounds of lab_mont_mul. */
LAB_INLINE int32_t lab_mont_add(lab_running *running, int32_t total, int32_t a, int32_t b,
                                int secret)
{
    (void)running;
    return total + lab_mont_mul(a, b, secret);
}

/* targets: cortex-m4 */
#define LAB_MAY_MULTIPLY_LONG(secret) 1

/* targets: cortex-m3 */
#define LAB_MAY_MULTIPLY_LONG(secret) (!(secret))

/* targets: cortex-m3 cortex-m4 */
/* total + a b / 2^32 modulo q, within the bounds of lab_mont_mul. The total is the upper word of a
   long sum, whose lower word the reduction clears again. */
LAB_INLINE int32_t lab_mont_add(lab_running *running, int32_t total, int32_t a, int32_t b,
                                int secret)
{
    if (!LAB_MAY_MULTIPLY_LONG(secret))
        return total + lab_mont_mul(a, b, secret);
    __asm__("smlal %0, %1, %2, %3\n mul %2, %0, %4\n smlal %0, %1, %2, %5"
            : "+&r"(running->zero), "+&r"(total), "+&r"(a)
            : "r"(b), "r"(running->minus_q_inverse), "r"(running->q));
    return total;
}

/* total + a b / 2^32, as a representative that fits in `bits` bits. */
LAB_INLINE int32_t lab_add_product(lab_running *running, int32_t total, unsigned bits, int32_t a,
                                   int32_t b, int secret)
{
    total = lab_mont_add(running, total, a, b, secret);
    if (bits == 32)
        return total;
    /* The sum is at least -q, so rounding the quotient down leaves nothing negative. */
    return bits == 24 ? total - (total >> 23) * running->q : lab_freeze(total);
}

LAB_INLINE void lab_multiply_add(uint8_t *total, unsigned bits, const uint8_t *a, unsigned a_bits,
                                 const uint8_t *v, unsigned v_bits, int secret)
{
    const unsigned stride = LAB_STRIDE(bits, a_bits | v_bits);
    lab_running running = lab_start_running();
    for (const uint8_t *end = total + 32 * bits; total != end; total += stride * bits / 8) {
        uint32_t pending = 0;
        LAB_EACH(i, stride) {
            int32_t sum = lab_add_product(&running, lab_unsigned_at(total, i, bits), bits,
                                          lab_unsigned_at(a, i, a_bits),
                                          lab_unsigned_at(v, i, v_bits), secret);
            lab_put(total, i, bits, &pending, (uint32_t)sum);
            LAB_FENCE();
        }
        a += stride * a_bits / 8, v += stride * v_bits / 8;
    }
}

LAB_INLINE void lab_multiply_add_twin(void *total, unsigned bits, const void *a, unsigned a_bits,
                                      const void *v, unsigned v_bits, int secret)
{
    lab_multiply_add(total, bits, a, a_bits, v, v_bits, secret);
}

/* targets: cortex-m3 cortex-m4 */
/* Two words at once, which the compiler would load one by one. */
LAB_INLINE const uint8_t *lab_load_pair(const uint8_t *p, int32_t *even, int32_t *odd)
{
    __asm__ volatile("ldrd %1, %2, [%0], #8" : "+r"(p), "=&r"(*even), "=&r"(*odd) : : "memory");
    return p;
}

/* targets: cortex-m3 cortex-m4 */
LAB_INLINE void lab_multiply_add_twin(uint8_t *total, unsigned bits, const uint8_t *a,
                                      unsigned a_bits, const uint8_t *v, unsigned v_bits,
                                      int secret)
{
    lab_running running = lab_start_running();
    if (bits != 32 || a_bits != 32 || v_bits != 32 || !LAB_MAY_MULTIPLY_LONG(secret)) {
        lab_multiply_add(total, bits, a, a_bits, v, v_bits, secret);
        return;
    }
    for (const uint8_t *end = total + 1024; total != end;) {
        LAB_UNROLL_FOR_SPEED
        for (unsigned i = 0; i < 4; i++) {
            int32_t a0, a1, v0, v1, t0, t1;
            a = lab_load_pair(a, &a0, &a1), v = lab_load_pair(v, &v0, &v1);
            __asm__ volatile("ldrd %0, %1, [%2]" : "=&r"(t0), "=&r"(t1) : "r"(total) : "memory");
            t0 = lab_mont_add(&running, t0, a0, v0, secret);
            t1 = lab_mont_add(&running, t1, a1, v1, secret);
            __asm__ volatile("strd %1, %2, [%0], #8" : "+r"(total) : "r"(t0), "r"(t1) : "memory");
        }
    }
}

LAB_INLINE void lab_inverse_ntt_twin(const void *f, unsigned bits, void *result, int secret)
{
    (void)f;
    lab_inverse_ntt(result, bits, secret);
}

LAB_INLINE void lab_inverse_ntt_wide_twin(const void *f, unsigned bits, void *wide, void *result,
                                          int secret)
{
    lab_repack(f, bits, 32, wide, 0);
    lab_inverse_ntt(wide, 32, secret);
    lab_repack(wide, 32, bits, result, 0);
}

/* It goes downward, so that a 16-bit product is read before its place is written. */
LAB_INLINE void lab_add_twin(const void *product, unsigned bits, unsigned count, const lab_i32 *y,
                             lab_i32 *result)
{
    const unsigned stride = LAB_STRIDE(bits, 0);
    const uint8_t *group = (const uint8_t *)product + count * bits / 8;
    y += count;
    for (lab_i32 *z = result + count; z != result;) {
        z -= stride, y -= stride, group -= stride * bits / 8;
        LAB_EACH(i, stride) {
            unsigned n = stride - 1 - i;
            z[n] = lab_integer_at(group, n, bits) + y[n];
        }
        LAB_FENCE();
    }
}

/* Subtracts `factor` times each of `count` integers from packed fields, modulo 2^bits. */
LAB_INLINE void lab_subtract_from_fields(uint8_t *fields, unsigned bits, const uint8_t *product,
                                         unsigned product_bits, unsigned count, uint32_t factor)
{
    const unsigned stride = LAB_STRIDE(bits, 0);
    for (const uint8_t *end = fields + count * bits / 8; fields != end;) {
        uint32_t pending = 0;
        LAB_EACH(i, stride) {
            uint32_t field = bits == 32 ? ((lab_u32 *)fields)[i] : lab_peek(fields, i, bits);
            field -= factor * (uint32_t)lab_integer_at(product, i, product_bits);
            lab_put(fields, i, bits, &pending, field & lab_ones(bits));
        }
        fields += stride * bits / 8, product += stride * product_bits / 8;
    }
}

LAB_INLINE void lab_add_to_packed_twin(uint8_t *z, unsigned bits, int32_t top, const void *product,
                                       unsigned product_bits, unsigned count, unsigned index)
{
    (void)top;
    lab_subtract_from_fields(z + index * (count * bits / 8), bits, product, product_bits, count, 1);
}

LAB_INLINE void lab_add_scaled_twin(uint8_t *w, unsigned bits, const uint8_t *product,
                                    unsigned product_bits, unsigned count, unsigned index,
                                    unsigned d)
{
    const unsigned stride = LAB_STRIDE(bits, 0);
    w += index * (count * bits / 8);
    for (const uint8_t *end = w + count * bits / 8; w != end; w += stride * bits / 8) {
        uint32_t pending = 0;
        LAB_EACH(i, stride) {
            int32_t scaled = lab_integer_at(product, i, product_bits) * ((int32_t)1 << d);
            int32_t sum = lab_freeze(lab_unsigned_at(w, i, bits) + scaled);
            lab_put(w, i, bits, &pending, (uint32_t)sum);
        }
        product += stride * product_bits / 8;
    }
}

LAB_INLINE int lab_norm_below_twin(const uint8_t *f, unsigned bits, unsigned count, int32_t bound)
{
    const unsigned stride = LAB_STRIDE(bits, 0);
    int32_t signs = 0;
    for (const uint8_t *end = f + count * bits / 8; f != end; f += stride * bits / 8) {
        LAB_EACH(i, stride) signs |= lab_outside(lab_integer_at(f, i, bits), 1 - bound, bound - 1);
    }
    return lab_verdict(signs);
}

LAB_INLINE int lab_packed_norm_below_twin(const uint8_t *f, unsigned bits, int32_t top,
                                          int32_t bound)
{
    const unsigned stride = LAB_STRIDE(bits, 0);
    int32_t signs = 0;
    for (const uint8_t *end = f + 32 * bits; f != end; f += stride * bits / 8) {
        LAB_EACH(i, stride) {
            int32_t field = lab_unsigned_at(f, i, bits);
            signs |= top < bound ? top + bound - 1 - field
                                 : lab_outside(field, top - bound + 1, top + bound - 1);
        }
    }
    return lab_verdict(signs);
}
