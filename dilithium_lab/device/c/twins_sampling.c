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

/* Takes the entries of A among the candidates from `cursor` to `stop`, at least one. It adds their
   products with those at `from`, or with from_bits = 0 stores them. Each that is rejected adds its
   three bytes to `wanted`. */
LAB_INLINE void lab_take_run(lab_place *to, unsigned bits, lab_place *from, unsigned from_bits,
                             const uint8_t *cursor, const uint8_t *stop, size_t *wanted, int secret)
{
    lab_running running = lab_start_running();
    do {
        int32_t a = lab_candidate(cursor);
        cursor += 3;
        if (LAB_RARELY(a >= running.q)) {
            *wanted += 3;
            LAB_FENCE();
            continue;
        }
        if (from_bits)
            a = lab_add_product(&running, lab_get(to->base, to->index, bits), bits, a,
                                lab_get(from->base, from->index, from_bits), secret);
        lab_set(to->base, to->index, bits, a);
        lab_advance(to, bits), lab_advance(from, from_bits);
    } while (cursor != stop);
}

LAB_INLINE void lab_take_run_quickly(lab_place *to, unsigned bits, lab_place *from,
                                     unsigned from_bits, const uint8_t *cursor, const uint8_t *stop,
                                     size_t *wanted, int secret)
{
    lab_take_run(to, bits, from, from_bits, cursor, stop, wanted, secret);
}

/* targets: cortex-m3 cortex-m4 */
/* Fetches a candidate and the entry that it multiplies, or else jumps to `rejected`. */
#define LAB_FETCH_FACTORS(rejected) \
    "ldr %[a], [%[cursor]], #3\n ubfx %[a], %[a], #0, #23\n cmp %[a], %[q]\n bhs " rejected "\n" \
    "ldr %[v], [%[from]], #4\n"

/* targets: cortex-m3 cortex-m4 */
#define LAB_ADD_TO_TOTAL \
    "smlal %[zero], %[total], %[a], %[v]\n mul %[a], %[zero], %[inverse]\n" \
    "smlal %[zero], %[total], %[a], %[q]\n"

/* targets: cortex-m3 cortex-m4 */
/* Updates 24 bits of the word at `to`, from bit `low` up, and moves `step` bytes on. */
#define LAB_ADD_TO_24(low, step) \
    "ldr %[word], [%[to]]\n ubfx %[total], %[word], #" low ", #24\n" LAB_ADD_TO_TOTAL \
    "asr %[a], %[total], #23\n mls %[total], %[a], %[q], %[total]\n" \
    "bfi %[word], %[total], #" low ", #24\n str %[word], [%[to]], #" step "\n"

/* targets: cortex-m3 cortex-m4 */
#define LAB_RUN_OPERANDS \
    : [to] "+&r"(to->base), [from] "+&r"(from->base), [cursor] "+&r"(cursor), \
      [wanted] "+&r"(*wanted), [zero] "+&r"(running.zero), [a] "=&r"(a), [v] "=&r"(v), \
      [total] "=&r"(total), [word] "=&r"(word) \
    : [stop] "r"(stop), [q] "r"(running.q), [inverse] "r"(running.minus_q_inverse) \
    : "cc", "memory"

/* targets: cortex-m3 cortex-m4 */
/* lab_take_run, with the commonest shapes in assembly. At 24 bits, an even entry is reached by the
   word that starts with it and an odd one by the word that ends with it, so none strays. */
LAB_INLINE void lab_take_run_quickly(lab_place *to, unsigned bits, lab_place *from,
                                     unsigned from_bits, const uint8_t *cursor, const uint8_t *stop,
                                     size_t *wanted, int secret)
{
    lab_running running = lab_start_running();
    int32_t a, v, total, word;
    if (bits == 23 || from_bits != 32 || !LAB_MAY_MULTIPLY_LONG(secret))
        lab_take_run(to, bits, from, from_bits, cursor, stop, wanted, secret);
    else if (bits == 32)
        __asm__ volatile("b 2f\n"
                         "1: add %[wanted], #3\n b 3f\n"
                         "2:" LAB_FETCH_FACTORS("1b") "ldr %[total], [%[to]]\n" LAB_ADD_TO_TOTAL
                         "str %[total], [%[to]], #4\n"
                         "3: cmp %[cursor], %[stop]\n bne 2b" LAB_RUN_OPERANDS);
    else
        __asm__ volatile("tst %[to], #1\n beq 5f\n sub %[to], #1\n b 3f\n"
                         "1: add %[wanted], #3\n b 4f\n"
                         "2: add %[wanted], #3\n b 6f\n"
                         "3:" LAB_FETCH_FACTORS("2b") LAB_ADD_TO_24("8", "4")
                         "4: cmp %[cursor], %[stop]\n beq 7f\n"
                         "5:" LAB_FETCH_FACTORS("1b") LAB_ADD_TO_24("0", "2")
                         "6: cmp %[cursor], %[stop]\n bne 3b\n add %[to], #1\n"
                         "7:" LAB_RUN_OPERANDS);
}

/* Takes `count` entries of A from the stream, for entries `first` onward of `total`. It adds their
   products with v[0] onward, or with v_bits = 0 stores the entries themselves. */
LAB_INLINE void lab_take_entries(void *total, unsigned bits, unsigned first, unsigned count,
                                 const void *v, unsigned v_bits, lab_shake *stream, int secret)
{
    lab_place to = lab_place_at(total, first, bits), from = lab_place_at(v, 0, v_bits);
    size_t wanted = 3 * count;
    do {
        const uint8_t *cursor = lab_shake_cursor(stream);
        size_t size = LAB_SHAKE128_RATE - stream->position;
        if (!size)
            cursor = lab_shake_next_block(stream), size = LAB_SHAKE128_RATE;
        /* One test then ends the run, whether at the block's end or at the last entry. */
        if (size > wanted)
            size = wanted;
        wanted -= size;
        lab_shake_seek(stream, cursor + size);
        lab_take_run_quickly(&to, bits, &from, v_bits, cursor, cursor + size, &wanted, secret);
    } while (wanted);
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
                                            unsigned j, const void *v, unsigned v_bits,
                                            void *stream, int secret)
{
    lab_start_entry_twin(rho, i, j, stream);
    lab_take_entries(total, bits, 0, 256, v, v_bits, stream, secret);
}

LAB_INLINE void lab_multiply_add_window_twin(uint8_t *total, unsigned bits, void *stream,
                                             const void *v, unsigned count, unsigned index,
                                             int secret)
{
    lab_take_entries(total, bits, index * count, count, v, 32, stream, secret);
}

/* FIPS 204, Algorithms 31 and 15. A coefficient's packed field is its half-byte, modulo 5 if eta
   is 2. The last byte taken may add a field past the 256th, which is never stored. */
LAB_INLINE void lab_sample_secret_twin(const void *sigma, size_t size, unsigned number,
                                       unsigned eta, void *stream, uint8_t *result)
{
    const unsigned bits = eta == 2 ? 3 : 4, limit = eta == 2 ? 15 : 9;
    const uint8_t *end = result + 32 * bits;
    uint32_t pending = 0;
    unsigned held = 0;
    lab_start_numbered(stream, sigma, size, number);
    for (;;) {
        const uint8_t *p = lab_shake_next_block(stream);
        for (const uint8_t *stop = p + LAB_SHAKE256_RATE; p != stop; p++) {
            LAB_EACH(i, 2) {
                uint32_t half = (uint32_t)*p >> 4 * i & 15;
                if (lab_shown(half < limit)) {
                    pending |= (eta == 2 ? half - 5 * (13 * half >> 6) : half) << held;
                    held += bits;
                }
            }
            if (held >= 16) {
                lab_store16(result, pending);
                pending >>= 16, held -= 16, result += 2;
                if (result == end)
                    return;
            }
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
    for (const lab_i16 *p = (const lab_i16 *)product + count; product_bits == 16 && p != product;) {
        lab_i32 *wide = result + (count -= 4);
        p -= 4;
        LAB_EACH(i, 4) wide[3 - i] = p[3 - i];
        LAB_FENCE();
    }
    lab_start_numbered(stream, seed, size, nonce);
    lab_take_mask(result, bits, stream, 1);
}

/* FIPS 204, Algorithm 29, on a list of positions: term n has sign bit n, wherever it is moved. */
LAB_NOINLINE void lab_take_challenge(uint8_t *c, unsigned tau, lab_shake *stream)
{
    uint8_t *positions = c + 8, *next = positions;
    const uint8_t *cursor;
    lab_u32 taken[8];
    lab_clear((uint8_t *)taken, sizeof taken);
    lab_shake_finish(stream);
    cursor = lab_shake_next_block(stream) + 8;
    LAB_EACH(i, 2) ((lab_u32 *)c)[i] = stream->state[i];
    for (unsigned i = 256 - tau; i < 256;) {
        unsigned j, filled;
        if (cursor == (const uint8_t *)stream + LAB_SHAKE256_RATE)
            cursor = lab_shake_next_block(stream);
        j = *cursor++;
        if (j > i)
            continue;
        filled = j;
        if (taken[j / 32] >> j % 32 & 1) {
            uint8_t *earlier = positions;
            while (*earlier != j)
                earlier++;
            *earlier = (uint8_t)(filled = i);
        }
        taken[filled / 32] |= (uint32_t)1 << filled % 32;
        *next++ = (uint8_t)j;
        i++;
    }
}

LAB_INLINE void lab_sample_in_ball_twin(const void *c_tilde, size_t size, unsigned tau,
                                        void *stream, void *result)
{
    lab_start_hash_twin(c_tilde, size, stream);
    lab_take_challenge(result, tau, stream);
}
