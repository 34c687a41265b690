/* The sponge, a byte at a time. */

//= shake_init
$NOINLINE void $shake_init($shake *shake, unsigned rate)
{
    size_t left = sizeof *shake;
    /* Volatile, or this becomes a call of memset. */
    do
        *(volatile $u32 *)(void *)((uint8_t *)shake + (left -= 4)) = 0;
    while (left);
    shake->rate = (uint16_t)rate;
}

//= absorb_byte
/* Absorbs the low eight bits. */
$NOINLINE void $absorb_byte($shake *shake, unsigned byte)
{
    unsigned position = shake->position;
    ((uint8_t *)shake)[position++] ^= (uint8_t)byte;
    if (position >= shake->rate) {
        $keccak_f(shake->state);
        position = 0;
    }
    shake->position = (uint16_t)position;
}

//= shake_absorb
$NOINLINE void $shake_absorb($shake *shake, const uint8_t *in, size_t length)
{
//% if not (arm or riscv)
    /* The index is compared with its own bound, as a proof needs. */
    for (size_t i = 0; i < length; i++)
        $absorb_byte(shake, in[i]);
//% else
    while (length--)
        $absorb_byte(shake, *in++);
//% endif
}

//= absorb_pair
$INLINE void $absorb_pair($shake *shake, unsigned low, unsigned high)
{
    $absorb_byte(shake, low);
    $absorb_byte(shake, high);
}

//= shake_finish
/* Pads the input. The permutation waits until a byte is asked for. */
$NOINLINE void $shake_finish($shake *shake)
{
    const unsigned position = shake->position, rate = shake->rate;
    shake->position = (uint16_t)rate;
    ((uint8_t *)shake)[position] ^= 0x1f;
    ((uint8_t *)shake + rate)[-1] ^= 0x80;
}

//= shake_byte
$NOINLINE uint8_t $shake_byte($shake *shake)
{
    unsigned position = shake->position;
    if (position >= shake->rate) {
        $keccak_f(shake->state);
        position = 0;
    }
    shake->position = (uint16_t)(position + 1);
    return ((const uint8_t *)shake)[position];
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
