void lab_tr(lab_mu_state *state, uint8_t tr[64], const uint8_t *pk, size_t pklen)
{
    $shake_init(($shake *)state, 136);
    lab_mu_update(state, pk, pklen);
    lab_mu_finish(state, tr);
}

int lab_mu_start(lab_mu_state *state, const uint8_t tr[64], const uint8_t *ctx, size_t ctxlen,
    int prehashed)
{
    const uint8_t frame[2] = {prehashed != 0, (uint8_t)ctxlen};
    if (ctxlen > 255)
        return LAB_BAD_ARGUMENT;
    $shake_init(($shake *)state, 136);
    lab_mu_update(state, tr, 64);
    lab_mu_update(state, frame, sizeof frame);
    lab_mu_update(state, ctx, ctxlen);
    return LAB_OK;
}

void lab_mu_update(lab_mu_state *state, const uint8_t *piece, size_t length)
{
    if (length)
        $shake_absorb(($shake *)state, piece, length);
}

void lab_mu_finish(lab_mu_state *state, uint8_t mu[64])
{
    $shake_finish(($shake *)state);
    $shake_squeeze(($shake *)state, mu, 64);
    $shake_init(($shake *)state, 0); /* This zeroes every byte. */
    LAB_WIPE_CALLEES();
}
