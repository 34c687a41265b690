/* The challenge, as a list of its terms. It is public, so branches and addresses may depend on it. */

//= term_position
$INLINE unsigned $term_position(const uint8_t *c, unsigned term)
{
    return c[8 + term];
}

//= term_sign
/* 1 or -1. */
$INLINE int32_t $term_sign(const uint8_t *c, unsigned term)
{
    return 1 - 2 * (c[term / 8] >> term % 8 & 1);
}

//= spread_challenge
/* Writes out all 256 coefficients of the challenge. */
$INLINE void $spread_challenge(const uint8_t *c, unsigned tau, void *f, unsigned bits)
{
    $clear(f, 32 * bits);
    for (unsigned term = 0; term < tau; term++)
        $set_integer(f, $term_position(c, term), bits, $term_sign(c, term));
}
