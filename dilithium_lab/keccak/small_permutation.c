/* Keccak-f[1600] in less flash. All forms work in place, on the standard's own 200 bytes. */

//= pi_cycle
/* The offset of each lane that pi visits, starting from lane 1. */
static const uint8_t $pi_cycle[24] = {
${cycle | rows}
};

//= theta_in_loops
/* `c` has room for the parities of columns 4, 0, 1, 2, 3, 4 and 0. */
$INLINE void $theta_in_loops($u32 *a, uint32_t *c)
{
    for (unsigned i = 0; i < 14; i++) {
        uint32_t parity = 0;
        for (unsigned n = i < 2 ? i + 8 : i < 12 ? i - 2 : i - 12; n < 50; n += 10)
            parity ^= a[n];
        c[i] = parity;
    }
    for (unsigned i = 0; i < 10; i++) {
        uint32_t effect = c[i] ^ c[i + 4] << 1 ^ c[(i + 4) ^ 1] >> 31;
        for (unsigned n = i; n < 50; n += 10)
            a[n] ^= effect;
    }
}

//= rho_pi_in_loops
/* Step t rotates by t (t + 1) / 2, which is never a multiple of 32. */
$INLINE void $rho_pi_in_loops($u32 *a)
{
    uint32_t low = a[2], high = a[3];
    for (unsigned t = 0, rotation = 0; t < 24;) {
        $u32 *lane = a + $pi_cycle[t];
        const uint32_t next_low = lane[0], next_high = lane[1];
        unsigned left, half;
        rotation += ++t;
        left = rotation % 32, half = rotation / 32 % 2;
        lane[half] = low << left | high >> (32 - left);
        lane[half ^ 1] = high << left | low >> (32 - left);
        low = next_low, high = next_high;
    }
}

//= chi_in_loops
$INLINE void $chi_in_loops($u32 *a, uint32_t *c)
{
    for ($u32 *row = a; row != a + 50;) {
        for (unsigned i = 0; i < 14; i++)
            c[i] = row[i < 10 ? i : i - 10];
        for (const uint32_t *b = c; b != c + 10; b++)
            *row++ = b[0] ^ (~b[2] & b[4]);
    }
}

//= counted keccak_f
//% if ":" in forms.keccak
/* Supplied, with ${forms.keccak.stack_bytes} bytes of stack. */
void ${forms.keccak.function}(uint32_t state[50]);
#define $keccak_f(state) ${forms.keccak.function}((uint32_t *)(state))
//% elif forms.keccak == "round" and arm or forms.keccak == "loops" and thumb2
/* Permutes the standard's 200 bytes in place. */
//% do assembly(listing(target, forms.keccak))
void $keccak_f($u32 *state);
//% elif forms.keccak == "loops"
/* Permutes the standard's 200 bytes in place. */
void $keccak_f($u32 *state);
$KERNEL void $keccak_f($u32 *state)
{
    uint32_t c[14];
    unsigned lfsr = 1;
//% if not (arm or riscv)
    for (unsigned i = 0; i < 50; i++)
        state[i] = $load32((const uint8_t *)(state + i));
//% endif
    do {
        $theta_in_loops(state, c);
        $rho_pi_in_loops(state);
        $chi_in_loops(state, c);
        /* Iota, by FIPS 202's Algorithm 5, whose register also tells when the rounds are over. */
        for (unsigned bit = 0; bit < 64; bit = 2 * bit + 1) {
            state[bit / 32] ^= (uint32_t)(lfsr & 1) << bit % 32;
            lfsr = lfsr << 1 ^ (lfsr >> 7) * 0x171;
        }
    } while (lfsr != ${last_register});
//% if not (arm or riscv)
    for (unsigned i = 0; i < 50; i++)
        $store32((uint8_t *)(state + i), state[i]);
//% endif
}
//% endif
