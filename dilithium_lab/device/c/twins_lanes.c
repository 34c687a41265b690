/* The twins of kernels/products.py that add several lanes of a table in each word. The challenge is
   public, so branches and addresses may depend on it. */

/* The sums of up to this many words are made at once. The table goes on as far past its wrap. */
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
    for (uint8_t *p = (uint8_t *)result, *end = p + 32 * lane; p != end; p += stride * lane / 8) {
        LAB_EACH(i, stride)
            lab_set_lane_entry(p, i, lane, bound + top - lab_unsigned_at(f, i, bits));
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

/* Each lane of `count` sums becomes the sum, over some terms of c, of bound + that term's share of
   the product. `signs` has a bit for each position, lowest first, and above them a 1. */
LAB_INLINE void lab_sum_lanes(lab_u32 *sums, const uint8_t *position, uint32_t signs,
                              const lab_lanes *lanes, unsigned lane, unsigned count)
{
    uint32_t bias = 0;
    LAB_EACH(i, LAB_LANE_WORDS) sums[i] = (uint32_t)lab_barrier(0);
    for (; signs != 1; signs >>= 1) {
        uint32_t start = lanes->first - *position++, negative = (signs ^ ~start >> 8) & 1;
        const uint8_t *words = lanes->table + start % 256 * lane / 8;
        bias += negative * lanes->twice_bound;
        LAB_EACH(i, count) sums[i] += (1 - 2 * negative) * lab_host_word(words + 4 * i);
    }
    LAB_EACH(i, LAB_LANE_WORDS) sums[i] += bias;
}

LAB_NOINLINE void lab_sum_lanes_8(lab_u32 *sums, const uint8_t *position, uint32_t signs,
                                  const lab_lanes *lanes)
{
    lab_sum_lanes(sums, position, signs, lanes, 8, LAB_LANE_WORDS);
}

/* For windows of 16 coefficients. */
LAB_NOINLINE void lab_sum_lanes_8_half(lab_u32 *sums, const uint8_t *position, uint32_t signs,
                                       const lab_lanes *lanes)
{
    lab_sum_lanes(sums, position, signs, lanes, 8, LAB_LANE_WORDS / 2);
}

LAB_NOINLINE void lab_sum_lanes_16(lab_u32 *sums, const uint8_t *position, uint32_t signs,
                                   const lab_lanes *lanes)
{
    lab_sum_lanes(sums, position, signs, lanes, 16, LAB_LANE_WORDS);
}

/* targets: cortex-m3 cortex-m4 */
/* Points r0 at the next term's words, and sets the carry unless the term wraps. */
#define LAB_FIND_LANES(shift) \
    "ldrb r0, [r1], #1\n sub r0, lr, r0\n lsls r0, #24\n add r0, r12, r0, lsr #" shift "\n"

/* targets: cortex-m3 cortex-m4 */
#define LAB_APPLY_LANES(operation, registers) \
    ".irp n, " registers "\n" \
    "ldr r3, [r0, #4 * (\\n - 4)]\n" operation " r\\n, r3\n" \
    ".endr\n"

/* targets: cortex-m3 cortex-m4 */
/* lab_sum_lanes with all 14 registers, which the compiler cannot manage: the sums are r4 to r11,
   r12 is the table, and lr is `first` with the number of negative shares from bit 16 up. */
#define LAB_SUM_LANES(name, shift, registers) \
    LAB_ASSEMBLY void name(LAB_IN_REGISTER lab_u32 *sums, LAB_IN_REGISTER const uint8_t *position, \
                           LAB_IN_REGISTER uint32_t signs, LAB_IN_REGISTER const lab_lanes *lanes) \
    { \
        __asm__("push {r0, r3-r11, lr}\n ldm r3, {r12, lr}\n" \
                ".irp n, 4, 5, 6, 7, 8, 9, 10, 11\n movs r\\n, #0\n .endr\n" \
                "b 3f\n" \
                "1:" LAB_FIND_LANES(shift) "bcs 5f\n" \
                "2:" LAB_APPLY_LANES("subs", registers) "add lr, #0x10000\n" \
                "3: lsrs r2, #1\n bcc 1b\n" \
                "4: beq 6f\n" LAB_FIND_LANES(shift) "bcs 2b\n" \
                "5:" LAB_APPLY_LANES("add", registers) "lsrs r2, #1\n bcc 1b\n b 4b\n" \
                "6: pop {r0, r3}\n ldr r3, [r3, #8]\n lsr lr, #16\n mul r3, lr\n" \
                ".irp n, 4, 5, 6, 7, 8, 9, 10, 11\n add r\\n, r3\n .endr\n" \
                "stm r0, {r4-r11}\n pop {r4-r11, pc}"); \
    }

/* targets: cortex-m3 cortex-m4 */
LAB_SUM_LANES(lab_sum_lanes_8, "24", "4, 5, 6, 7, 8, 9, 10, 11")

/* targets: cortex-m3 cortex-m4 */
LAB_SUM_LANES(lab_sum_lanes_8_half, "24", "4, 5, 6, 7")

/* targets: cortex-m3 cortex-m4 */
LAB_SUM_LANES(lab_sum_lanes_16, "23", "4, 5, 6, 7, 8, 9, 10, 11")

/* targets: cortex-m0plus */
/* Adds r1 times the words at r0, which start `skew` > 0 bytes past aligned ones. */
#define LAB_ADD_SKEWED_LANES(skew, registers) \
    "subs r0, #" skew "\n ldm r0!, {r3}\n" \
    ".irp sum, " registers "\n" \
    "lsrs r2, r3, #8 * " skew "\n ldm r0!, {r3}\n lsls r4, r3, #32 - 8 * " skew "\n" \
    "orrs r2, r4\n muls r2, r1\n add \\sum, r2\n" \
    ".endr\n b 1b\n"

/* targets: cortex-m0plus */
/* lab_sum_lanes with the sums in r6 to r12 and lr, and the signs in r5. The stack holds the table,
   `first` with the number of negative shares from bit 9 up, and then r0, r1 and r3 as they came.
   Label 1 takes a term and puts its share's sign in r1, 2 adds aligned words, and 6 finishes. */
#define LAB_SUM_LANES(name, shift, registers, odd_skews) \
    LAB_ASSEMBLY void name(LAB_IN_REGISTER lab_u32 *sums, LAB_IN_REGISTER const uint8_t *position, \
                           LAB_IN_REGISTER uint32_t signs, LAB_IN_REGISTER const lab_lanes *lanes) \
    { \
        __asm__(".syntax unified\n push {r4-r7, lr}\n" \
                "mov r4, r8\n mov r5, r9\n mov r6, r10\n mov r7, r11\n push {r0, r1, r3-r7}\n" \
                "ldm r3!, {r0, r1}\n push {r0, r1}\n movs r5, r2\n movs r6, #0\n" \
                ".irp sum, r7, r8, r9, r10, r11, r12, lr\n mov \\sum, r6\n .endr\n b 1f\n" \
                "6: ldr r1, [sp, #4]\n ldr r2, [sp, #16]\n ldr r2, [r2, #8]\n" \
                "lsrs r1, #9\n muls r1, r2\n ldr r0, [sp, #8]\n" \
                ".irp sum, r6, r7, r8, r9, r10, r11, r12, lr\n" \
                "add \\sum, r1\n mov r2, \\sum\n stm r0!, {r2}\n .endr\n" \
                "add sp, #20\n pop {r4-r7}\n" \
                "mov r8, r4\n mov r9, r5\n mov r10, r6\n mov r11, r7\n pop {r4-r7, pc}\n" \
                "2: .irp sum, " registers "\n" \
                "ldm r0!, {r2}\n muls r2, r1\n add \\sum, r2\n .endr\n" \
                "1: lsrs r5, #1\n beq 6b\n sbcs r1, r1\n" \
                "ldr r2, [sp, #12]\n ldrb r3, [r2]\n adds r2, #1\n str r2, [sp, #12]\n" \
                "ldr r4, [sp, #4]\n subs r0, r4, r3\n lsls r0, #24\n sbcs r2, r2\n" \
                "eors r1, r2\n adds r1, #1\n lsls r2, r1, #9\n adds r4, r2\n str r4, [sp, #4]\n" \
                "negs r1, r1\n adds r1, r1\n adds r1, #1\n" \
                "lsrs r0, #" shift "\n ldr r2, [sp]\n adds r0, r2\n" \
                "lsls r2, r0, #31\n bne 3f\n bcc 2b\n" LAB_ADD_SKEWED_LANES("2", registers) \
                "3:" odd_skews); \
    }

/* targets: cortex-m0plus */
#define LAB_ODD_SKEWS(registers) \
    "bcs 4f\n" LAB_ADD_SKEWED_LANES("1", registers) "4:" LAB_ADD_SKEWED_LANES("3", registers)

/* targets: cortex-m0plus */
#define LAB_EIGHT_SUMS "r6, r7, r8, r9, r10, r11, r12, lr"

/* targets: cortex-m0plus */
LAB_SUM_LANES(lab_sum_lanes_8, "24", LAB_EIGHT_SUMS, LAB_ODD_SKEWS(LAB_EIGHT_SUMS))

/* targets: cortex-m0plus */
LAB_SUM_LANES(lab_sum_lanes_8_half, "24", "r6, r7, r8, r9", LAB_ODD_SKEWS("r6, r7, r8, r9"))

/* targets: cortex-m0plus */
LAB_SUM_LANES(lab_sum_lanes_16, "23", LAB_EIGHT_SUMS, "")

/* Sums the terms of c from `term` on, but no more than `most`. */
LAB_INLINE void lab_sum_batch(lab_u32 *sums, const uint8_t *c, unsigned tau, unsigned term,
                              unsigned most, const lab_lanes *lanes, unsigned lane, unsigned count)
{
    const lab_u32 *words = (const lab_u32 *)c;
    uint32_t signs = 0, stop = 1;
    (void)count;
    if (term < tau) {
        signs = lab_load_aligned(words + term / 32) >> term % 32;
        if (term % 32)
            signs |= lab_load_aligned(words + 1) << (32 - term % 32);
        stop <<= tau - term < most ? tau - term : most;
        c += 8 + term;
    }
    signs = (signs & (stop - 1)) | stop;
    LAB_CASE(lane == 8 && count == 16) lab_sum_lanes_8_half(sums, c, signs, lanes);
    LAB_CASE(lane == 8) if (count != 16) lab_sum_lanes_8(sums, c, signs, lanes);
    LAB_CASE(lane == 16) lab_sum_lanes_16(sums, c, signs, lanes);
}

/* The terms go in batches that no lane can overflow in, and two batches are emptied together. */
LAB_INLINE void lab_lanes_window_twin(const uint8_t *c, unsigned tau, const uint8_t *f,
                                      unsigned lane, int32_t bound, unsigned index, unsigned count,
                                      uint8_t *result)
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
            lab_sum_batch(sums[0], c, tau, term, batch, &lanes, lane, count);
            lab_sum_batch(sums[1], c, tau, term + batch, batch, &lanes, lane, count);
            for (unsigned first = 0; first < stretch; first += 8) {
                const uint8_t *one = (const uint8_t *)sums + first * lane / 8;
                uint8_t *out = result + first * bits / 8;
                LAB_EACH(i, 8) {
                    int32_t sum = tau > 2 * batch ? lab_integer_at(out, i, bits) : -bias;
                    sum += lab_lane_entry(one, i, lane);
                    sum += lab_lane_entry(one + sizeof *sums, i, lane);
                    lab_set_integer(out, i, bits, sum);
                }
            }
        }
        result += stretch * bits / 8;
    }
}
