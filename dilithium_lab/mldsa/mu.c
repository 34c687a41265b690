void lab_tr(lab_mu_state *state, uint8_t tr[64], const uint8_t *pk, size_t pklen)
{
    $start_hash(pk, pklen, state);
    lab_mu_finish(state, tr);
}

int lab_mu_start(lab_mu_state *state, const uint8_t tr[64], const uint8_t *ctx, size_t ctxlen,
    int prehashed)
{
    if (ctxlen > 255)
        return LAB_BAD_ARGUMENT;
    $start_hash(tr, 64, state);
    $absorb_pair(($shake *)state, prehashed != 0, (unsigned)ctxlen);
    $shake_absorb(($shake *)state, ctx, ctxlen);
    return LAB_OK;
}

void lab_mu_update(lab_mu_state *state, const uint8_t *piece, size_t length)
{
    $shake_absorb(($shake *)state, piece, length);
}

void lab_mu_finish(lab_mu_state *state, uint8_t mu[64])
{
    $digest(($shake *)state, mu, 64);
    $shake_init(($shake *)state, 0); /* This zeroes every byte. */
    LAB_WIPE_CALLEES();
}
