/* The twins of kernels/products.py that add several lanes of a table in each word. The challenge is
   public, so branches and addresses may depend on it. */

/* The sums of this many words are made at once. The table goes on as far past its wrap. */
#define LAB_LANE_WORDS 8

LAB_INLINE void lab_set_lane_entry(void *table, unsigned i, unsigned lane, int32_t entry)
{
    if (lane == 8)
        ((uint8_t *)table)[i] = (uint8_t)entry;
    else
        ((lab_u16 *)table)[i] = (uint16_t)entry;
}

LAB_INLINE int32_t lab_lane_entry(const void *table, unsigned i, unsigned lane)
{
    return lane == 8 ? ((const uint8_t *)table)[i] : ((const lab_u16 *)table)[i];
}

/* A word with x in each lane. */
LAB_INLINE uint32_t lab_each_lane(uint32_t x, unsigned lane)
{
    return x * (lane == 8 ? 0x01010101u : 0x00010001u);
}

LAB_INLINE void lab_lane_table_twin(const uint8_t *f, unsigned bits, int32_t top, lab_u32 *result)
{
    const int32_t bound = top ? top : (int32_t)lab_ones(bits);
    const unsigned stride = LAB_STRIDE(bits, 0), lane = 16 * 2 * bound < 256 ? 8 : 16;
    for (lab_u32 *p = result; p != result + 8 * lane; p += stride * lane / 32) {
        LAB_EACH(i, stride) lab_set_lane_entry(p, i, lane, bound + top - lab_unsigned_at(f, i, bits));
        f += stride * bits / 8;
    }
    for (unsigned i = 0; i < LAB_LANE_WORDS; i++)
        result[8 * lane + i] = lab_each_lane(2 * (uint32_t)bound, lane) - result[i];
}

/* What the sums of one stretch of the product have in common. */
typedef struct {
    const uint8_t *table;
    uint32_t first;       /* the stretch's first coefficient, plus 256 */
    uint32_t twice_bound; /* in each lane */
} lab_lanes;

/* Adds the table's words to the sums, `sign` times. */
LAB_INLINE void lab_add_lanes(lab_u32 *sums, const uint8_t *words, uint32_t sign)
{
    LAB_EACH(i, LAB_LANE_WORDS) sums[i] += sign * lab_host_word(words + 4 * i);
}

/* targets: cortex-m0plus */
/* Adds the table's words to the sums, `sign` times. Each is put together from two aligned ones. */
LAB_INLINE void lab_add_lanes(lab_u32 *sums, const uint8_t *words, uint32_t sign)
{
    unsigned skew = (uintptr_t)words % 4, down = 8 * skew, up = 32 - down;
    const lab_u32 *aligned = (const lab_u32 *)(words - skew);
    uint32_t word = aligned[0];
    if (!skew) {
        LAB_EACH(i, LAB_LANE_WORDS) sums[i] += sign * aligned[i];
        return;
    }
    LAB_EACH(i, LAB_LANE_WORDS) {
        uint32_t low = word >> down;
        word = aligned[i + 1];
        sums[i] += sign * (low | word << up);
    }
}

/* Each lane of `sums` becomes the sum, over some terms of c, of bound + that term's share of the
   product. `signs` has a bit for each position, lowest first, and above them a 1. */
LAB_INLINE void lab_sum_lanes(lab_u32 *sums, const uint8_t *position, uint32_t signs,
                              const lab_lanes *lanes, unsigned lane)
{
    uint32_t bias = 0;
    LAB_EACH(i, LAB_LANE_WORDS) sums[i] = (uint32_t)lab_barrier(0);
    for (; signs != 1; signs >>= 1) {
        uint32_t start = lanes->first - *position++, negative = (signs ^ ~start >> 8) & 1;
        bias += negative * lanes->twice_bound;
        lab_add_lanes(sums, lanes->table + start % 256 * lane / 8, 1 - 2 * negative);
    }
    LAB_EACH(i, LAB_LANE_WORDS) sums[i] += bias;
}

LAB_NOINLINE void lab_sum_lanes_8(lab_u32 *sums, const uint8_t *position, uint32_t signs,
                                  const lab_lanes *lanes)
{
    lab_sum_lanes(sums, position, signs, lanes, 8);
}

LAB_NOINLINE void lab_sum_lanes_16(lab_u32 *sums, const uint8_t *position, uint32_t signs,
                                   const lab_lanes *lanes)
{
    lab_sum_lanes(sums, position, signs, lanes, 16);
}

/* targets: cortex-m3 cortex-m4 */
/* Points r0 at the next term's words, and sets the carry unless the term wraps. */
#define LAB_FIND_LANES(shift) \
    "ldrb r0, [r1], #1\n sub r0, lr, r0\n lsls r0, #24\n add r0, r12, r0, lsr #" shift "\n"

/* targets: cortex-m3 cortex-m4 */
#define LAB_APPLY_LANES(operation) \
    ".irp n, 4, 5, 6, 7, 8, 9, 10, 11\n" \
    "ldr r3, [r0, #4 * (\\n - 4)]\n" operation " r\\n, r3\n" \
    ".endr\n"

/* targets: cortex-m3 cortex-m4 */
/* lab_sum_lanes with all 14 registers, which the compiler cannot manage: the sums are r4 to r11,
   r12 is the table, and lr is `first` with the number of negative shares from bit 16 up. */
#define LAB_SUM_LANES(name, shift) \
    LAB_ASSEMBLY void name(LAB_IN_REGISTER lab_u32 *sums, LAB_IN_REGISTER const uint8_t *position, \
                           LAB_IN_REGISTER uint32_t signs, LAB_IN_REGISTER const lab_lanes *lanes) \
    { \
        __asm__("push {r0, r3-r11, lr}\n ldm r3, {r12, lr}\n" \
                ".irp n, 4, 5, 6, 7, 8, 9, 10, 11\n movs r\\n, #0\n .endr\n" \
                "b 3f\n" \
                "1:" LAB_FIND_LANES(shift) "bcs 5f\n" \
                "2:" LAB_APPLY_LANES("subs") "add lr, #0x10000\n" \
                "3: lsrs r2, #1\n bcc 1b\n" \
                "4: beq 6f\n" LAB_FIND_LANES(shift) "bcs 2b\n" \
                "5:" LAB_APPLY_LANES("add") "lsrs r2, #1\n bcc 1b\n b 4b\n" \
                "6: pop {r0, r3}\n ldr r3, [r3, #8]\n lsr lr, #16\n mul r3, lr\n" \
                ".irp n, 4, 5, 6, 7, 8, 9, 10, 11\n add r\\n, r3\n .endr\n" \
                "stm r0, {r4-r11}\n pop {r4-r11, pc}"); \
    }

/* targets: cortex-m3 cortex-m4 */
LAB_SUM_LANES(lab_sum_lanes_8, "24")

/* targets: cortex-m3 cortex-m4 */
LAB_SUM_LANES(lab_sum_lanes_16, "23")

/* Sums the terms of c from `term` on, but no more than `most`. */
LAB_INLINE void lab_sum_batch(lab_u32 *sums, const uint8_t *c, unsigned tau, unsigned term,
                              unsigned most, const lab_lanes *lanes, unsigned lane)
{
    const lab_u32 *words = (const lab_u32 *)c;
    uint32_t signs = 0, stop = 1;
    if (term < tau) {
        signs = lab_load_aligned(words + term / 32) >> term % 32;
        if (term % 32)
            signs |= lab_load_aligned(words + 1) << (32 - term % 32);
        stop <<= tau - term < most ? tau - term : most;
        c += 8 + term;
    }
    (lane == 8 ? lab_sum_lanes_8 : lab_sum_lanes_16)(sums, c, (signs & (stop - 1)) | stop, lanes);
}

/* The terms go in batches that no lane can overflow in, and two batches are emptied together. */
LAB_INLINE void lab_lanes_window_twin(const uint8_t *c, unsigned tau, const uint8_t *f, unsigned lane,
                                      int32_t bound, unsigned index, unsigned count, uint8_t *result)
{
    const unsigned room = lab_ones(lane) / (2 * (uint32_t)bound), batch = room < 31 ? room : 31;
    const unsigned stretch = count < 256 / lane ? count : 256 / lane, bits = 2 * lane;
    const int32_t bias = (int32_t)tau * bound;
    lab_lanes lanes;
    lab_u32 sums[2][LAB_LANE_WORDS];
    lanes.table = f, lanes.first = 256 + index * count;
    lanes.twice_bound = lab_each_lane(2 * (uint32_t)bound, lane);
    for (const uint8_t *end = result + count * bits / 8; result != end; lanes.first += stretch) {
        for (unsigned i = 0; tau > 2 * batch && i < stretch; i++)
            lab_set_integer(result, i, bits, lab_barrier(-bias));
        for (unsigned term = 0; term < tau; term += 2 * batch) {
            lab_sum_batch(sums[0], c, tau, term, batch, &lanes, lane);
            lab_sum_batch(sums[1], c, tau, term + batch, batch, &lanes, lane);
            for (unsigned first = 0; first < stretch; first += 8) {
                const uint8_t *one = (const uint8_t *)sums + first * lane / 8;
                uint8_t *out = result + first * bits / 8;
                LAB_EACH(i, 8) {
                    int32_t sum = tau > 2 * batch ? lab_integer_at(out, i, bits) : -bias;
                    sum += lab_lane_entry(one, i, lane) + lab_lane_entry(one + sizeof *sums, i, lane);
                    lab_set_integer(out, i, bits, sum);
                }
            }
        }
        result += stretch * bits / 8;
    }
}
