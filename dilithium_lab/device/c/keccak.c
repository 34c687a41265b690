/* Keccak-f[1600] and the SHAKE sponge (FIPS 202). */

/* The state is only 4-byte aligned, and its lanes are little-endian on any host. */
LAB_INLINE uint64_t lab_lane(const uint8_t *state, unsigned i)
{
    return lab_load32(state + 8 * i) | (uint64_t)lab_load32(state + 8 * i + 4) << 32;
}

LAB_INLINE void lab_set_lane(uint8_t *state, unsigned i, uint64_t lane)
{
    lab_store32(state + 8 * i, (uint32_t)lane);
    lab_store32(state + 8 * i + 4, (uint32_t)(lane >> 32));
}

/* During the permutation, lanes are in the host's byte order. */
LAB_INLINE uint64_t lab_host_lane(const uint8_t *state, unsigned i)
{
    uint64_t lane;
    memcpy(&lane, state + 8 * i, 8);
    return lane;
}

LAB_INLINE void lab_set_host_lane(uint8_t *state, unsigned i, uint64_t lane)
{
    memcpy(state + 8 * i, &lane, 8);
}

LAB_INLINE uint64_t lab_rotate(uint64_t lane, unsigned n)
{
    return lane << n | lane >> (-n & 63);
}

LAB_INLINE uint64_t lab_parity(const uint8_t *a, unsigned x)
{
    uint64_t parity = lab_host_lane(a, x) ^ lab_host_lane(a, x + 5) ^ lab_host_lane(a, x + 10) ^
                      lab_host_lane(a, x + 15) ^ lab_host_lane(a, x + 20);
    LAB_FENCE();
    return parity;
}

LAB_INLINE void lab_chi(uint8_t *row)
{
    uint64_t b0 = lab_host_lane(row, 0), b1 = lab_host_lane(row, 1), b2 = lab_host_lane(row, 2);
    uint64_t b3 = lab_host_lane(row, 3), b4 = lab_host_lane(row, 4);
    lab_set_host_lane(row, 0, b0 ^ (~b1 & b2));
    lab_set_host_lane(row, 1, b1 ^ (~b2 & b3));
    lab_set_host_lane(row, 2, b2 ^ (~b3 & b4));
    lab_set_host_lane(row, 3, b3 ^ (~b4 & b0));
    lab_set_host_lane(row, 4, b4 ^ (~b0 & b1));
}

/* One step along pi's cycle: adds theta's d to the lane in hand, which came from lane `from`,
   rotates it into lane `to`, and picks up what lay there. */
#define LAB_KECCAK_MOVE(from, to, rotation) \
    next = lab_host_lane(a, to); \
    lab_set_host_lane(a, to, lab_rotate(lane ^ d[(from) % 5], rotation)); \
    lane = next; \
    LAB_FENCE();

LAB_INLINE void lab_keccak_round(uint8_t *a, uint64_t constant)
{
    uint64_t c0 = lab_parity(a, 0), c1 = lab_parity(a, 1), c2 = lab_parity(a, 2);
    uint64_t c3 = lab_parity(a, 3), c4 = lab_parity(a, 4);
    uint64_t d[5], next, lane;
    d[0] = c4 ^ lab_rotate(c1, 1);
    d[1] = c0 ^ lab_rotate(c2, 1);
    d[2] = c1 ^ lab_rotate(c3, 1);
    d[3] = c2 ^ lab_rotate(c4, 1);
    d[4] = c3 ^ lab_rotate(c0, 1);
    lab_set_host_lane(a, 0, lab_host_lane(a, 0) ^ d[0]);
    lane = lab_host_lane(a, 1);
    LAB_KECCAK_CYCLE
    for (unsigned y = 0; y < 5; y++)
        lab_chi(a + 40 * y);
    lab_set_host_lane(a, 0, lab_host_lane(a, 0) ^ constant);
}

/* Permutes 200 bytes in place. Between calls the first 168 are the standard's own. */
LAB_NOINLINE void lab_keccak_f(lab_u32 *state)
{
    uint8_t *a = (uint8_t *)state;
    for (unsigned i = 0; i < 25; i++)
        lab_set_host_lane(a, i, lab_lane(a, i));
    for (unsigned round = 0; round < 24; round++)
        lab_keccak_round(a, lab_round_constants[round]);
    for (unsigned i = 0; i < 25; i++)
        lab_set_lane(a, i, lab_host_lane(a, i));
}

/* targets: cortex-m0plus cortex-m3 cortex-m4 */
/* Permutes 200 bytes in place. Between calls the first 168 are the standard's own. */
void lab_keccak_f(lab_u32 *state);

#define LAB_SHAKE128_RATE 168

#define LAB_SHAKE256_RATE 136

/* 204 bytes. `position` counts the bytes of this block that were absorbed, or squeezed. */
typedef struct LAB_MAY_ALIAS {
    lab_u32 state[50];
    lab_u16 position;
    lab_u16 rate;
} lab_shake;

LAB_NOINLINE void lab_shake_init(lab_shake *shake, unsigned rate)
{
    /* Volatile, or this becomes a call of memset, which small C libraries do byte by byte. */
    volatile lab_u32 *word = shake->state;
    for (; word != shake->state + 50; word += 10) {
        LAB_UNROLL
        for (unsigned i = 0; i < 10; i++)
            word[i] = 0;
    }
    shake->position = 0;
    shake->rate = (uint16_t)rate;
}

/* Four bytes at any address, in the host's order. */
LAB_INLINE uint32_t lab_host_word(const uint8_t *p)
{
    uint32_t word;
    memcpy(&word, p, 4);
    return word;
}

/* targets: cortex-m0plus cortex-m3 cortex-m4 */
LAB_INLINE uint32_t lab_host_word(const uint8_t *p)
{
    return lab_load32(p);
}

/* The bytes, in whole words, that can be moved from `position` on. */
LAB_INLINE size_t lab_shake_run(const lab_shake *shake, size_t position, size_t length)
{
    size_t room = shake->rate - position;
    return position % 4 ? 0 : (length < room ? length : room) / 4 * 4;
}

LAB_NOINLINE void lab_shake_absorb(lab_shake *shake, const uint8_t *in, size_t length)
{
    while (length) {
        size_t position = shake->position, run = lab_shake_run(shake, position, length);
        uint8_t *next = (uint8_t *)shake + position;
        if (run) {
            const uint8_t *end = in + run;
            length -= run;
            do {
                *(lab_u32 *)next ^= lab_host_word(in);
                next += 4, in += 4;
                LAB_FENCE();
            } while (in != end);
        } else {
            *next++ ^= *in++;
            length--;
        }
        lab_shake_seek(shake, next == lab_shake_end(shake) ? lab_shake_next_block(shake) : next);
    }
}

/* Pads the input. The permutation waits until a byte is asked for. */
LAB_NOINLINE void lab_shake_finish(lab_shake *shake)
{
    ((uint8_t *)shake)[shake->position] ^= 0x1f;
    ((uint8_t *)shake)[shake->rate - 1] ^= 0x80;
    shake->position = shake->rate;
}

/* Permutes, and returns the first byte of the new block. `position` is left for lab_shake_seek. */
LAB_INLINE const uint8_t *lab_shake_next_block(lab_shake *shake)
{
    lab_keccak_f(shake->state);
    return (const uint8_t *)shake;
}

/* A sampler reads the state itself, from lab_shake_cursor up to lab_shake_end (maybe no bytes at
   all), goes on with lab_shake_next_block, and says with lab_shake_seek where it stopped. */
LAB_INLINE const uint8_t *lab_shake_cursor(const lab_shake *shake)
{
    return (const uint8_t *)shake + shake->position;
}

LAB_INLINE const uint8_t *lab_shake_end(const lab_shake *shake)
{
    return (const uint8_t *)shake + shake->rate;
}

LAB_INLINE void lab_shake_seek(lab_shake *shake, const uint8_t *cursor)
{
    shake->position = (uint16_t)(cursor - (const uint8_t *)shake);
}

LAB_INLINE uint8_t lab_shake_byte(lab_shake *shake)
{
    const uint8_t *cursor = lab_shake_cursor(shake);
    if (cursor == lab_shake_end(shake))
        cursor = lab_shake_next_block(shake);
    lab_shake_seek(shake, cursor + 1);
    return *cursor;
}

LAB_NOINLINE void lab_shake_squeeze(lab_shake *shake, uint8_t *out, size_t length)
{
    while (length) {
        const uint8_t *next;
        size_t run;
        if (shake->position == shake->rate)
            lab_shake_seek(shake, lab_shake_next_block(shake));
        next = lab_shake_cursor(shake);
        run = lab_shake_run(shake, shake->position, length);
        if (run) {
            const uint8_t *end = out + run;
            length -= run;
            do {
                lab_store32(out, lab_load32(next));
                next += 4, out += 4;
                LAB_FENCE();
            } while (out != end);
        } else {
            *out++ = *next++;
            length--;
        }
        lab_shake_seek(shake, next);
    }
}
