/* The kernels of sampling.py, which here take their streams a byte at a time. The rounds before
   3.1 keep their usual C where they differ. */

//= next_entry
/* The next coefficient of an entry of A (FIPS 204, Algorithms 30 and 14). */
$INLINE int32_t $next_entry($shake *stream)
{
    uint32_t a;
    do {
//% if forms.kernels == "loops"
        /* A block holds whole candidates. */
        const uint8_t *cursor = $shake_cursor(stream);
//% if arm or riscv
        if (stream->position == $SHAKE128_RATE)
//% else
        /* The cursor is compared with its own bound, as a proof needs. */
        if (cursor > $shake_end(stream) - 3)
//% endif
            cursor = $shake_next_block(stream);
        $shake_seek(stream, cursor + 3);
        a = $load24(cursor) & 0x7fffff;
//% else
        a = $shake_byte(stream);
        a |= (uint32_t)$shake_byte(stream) << 8;
        a |= (uint32_t)$shake_byte(stream) << 25 >> 9;
//% endif
    } while (a >= $Q);
    return (int32_t)a;
}

//= add_entries
/* Adds the products of the stream's next entries with those of v, from coefficient `first` on. */
$SHARED void $add_entries(void *total, unsigned bits, unsigned first, unsigned count,
                          const void *v, unsigned v_bits, $shake *stream)
{
    for (unsigned i = 0; i != count; i++) {
        int32_t product = $next_entry(stream);
//% if forms.kernels == "loops"
        product = $mont_mul(product, $entry(v, i, v_bits));
        $set_entry(total, first + i, bits, $fit(product + $entry(total, first + i, bits), bits));
//% else
        $add_residue(total, first + i, bits, $multiply(product, $entry(v, i, v_bits)));
//% endif
    }
}

//= kernel multiply_add_entry
{
    $start_entry(rho, i, j, stream);
    $add_entries(total, ${total.bits}, 0, 256, v, ${v.bits}, stream);
}

//= kernel multiply_add_window
{
    $add_entries(total, ${total.bits}, index * ${v.count}, ${v.count}, v, 32, stream);
}

//= kernel sample_entry
{
    $start_entry(rho, i, j, stream);
    for (unsigned n = 0; n < 256; n++)
        $set_entry(entry, n, ${entry.bits}, $next_entry(stream));
}

//= take_secret
/* FIPS 204, Algorithms 31 and 15. A coefficient's field is its half-byte, modulo 5 if eta is 2. */
$SHARED void $take_secret(const uint8_t *sigma, unsigned number, $shake *stream, uint8_t *result,
                          unsigned eta)
{
    uint32_t halves = 1;
    $start_numbered(stream, sigma, 64, number);
    for (unsigned i = 0, taken = 0; i < 256; taken++, halves >>= 4) {
        uint32_t half;
        if (taken % 2 == 0)
            halves = $shake_byte(stream);
        half = halves & 15;
        if ($shown((int)$sign_bit((int32_t)half - (eta == 2 ? 15 : 9))))
            $set_any_field(result, i++, 2 + eta / 2, eta == 2 ? half - 5 * (13 * half >> 6) : half);
        /*@ split i; */;
    }
}

//= kernel sample_secret
//% if p.eta in (2, 4) and sigma.size == 64 and p.version.secret_shake == 256
{
    $take_secret(sigma, number, stream, result, ${p.eta});
}
//% endif

//= add_mask
/* Adds y to f (FIPS 204, Algorithm 34). */
$SHARED void $add_mask(const uint8_t *seed, unsigned nonce, $shake *stream, $i32 *f, unsigned bits)
{
    uint32_t pending = 0;
    $start_numbered(stream, seed, 64, nonce);
    for (unsigned i = 0, held = 0; i < 256; i++, held -= bits, pending >>= bits) {
        for (; held < bits; held += 8)
            pending |= (uint32_t)$shake_byte(stream) << held;
        f[i] += ((int32_t)1 << (bits - 1)) - (int32_t)(pending & $ones(bits));
    }
}

//= new_mask
$SHARED void $new_mask(const uint8_t *seed, unsigned nonce, $shake *stream, $i32 *f, unsigned bits)
{
    $clear((uint8_t *)f, 1024);
    $add_mask(seed, nonce, stream, f, bits);
}

//= kernel sample_mask
//% if seed.size == 64 and not p.version.mask_by_rejection
{
    $new_mask(seed, nonce, stream, result, ${p.z_bits});
}
//% endif

//= kernel add_mask
//% if seed.size == 64 and not p.version.mask_by_rejection and product.bits == 32
{
    $add_mask(seed, nonce, stream, result, ${p.z_bits});
}
//% endif

//= kernel sample_packed_mask
//% if not p.version.mask_by_rejection
{
    $start_numbered(stream, seed, ${seed.size}, nonce);
    $shake_squeeze(stream, result, ${result.size});
}
//% endif

//= sample_in_ball
/* FIPS 204, Algorithm 29, on a list of positions: term n has sign bit n, wherever it is moved. */
$SHARED void $sample_in_ball(const uint8_t *c_tilde, $shake *stream, uint8_t *c, size_t size,
                             unsigned tau)
{
    $start_hash(c_tilde, size, stream);
    $digest(stream, c, 8);
    for (unsigned term = 0; term != tau;) {
        const unsigned j = $shake_byte(stream), i = 256 - tau + term;
        if (j > i)
            continue;
        /*@ loop unroll 64; */
        for (unsigned earlier = term; earlier--;)
            if (c[8 + earlier] == j)
                c[8 + earlier] = (uint8_t)i;
        c[8 + term++] = (uint8_t)j;
        /*@ split term; */;
    }
}

//= kernel sample_in_ball
//% if not p.version.explicit_challenge
{
    $sample_in_ball(c_tilde, stream, result, ${c_tilde.size}, ${p.tau});
}
//% endif
