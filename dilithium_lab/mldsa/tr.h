
/* tr, for a public key that comes in pieces: start, lab_mu_update with each, then lab_mu_finish. */
void lab_tr_start(lab_mu_state *state);
