
void lab_tr_start(lab_mu_state *state)
{
    $shake_init(($shake *)state, 136);
}
