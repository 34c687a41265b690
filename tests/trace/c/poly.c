#include "poly.h"
#include <string.h>
#include "shake.h"

static const int32_t zetas[N] = {ZETAS};

static int32_t montgomery(int64_t a) {
    return (a - (int64_t)(int32_t)((uint32_t)a * 58728449u) * Q) >> 32;
}

static int32_t centre(int32_t a) {
    a %= Q;
    return a > Q / 2 ? a - Q : a < -(Q / 2) ? a + Q : a;
}

void poly_ntt(poly *a) {
    for (int half = 128, m = 0; half; half /= 2)
        for (int32_t *at = a->coeffs; at < a->coeffs + N; at += 2 * half) {
            int32_t zeta = zetas[++m];
            for (int j = 0; j < half; j++) {
                int32_t t = montgomery((int64_t)zeta * at[j + half]);
                at[j + half] = at[j] - t;
                at[j] += t;
            }
        }
}

void poly_inverse_ntt(poly *a) {
    for (int j = 0; j < N; j++) a->coeffs[j] = centre(a->coeffs[j]);
    for (int half = 1, m = N; half < N; half *= 2)
        for (int32_t *at = a->coeffs; at < a->coeffs + N; at += 2 * half) {
            int32_t zeta = zetas[--m];
            for (int j = 0; j < half; j++) {
                int32_t t = at[j + half] - at[j];
                at[j] += at[j + half];
                at[j + half] = montgomery((int64_t)zeta * t);
            }
        }
    for (int j = 0; j < N; j++) a->coeffs[j] = centre(montgomery((int64_t)41978 * a->coeffs[j]));
}

void poly_multiply(poly *c, const poly *a, const poly *b) {
    for (int j = 0; j < N; j++) c->coeffs[j] = montgomery((int64_t)a->coeffs[j] * b->coeffs[j]);
}

#ifndef ASSEMBLY
void poly_add(poly *c, const poly *a, const poly *b) {
    for (int j = 0; j < N; j++) c->coeffs[j] = a->coeffs[j] + b->coeffs[j];
}
#endif

void poly_subtract(poly *c, const poly *a, const poly *b) {
    for (int j = 0; j < N; j++) c->coeffs[j] = a->coeffs[j] - b->coeffs[j];
}

void poly_dot(poly *w, const polyvecl *a, const polyvecl *b) {
    poly product;
    poly_multiply(w, &a->vec[0], &b->vec[0]);
    for (int j = 1; j < L; j++) {
        poly_multiply(&product, &a->vec[j], &b->vec[j]);
        poly_add(w, w, &product);
    }
}

int poly_too_large(const poly *a, int32_t bound) {
    for (int j = 0; j < N; j++)
        if (a->coeffs[j] >= bound || a->coeffs[j] <= -bound) return 1;
    return 0;
}

int32_t decompose(int32_t *low, int32_t r) {
    r = (r + 2 * Q) % Q;
    int32_t high = (r + GAMMA2 - 1) / (2 * GAMMA2);
    *low = r - high * 2 * GAMMA2;
    if (high * 2 * GAMMA2 == Q - 1) --*low, high = 0;
    return high;
}

/* With a top, it is top - a that is stored. */
void poly_pack(uint8_t *out, const poly *a, int bits, int32_t top) {
    uint32_t waiting = 0;
    for (int j = 0, held = 0; j < N; j++) {
        waiting |= (uint32_t)(top ? top - a->coeffs[j] : a->coeffs[j]) << held;
        for (held += bits; held >= 8; held -= 8, waiting >>= 8) *out++ = waiting;
    }
}

void poly_unpack(poly *a, const uint8_t *in, int bits, int32_t top) {
    uint32_t waiting = 0;
    for (int j = 0, held = 0; j < N; j++, held -= bits, waiting >>= bits) {
        for (; held < bits; held += 8) waiting |= (uint32_t)*in++ << held;
        int32_t value = waiting & ((1 << bits) - 1);
        a->coeffs[j] = top ? top - value : value;
    }
}

static void start_stream(shake *h, unsigned rate, const uint8_t *seed, size_t size, int nonce) {
    uint8_t tail[2] = {nonce, nonce >> 8};
    shake_start(h, rate);
    shake_absorb(h, seed, size);
    shake_absorb(h, tail, 2);
    shake_finish(h);
}

void poly_uniform(poly *a, const uint8_t *rho, int i, int j) {
    uint8_t block[5 * SHAKE128_RATE];
    shake h;
    start_stream(&h, SHAKE128_RATE, rho, 32, i << 8 | j);
    for (int n = 0; n < N;) {
        shake_squeeze(&h, block, sizeof block);
        for (const uint8_t *b = block; b < block + sizeof block && n < N; b += 3) {
            int32_t candidate = b[0] | b[1] << 8 | (b[2] & 127) << 16;
            if (candidate < Q) a->coeffs[n++] = candidate;
        }
    }
    shake_release(&h);
}

void poly_secret(poly *a, const uint8_t *seed, int nonce) {
    shake h;
    start_stream(&h, SHAKE256_RATE, seed, 64, nonce);
    for (int n = 0; n < N;) {
        uint8_t byte;
        shake_squeeze(&h, &byte, 1);
        if ((byte & 15) < 15) a->coeffs[n++] = 2 - (byte & 15) % 5;
        if (byte >> 4 < 15 && n < N) a->coeffs[n++] = 2 - (byte >> 4) % 5;
    }
    shake_release(&h);
}

void poly_mask(poly *a, const uint8_t *seed, int nonce) {
    uint8_t packed[32 * Z_BITS];
    shake h;
    start_stream(&h, SHAKE256_RATE, seed, 64, nonce);
    shake_squeeze(&h, packed, sizeof packed);
    shake_release(&h);
    poly_unpack(a, packed, Z_BITS, GAMMA1);
}

void poly_challenge(poly *c, const uint8_t *seed) {
    union { uint64_t word; uint8_t bytes[8]; } signs;
    shake h;
    shake_start(&h, SHAKE256_RATE);
    shake_absorb(&h, seed, C_BYTES);
    shake_finish(&h);
    shake_squeeze(&h, signs.bytes, 8);
    memset(c, 0, sizeof *c);
    for (int i = N - TAU; i < N; i++, signs.word >>= 1) {
        uint8_t j;
        do shake_squeeze(&h, &j, 1); while (j > i);
        c->coeffs[i] = c->coeffs[j];
        c->coeffs[j] = 1 - 2 * (int)(signs.word & 1);
    }
    shake_release(&h);
}
