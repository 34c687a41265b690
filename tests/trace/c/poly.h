#include <stddef.h>
#include <stdint.h>

enum { N = 256, Q = 8380417, D = 13, ETA = 2 };
#if LEVEL == 87
enum { K = 8, L = 7, TAU = 60, Z_BITS = 20, GAMMA2 = (Q - 1) / 32, W1_BITS = 4, OMEGA = 75, C_BYTES = 64 };
#else
enum { K = 4, L = 4, TAU = 39, Z_BITS = 18, GAMMA2 = (Q - 1) / 88, W1_BITS = 6, OMEGA = 80, C_BYTES = 32 };
#endif
enum { GAMMA1 = 1 << (Z_BITS - 1), BETA = TAU * ETA };

typedef struct { int32_t coeffs[N]; } poly;
typedef struct { poly vec[L]; } polyvecl;
typedef struct { poly vec[K]; } polyveck;

void poly_ntt(poly *a);
void poly_inverse_ntt(poly *a);
void poly_multiply(poly *c, const poly *a, const poly *b);
void poly_add(poly *c, const poly *a, const poly *b);
void poly_subtract(poly *c, const poly *a, const poly *b);
void poly_dot(poly *w, const polyvecl *a, const polyvecl *b);
int poly_too_large(const poly *a, int32_t bound);
int32_t decompose(int32_t *low, int32_t r);
void poly_pack(uint8_t *out, const poly *a, int bits, int32_t top);
void poly_unpack(poly *a, const uint8_t *in, int bits, int32_t top);
void poly_uniform(poly *a, const uint8_t *rho, int i, int j);
void poly_secret(poly *a, const uint8_t *seed, int nonce);
void poly_mask(poly *a, const uint8_t *seed, int nonce);
void poly_challenge(poly *c, const uint8_t *seed);
