/* One window of the NTT of a packed polynomial: fold it down to the window, then transform. */

/* A weight of the fold, times 2^32. */
typedef int32_t lab_weight;

/* targets: cortex-m0plus cortex-m3 */
/* A weight of the fold in (-q/2, q/2), and round(2^16 value / q). */
typedef struct {
    int32_t value, ratio;
} lab_weight;

/* A sum of up to 15 weighted fields of up to 20 bits, times 2^32. */
typedef int64_t lab_sum;

/* targets: cortex-m0plus cortex-m3 */
/* A sum of up to 15 weighted fields of up to 20 bits: its low word, and its quotient by q, which
   errs by less than 16.5 for each field. So the remainder fits in a word. On the Cortex-M3 this
   takes fewer cycles than a long multiply would, so it serves public data too. */
typedef struct {
    int32_t low, quotient;
} lab_sum;

LAB_INLINE lab_sum lab_sum_of(int32_t a)
{
    return (int64_t)((uint64_t)(uint32_t)a << 32);
}

/* targets: cortex-m0plus cortex-m3 */
LAB_INLINE lab_sum lab_sum_of(int32_t a)
{
    lab_sum sum = {a, 0};
    return sum;
}

LAB_INLINE void lab_sum_add(lab_sum *sum, uint32_t field, unsigned bits, const lab_weight *weight)
{
    (void)bits;
    *sum += (int64_t)(int32_t)field * *weight;
}

/* targets: cortex-m4 */
LAB_INLINE void lab_sum_add(lab_sum *sum, uint32_t field, unsigned bits, const lab_weight *weight)
{
    (void)bits;
    __asm__("smlal %Q0, %R0, %1, %2" : "+r"(*sum) : "r"(field), "r"(*weight));
}

/* targets: cortex-m0plus cortex-m3 */
LAB_INLINE void lab_sum_add(lab_sum *sum, uint32_t field, unsigned bits, const lab_weight *weight)
{
    if (bits > 4)
        sum->quotient = lab_barrier(sum->quotient + ((int32_t)(field >> 4) * weight->ratio >> 12));
    sum->low = lab_barrier((int32_t)((uint32_t)sum->low + field * (uint32_t)weight->value));
}

LAB_INLINE int32_t lab_sum_reduce(lab_sum sum, unsigned bits)
{
    (void)bits;
    return lab_mont_reduce(sum);
}

/* targets: cortex-m0plus cortex-m3 */
LAB_INLINE int32_t lab_sum_reduce(lab_sum sum, unsigned bits)
{
    return lab_reduce(bits > 4 ? lab_less_q(sum.low, sum.quotient) : sum.low);
}

/* Two neighbouring coefficients of the fold, which share the loads of the weights. */
LAB_INLINE void lab_fold_pair(lab_i32 *out, const uint8_t *group, unsigned i, int32_t base,
                              const lab_weight *weights, unsigned count, unsigned bits)
{
    lab_sum even = lab_sum_of(base - (int32_t)lab_field(group, i, bits));
    lab_sum odd = lab_sum_of(base - (int32_t)lab_field(group, i + 1, bits));
    LAB_UNROLL
    for (unsigned j = 1; j < 256 / count; j++) {
        const uint8_t *term = group + j * (count * bits / 8);
        lab_weight weight;
        uint32_t first, second;
        LAB_FENCE();
        weight = weights[j];
        first = lab_field(term, i, bits), second = lab_field(term, i + 1, bits);
        lab_sum_add(&even, first, bits, &weight);
        lab_sum_add(&odd, second, bits, &weight);
    }
    LAB_FENCE();
    out[i] = lab_sum_reduce(even, bits);
    out[i + 1] = lab_sum_reduce(odd, bits);
    LAB_FENCE();
}

/* f modulo X^count - r, where f[n] = offset - field n, given the weights for r. `base` is what
   the offset adds to each coefficient. */
LAB_INLINE void lab_fold(lab_i32 *out, const uint8_t *packed, int32_t base,
                         const lab_weight *weights, unsigned count, unsigned bits)
{
    for (const lab_i32 *end = out + count; out != end; out += LAB_GROUP(bits)) {
        LAB_UNROLL
        for (unsigned i = 0; i < LAB_GROUP(bits); i += 2)
            lab_fold_pair(out, packed, i, base, weights, count, bits);
        packed += LAB_GROUP(bits) * bits / 8;
    }
}

/* targets: cortex-m0plus */
/* f modulo X^count - r. With few registers, it is best to add one weight's terms at a time. */
LAB_INLINE void lab_fold(lab_i32 *out, const uint8_t *packed, int32_t base,
                         const lab_weight *weights, unsigned count, unsigned bits)
{
    const lab_i32 *end = out + count;
    for (lab_i32 *p = out; p != end; p += LAB_GROUP(bits), packed += LAB_GROUP(bits) * bits / 8) {
        LAB_UNROLL
        for (unsigned i = 0; i < LAB_GROUP(bits); i++)
            p[i] = base - (int32_t)lab_field(packed, i, bits);
    }
    for (const lab_weight *last = weights + 256 / count - 1; weights != last;) {
        const lab_weight weight = *++weights;
        for (lab_i32 *p = out; p != end; p += LAB_GROUP(bits)) {
            LAB_UNROLL
            for (unsigned i = 0; i < LAB_GROUP(bits); i++) {
                lab_sum sum = lab_sum_of(0);
                lab_sum_add(&sum, lab_field(packed, i, bits), bits, &weight);
                p[i] += bits > 4 ? lab_less_q(sum.low, sum.quotient) : sum.low;
                LAB_FENCE();
            }
            packed += LAB_GROUP(bits) * bits / 8;
        }
    }
    for (lab_i32 *p = out; p != end; p++)
        *p = lab_reduce(*p);
}

/* Entries count index onward of the NTT of f, where f[n] = offset - field n of `packed`, for
   count = 16, 32, 64 or 128, bits = 3, 4, 18 or 20, and 0 <= offset < 2^bits. Results are below
   16 q in size. */
LAB_INLINE void lab_ntt_window(lab_i32 *out, unsigned count, unsigned index, const uint8_t *packed,
                               unsigned bits, int32_t offset, int secret)
{
    const lab_weight *weights = NULL;
    lab_sum offsets = lab_sum_of(0);
    LAB_CASE(count == 16) weights = lab_weights_16 + 16 * index;
    LAB_CASE(count == 32) weights = lab_weights_32 + 8 * index;
    LAB_CASE(count == 64) weights = lab_weights_64 + 4 * index;
    LAB_CASE(count == 128) weights = lab_weights_128 + 2 * index;
    lab_sum_add(&offsets, (uint32_t)offset, bits, weights);
    lab_fold(out, packed, lab_sum_reduce(offsets, bits), weights, count, bits);
    lab_ntt_layers(out, count, 256 / count + index, secret);
}
