/* ML-DSA with whole vectors on the stack, behind PQClean's interface. It wipes nothing. */
#include <string.h>
#include "poly.h"
#include "shake.h"

enum { PK_BYTES = 32 + 320 * K, SK_S1 = 128, SK_S2 = SK_S1 + 96 * L, SK_T0 = SK_S2 + 96 * K };
enum { SIG_H = C_BYTES + 32 * Z_BITS * L, SIG_BYTES = SIG_H + OMEGA + K, W1_BYTES = 32 * W1_BITS };

int randombytes(uint8_t *out, size_t size);

static void expand_matrix(polyvecl mat[K], const uint8_t *rho) {
    for (int i = 0; i < K; i++)
        for (int j = 0; j < L; j++) poly_uniform(&mat[i].vec[j], rho, i, j);
}

static void hash_three(uint8_t *out, size_t size, const uint8_t *a, size_t a_size, const uint8_t *b,
                       size_t b_size, const uint8_t *c, size_t c_size) {
    shake h;
    shake_start(&h, SHAKE256_RATE);
    shake_absorb(&h, a, a_size);
    shake_absorb(&h, b, b_size);
    shake_absorb(&h, c, c_size);
    shake_finish(&h);
    shake_squeeze(&h, out, size);
    shake_release(&h);
}

static void commit(uint8_t *c_tilde, const uint8_t *mu, const polyveck *w1) {
    uint8_t packed[K * W1_BYTES];
    for (int i = 0; i < K; i++) poly_pack(packed + i * W1_BYTES, &w1->vec[i], W1_BITS, 0);
    hash_three(c_tilde, C_BYTES, mu, 64, packed, sizeof packed, NULL, 0);
}

static void times_challenge(poly *out, const poly *c_hat, const poly *hat) {
    poly_multiply(out, c_hat, hat);
    poly_inverse_ntt(out);
}

int crypto_sign_keypair(uint8_t *pk, uint8_t *sk) {
    uint8_t seeds[128];
    polyvecl mat[K], s1, s1_hat;
    polyveck s2, t1, t0;
    randombytes(seeds, 32);
    seeds[32] = K, seeds[33] = L;
    shake256(seeds, sizeof seeds, seeds, 34);
    expand_matrix(mat, seeds);
    for (int j = 0; j < L; j++) poly_secret(&s1.vec[j], seeds + 32, j);
    for (int i = 0; i < K; i++) poly_secret(&s2.vec[i], seeds + 32, L + i);
    s1_hat = s1;
    for (int j = 0; j < L; j++) poly_ntt(&s1_hat.vec[j]);
    for (int i = 0; i < K; i++) {
        poly_dot(&t1.vec[i], &mat[i], &s1_hat);
        poly_inverse_ntt(&t1.vec[i]);
        poly_add(&t1.vec[i], &t1.vec[i], &s2.vec[i]);
        for (int n = 0; n < N; n++) {
            int32_t t = (t1.vec[i].coeffs[n] + Q) % Q, high = (t + (1 << (D - 1)) - 1) >> D;
            t1.vec[i].coeffs[n] = high;
            t0.vec[i].coeffs[n] = t - (high << D);
        }
    }
    memcpy(pk, seeds, 32);
    for (int i = 0; i < K; i++) poly_pack(pk + 32 + 320 * i, &t1.vec[i], 10, 0);
    memcpy(sk, seeds, 32);
    memcpy(sk + 32, seeds + 96, 32);
    shake256(sk + 64, 64, pk, PK_BYTES);
    for (int j = 0; j < L; j++) poly_pack(sk + SK_S1 + 96 * j, &s1.vec[j], 3, ETA);
    for (int i = 0; i < K; i++) poly_pack(sk + SK_S2 + 96 * i, &s2.vec[i], 3, ETA);
    for (int i = 0; i < K; i++) poly_pack(sk + SK_T0 + 416 * i, &t0.vec[i], D, 1 << (D - 1));
    return 0;
}

/* Each rejection has a function of its own, so that a test can see that it ran. */
static volatile int last_rejection;
#define REJECTION(name, number) __attribute__((noinline)) void name(void) { last_rejection = number; }
REJECTION(reject_z, 1)
REJECTION(reject_r0, 2)
REJECTION(reject_ct0, 3)
REJECTION(reject_hints, 4)
REJECTION(refuse_context, 5)

static int make_hints(polyveck *h, const polyveck *low, const polyveck *w1) {
    int count = 0;
    for (int i = 0; i < K; i++)
        for (int n = 0; n < N; n++) {
            int32_t r = low->vec[i].coeffs[n];
            count += h->vec[i].coeffs[n] = r > GAMMA2 || r < -GAMMA2 || (r == -GAMMA2 && w1->vec[i].coeffs[n]);
        }
    return count;
}

static void pack_hints(uint8_t *out, const polyveck *h) {
    memset(out, 0, OMEGA + K);
    for (int i = 0, count = 0; i < K; out[OMEGA + i++] = count)
        for (int n = 0; n < N; n++)
            if (h->vec[i].coeffs[n]) out[count++] = n;
}

int crypto_sign_signature_ctx(uint8_t *sig, size_t *siglen, const uint8_t *m, size_t mlen,
                              const uint8_t *ctx, size_t ctxlen, const uint8_t *sk) {
    uint8_t mu[64], rnd[32], mask_seed[64], rho[32], frame[2] = {0, 0};
    polyvecl mat[K], s1, y, z;
    polyveck s2, t0, w1, w0, h;
    poly c;
    int nonce = 0;
    if (ctxlen) return refuse_context(), -1;
    memcpy(rho, sk, 32);
    for (int j = 0; j < L; j++) poly_unpack(&s1.vec[j], sk + SK_S1 + 96 * j, 3, ETA);
    for (int i = 0; i < K; i++) poly_unpack(&s2.vec[i], sk + SK_S2 + 96 * i, 3, ETA);
    for (int i = 0; i < K; i++) poly_unpack(&t0.vec[i], sk + SK_T0 + 416 * i, D, 1 << (D - 1));
    hash_three(mu, 64, sk + 64, 64, frame, 2, m, mlen);
    randombytes(rnd, 32);
    hash_three(mask_seed, 64, sk + 32, 32, rnd, 32, mu, 64);
    expand_matrix(mat, rho);
    for (int j = 0; j < L; j++) poly_ntt(&s1.vec[j]);
    for (int i = 0; i < K; i++) poly_ntt(&s2.vec[i]), poly_ntt(&t0.vec[i]);
again:
    for (int j = 0; j < L; j++) poly_mask(&y.vec[j], mask_seed, nonce++);
    z = y;
    for (int j = 0; j < L; j++) poly_ntt(&z.vec[j]);
    for (int i = 0; i < K; i++) {
        poly_dot(&w1.vec[i], &mat[i], &z);
        poly_inverse_ntt(&w1.vec[i]);
        for (int n = 0; n < N; n++) w1.vec[i].coeffs[n] = decompose(&w0.vec[i].coeffs[n], w1.vec[i].coeffs[n]);
    }
    commit(sig, mu, &w1);
    poly_challenge(&c, sig);
    poly_ntt(&c);
    for (int j = 0; j < L; j++) {
        times_challenge(&z.vec[j], &c, &s1.vec[j]);
        poly_add(&z.vec[j], &z.vec[j], &y.vec[j]);
        if (poly_too_large(&z.vec[j], GAMMA1 - BETA)) { reject_z(); goto again; }
    }
    for (int i = 0; i < K; i++) {
        times_challenge(&h.vec[i], &c, &s2.vec[i]);
        poly_subtract(&w0.vec[i], &w0.vec[i], &h.vec[i]);
        if (poly_too_large(&w0.vec[i], GAMMA2 - BETA)) { reject_r0(); goto again; }
    }
    for (int i = 0; i < K; i++) {
        times_challenge(&h.vec[i], &c, &t0.vec[i]);
        if (poly_too_large(&h.vec[i], GAMMA2)) { reject_ct0(); goto again; }
        poly_add(&w0.vec[i], &w0.vec[i], &h.vec[i]);
    }
    if (make_hints(&h, &w0, &w1) > OMEGA) { reject_hints(); goto again; }
    for (int j = 0; j < L; j++) poly_pack(sig + C_BYTES + 32 * Z_BITS * j, &z.vec[j], Z_BITS, GAMMA1);
    pack_hints(sig + SIG_H, &h);
    *siglen = SIG_BYTES;
    return 0;
}

static int unpack_hints(polyveck *h, const uint8_t *in) {
    int count = 0;
    memset(h, 0, sizeof *h);
    for (int i = 0; i < K; i++) {
        if (in[OMEGA + i] < count || in[OMEGA + i] > OMEGA) return 1;
        for (int first = count; count < in[OMEGA + i]; count++) {
            if (count > first && in[count] <= in[count - 1]) return 1;
            h->vec[i].coeffs[in[count]] = 1;
        }
    }
    while (count < OMEGA)
        if (in[count++]) return 1;
    return 0;
}

int crypto_sign_verify_ctx(const uint8_t *sig, size_t siglen, const uint8_t *m, size_t mlen,
                           const uint8_t *ctx, size_t ctxlen, const uint8_t *pk) {
    enum { STEPS = (Q - 1) / (2 * GAMMA2) };
    uint8_t mu[64], c_tilde[C_BYTES], frame[2] = {0, 0};
    polyvecl mat[K], z;
    polyveck t1, w1, h;
    poly c;
    if (ctxlen || siglen != SIG_BYTES || unpack_hints(&h, sig + SIG_H)) return -1;
    for (int j = 0; j < L; j++) {
        poly_unpack(&z.vec[j], sig + C_BYTES + 32 * Z_BITS * j, Z_BITS, GAMMA1);
        if (poly_too_large(&z.vec[j], GAMMA1 - BETA)) return -1;
        poly_ntt(&z.vec[j]);
    }
    shake256(mu, 64, pk, PK_BYTES);
    hash_three(mu, 64, mu, 64, frame, 2, m, mlen);
    poly_challenge(&c, sig);
    poly_ntt(&c);
    expand_matrix(mat, pk);
    for (int i = 0; i < K; i++) poly_dot(&w1.vec[i], &mat[i], &z);
    for (int i = 0; i < K; i++) {
        poly_unpack(&t1.vec[i], pk + 32 + 320 * i, 10, 0);
        for (int n = 0; n < N; n++) t1.vec[i].coeffs[n] <<= D;
        poly_ntt(&t1.vec[i]);
        poly_multiply(&t1.vec[i], &c, &t1.vec[i]);
        poly_subtract(&w1.vec[i], &w1.vec[i], &t1.vec[i]);
        poly_inverse_ntt(&w1.vec[i]);
        for (int n = 0; n < N; n++) {
            int32_t low, high = decompose(&low, w1.vec[i].coeffs[n]);
            w1.vec[i].coeffs[n] = (high + STEPS + h.vec[i].coeffs[n] * (low > 0 ? 1 : -1)) % STEPS;
        }
    }
    commit(c_tilde, mu, &w1);
    return memcmp(c_tilde, sig, C_BYTES) ? -1 : 0;
}
