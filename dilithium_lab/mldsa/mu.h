/* mu, for a message that comes in pieces: start, update with each piece, then finish.
 * tr is bytes 64 to 127 of a secret key, or lab_tr of the public key. For HashML-DSA, set
 * `prehashed`, and update with the hash function's OID and then the message's digest. */
typedef struct {
    uint32_t opaque[51];
} lab_mu_state;

void lab_tr(lab_mu_state *state, uint8_t tr[64], const uint8_t *pk, size_t pklen);
int lab_mu_start(lab_mu_state *state, const uint8_t tr[64], const uint8_t *ctx, size_t ctxlen,
    int prehashed);
void lab_mu_update(lab_mu_state *state, const uint8_t *piece, size_t length);
void lab_mu_finish(lab_mu_state *state, uint8_t mu[64]);
