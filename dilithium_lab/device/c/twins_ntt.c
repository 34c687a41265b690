/* The twins of kernels/products.py that multiply by an NTT, modulo q or a small prime. */

/* Writes out all 256 coefficients of the challenge. */
LAB_INLINE void lab_spread_challenge(const uint8_t *c, unsigned tau, void *f, unsigned bits)
{
    lab_clear(f, 32 * bits);
    for (unsigned term = 0; term < tau; term++)
        lab_set_integer(f, lab_term_position(c, term), bits, lab_term_sign(c, term));
}

LAB_INLINE void lab_ntt_challenge_twin(const void *c, unsigned tau, unsigned bits, void *result,
                                       int secret)
{
    lab_spread_challenge(c, tau, result, bits);
    lab_ntt(result, secret);
}

LAB_INLINE void lab_ntt_forward_twin(const void *f, unsigned bits, int32_t top, unsigned form_bits,
                                     void *result, int secret)
{
    (void)form_bits;
    lab_unpack_twin(f, bits, top, result);
    lab_ntt(result, secret);
}

LAB_INLINE void lab_ntt_multiply_twin(const void *f, unsigned bits, const uint8_t *c,
                                      unsigned c_bits, unsigned product_bits, lab_i32 *result,
                                      int secret)
{
    lab_running running = lab_start_running();
    (void)f, (void)product_bits;
    for (lab_i32 *p = result; p != result + 256; p += 4, c += 4 * c_bits / 8) {
        LAB_EACH(i, 4) {
            p[i] = lab_mont_add(&running, 0, p[i], lab_unsigned_at(c, i, c_bits), secret);
            LAB_FENCE();
        }
    }
    lab_inverse_ntt(result, bits, secret);
    /* The product is below 2^22 in size, so bit 22 tells the residues of negative numbers. */
    for (lab_i32 *p = result; p != result + 256; p += 4) {
        LAB_EACH(i, 4) p[i] = lab_less_q(p[i], p[i] >> 22);
    }
}

LAB_INLINE const lab_small_field *lab_small_field_of(unsigned prime)
{
    LAB_CASE(prime == 257) return &lab_field_257;
    LAB_CASE(prime == 769) return &lab_field_769;
    return NULL;
}

LAB_INLINE void lab_small_ntt_challenge_twin(const void *c, unsigned tau, unsigned count,
                                             unsigned prime, void *result)
{
    (void)count;
    lab_spread_challenge(c, tau, result, 16);
    lab_small_ntt(result, lab_small_field_of(prime));
}

LAB_INLINE void lab_small_ntt_forward_twin(const uint8_t *f, unsigned bits, int32_t top,
                                           unsigned count, unsigned prime, lab_i16 *result)
{
    const unsigned stride = LAB_STRIDE(bits, 0);
    for (lab_i16 *p = result; p != result + count; p += stride, f += stride * bits / 8) {
        LAB_EACH(i, stride) p[i] = (int16_t)(top - lab_unsigned_at(f, i, bits));
    }
    lab_small_ntt(result, lab_small_field_of(prime));
}

LAB_INLINE void lab_small_ntt_multiply_twin(const void *f, unsigned count, unsigned prime,
                                            const void *c, unsigned c_count, unsigned c_prime,
                                            unsigned product_bits, void *result)
{
    (void)f, (void)count, (void)c_count, (void)c_prime, (void)product_bits;
    lab_small_pointwise(result, c, lab_small_field_of(prime));
    lab_small_inverse_ntt(result, lab_small_field_of(prime));
}
