/* What round 2 does in its own way: it samples y by rejection, and signs with c itself. */

//= mask_pair
/* The next two 20-bit candidates for y, as their distances below gamma1 - 1. */
$INLINE void $mask_pair(uint32_t pair[2], $shake *stream)
{
    uint8_t spanning[5];
    const uint8_t *p = $shake_cursor(stream);
    if (stream->position + sizeof spanning <= $SHAKE256_RATE) {
        $shake_seek(stream, p + sizeof spanning);
    } else {
        $shake_squeeze(stream, spanning, sizeof spanning);
        p = spanning;
    }
    pair[0] = $load24(p) & 0xfffff;
    pair[1] = $load24(p + 2) >> 4;
}

//= take_bounded_mask
/* Adds y, whose largest coefficient is `top`, to f; or unless `add` is set, stores it there. */
$INLINE void $take_bounded_mask($i32 *f, int32_t top, $shake *stream, int add)
{
    for (const $i32 *end = f + 256; f != end;) {
        uint32_t pair[2];
        $mask_pair(pair, stream);
        $EACH(i, 2) {
            if (f != end && $shown((int)$sign_bit((int32_t)pair[i] - 2 * top - 1))) {
                *f = (add ? *f : 0) + top - (int32_t)pair[i];
                f++;
            }
        }
    }
}

//= take_bounded_packed_mask
$INLINE void $take_bounded_packed_mask(uint8_t *packed, int32_t top, $shake *stream)
{
    $bit_writer writer = $write_to(packed);
    for (unsigned left = 256; left;) {
        uint32_t pair[2];
        $mask_pair(pair, stream);
        $EACH(i, 2) {
            if (left && $shown((int)$sign_bit((int32_t)pair[i] - 2 * top - 1))) {
                $write(&writer, pair[i], 20);
                left--;
            }
        }
    }
}

//= bit
$INLINE unsigned $bit(const uint8_t *bits, unsigned n)
{
    return (unsigned)bits[n / 8] >> n % 8 & 1;
}

//= encode_challenge
/* From a list of terms to 40 bytes: a bitmap of their positions, then their signs in that order. */
$INLINE void $encode_challenge(uint8_t *encoded, const uint8_t *c, unsigned tau)
{
    $clear(encoded, 40);
    for (unsigned term = 0; term < tau; term++) {
        const unsigned position = c[8 + term];
        unsigned rank = 0;
        encoded[position / 8] |= (uint8_t)(1u << position % 8);
        if (!$bit(c, term))
            continue;
        for (unsigned other = 0; other < tau; other++)
            rank += c[8 + other] < position;
        encoded[32 + rank / 8] |= (uint8_t)(1u << rank % 8);
    }
}

//= decode_challenge
/* The other way, for an encoding that is well formed. */
$INLINE void $decode_challenge(uint8_t *c, const uint8_t *encoded, unsigned tau)
{
    $copy(c, encoded + 32, 8);
    for (unsigned position = 0, term = 0; position < 256 && term < tau; position++)
        if ($bit(encoded, position))
            c[8 + term++] = (uint8_t)position;
}
