/* The kernels of arithmetic.py, a coefficient at a time. A product of 16 bits comes from a
   multiplier that has no small form, so its kernels keep their usual C. */

//= unpack_fields
$SHARED void $unpack_fields(const uint8_t *f, $i32 *result, unsigned bits, int32_t top)
{
    for (unsigned i = 0; i < 256; i++)
        result[i] = top - $any_field(f, i, bits);
}

//= kernel unpack
{
    $unpack_fields(f, result, ${f.bits}, ${f.top});
}

//= pack_fields
$SHARED void $pack_fields(uint8_t *packed, const $i32 *f, unsigned bits, int32_t top)
{
    for (unsigned i = 0; i < 256; i++)
        $set_any_field(packed, i, bits, (uint32_t)(top - f[i]));
}

//= kernel pack
{
    $pack_fields(packed, f, ${packed.bits}, ${packed.top});
}

//= window_by_horner
/* It folds f modulo X^count - zetas[node / 2], or plus that for an odd node. */
$SHARED void $window_by_horner(const uint8_t *f, unsigned node, $i32 *out, unsigned count,
                               unsigned bits, int32_t top)
{
    const int32_t root = node % 2 ? -$twiddle(node / 2) : $twiddle(node / 2);
    for (unsigned i = 0; i != count; i++) {
        int32_t sum = 0;
        for (unsigned n = 256 - count + i; n < 256; n -= count)
            sum = $multiply(sum, root) + top - $any_field(f, n, bits);
        out[i] = sum;
    }
    $ntt_layers(out, count, node);
}

//= kernel ntt_window
//% if "ntt" in forms
{
    $window_by_horner(f, ${256 // count} + index, ($i32 *)result, ${count}, ${f.bits}, ${f.top});
}
//% endif

//= repack_entries
$SHARED void $repack_entries(const void *f, void *result, unsigned from, unsigned to)
{
    for (unsigned i = 0; i < 256; i++)
        $set_residue(result, i, to, $entry(f, i, from));
}

//= kernel convert
{
    $repack_entries(f, result, ${f.bits}, ${bits});
}

//= kernel narrow
{
    $repack_entries(f, result, 32, ${bits});
}

//= kernel multiply_add
{
    for (unsigned i = 0; i < 256; i++) {
        const int32_t product = $multiply($entry(a, i, ${a.bits}), $entry(v, i, ${v.bits}));
        $add_residue(total, i, ${total.bits}, product);
    }
}

//= subtract_from_entries
/* Subtracts `factor` times each of `count` words from fields `first` onward, modulo 2^bits. */
$SHARED void $subtract_from_entries(void *f, const void *product, unsigned first, unsigned bits,
                                    unsigned count, int32_t factor)
{
    for (unsigned i = 0; i != count; i++) {
        const int32_t less = factor * ((const $i32 *)product)[i];
        $set_entry(f, first + i, bits, $entry(f, first + i, bits) - less);
    }
}

//= kernel add_to_packed
//% if product.bits == 32
{
    $subtract_from_entries(z, product, index * ${product.count}, ${z.bits}, ${product.count}, 1);
}
//% endif

//= kernel add_scaled
//% if product.bits == 32
{
    for (unsigned i = 0; i < ${product.count}; i++)
        $add_residue(w, index * ${product.count} + i, ${w.bits}, ((const $i32 *)product)[i] * ${2**d});
}
//% endif

//= entries_within
/* Whether each entry, less `least`, is at most `span` modulo 2^bits. The span is below 2^23. */
$SHARED int $entries_within(const void *f, unsigned bits, int32_t least, int32_t span)
{
    int32_t signs = 0;
    for (unsigned i = 0; i < 256; i++) {
        const uint32_t above = ((uint32_t)$entry(f, i, bits) - (uint32_t)least) & $ones(bits);
        signs |= (int32_t)(above | ((uint32_t)span - above));
    }
    return $verdict(signs);
}

//= kernel norm_below
//% if f.bits == 32 and f.count == 256
{
    return $entries_within(f, 32, ${1 - bound}, ${2 * bound - 2});
}
//% endif

//= kernel packed_norm_below
//% set least = [f.top - bound + 1, 0] | max
{
    return $entries_within(f, ${f.bits}, ${least}, ${f.top + bound - 1 - least});
}
