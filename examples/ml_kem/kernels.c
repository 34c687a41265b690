/* The C of the kernels in kernels.py. Only the public rho steers a branch or an address. */

//= SHA3_512_RATE
#define $SHA3_512_RATE 72

//= hash_two
/* Starts a hash of a seed followed by more bytes. */
$INLINE void $hash_two($shake *stream, unsigned rate, const uint8_t *seed, const uint8_t *more,
                       size_t size)
{
    $shake_init(stream, rate);
    $shake_absorb(stream, seed, 32);
    $shake_absorb(stream, more, size);
}

//= finish_g
$INLINE void $finish_g($shake *stream, uint8_t *first, uint8_t *second)
{
    $sha3_finish(stream);
    $shake_squeeze(stream, first, 32);
    $shake_squeeze(stream, second, 32);
}

//= kernel expand_seed
    const uint8_t k = ${k};
    $hash_two(stream, $SHA3_512_RATE, d, &k, 1);
    $finish_g(stream, rho, result);
    $DECLASSIFY(rho, 32);

//= kernel hash_g
    $hash_two(stream, $SHA3_512_RATE, m, h, 32);
    $finish_g(stream, key, result);

//= kernel hash_h
    $shake_init(stream, $SHAKE256_RATE); /* SHA3-256 has the same rate. */
    $shake_absorb(stream, ek, ${ek.size});
    $sha3_finish(stream);
    $shake_squeeze(stream, result, 32);

//= kernel hash_j
    $hash_two(stream, $SHAKE256_RATE, z, c, ${c.size});
    $shake_finish(stream);
    $shake_squeeze(stream, result, 32);

//= kernel prf
    const uint8_t byte = (uint8_t)b;
    $hash_two(stream, $SHAKE256_RATE, s, &byte, 1);
    $shake_finish(stream);
    $shake_squeeze(stream, result, ${64 * eta});

//= cbd
/* Algorithm 8. eta bytes give four coefficients, whose eight sums of bits are taken at once. */
$INLINE void $cbd($i16 *f, const uint8_t *noise, unsigned eta, int add)
{
    for (const $i16 *end = f + 256; f != end; f += 4, noise += eta) {
        uint32_t bits = eta == 2 ? $load16(noise) : $load24(noise), sums = 0;
        $EACH(j, eta) sums += bits >> j & (eta == 2 ? 0x5555u : 0x249249u);
        $EACH(i, 4) {
            int32_t x = (int32_t)(sums >> 2 * i * eta & 3);
            int32_t y = (int32_t)(sums >> (2 * i + 1) * eta & 3);
            f[i] = (int16_t)((add ? f[i] : 0) + x - y);
        }
    }
}

//= kernel sample_poly_cbd
    $cbd(result, noise, ${noise.size // 64}, 0);

//= kernel add_poly_cbd
    $cbd(f, noise, ${noise.size // 64}, 1);

//= kernel ntt
    $ntt_in_place(result);

//= kernel inverse_ntt
    $inverse_ntt_in_place(result);

//= kernel add_product
    for (unsigned i = 0; i < 128; i++, h += 2, f += 3, g += ${g.bits // 4})
        $add_base_case(h, $pair_at(f, 0, 12), $pair_at(f, 1, 12), g, ${g.bits}, $gammas[i]);

//= kernel add_sampled_product
    /* Algorithm 7, read straight from the sponge. An accepted a0 waits for its a1. */
    const uint8_t index[2] = {(uint8_t)j, (uint8_t)i}, *next;
    const uint32_t *gamma = $gammas;
    int32_t a0 = -1;
    $hash_two(stream, $SHAKE128_RATE, rho, index, 2);
    $shake_finish(stream);
    for (;;) {
        for (next = $shake_next_block(stream); next != $shake_end(stream); next += 3) {
            $EACH(half, 2) {
                int32_t d = $pair_at(next, half, 12);
                if (d >= $Q)
                    continue;
                if (a0 < 0) {
                    a0 = d;
                    continue;
                }
                $add_base_case(h, a0, d, g, ${g.bits}, *gamma++);
                if (gamma == $gammas + 128)
                    return;
                h += 2, g += ${g.bits // 4}, a0 = -1;
            }
        }
    }

//= kernel add
    for (unsigned i = 0; i < 256; i++)
        f[i] = (int16_t)(f[i] + g[i]);

//= kernel subtract
    for (unsigned i = 0; i < 256; i++)
        f[i] = (int16_t)(f[i] - g[i]);

//= kernel encode
    for (const $i16 *end = f + 256; f != end; f += 2, result += 3)
        $store24(result, $canonical(f[0]) | $canonical(f[1]) << 12);

//= kernel compress
    /* Eight coefficients fill d bytes, so each shift is a constant. */
    for (const $i16 *end = f + 256; f != end; f += 8, result += ${d}) {
        $bit_writer writer = $write_to(result);
        $EACH(i, 8) $write(&writer, $compressed(f[i], ${d}), ${d});
    }

//= kernel decompress
    /* Without the barrier, a compiler that sees a single bit may branch on it. */
    for (const $i16 *end = result + 256; result != end; result += 8, y += ${d}) {
        $EACH(i, 8) {
            int32_t field = $barrier((int32_t)$field(y, i, ${d}));
            result[i] = (int16_t)((field * (int32_t)$operand($Q) + ${2 ** (d - 1)}) >> ${d});
        }
    }

//= kernel is_reduced
    int32_t signs = 0;
    for (const uint8_t *end = f + ${f.size}; f != end; f += 3)
        signs |= ($Q - 1 - $pair_at(f, 0, 12)) | ($Q - 1 - $pair_at(f, 1, 12));
    return $verdict(signs);

//= kernel compare
    uint32_t bits = 0;
    for (const uint8_t *end = one + ${one.size}; one != end; one += 4, other += 4)
        bits = (uint32_t)$barrier((int32_t)(bits | ($load32(one) ^ $load32(other))));
    *differs |= (uint8_t)$sign_mask((int32_t)(bits | (0 - bits)));

//= kernel select
    int32_t chosen = $barrier(*mask);
    for (unsigned i = 0; i < 32; i++)
        result[i] = (uint8_t)(other[i] ^ (chosen & (one[i] ^ other[i])));
