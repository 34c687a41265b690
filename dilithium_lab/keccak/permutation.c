/* Keccak-f[1600] (FIPS 202). */

//= round_constants
/* The constants of Keccak's iota step. */
static const uint64_t $round_constants[24] = {
${round_constants | rows}
};

//= swap_to_host
/* The state's bytes are little-endian, and the rounds work on words in the host's order. Lane i is
   words 2 i and 2 i + 1, since the state is only 4-byte aligned and most small cores have 32 bits. */
$INLINE void $swap_to_host($u32 *state)
{
    for (unsigned i = 0; !$is_little_endian() && i < 50; i++)
        state[i] = $load32((const uint8_t *)(state + i));
}

//= theta_effect
/* What theta adds to each column, from the parities of its two neighbours. */
$INLINE void $theta_effect(const $u32 *a, uint32_t *d)
{
    uint32_t c[10];
//% for i in range(10)
    c[${i}] = a[${i}] ^ a[${i + 10}] ^ a[${i + 20}] ^ a[${i + 30}] ^ a[${i + 40}];
    $FENCE();
//% endfor
//% for x in range(5)
//% set left, right = 2 * ((x + 4) % 5), 2 * ((x + 1) % 5)
    d[${2 * x}] = c[${left}] ^ (c[${right}] << 1 | c[${right + 1}] >> 31);
    d[${2 * x + 1}] = c[${left + 1}] ^ (c[${right + 1}] << 1 | c[${right}] >> 31);
//% endfor
}

//= rho_pi
/* Adds theta's effect to a lane, and rotates it into another. No rotation is by 0 or 32. */
$INLINE void $rho_pi($u32 *to, const $u32 *from, const uint32_t *d, unsigned rotation)
{
    const unsigned n = rotation % 32, swapped = rotation / 32;
    uint32_t low = from[0] ^ d[0], high = from[1] ^ d[1];
    to[swapped] = low << n | high >> (32 - n);
    to[1 - swapped] = high << n | low >> (32 - n);
    $FENCE();
}

//= chi
/* One half of each lane in a row. */
$INLINE void $chi($u32 *row)
{
    uint32_t b0 = row[0], b1 = row[2], b2 = row[4], b3 = row[6], b4 = row[8];
    row[0] = b0 ^ (~b1 & b2);
    row[2] = b1 ^ (~b2 & b3);
    row[4] = b2 ^ (~b3 & b4);
    row[6] = b3 ^ (~b4 & b0);
    row[8] = b4 ^ (~b0 & b1);
    $FENCE();
}

//= keccak_round
/* All of a round but iota. It goes backward along pi's cycle, so only one lane is set aside. */
$INLINE void $keccak_round($u32 *a)
{
    uint32_t d[10];
    $u32 aside[2];
    $theta_effect(a, d);
    a[0] ^= d[0], a[1] ^= d[1];
    aside[0] = a[2], aside[1] = a[3];
//% for source, place, rotation in moves | reverse
    $rho_pi(a + ${2 * place}, ${"aside" if source == 1 else "a + %d" % (2 * source)}, d + ${2 * (source % 5)}, ${rotation});
//% endfor
    for (const $u32 *end = a + 50; a != end; a += 10) {
        $chi(a);
        $chi(a + 1);
    }
}

//= counted keccak_f
/* Permutes 200 bytes in place. Between calls the first 168 are the standard's own. */
//% if arm or riscv
//% do assembly(listing(target))
//% if thumb2 and not fixed_r9
/* See $r9_guard. */
//% endif
void $keccak_f($u32 *state);
//% else
void $keccak_f($u32 *state);
$KERNEL void $keccak_f($u32 *state)
{
    $swap_to_host(state);
    for (const uint64_t *constant = $round_constants; constant != $round_constants + 24;) {
        $keccak_round(state);
        state[0] ^= (uint32_t)*constant;
        state[1] ^= (uint32_t)(*constant++ >> 32);
    }
    $swap_to_host(state);
}
//% endif
