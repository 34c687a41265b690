/* The twins of kernels/sampling.py. */

/* Starts the stream of a seed and a 16-bit nonce, at the rate in the nonce's upper half. */
LAB_NOINLINE void lab_start_stream(lab_shake *stream, const void *seed, size_t size, uint32_t nonce)
{
    lab_shake_init(stream, nonce >> 16);
    lab_shake_absorb(stream, seed, size);
    lab_absorb_pair(stream, nonce, nonce >> 8);
    lab_shake_finish(stream);
}

LAB_INLINE void lab_start_numbered(void *stream, const void *seed, size_t size, unsigned nonce)
{
    lab_start_stream(stream, seed, size, (uint32_t)LAB_SHAKE256_RATE << 16 | (nonce & 0xffff));
}

LAB_INLINE void lab_start_entry_twin(const void *rho, unsigned i, unsigned j, void *result)
{
    lab_start_stream(result, rho, LAB_SEED_BYTES, (uint32_t)LAB_SHAKE128_RATE << 16 | i << 8 | j);
}

/* FIPS 204, Algorithm 14. A fourth byte can be read, since the state goes on after the block. */
LAB_INLINE int32_t lab_candidate(const uint8_t *p)
{
    return (int32_t)(lab_load32(p) & 0x7fffff);
}

/* A place in a polynomial: a pointer that moves, or at 23 bits an index. */
typedef struct {
    uint8_t *base;
    unsigned index;
} lab_place;

LAB_INLINE lab_place lab_place_at(const void *f, unsigned i, unsigned bits)
{
    lab_place place;
    place.base = (uint8_t *)f + (bits % 8 ? 0 : i * (bits / 8)), place.index = bits % 8 ? i : 0;
    return place;
}

LAB_INLINE void lab_advance(lab_place *place, unsigned bits)
{
    if (bits % 8)
        place->index++;
    else
        place->base += bits / 8;
}

/* Takes `count` entries of A from the stream, for entries `first` onward of `total`. It adds their
   products with v[0] onward, or with v_bits = 0 stores the entries themselves. */
LAB_INLINE void lab_take_entries(void *total, unsigned bits, unsigned first, unsigned count,
                                 const void *v, unsigned v_bits, lab_shake *stream, int secret)
{
    lab_place to = lab_place_at(total, first, bits), from = lab_place_at(v, 0, v_bits);
    const uint8_t *cursor = lab_shake_cursor(stream);
    for (size_t wanted = 3 * count; wanted;) {
        const uint8_t *stop = (const uint8_t *)stream + LAB_SHAKE128_RATE;
        lab_running running;
        if (cursor == stop)
            cursor = lab_shake_next_block(stream);
        /* One test then ends the run, whether at the block's end or at the last entry. */
        if ((size_t)(stop - cursor) > wanted)
            stop = cursor + wanted;
        wanted -= (size_t)(stop - cursor);
        running = lab_start_running();
        do {
            int32_t a = lab_candidate(cursor);
            cursor += 3;
            if (LAB_RARELY(a >= running.q)) {
                wanted += 3;
                continue;
            }
            if (v_bits)
                a = lab_add_product(&running, lab_get(to.base, to.index, bits), bits, a,
                                    lab_get(from.base, from.index, v_bits), secret);
            lab_set(to.base, to.index, bits, a);
            lab_advance(&to, bits), lab_advance(&from, v_bits);
        } while (cursor != stop);
    }
    lab_shake_seek(stream, cursor);
}

LAB_INLINE void lab_sample_entry_twin(void *entry, unsigned bits, const void *rho, unsigned i,
                                      unsigned j, void *stream)
{
    /* At 23 bits an entry shares bytes with its neighbours, which must not be left undefined. */
    if (bits == 23)
        lab_clear(entry, 32 * bits);
    lab_start_entry_twin(rho, i, j, stream);
    lab_take_entries(entry, bits, 0, 256, entry, 0, stream, 0);
}

LAB_INLINE void lab_multiply_add_entry_twin(void *total, unsigned bits, const void *rho, unsigned i,
                                            unsigned j, const void *v, unsigned v_bits, void *stream,
                                            int secret)
{
    lab_start_entry_twin(rho, i, j, stream);
    lab_take_entries(total, bits, 0, 256, v, v_bits, stream, secret);
}

LAB_INLINE void lab_multiply_add_window_twin(uint8_t *total, unsigned bits, void *stream,
                                             const void *v, unsigned count, unsigned index, int secret)
{
    lab_take_entries(total, bits, index * count, count, v, 32, stream, secret);
}

/* FIPS 204, Algorithms 31 and 15. A coefficient's packed field is its half-byte, modulo 5 if eta
   is 2. */
LAB_INLINE void lab_sample_secret_twin(const void *sigma, size_t size, unsigned number, unsigned eta,
                                       void *stream, uint8_t *result)
{
    const unsigned bits = eta == 2 ? 3 : 4, limit = eta == 2 ? 15 : 9;
    const uint8_t *end = result + 32 * bits;
    lab_writer writer = lab_write_to(result);
    lab_start_numbered(stream, sigma, size, number);
    for (;;) {
        const uint8_t *block = lab_shake_next_block(stream);
        for (unsigned i = 0; i < 2 * LAB_SHAKE256_RATE; i++) {
            uint32_t half = block[i / 2] >> i % 2 * 4 & 15;
            if (!lab_shown(half < limit))
                continue;
            lab_write(&writer, eta == 2 ? half - 5 * (13 * half >> 6) : half, bits);
            if (writer.next == end)
                return;
        }
    }
}

/* Unpacks y from the stream where it lies. Only a group that spans two blocks is copied. */
LAB_INLINE void lab_take_mask(lab_i32 *f, unsigned bits, lab_shake *stream, int add)
{
    const unsigned stride = LAB_STRIDE(bits, 0), size = stride * bits / 8;
    const uint8_t *end = (const uint8_t *)stream + LAB_SHAKE256_RATE, *cursor = end;
    uint8_t spanning[24];
    for (const lab_i32 *last = f + 256; f != last; f += stride) {
        const uint8_t *group = cursor;
        cursor += size;
        if (cursor > end) {
            lab_shake_seek(stream, group);
            lab_shake_squeeze(stream, spanning, size);
            group = spanning, cursor -= LAB_SHAKE256_RATE;
        }
        LAB_EACH(i, stride)
            f[i] = (add ? f[i] : 0) + ((int32_t)1 << (bits - 1)) - lab_unsigned_at(group, i, bits);
    }
}

LAB_INLINE void lab_sample_mask_twin(const void *seed, size_t size, unsigned nonce, unsigned bits,
                                     void *stream, void *result)
{
    lab_start_numbered(stream, seed, size, nonce);
    lab_take_mask(result, bits, stream, 0);
}

LAB_INLINE void lab_sample_packed_mask_twin(const void *seed, size_t size, unsigned nonce,
                                            unsigned bits, void *stream, uint8_t *result)
{
    lab_start_numbered(stream, seed, size, nonce);
    for (unsigned done = 0; done < 32 * bits; done += LAB_SHAKE256_RATE) {
        unsigned left = 32 * bits - done;
        lab_copy(result + done, lab_shake_next_block(stream),
                 left < LAB_SHAKE256_RATE ? left : LAB_SHAKE256_RATE);
    }
}

LAB_INLINE void lab_add_mask_twin(const void *product, unsigned product_bits, unsigned count,
                                  const void *seed, size_t size, unsigned nonce, unsigned bits,
                                  void *stream, lab_i32 *result)
{
    while (product_bits == 16 && count) {
        count -= 4;
        LAB_EACH(i, 4) result[count + 3 - i] = lab_integer_at(product, count + 3 - i, 16);
    }
    lab_start_numbered(stream, seed, size, nonce);
    lab_take_mask(result, bits, stream, 1);
}

/* FIPS 204, Algorithm 29, on a list of positions: term n has sign bit n, wherever it is moved. */
LAB_NOINLINE void lab_take_challenge(uint8_t *c, unsigned tau, lab_shake *stream)
{
    uint8_t *positions = c + 8;
    lab_u32 taken[8];
    lab_clear((uint8_t *)taken, sizeof taken);
    lab_digest(stream, c, 8);
    for (unsigned i = 256 - tau, n = 0; i < 256; i++, n++) {
        unsigned j, filled;
        do
            j = lab_shake_byte(stream);
        while (j > i);
        filled = j;
        if (taken[j / 32] >> j % 32 & 1) {
            uint8_t *earlier = positions;
            while (*earlier != j)
                earlier++;
            *earlier = (uint8_t)(filled = i);
        }
        taken[filled / 32] |= (uint32_t)1 << filled % 32;
        positions[n] = (uint8_t)j;
    }
}

LAB_INLINE void lab_sample_in_ball_twin(const void *c_tilde, size_t size, unsigned tau, void *stream,
                                        void *result)
{
    lab_start_hash_twin(c_tilde, size, stream);
    lab_take_challenge(result, tau, stream);
}
