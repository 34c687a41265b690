/* The C of the kernels in arithmetic.py.

   At 32 bits, an entry in the NTT domain is at most 16 q in size. A product of two of them is at
   most q, and one with an entry of A is below 0.54 q, so a row's l <= 15 products and that of c t1
   are summed with no reduction. */

//= unpack_scaled
$INLINE void $unpack_scaled(const uint8_t *f, unsigned bits, int32_t top, unsigned d,
                            $i32 *result)
{
    const unsigned stride = $STRIDE(bits, 0);
    for (const $i32 *end = result + 256; result != end; result += stride) {
        $EACH(i, stride) result[i] = (top - $unsigned_at(f, i, bits)) * ((int32_t)1 << d);
        f += stride * bits / 8;
    }
}

//= kernel unpack
/* Bounds: any fields; the result lies in (${f.top} - 2^${f.bits}, ${f.top}]. */
{
    $unpack_scaled(f, ${f.bits}, ${f.top}, 0, result);
}

//= kernel unpack_scaled
/* Bounds: any fields; |result| < 2^${f.bits + d}. */
{
    $unpack_scaled(f, ${f.bits}, ${f.top}, ${d}, result);
}

//= kernel pack
/* Bounds: f lies in (${packed.top} - 2^${packed.bits}, ${packed.top}]; another value spoils only its own field. */
{
    const unsigned bits = ${packed.bits};
    const int32_t top = ${packed.top};
    const unsigned stride = $STRIDE(bits, 0);
    for (const $i32 *end = f + 256; f != end; f += stride, packed += stride * bits / 8) {
        uint32_t pending = 0;
        $EACH(i, stride)
            $put(packed, i, bits, &pending, (uint32_t)(top - f[i]) & $ones(bits));
    }
}

//= kernel ntt
/* Bounds: |f| < 2 q, and |result| < 16 q. */
{
    $ntt(result);
}

//= kernel ntt_window
/* Bounds: any fields, and index < ${256 // count}; |result| < 16 q. */
{
//% if f.bits <= 20
    $ntt_window(($i32 *)result, ${count}, index, f, ${f.bits}, ${f.top}, $weights_${count});
//% else
    $wide_window(($i32 *)result, ${count}, 256 / ${count} + index, f, ${f.bits}, ${f.top});
//% endif
}

//= repack
/* Stores f at another width. Unless `reduce` is set, its entries must fit as they are. */
$INLINE void $repack(const uint8_t *f, unsigned from, unsigned to, uint8_t *result,
                     int reduce)
{
    const unsigned stride = $STRIDE(from, to);
    for (const uint8_t *end = f + 32 * from; f != end; f += stride * from / 8) {
        uint32_t pending = 0;
        $EACH(i, stride) {
            int32_t entry = $unsigned_at(f, i, from);
            $put(result, i, to, &pending, (uint32_t)(reduce ? $fit(entry, to) : entry));
        }
        result += stride * to / 8;
    }
}

//= kernel convert
/* Bounds: |f| <= 16 q; the result is the same modulo q, and fits ${bits} bits. */
{
    $repack(f, ${f.bits}, ${bits}, result, ${bits < f.bits});
}

//= kernel narrow
/* Bounds: |f| <= 16 q; the result is the same modulo q, and fits ${bits} bits. */
{
    $repack((const uint8_t *)f, 32, ${bits}, result, ${bits < 32});
}

//= load_pair
/* Two words at once, which the compiler would load one by one. */
$INLINE const uint8_t *$load_pair(const uint8_t *p, int32_t *even, int32_t *odd)
{
    __asm__ volatile("ldrd %1, %2, [%0], #8" : "+r"(p), "=&r"(*even), "=&r"(*odd) : : "memory");
    return p;
}

//= kernel multiply_add
/* Bounds: |a| and |v| are at most 16 q; the total grows by at most q, or is reduced to fit. */
{
    $running running = $start_running();
//% if thumb2 and long_multiply and total.bits == a.bits == v.bits == 32
    for (const uint8_t *end = total + 1024; total != end;) {
        $UNROLL_FOR_SPEED
        for (unsigned i = 0; i < 4; i++) {
            int32_t a0, a1, v0, v1, t0, t1;
            a = $load_pair(a, &a0, &a1), v = $load_pair(v, &v0, &v1);
            __asm__ volatile("ldrd %0, %1, [%2]" : "=&r"(t0), "=&r"(t1) : "r"(total) : "memory");
            t0 = $mont_add(&running, t0, a0, v0);
            t1 = $mont_add(&running, t1, a1, v1);
            __asm__ volatile("strd %1, %2, [%0], #8" : "+r"(total) : "r"(t0), "r"(t1) : "memory");
        }
    }
//% else
    const unsigned bits = ${total.bits}, a_bits = ${a.bits}, v_bits = ${v.bits};
    const unsigned stride = $STRIDE(bits, a_bits | v_bits);
    for (const uint8_t *end = total + 32 * bits; total != end; total += stride * bits / 8) {
        uint32_t pending = 0;
        $EACH(i, stride) {
            int32_t sum = $add_product(&running, $unsigned_at(total, i, bits), bits,
                                       $unsigned_at(a, i, a_bits), $unsigned_at(v, i, v_bits));
            $put(total, i, bits, &pending, (uint32_t)sum);
            $FENCE();
        }
        a += stride * a_bits / 8, v += stride * v_bits / 8;
    }
//% endif
}

//= kernel inverse_ntt
/* Bounds: |f| <= 16 q, and the result lies in [0, q). */
{
    $inverse_ntt_${f.bits}(result);
}

//= kernel inverse_ntt_wide
/* Bounds: |f| <= 16 q, and the result lies in [0, q). */
{
    $repack(f, ${f.bits}, 32, (uint8_t *)wide, 0);
    $inverse_ntt_32(wide);
    $repack((const uint8_t *)wide, 32, ${f.bits}, result, 0);
}

//= kernel add
/* It goes downward, so that a 16-bit product is read before its place is written. */
/* Bounds: |product| and |y| are below 2^23, so no sum overflows. */
{
    const unsigned bits = ${product.bits}, count = ${product.count};
    const unsigned stride = $STRIDE(bits, 0);
    const uint8_t *group = product + count * bits / 8;
    y += count;
    for ($i32 *z = result + count; z != result;) {
        z -= stride, y -= stride, group -= stride * bits / 8;
        $EACH(i, stride) {
            unsigned n = stride - 1 - i;
            z[n] = $integer_at(group, n, bits) + y[n];
        }
        $FENCE();
    }
}

//= subtract_from_fields
/* Subtracts `factor` times each of `count` integers from packed fields, modulo 2^bits. */
$INLINE void $subtract_from_fields(uint8_t *fields, unsigned bits, const uint8_t *product,
                                   unsigned product_bits, unsigned count, uint32_t factor)
{
    const unsigned stride = $STRIDE(bits, 0);
    for (const uint8_t *end = fields + count * bits / 8; fields != end;) {
        uint32_t pending = 0;
        $EACH(i, stride) {
            uint32_t field = bits == 32 ? (($u32 *)fields)[i] : $peek(fields, i, bits);
            field -= factor * (uint32_t)$integer_at(product, i, product_bits);
            $put(fields, i, bits, &pending, field & $ones(bits));
        }
        fields += stride * bits / 8, product += stride * product_bits / 8;
    }
}

//= kernel add_to_packed
/* Bounds: fields wrap modulo 2^${z.bits}, and index < ${256 // product.count}. */
{
    const unsigned bits = ${z.bits}, count = ${product.count};
    $subtract_from_fields(z + index * (count * bits / 8), bits, product, ${product.bits}, count, 1);
}

//= kernel add_scaled
/* Bounds: w lies in [0, q) before and after, |product| 2^${d} <= 254 q, and index < ${256 // product.count}. */
{
    const unsigned bits = ${w.bits}, product_bits = ${product.bits};
    const unsigned count = ${product.count}, d = ${d};
    const unsigned stride = $STRIDE(bits, 0);
    w += index * (count * bits / 8);
    for (const uint8_t *end = w + count * bits / 8; w != end; w += stride * bits / 8) {
        uint32_t pending = 0;
        $EACH(i, stride) {
            int32_t scaled = $integer_at(product, i, product_bits) * ((int32_t)1 << d);
            int32_t sum = $freeze($unsigned_at(w, i, bits) + scaled);
            $put(w, i, bits, &pending, (uint32_t)sum);
        }
        product += stride * product_bits / 8;
    }
}

//= kernel norm_below
/* Bounds: passes if |f| < ${bound}, for |f| < 2^30; all ${f.count} are read. */
{
    const unsigned bits = ${f.bits}, count = ${f.count};
    const int32_t bound = ${bound};
    const unsigned stride = $STRIDE(bits, 0);
    int32_t signs = 0;
    for (const uint8_t *end = f + count * bits / 8; f != end; f += stride * bits / 8) {
        $EACH(i, stride) signs |= $outside($integer_at(f, i, bits), 1 - bound, bound - 1);
    }
    return $verdict(signs);
}

//= kernel packed_norm_below
/* Bounds: passes if |f| < ${bound}, for any fields; all 256 are read. */
{
    const unsigned bits = ${f.bits};
    const int32_t top = ${f.top}, bound = ${bound};
    const unsigned stride = $STRIDE(bits, 0);
    int32_t signs = 0;
    for (const uint8_t *end = f + 32 * bits; f != end; f += stride * bits / 8) {
        $EACH(i, stride) {
            int32_t field = $unsigned_at(f, i, bits);
            signs |= top < bound ? top + bound - 1 - field
                                 : $outside(field, top - bound + 1, top + bound - 1);
        }
    }
    return $verdict(signs);
}
