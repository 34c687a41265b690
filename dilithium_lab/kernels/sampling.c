/* The C of the kernels in sampling.py. */

//= start_stream
/* Starts the stream of a seed and a 16-bit nonce, at the rate in the nonce's upper half. */
$NOINLINE void $start_stream($shake *stream, const void *seed, size_t size, uint32_t nonce)
{
    $shake_init(stream, nonce >> 16);
    $shake_absorb(stream, seed, size);
    $absorb_pair(stream, nonce, nonce >> 8);
    $shake_finish(stream);
}

//= start_numbered
$INLINE void $start_numbered(void *stream, const void *seed, size_t size, unsigned nonce)
{
    $start_stream(stream, seed, size, (uint32_t)$SHAKE256_RATE << 16 | (nonce & 0xffff));
}

//= start_entry
$INLINE void $start_entry(const void *rho, unsigned i, unsigned j, void *result)
{
    $start_stream(result, rho, $RHO_BYTES, (uint32_t)$SHAKE128_RATE << 16 | i << 8 | j);
}

//= kernel start_entry
/* Bounds: i and j are below 256. */
{
    $start_entry(rho, i, j, result);
}

//= candidate
/* FIPS 204, Algorithm 14. A fourth byte can be read, since the state goes on after the block. */
$INLINE int32_t $candidate(const uint8_t *p)
{
    return (int32_t)($load32(p) & 0x7fffff);
}

//= place
/* A place in a polynomial: a pointer that moves, or at 23 bits an index. */
typedef struct {
    uint8_t *base;
    unsigned index;
} $place;

//= place_at
$INLINE $place $place_at(const void *f, unsigned i, unsigned bits)
{
    $place place;
    place.base = (uint8_t *)f + (bits % 8 ? 0 : i * (bits / 8)), place.index = bits % 8 ? i : 0;
    return place;
}

//= advance
$INLINE void $advance($place *place, unsigned bits)
{
    if (bits % 8)
        place->index++;
    else
        place->base += bits / 8;
}

//= take_run
/* Takes the entries of A among the candidates from `cursor` to `stop`, at least one. It adds their
   products with those at `from`, or with from_bits = 0 stores them. Each that is rejected adds its
   three bytes to `wanted`. */
$INLINE void $take_run($place *to, unsigned bits, $place *from, unsigned from_bits,
                       const uint8_t *cursor, const uint8_t *stop, size_t *wanted)
{
    $running running = $start_running();
    do {
        int32_t a = $candidate(cursor);
        cursor += 3;
        if ($RARELY(a >= running.q)) {
            *wanted += 3;
            $FENCE();
            continue;
        }
        if (from_bits)
            a = $add_product(&running, $get(to->base, to->index, bits), bits, a,
                             $get(from->base, from->index, from_bits));
        $set(to->base, to->index, bits, a);
        $advance(to, bits), $advance(from, from_bits);
    } while (cursor != stop);
}

//= FETCH_FACTORS
/* Fetches a candidate and the entry that it multiplies, or else jumps to `rejected`. */
#define $FETCH_FACTORS(rejected) \
    "ldr %[a], [%[cursor]], #3\n ubfx %[a], %[a], #0, #23\n cmp %[a], %[q]\n bhs " rejected "\n" \
    "ldr %[v], [%[from]], #4\n"

//= ADD_TO_TOTAL
#define $ADD_TO_TOTAL \
    "smlal %[zero], %[total], %[a], %[v]\n mul %[a], %[zero], %[inverse]\n" \
    "smlal %[zero], %[total], %[a], %[q]\n"

//= ADD_TO_24
/* Updates 24 bits of the word at `to`, from bit `low` up, and moves `step` bytes on. */
#define $ADD_TO_24(low, step) \
    "ldr %[word], [%[to]]\n ubfx %[total], %[word], #" low ", #24\n" $ADD_TO_TOTAL \
    "asr %[a], %[total], #23\n mls %[total], %[a], %[q], %[total]\n" \
    "bfi %[word], %[total], #" low ", #24\n str %[word], [%[to]], #" step "\n"

//= RUN_OPERANDS
#define $RUN_OPERANDS \
    : [to] "+&r"(to->base), [from] "+&r"(from->base), [cursor] "+&r"(cursor), \
      [wanted] "+&r"(*wanted), [zero] "+&r"(running.zero), [a] "=&r"(a), [v] "=&r"(v), \
      [total] "=&r"(total), [word] "=&r"(word) \
    : [stop] "r"(stop), [q] "r"(running.q), [inverse] "r"(running.minus_q_inverse) \
    : "cc", "memory"

//= take_run_quickly
/* lab_take_run, with the commonest shapes in assembly. At 24 bits, an even entry is reached by the
   word that starts with it and an odd one by the word that ends with it, so none strays. That
   needs unaligned access, and more registers than a build with no optimisation has to give. */
$INLINE void $take_run_quickly($place *to, unsigned bits, $place *from,
                               unsigned from_bits, const uint8_t *cursor, const uint8_t *stop,
                               size_t *wanted)
{
#if !defined(__ARM_FEATURE_UNALIGNED) || !defined(__OPTIMIZE__)
    $take_run(to, bits, from, from_bits, cursor, stop, wanted);
#else
    $running running = $start_running();
    int32_t a, v, total, word;
    if (bits == 23 || from_bits != 32)
        $take_run(to, bits, from, from_bits, cursor, stop, wanted);
    else if (bits == 32)
        __asm__ volatile("b 2f\n"
                         "1: add %[wanted], #3\n b 3f\n"
                         "2:" $FETCH_FACTORS("1b") "ldr %[total], [%[to]]\n" $ADD_TO_TOTAL
                         "str %[total], [%[to]], #4\n"
                         "3: cmp %[cursor], %[stop]\n bne 2b" $RUN_OPERANDS);
    else
        __asm__ volatile("tst %[to], #1\n beq 5f\n sub %[to], #1\n b 3f\n"
                         "1: add %[wanted], #3\n b 4f\n"
                         "2: add %[wanted], #3\n b 6f\n"
                         "3:" $FETCH_FACTORS("2b") $ADD_TO_24("8", "4")
                         "4: cmp %[cursor], %[stop]\n beq 7f\n"
                         "5:" $FETCH_FACTORS("1b") $ADD_TO_24("0", "2")
                         "6: cmp %[cursor], %[stop]\n bne 3b\n add %[to], #1\n"
                         "7:" $RUN_OPERANDS);
#endif
}

//= take_entries
/* Takes `count` entries of A from the stream, for entries `first` onward of `total`. It adds their
   products with v[0] onward, or with v_bits = 0 stores the entries themselves. */
$INLINE void $take_entries(void *total, unsigned bits, unsigned first, unsigned count,
                           const void *v, unsigned v_bits, $shake *stream)
{
//% if not (arm or riscv)
    /* The entry and the cursor are each compared with their own bound, as a proof needs. */
    for (unsigned i = 0; i < count;) {
        const uint8_t *cursor = $shake_cursor(stream), *last = $shake_end(stream) - 3;
        $running running = $start_running();
        if (cursor > last)
            cursor = $shake_next_block(stream);
        for (; cursor <= last && i < count; cursor += 3) {
            int32_t a = $candidate(cursor);
            if ($RARELY(a >= running.q))
                continue;
            if (v_bits)
                a = $add_product(&running, $get(total, first + i, bits), bits, a, $get(v, i, v_bits));
            $set(total, first + i++, bits, a);
        }
        $shake_seek(stream, cursor);
    }
//% else
    $place to = $place_at(total, first, bits), from = $place_at(v, 0, v_bits);
    size_t wanted = 3 * count;
    do {
        const uint8_t *cursor = $shake_cursor(stream);
        size_t size = $SHAKE128_RATE - stream->position;
        if (!size)
            cursor = $shake_next_block(stream), size = $SHAKE128_RATE;
        /* One test then ends the run, whether at the block's end or at the last entry. */
        if (size > wanted)
            size = wanted;
        wanted -= size;
        $shake_seek(stream, cursor + size);
//% if thumb2 and unaligned_access and long_multiply
        $take_run_quickly(&to, bits, &from, v_bits, cursor, cursor + size, &wanted);
//% else
        $take_run(&to, bits, &from, v_bits, cursor, cursor + size, &wanted);
//% endif
    } while (wanted);
//% endif
}

//= kernel sample_entry
/* Bounds: i and j are below 256, and the entry lies in [0, q). */
{
//% if entry.bits == 23
    /* An entry shares bytes with its neighbours, which must not be left undefined. */
    $clear(entry, ${entry.size});
//% endif
    $start_entry(rho, i, j, stream);
    $take_entries(entry, ${entry.bits}, 0, 256, entry, 0, stream);
}

//= kernel multiply_add_entry
/* Bounds: |v| <= 16 q; the total grows by less than 0.54 q, or is reduced to fit. */
{
    $start_entry(rho, i, j, stream);
    $take_entries(total, ${total.bits}, 0, 256, v, ${v.bits}, stream);
}

//= kernel multiply_add_window
/* Bounds: |v| <= 16 q, and index < ${256 // v.count}; the total grows by less than 0.54 q, or is reduced to fit. */
{
    $take_entries(total, ${total.bits}, index * ${v.count}, ${v.count}, v, 32, stream);
}

//= kernel sample_secret
/* FIPS 204, Algorithms 31 and 15. A coefficient's packed field is its half-byte, modulo 5 if eta
   is 2. The last byte taken may add a field past the 256th, which is never stored. */
/* Bounds: number < 2^16, and |result| <= ${p.eta}. */
{
    const unsigned bits = ${p.s_bits}, limit = ${15 if p.eta == 2 else 2 * p.eta + 1};
    const unsigned rate = $SHAKE${p.version.secret_shake}_RATE;
    const uint8_t *end = result + 32 * bits;
    uint32_t pending = 0;
    unsigned held = 0;
    $start_stream(stream, sigma, ${sigma.size}, (uint32_t)rate << 16 | (number & 0xffff));
    for (;;) {
        const uint8_t *p = $shake_next_block(stream);
        for (const uint8_t *stop = p + rate; p != stop; p++) {
            $EACH(i, 2) {
//% if p.eta == 3
                uint32_t half = (uint32_t)*p >> 5 * i & 7; /* three bits from each end */
//% else
                uint32_t half = (uint32_t)*p >> 4 * i & 15;
//% endif
                if ($shown(half < limit)) {
//% if p.eta == 2
                    half -= 5 * (13 * half >> 6);
//% endif
                    pending |= half << held;
                    held += bits;
                }
            }
            if (held >= 16) {
                $store16(result, pending);
                pending >>= 16, held -= 16, result += 2;
                if (result == end)
                    return;
            }
        }
    }
}

//= take_mask
/* Unpacks y from the stream where it lies. Only a group that spans two blocks is copied. */
$INLINE void $take_mask($i32 *f, unsigned bits, $shake *stream, int add)
{
    const unsigned stride = $STRIDE(bits, 0), size = stride * bits / 8;
    const uint8_t *end = (const uint8_t *)stream + $SHAKE256_RATE, *cursor = end;
    uint8_t spanning[24];
    for (const $i32 *last = f + 256; f != last; f += stride) {
        const uint8_t *group = cursor;
        cursor += size;
        if (cursor > end) {
            $shake_seek(stream, group);
            $shake_squeeze(stream, spanning, size);
            group = spanning, cursor -= $SHAKE256_RATE;
        }
        $EACH(i, stride)
            f[i] = (add ? f[i] : 0) + ((int32_t)1 << (bits - 1)) - $unsigned_at(group, i, bits);
    }
}

//= kernel sample_mask
/* Bounds: nonce < 2^16, and |result| <= ${p.z_offset}. */
{
    $start_numbered(stream, seed, ${seed.size}, nonce);
//% if p.version.mask_by_rejection
    $take_bounded_mask(result, ${p.z_offset}, stream, 0);
//% else
    $take_mask(result, ${p.z_bits}, stream, 0);
//% endif
}

//= kernel sample_packed_mask
/* Bounds: nonce < 2^16, and ${result.size} bytes are written. */
{
    $start_numbered(stream, seed, ${seed.size}, nonce);
//% if p.version.mask_by_rejection
    $take_bounded_packed_mask(result, ${p.z_offset}, stream);
//% else
    for (unsigned done = 0; done < ${result.size}; done += $SHAKE256_RATE) {
        unsigned left = ${result.size} - done;
        $copy(result + done, $shake_next_block(stream),
              left < $SHAKE256_RATE ? left : $SHAKE256_RATE);
    }
//% endif
}

//= kernel add_mask
/* Bounds: nonce < 2^16; y adds at most ${p.z_offset} to the size of the product. */
{
//% if product.bits == 16
    unsigned count = 256;
    for (const $i16 *p = (const $i16 *)product + count; p != (const $i16 *)product;) {
        $i32 *wide = result + (count -= 4);
        p -= 4;
        $EACH(i, 4) wide[3 - i] = p[3 - i];
        $FENCE();
    }
//% endif
    $start_numbered(stream, seed, ${seed.size}, nonce);
//% if p.version.mask_by_rejection
    $take_bounded_mask(result, ${p.z_offset}, stream, 1);
//% else
    $take_mask(result, ${p.z_bits}, stream, 1);
//% endif
}

//= take_challenge
/* FIPS 204, Algorithm 29, on a list of positions: term n has sign bit n, wherever it is moved. */
$NOINLINE void $take_challenge(uint8_t *c, unsigned tau, $shake *stream)
{
    uint8_t *positions = c + 8, *next = positions;
    const uint8_t *cursor;
    $u32 taken[8];
    $clear((uint8_t *)taken, sizeof taken);
    $shake_finish(stream);
    cursor = $shake_next_block(stream) + 8;
    $EACH(i, 2) (($u32 *)c)[i] = stream->state[i];
    for (unsigned i = 256 - tau; i < 256;) {
        unsigned j, filled;
        if (cursor >= (const uint8_t *)stream + $SHAKE256_RATE)
            cursor = $shake_next_block(stream);
        j = *cursor++;
        if (j > i)
            continue;
        filled = j;
        if (taken[j / 32] >> j % 32 & 1) {
            uint8_t *earlier = next;
            while (earlier > positions && *--earlier != j) {
            }
            *earlier = (uint8_t)(filled = i);
        }
        taken[filled / 32] |= (uint32_t)1 << filled % 32;
        *next++ = (uint8_t)j;
        i++;
        /*@ split i; */;
    }
}

//= kernel sample_in_ball
/* Bounds: the result lists ${p.tau} different positions, each below 256. */
{
//% if p.version.explicit_challenge
    $decode_challenge(result, c_tilde, ${p.tau});
//% else
    $start_hash(c_tilde, ${c_tilde.size}, stream);
    $take_challenge(result, ${p.tau}, stream);
//% endif
}

//= kernel finish_commitment
/* Bounds: ${result.size} bytes are written. */
{
//% if p.version.explicit_challenge
    $u32 c[${(8 + p.tau + 3) // 4}];
    /* Nothing but c is made of the state from here on, and c is public. */
    $DECLASSIFY(state, sizeof *state);
    $take_challenge((uint8_t *)c, ${p.tau}, state);
    $encode_challenge(result, (const uint8_t *)c, ${p.tau});
//% else
    $finish_hash(state, ${result.size}, result);
//% endif
}

//= kernel challenge_is_well_formed
/* There are just tau positions, and no sign after theirs. */
/* Bounds: any bytes; nothing past the challenge is read. */
{
    unsigned terms = 0, stray = 0;
    for (unsigned position = 0; position < 256; position++)
        terms += $bit(c_tilde, position);
    for (unsigned term = ${p.tau}; term < 64; term++)
        stray |= $bit(c_tilde + 32, term);
    return terms == ${p.tau} && !stray;
}
