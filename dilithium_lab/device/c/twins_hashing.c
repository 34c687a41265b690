/* The twins of kernels/hashing.py. */

/* A pointer may be NULL if its length is 0. */
typedef struct {
    const uint8_t *data;
    size_t length;
    const uint8_t *context;
    size_t context_length;
} lab_message;

/* The context_length which says that `data` is mu itself. */
#define LAB_MESSAGE_IS_MU ((size_t)-1)

#define LAB_SEED_BYTES 32u

LAB_INLINE int lab_is_aligned(const void *p)
{
    return (uintptr_t)p % 4 == 0;
}

/* Whether lab_move_word can serve these addresses. */
LAB_INLINE int lab_can_move_words(const void *to, const void *from)
{
    return lab_is_aligned(to) && lab_is_aligned(from);
}

/* targets: cortex-m3 cortex-m4 */
LAB_INLINE int lab_can_move_words(const void *to, const void *from)
{
    (void)to, (void)from;
    return 1;
}

/* The barriers here keep loops from becoming calls of the C library, whose time and stack vary. */
LAB_INLINE void lab_move_word(uint8_t *to, const uint8_t *from)
{
    *(lab_i32 *)to = lab_barrier(*(const lab_i32 *)from);
}

/* targets: cortex-m3 cortex-m4 */
LAB_INLINE void lab_move_word(uint8_t *to, const uint8_t *from)
{
    lab_store32(to, (uint32_t)lab_barrier((int32_t)lab_load32(from)));
}

LAB_NOINLINE void lab_copy(uint8_t *to, const uint8_t *from, size_t size)
{
    const uint8_t *end = from + size;
    if (lab_can_move_words(to, from)) {
        for (const uint8_t *stop = end - size % 16; from != stop; from += 16, to += 16) {
            LAB_EACH(i, 4) lab_move_word(to + 4 * i, from + 4 * i);
        }
    }
    while (from != end)
        *to++ = (uint8_t)lab_barrier(*from++);
}

LAB_NOINLINE void lab_clear(uint8_t *to, size_t size)
{
    const uint8_t *end = to + size;
    int32_t zero = lab_barrier(0);
    if (lab_is_aligned(to)) {
        for (const uint8_t *stop = end - size % 32; to != stop; to += 32) {
            LAB_EACH(i, 8) ((lab_i32 *)to)[i] = zero;
        }
    }
    while (to != end)
        *(volatile uint8_t *)to++ = 0;
}

LAB_INLINE void lab_copy_twin(const void *source, size_t size, void *result)
{
    lab_copy(result, source, size);
}

LAB_INLINE void lab_zero_twin(size_t size, void *result)
{
    lab_clear(result, size);
}

LAB_INLINE void lab_start_hash_twin(const void *data, size_t size, void *result)
{
    lab_shake_init(result, LAB_SHAKE256_RATE);
    lab_shake_absorb(result, data, size);
}

LAB_INLINE void lab_absorb_twin(void *state, const void *data, size_t size)
{
    lab_shake_absorb(state, data, size);
}

/* Absorbs two bytes, low then high, which must not fill the block. */
LAB_INLINE void lab_absorb_pair(lab_shake *shake, unsigned low, unsigned high)
{
    uint8_t *p = (uint8_t *)shake + shake->position;
    p[0] ^= (uint8_t)low;
    p[1] ^= (uint8_t)high;
    lab_shake_seek(shake, p + 2);
}

LAB_INLINE void lab_digest(lab_shake *shake, void *digest, size_t size)
{
    lab_shake_finish(shake);
    lab_shake_squeeze(shake, digest, size);
}

LAB_INLINE void lab_finish_hash_twin(void *state, size_t size, void *result)
{
    lab_digest(state, result, size);
    LAB_DECLASSIFY(result, size);
}

LAB_INLINE void lab_finish_commitment_twin(void *state, size_t size, void *result)
{
    lab_finish_hash_twin(state, size, result);
}

LAB_INLINE void lab_hash_bytes_twin(const void *data, size_t data_size, size_t size, void *stream,
                                    void *result)
{
    lab_start_hash_twin(data, data_size, stream);
    lab_digest(stream, result, size);
}

LAB_INLINE void lab_expand_seed_twin(void *rho, void *key, const void *seed, size_t seed_size,
                                     int binds_dimensions, unsigned k, unsigned l, void *stream,
                                     void *result)
{
    lab_start_hash_twin(seed, seed_size, stream);
    if (binds_dimensions)
        lab_absorb_pair(stream, k, l);
    lab_finish_hash_twin(stream, LAB_SEED_BYTES, rho);
    lab_shake_squeeze(stream, result, 2 * LAB_SEED_BYTES);
    lab_shake_squeeze(stream, key, LAB_SEED_BYTES);
}

/* `tr` may lie in the result. */
LAB_INLINE void lab_hash_message_twin(const void *tr, size_t tr_size, const lab_message *message,
                                      size_t mu_size, int framed, void *stream, void *result)
{
    if (message->context_length == LAB_MESSAGE_IS_MU) {
        lab_copy(result, message->data, mu_size);
        return;
    }
    lab_start_hash_twin(tr, tr_size, stream);
    if (framed) {
        lab_absorb_pair(stream, 0, (unsigned)message->context_length);
        lab_shake_absorb(stream, message->context, message->context_length);
    }
    lab_shake_absorb(stream, message->data, message->length);
    lab_finish_hash_twin(stream, mu_size, result);
}

LAB_INLINE void lab_hash_key_and_message_twin(const void *pk, size_t pk_size,
                                              const lab_message *message, size_t tr_size,
                                              size_t mu_size, int framed, void *stream,
                                              void *result)
{
    if (message->context_length != LAB_MESSAGE_IS_MU)
        lab_hash_bytes_twin(pk, pk_size, tr_size, stream, result);
    lab_hash_message_twin(result, tr_size, message, mu_size, framed, stream, result);
}

LAB_INLINE void lab_derive_mask_seed_twin(const void *key, const void *rnd, const void *mu,
                                          size_t mu_size, int hedged, void *stream, void *result)
{
    if (rnd && !hedged) {
        lab_copy(result, rnd, mu_size);
        return;
    }
    lab_start_hash_twin(key, LAB_SEED_BYTES, stream);
    if (rnd)
        lab_shake_absorb(stream, rnd, LAB_SEED_BYTES);
    else if (hedged) /* Absorbing zeros only moves the position. */
        lab_shake_seek(stream, lab_shake_cursor(stream) + LAB_SEED_BYTES);
    lab_shake_absorb(stream, mu, mu_size);
    lab_digest(stream, result, mu_size);
}

LAB_INLINE int lab_equal_twin(const uint8_t *one, size_t size, const uint8_t *other,
                              size_t other_size)
{
    int32_t difference = size != other_size;
    for (size_t i = 0; i < size; i++)
        difference |= one[i] ^ other[i];
    return lab_verdict(-difference);
}
