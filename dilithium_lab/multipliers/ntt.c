/* Products by an NTT, modulo q or a small prime. */

//= kernel ntt_challenge
/* Bounds: c has ${c.tau} terms; |result| < 16 q. */
{
    $spread_challenge(c, ${c.tau}, result, 32);
    $ntt(($i32 *)result);
}

//= kernel ntt_forward
/* Bounds: any fields; |result| < 16 q. */
{
    $unpack_scaled(f, ${f.bits}, ${f.top}, 0, ($i32 *)result);
    $ntt(($i32 *)result);
}

//= kernel ntt_multiply
/* Bounds: |f| and |c| are at most 16 q, and the true product must be below 2^22 in size. */
{
    const unsigned c_bits = ${c.bits};
    $i32 *const product = ($i32 *)result;
    $running running = $start_running();
    for ($i32 *p = product; p != product + 256; p += 4, c += 4 * c_bits / 8) {
        $EACH(i, 4) {
            p[i] = $mont_add(&running, 0, p[i], $unsigned_at(c, i, c_bits));
            $FENCE();
        }
    }
    $inverse_ntt_32(product);
    /* The product is below 2^22 in size, so bit 22 tells the residues of negative numbers. */
    for ($i32 *p = product; p != product + 256; p += 4) {
        $EACH(i, 4) p[i] = $less_q(p[i], p[i] >> 22);
    }
}

//= kernel small_ntt_challenge
/* Bounds: c has ${c.tau} terms; |result| < 4 p, for p = ${form.modulus}. */
{
    $spread_challenge(c, ${c.tau}, result, 16);
    $small_ntt(($i16 *)result, &$field_${form.modulus});
}

//= kernel small_ntt_forward
/* Bounds: any fields; |result| < 4 p, for p = ${form.modulus}. */
{
    const unsigned bits = ${f.bits};
    const int32_t top = ${f.top};
    $i16 *const form = ($i16 *)result;
    const unsigned stride = $STRIDE(bits, 0);
    for ($i16 *p = form; p != form + 256; p += stride, f += stride * bits / 8) {
        $EACH(i, stride) p[i] = (int16_t)(top - $unsigned_at(f, i, bits));
    }
    $small_ntt(form, &$field_${form.modulus});
}

//= kernel small_ntt_multiply
/* Bounds: |f| and |c| are below 4 p, and |result| < p/2, for p = ${f.modulus}. */
{
    $small_pointwise(($i16 *)result, (const $i16 *)c, &$field_${f.modulus});
    $small_inverse_ntt(($i16 *)result, &$field_${f.modulus});
}
