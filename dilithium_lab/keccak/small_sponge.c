/* The sponge, a byte at a time. */

//= shake_init
$NOINLINE void $shake_init($shake *shake, unsigned rate)
{
    /* Volatile, or this becomes a call of memset. */
    for (unsigned i = 50; i--;)
        ((volatile $u32 *)shake->state)[i] = 0;
    shake->position = 0;
    shake->rate = (uint16_t)rate;
}

//= absorb_byte
/* Absorbs the low eight bits. */
$NOINLINE void $absorb_byte($shake *shake, unsigned byte)
{
    unsigned position = shake->position;
    ((uint8_t *)shake)[position++] ^= (uint8_t)byte;
    shake->position = (uint16_t)position;
    if (position == shake->rate) {
        shake->position = 0;
        $keccak_f(shake->state);
    }
}

//= shake_absorb
$NOINLINE void $shake_absorb($shake *shake, const uint8_t *in, size_t length)
{
    while (length--)
        $absorb_byte(shake, *in++);
}

//= absorb_pair
$INLINE void $absorb_pair($shake *shake, unsigned low, unsigned high)
{
    $absorb_byte(shake, low);
    $absorb_byte(shake, high);
}

//= shake_byte
$NOINLINE uint8_t $shake_byte($shake *shake)
{
    if (shake->position == shake->rate) {
        shake->position = 0;
        $keccak_f(shake->state);
    }
    return ((const uint8_t *)shake)[shake->position++];
}

//= shake_squeeze
$NOINLINE void $shake_squeeze($shake *shake, uint8_t *out, size_t length)
{
    while (length--)
        *out++ = $shake_byte(shake);
}

//= start_hash
$NOINLINE void $start_hash(const void *data, size_t size, void *result)
{
    $shake_init(result, $SHAKE256_RATE);
    $shake_absorb(result, data, size);
}

//= digest
$NOINLINE void $digest($shake *shake, void *digest, size_t size)
{
    $shake_finish(shake);
    $shake_squeeze(shake, digest, size);
}
