/* One window of the NTT of a packed polynomial: fold it down to the window, then transform. */

//= weight
//% if not tables.long_sums(target)
/* A weight of the fold in (-q/2, q/2), and round(2^16 value / q). */
typedef struct {
    int32_t value, ratio;
} $weight;
//% else
/* A weight of the fold, times 2^32. */
typedef int32_t $weight;
//% endif

//= weights_16
/* For each window of 16, with root r: 1 + r + r^2 + ..., then -r, -r^2, ... */
static const $weight $weights_16[] = {
${tables.weights(16, target) | rows}
};

//= weights_32
/* For each window of 32, with root r: 1 + r + r^2 + ..., then -r, -r^2, ... */
static const $weight $weights_32[] = {
${tables.weights(32, target) | rows}
};

//= weights_64
/* For each window of 64, with root r: 1 + r + r^2 + ..., then -r, -r^2, ... */
static const $weight $weights_64[] = {
${tables.weights(64, target) | rows}
};

//= weights_128
/* For each window of 128, with root r: 1 + r + r^2 + ..., then -r, -r^2, ... */
static const $weight $weights_128[] = {
${tables.weights(128, target) | rows}
};

//= sum
//% if not tables.long_sums(target)
/* A sum of up to 15 weighted fields of up to 20 bits: its low word, and its quotient by q, which
   errs by less than 16.5 for each field. So the remainder fits in a word. On the Cortex-M3 this
   takes fewer cycles than a long multiply would, so it serves public data too. */
typedef struct {
    int32_t low, quotient;
} $sum;
//% else
/* A sum of up to 15 weighted fields of up to 20 bits, times 2^32. */
typedef int64_t $sum;
//% endif

//= sum_of
$INLINE $sum $sum_of(int32_t a)
{
//% if not tables.long_sums(target)
    $sum sum = {a, 0};
    return sum;
//% else
    return (int64_t)((uint64_t)(uint32_t)a << 32);
//% endif
}

//= sum_add
$INLINE void $sum_add($sum *sum, uint32_t field, unsigned bits, const $weight *weight)
{
//% if dsp
    (void)bits;
    __asm__("smlal %Q0, %R0, %1, %2" : "+r"(*sum) : "r"(field), "r"(*weight));
//% elif not tables.long_sums(target)
    if (bits > 4)
        sum->quotient = $barrier(sum->quotient + ((int32_t)(field >> 4) * weight->ratio >> 12));
    sum->low = $barrier((int32_t)((uint32_t)sum->low + field * (uint32_t)weight->value));
//% else
    (void)bits;
    *sum += (int64_t)(int32_t)field * *weight;
//% endif
}

//= sum_reduce
$INLINE int32_t $sum_reduce($sum sum, unsigned bits)
{
//% if not tables.long_sums(target)
    return $reduce(bits > 4 ? $less_q(sum.low, sum.quotient) : sum.low);
//% else
    (void)bits;
    return $mont_reduce(sum);
//% endif
}

//= fold_pair
/* Two neighbouring coefficients of the fold, which share the loads of the weights. */
$INLINE void $fold_pair($i32 *out, const uint8_t *group, unsigned i, int32_t base,
                        const $weight *weights, unsigned count, unsigned bits)
{
    $sum even = $sum_of(base - (int32_t)$field(group, i, bits));
    $sum odd = $sum_of(base - (int32_t)$field(group, i + 1, bits));
    $UNROLL
    for (unsigned j = 1; j < 256 / count; j++) {
        const uint8_t *term = group + j * (count * bits / 8);
        $weight weight;
        uint32_t first, second;
        $FENCE();
        weight = weights[j];
        first = $field(term, i, bits), second = $field(term, i + 1, bits);
        $sum_add(&even, first, bits, &weight);
        $sum_add(&odd, second, bits, &weight);
    }
    $FENCE();
    out[i] = $sum_reduce(even, bits);
    out[i + 1] = $sum_reduce(odd, bits);
    $FENCE();
}

//= fold
//% if thumb1
/* f modulo X^count - r. With few registers, it is best to add one weight's terms at a time. */
$INLINE void $fold($i32 *out, const uint8_t *packed, int32_t base,
                   const $weight *weights, unsigned count, unsigned bits)
{
    const $i32 *end = out + count;
    for ($i32 *p = out; p != end; p += $GROUP(bits), packed += $GROUP(bits) * bits / 8) {
        $UNROLL
        for (unsigned i = 0; i < $GROUP(bits); i++)
            p[i] = base - (int32_t)$field(packed, i, bits);
    }
    for (const $weight *last = weights + 256 / count - 1; weights != last;) {
        const $weight weight = *++weights;
        for ($i32 *p = out; p != end; p += $GROUP(bits)) {
            $UNROLL
            for (unsigned i = 0; i < $GROUP(bits); i++) {
                $sum sum = $sum_of(0);
                $sum_add(&sum, $field(packed, i, bits), bits, &weight);
                p[i] += bits > 4 ? $less_q(sum.low, sum.quotient) : sum.low;
                $FENCE();
            }
            packed += $GROUP(bits) * bits / 8;
        }
    }
    for ($i32 *p = out; p != end; p++)
        *p = $reduce(*p);
}
//% else
/* f modulo X^count - r, where f[n] = offset - field n, given the weights for r. `base` is what
   the offset adds to each coefficient. */
$INLINE void $fold($i32 *out, const uint8_t *packed, int32_t base,
                   const $weight *weights, unsigned count, unsigned bits)
{
    for (const $i32 *end = out + count; out != end; out += $GROUP(bits)) {
        $UNROLL
        for (unsigned i = 0; i < $GROUP(bits); i += 2)
            $fold_pair(out, packed, i, base, weights, count, bits);
        packed += $GROUP(bits) * bits / 8;
    }
}
//% endif

//= ntt_window
/* Entries count index onward of the NTT of f, where f[n] = offset - field n of `packed`, for
   count = 16, 32, 64 or 128, bits <= 20, and 0 <= offset < 2^bits. `weights` is the table for that
   count. Results are below 16 q in size. */
$INLINE void $ntt_window($i32 *out, unsigned count, unsigned index, const uint8_t *packed,
                         unsigned bits, int32_t offset, const $weight *weights)
{
    $sum offsets = $sum_of(0);
    weights += 256 / count * index;
    $sum_add(&offsets, (uint32_t)offset, bits, weights);
    $fold(out, packed, $sum_reduce(offsets, bits), weights, count, bits);
    $ntt_layers(out, count, 256 / count + index);
}

//= wide_window
/* For the z of a custom set, whose fields are too wide for lab_ntt_window's short products. It
   folds by Horner's rule, modulo X^count - zetas[node / 2], or plus that for an odd node. */
$INLINE void $wide_window($i32 *out, unsigned count, unsigned node, const uint8_t *f,
                          unsigned bits, int32_t top)
{
    const int32_t sign = node % 2 ? -1 : 1;
    for (unsigned i = 0; i < count; i++) {
        int32_t sum = 0;
        for (unsigned n = 256 - count + i; n < 256; n -= count) {
            sum = sign * $times(sum, &$zetas[node / 2]);
            sum += top - (int32_t)$field(f, n, bits);
        }
        out[i] = $reduce(sum);
    }
    $ntt_layers(out, count, node);
}
