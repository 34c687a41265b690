/* The sponge of SHAKE and SHA-3 (FIPS 202). */

//= SHAKE128_RATE
#define $SHAKE128_RATE 168

//= SHAKE256_RATE
#define $SHAKE256_RATE 136

//= shake
/* 204 bytes. `position` counts the bytes of this block that were absorbed, or squeezed. */
typedef struct $MAY_ALIAS {
    $u32 state[50];
    $u16 position;
    $u16 rate;
} $shake;

//= shake_init
$NOINLINE void $shake_init($shake *shake, unsigned rate)
{
    /* Volatile, or this becomes a call of memset, which small C libraries do byte by byte. */
    volatile $u32 *word = shake->state;
    for (; word != shake->state + 50; word += 10) {
        $UNROLL
        for (unsigned i = 0; i < 10; i++)
            word[i] = 0;
    }
    shake->position = 0;
    shake->rate = (uint16_t)rate;
}

//= shake_run
/* The bytes, in whole words, that can be moved from `position` on. */
$INLINE size_t $shake_run(const $shake *shake, size_t position, size_t length)
{
    size_t room = shake->rate - position;
    return position % 4 ? 0 : (length < room ? length : room) / 4 * 4;
}

//= shake_absorb
//% if not (arm or riscv)
/* Each index is compared with its own bound, so that a proof needs no relation between the two. */
$NOINLINE void $shake_absorb($shake *shake, const uint8_t *in, size_t length)
{
    for (size_t i = 0; i < length;) {
        size_t position = shake->position;
        if (position % 4 == 0 && length > 3 && i < length - 3) {
            for (; position < shake->rate && i < length - 3; position += 4, i += 4)
                shake->state[position / 4] ^= $host_word(in + i);
        } else {
            ((uint8_t *)shake)[position++] ^= in[i++];
        }
        if (position < shake->rate)
            shake->position = (uint16_t)position;
        else
            $shake_seek(shake, $shake_next_block(shake));
    }
}
//% else
$NOINLINE void $shake_absorb($shake *shake, const uint8_t *in, size_t length)
{
    while (length) {
        size_t position = shake->position, run = $shake_run(shake, position, length);
        uint8_t *next = (uint8_t *)shake + position;
        if (run) {
            const uint8_t *end = in + run;
            length -= run;
            do {
                *($u32 *)next ^= $host_word(in);
                next += 4, in += 4;
                $FENCE();
            } while (in != end);
        } else {
            *next++ ^= *in++;
            length--;
        }
        $shake_seek(shake, next == $shake_end(shake) ? $shake_next_block(shake) : next);
    }
}
//% endif

//= shake_finish
/* Pads the input. The permutation waits until a byte is asked for. */
$NOINLINE void $shake_finish($shake *shake)
{
    ((uint8_t *)shake)[shake->position] ^= 0x1f;
    ((uint8_t *)shake)[shake->rate - 1] ^= 0x80;
    shake->position = shake->rate;
}

//= sha3_finish
/* As lab_shake_finish, with the padding of SHA3-256 and SHA3-512. */
$INLINE void $sha3_finish($shake *shake)
{
    ((uint8_t *)shake)[shake->position] ^= 0x1f ^ 0x06;
    $shake_finish(shake);
}

//= shake_next_block
/* Permutes, and returns the first byte of the new block. `position` is left for lab_shake_seek. */
$INLINE const uint8_t *$shake_next_block($shake *shake)
{
    $keccak_f(shake->state);
    return (const uint8_t *)shake;
}

//= shake_cursor
/* A sampler reads the state itself, from lab_shake_cursor up to lab_shake_end (maybe no bytes at
   all), goes on with lab_shake_next_block, and says with lab_shake_seek where it stopped. */
$INLINE const uint8_t *$shake_cursor(const $shake *shake)
{
    return (const uint8_t *)shake + shake->position;
}

//= shake_end
$INLINE const uint8_t *$shake_end(const $shake *shake)
{
    return (const uint8_t *)shake + shake->rate;
}

//= shake_seek
$INLINE void $shake_seek($shake *shake, const uint8_t *cursor)
{
    shake->position = (uint16_t)(cursor - (const uint8_t *)shake);
}

//= shake_byte
$INLINE uint8_t $shake_byte($shake *shake)
{
    const uint8_t *cursor = $shake_cursor(shake);
    if (cursor == $shake_end(shake))
        cursor = $shake_next_block(shake);
    $shake_seek(shake, cursor + 1);
    return *cursor;
}

//= shake_squeeze
$NOINLINE void $shake_squeeze($shake *shake, uint8_t *out, size_t length)
{
    while (length) {
        const uint8_t *next;
        size_t run;
        if (shake->position == shake->rate)
            $shake_seek(shake, $shake_next_block(shake));
        next = $shake_cursor(shake);
        run = $shake_run(shake, shake->position, length);
        if (run) {
            const uint8_t *end = out + run;
            length -= run;
            do {
                $store32(out, $load32(next));
                next += 4, out += 4;
                $FENCE();
            } while (out != end);
        } else {
            *out++ = *next++;
            length--;
        }
        $shake_seek(shake, next);
    }
}

//= start_hash
$INLINE void $start_hash(const void *data, size_t size, void *result)
{
    $shake_init(result, $SHAKE256_RATE);
    $shake_absorb(result, data, size);
}

//= absorb_pair
/* Absorbs two bytes, low then high, which must not fill the block. */
$INLINE void $absorb_pair($shake *shake, unsigned low, unsigned high)
{
    uint8_t *p = (uint8_t *)shake + shake->position;
    p[0] ^= (uint8_t)low;
    p[1] ^= (uint8_t)high;
    $shake_seek(shake, p + 2);
}

//= digest
$INLINE void $digest($shake *shake, void *digest, size_t size)
{
    $shake_finish(shake);
    $shake_squeeze(shake, digest, size);
}

//= finish_hash
$INLINE void $finish_hash(void *state, size_t size, void *result)
{
    $digest(state, result, size);
    $DECLASSIFY(result, size);
}

//= hash_bytes
$INLINE void $hash_bytes(const void *data, size_t data_size, size_t size, void *stream,
                         void *result)
{
    $start_hash(data, data_size, stream);
    $digest(stream, result, size);
}

//= kernel start_hash
/* Bounds: ${data.size} bytes are read, at any address. */
{
    $start_hash(data, ${data.size}, result);
}

//= kernel absorb
/* Bounds: ${data.size} bytes are read, at any address. */
{
    $shake_absorb(state, data, ${data.size});
}

//= kernel finish_hash
/* Bounds: ${size} bytes are written, at any address. */
{
    $finish_hash(state, ${size}, result);
}

//= kernel hash_bytes
/* Bounds: ${data.size} bytes are read and ${size} written, at any addresses. */
{
    $hash_bytes(data, ${data.size}, ${size}, stream, result);
}
