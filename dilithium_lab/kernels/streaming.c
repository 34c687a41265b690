/* The C of the kernels in streaming.py. */

//= kernel chain
/* Bounds: any bytes. */
{
    $start_hash(digest, ${digest.size}, chain_hash);
    $shake_absorb(chain_hash, data, ${data.size});
    $digest(chain_hash, digest, ${digest.size});
}

//= kernel round_to_t1
/* Bounds: t in [0, q), and s2 within eta. */
{
    const unsigned t1_bits = ${result.bits}, t_bits = ${t.bits}, s_bits = ${s2.bits}, d = ${p.d};
    const int32_t half = ${2 ** (p.d - 1)}, eta = ${s2.top};
    for (const uint8_t *end = t + 32 * t_bits; t != end; t += t_bits) {
        uint32_t highs = 0;
        $EACH(i, 8) {
            int32_t sum = $unsigned_at(t, i, t_bits) + eta - $unsigned_at(s2, i, s_bits);
            $put(result, i, t1_bits, &highs, (uint32_t)($freeze(sum) + half - 1) >> d);
            $FENCE();
        }
        $DECLASSIFY(result, t1_bits);
        result += t1_bits, s2 += s_bits;
    }
}
