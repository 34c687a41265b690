/* Keccak-f[1600] (FIPS 202). */

//= round_constants
/* The constants of Keccak's iota step. */
static const uint64_t $round_constants[24] = {
${round_constants | rows}
};

//= lane
/* The state is only 4-byte aligned, and its lanes are little-endian on any host. */
$INLINE uint64_t $lane(const uint8_t *state, unsigned i)
{
    return $load32(state + 8 * i) | (uint64_t)$load32(state + 8 * i + 4) << 32;
}

//= set_lane
$INLINE void $set_lane(uint8_t *state, unsigned i, uint64_t lane)
{
    $store32(state + 8 * i, (uint32_t)lane);
    $store32(state + 8 * i + 4, (uint32_t)(lane >> 32));
}

//= host_lane
/* During the permutation, lanes are in the host's byte order. */
$INLINE uint64_t $host_lane(const uint8_t *state, unsigned i)
{
    uint64_t lane;
    memcpy(&lane, state + 8 * i, 8);
    return lane;
}

//= set_host_lane
$INLINE void $set_host_lane(uint8_t *state, unsigned i, uint64_t lane)
{
    memcpy(state + 8 * i, &lane, 8);
}

//= rotate
$INLINE uint64_t $rotate(uint64_t lane, unsigned n)
{
    return lane << n | lane >> (-n & 63);
}

//= parity
$INLINE uint64_t $parity(const uint8_t *a, unsigned x)
{
    uint64_t parity = $host_lane(a, x) ^ $host_lane(a, x + 5) ^ $host_lane(a, x + 10) ^
                      $host_lane(a, x + 15) ^ $host_lane(a, x + 20);
    $FENCE();
    return parity;
}

//= chi
$INLINE void $chi(uint8_t *row)
{
    uint64_t b0 = $host_lane(row, 0), b1 = $host_lane(row, 1), b2 = $host_lane(row, 2);
    uint64_t b3 = $host_lane(row, 3), b4 = $host_lane(row, 4);
    $set_host_lane(row, 0, b0 ^ (~b1 & b2));
    $set_host_lane(row, 1, b1 ^ (~b2 & b3));
    $set_host_lane(row, 2, b2 ^ (~b3 & b4));
    $set_host_lane(row, 3, b3 ^ (~b4 & b0));
    $set_host_lane(row, 4, b4 ^ (~b0 & b1));
}

//= KECCAK_MOVE
/* One step along pi's cycle: adds theta's d to the lane in hand, which came from lane `from`,
   rotates it into lane `to`, and picks up what lay there. */
#define $KECCAK_MOVE(from, to, rotation) \
    next = $host_lane(a, to); \
    $set_host_lane(a, to, $rotate(lane ^ d[(from) % 5], rotation)); \
    lane = next; \
    $FENCE();

//= keccak_round
$INLINE void $keccak_round(uint8_t *a, uint64_t constant)
{
    uint64_t c0 = $parity(a, 0), c1 = $parity(a, 1), c2 = $parity(a, 2);
    uint64_t c3 = $parity(a, 3), c4 = $parity(a, 4);
    uint64_t d[5], next, lane;
    d[0] = c4 ^ $rotate(c1, 1);
    d[1] = c0 ^ $rotate(c2, 1);
    d[2] = c1 ^ $rotate(c3, 1);
    d[3] = c2 ^ $rotate(c4, 1);
    d[4] = c3 ^ $rotate(c0, 1);
    $set_host_lane(a, 0, $host_lane(a, 0) ^ d[0]);
    lane = $host_lane(a, 1);
//% for source, place, rotation in moves
    $KECCAK_MOVE(${source}, ${place}, ${rotation})
//% endfor
    for (unsigned y = 0; y < 5; y++)
        $chi(a + 40 * y);
    $set_host_lane(a, 0, $host_lane(a, 0) ^ constant);
}

//= counted keccak_f
/* Permutes 200 bytes in place. Between calls the first 168 are the standard's own. */
//% if arm or riscv
//% do assembly(listing(target))
void $keccak_f($u32 *state);
//% else
$NOINLINE void $keccak_f($u32 *state)
{
    uint8_t *a = (uint8_t *)state;
    for (unsigned i = 0; i < 25; i++)
        $set_host_lane(a, i, $lane(a, i));
    for (unsigned round = 0; round < 24; round++)
        $keccak_round(a, $round_constants[round]);
    for (unsigned i = 0; i < 25; i++)
        $set_lane(a, i, $host_lane(a, i));
}
//% endif
