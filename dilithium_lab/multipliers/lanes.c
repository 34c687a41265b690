/* Products that add several lanes of a table in each word. */

//= LANE_WORDS
/* The sums of up to this many words are made at once. The table goes on as far past its wrap. */
#define $LANE_WORDS 8

//= set_lane_entry
$INLINE void $set_lane_entry(void *table, unsigned i, unsigned lane, int32_t entry)
{
    if (lane == 8)
        ((uint8_t *)table)[i] = (uint8_t)entry;
    else
        (($u16 *)table)[i] = (uint16_t)entry;
}

//= lane_entry
$INLINE int32_t $lane_entry(const void *table, unsigned i, unsigned lane)
{
    return lane == 8 ? ((const uint8_t *)table)[i] : ((const $u16 *)table)[i];
}

//= each_lane
/* A word with x in each lane. */
$INLINE uint32_t $each_lane(uint32_t x, unsigned lane)
{
    return x * (lane == 8 ? 0x01010101u : 0x00010001u);
}

//= kernel lane_table
/* Bounds: |f| <= ${f.bound}, so each entry lies in [0, ${2 * f.bound}]. */
{
    const unsigned bits = ${f.bits}, lane = ${result.bits};
    const int32_t top = ${f.top}, bound = ${f.bound};
    $u32 *const words = ($u32 *)result;
    const unsigned stride = $STRIDE(bits, 0);
    for (uint8_t *p = result, *end = p + 32 * lane; p != end; p += stride * lane / 8) {
        $EACH(i, stride)
            $set_lane_entry(p, i, lane, bound + top - $unsigned_at(f, i, bits));
        f += stride * bits / 8;
    }
    for (unsigned i = 0; i < $LANE_WORDS; i++)
        words[8 * lane + i] = $each_lane(2 * (uint32_t)bound, lane) - words[i];
}

//= lanes
/* What the sums of one stretch of the product have in common. */
typedef struct {
    const uint8_t *table;
    uint32_t first;       /* the stretch's first coefficient, plus 256 */
    uint32_t twice_bound; /* in each lane */
} $lanes;

//= join_words
/* The word that starts `shift` bits into `first`, and goes on in the next word of memory. */
$INLINE uint32_t $join_words(uint32_t first, uint32_t next, unsigned shift)
{
    if ($is_little_endian())
        return first >> shift | next << (32 - shift);
    return first << shift | next >> (32 - shift);
}

//= sum_lanes
/* Each lane of `count` sums becomes the sum, over some terms of c, of bound + that term's share of
   the product. `signs` has a bit for each position, lowest first, and above them a 1. */
$INLINE void $sum_lanes($u32 *result, const uint8_t *position, uint32_t signs,
                        const $lanes *lanes, unsigned lane, unsigned count)
{
    uint32_t sums[$LANE_WORDS], negatives = 0;
    $EACH(i, count) sums[i] = (uint32_t)$barrier(0);
    for (; signs != 1; signs >>= 1) {
        uint32_t start = lanes->first - *position++, negative = (signs ^ ~start >> 8) & 1;
        const unsigned bit = (unsigned)(start % 256) * lane, shift = bit % 32;
        const $u32 *words = (const $u32 *)lanes->table + bit / 32;
        const uint32_t sign = $operand(1 - 2 * negative);
        negatives += negative;
        if (shift) {
            uint32_t word = words[0];
            $EACH(i, count) {
                uint32_t next = words[i + 1];
                sums[i] += sign * $join_words(word, next, shift), word = next;
                $FENCE();
            }
        } else {
            $EACH(i, count) {
                sums[i] += sign * words[i];
                $FENCE();
            }
        }
    }
    $EACH(i, count) result[i] = sums[i] + negatives * lanes->twice_bound;
}

//= FIND_LANES
/* Points r0 at the next term's words, and sets the carry unless the term wraps. */
#define $FIND_LANES(shift) \
    "ldrb r0, [r1], #1\n sub r0, lr, r0\n lsls r0, #24\n add r0, r12, r0, lsr #" shift "\n"

//= APPLY_LANES
#define $APPLY_LANES(operation, registers) \
    ".irp n, " registers "\n" \
    "ldr r3, [r0, #4 * (\\n - 4)]\n" operation " r\\n, r3\n" \
    ".endr\n"

//= ADD_TO_SUM
/* Adds r2 to a sum. The one named `sp` lies on the stack, since r9 may be the platform's. */
#define $ADD_TO_SUM \
    ".ifc \\sum, sp\n ldr r4, [sp, #20]\n adds r4, r2\n str r4, [sp, #20]\n" \
    ".else\n add \\sum, r2\n .endif\n"

//= ADD_SKEWED_LANES
/* Adds r1 times the words at r0, which start `skew` > 0 bytes past aligned ones. */
#define $ADD_SKEWED_LANES(skew, registers) \
    "subs r0, #" skew "\n ldm r0!, {r3}\n" \
    ".irp sum, " registers "\n" \
    "lsrs r2, r3, #8 * " skew "\n ldm r0!, {r3}\n lsls r4, r3, #32 - 8 * " skew "\n" \
    "orrs r2, r4\n muls r2, r1\n" $ADD_TO_SUM \
    ".endr\n b 1b\n"

//= ODD_SKEWS
#define $ODD_SKEWS(registers) \
    "3: bcs 4f\n" $ADD_SKEWED_LANES("1", registers) "4:" $ADD_SKEWED_LANES("3", registers)

//= EIGHT_SUMS
#define $EIGHT_SUMS "r6, r7, r8, r10, r11, r12, lr, sp"

//= SUM_LANES
//% if thumb2
/* lab_sum_lanes with all 14 registers, which the compiler cannot manage: the sums are r4 to r11,
   r12 is the table, and lr is `first` with the number of negative shares from bit 16 up.
   It loads words from any address. See $r9_guard. */
#define $SUM_LANES(name, shift, registers) \
    $ASSEMBLY void name($IN_REGISTER $u32 *sums, $IN_REGISTER const uint8_t *position, \
                        $IN_REGISTER uint32_t signs, $IN_REGISTER const $lanes *lanes) \
    { \
        __asm__("push {r0, r3-r11, lr}\n ldm r3, {r12, lr}\n" \
                ".irp n, 4, 5, 6, 7, 8, 9, 10, 11\n movs r\\n, #0\n .endr\n" \
                "b 3f\n" \
                "1:" $FIND_LANES(shift) "bcs 5f\n" \
                "2:" $APPLY_LANES("subs", registers) "add lr, #0x10000\n" \
                "3: lsrs r2, #1\n bcc 1b\n" \
                "4: beq 6f\n" $FIND_LANES(shift) "bcs 2b\n" \
                "5:" $APPLY_LANES("add", registers) "lsrs r2, #1\n bcc 1b\n b 4b\n" \
                "6: pop {r0, r3}\n ldr r3, [r3, #8]\n lsr lr, #16\n mul r3, lr\n" \
                ".irp n, 4, 5, 6, 7, 8, 9, 10, 11\n add r\\n, r3\n .endr\n" \
                "stm r0, {r4-r11}\n pop {r4-r11, pc}"); \
    }
//% elif thumb1
/* lab_sum_lanes with the signs in r5. The stack holds the table, `first` with the number of negative
   shares from bit 9 up, then r0, r1 and r3 as they came, and then the last sum.
   Label 1 takes a term and puts its share's sign in r1, 2 adds aligned words, and 6 finishes.
   Only lanes of 8 bits can start at an odd address, and so have a label 3 to go to. */
#define $SUM_LANES(name, shift, registers, odd_skews) \
    $ASSEMBLY void name($IN_REGISTER $u32 *sums, $IN_REGISTER const uint8_t *position, \
                        $IN_REGISTER uint32_t signs, $IN_REGISTER const $lanes *lanes) \
    { \
        __asm__(".syntax unified\n push {r4-r7, lr}\n" \
                "movs r4, #0\n mov r5, r8\n mov r6, r10\n mov r7, r11\n push {r0, r1, r3-r7}\n" \
                "ldm r3!, {r0, r1}\n push {r0, r1}\n movs r5, r2\n movs r6, #0\n" \
                ".irp sum, r7, r8, r10, r11, r12, lr\n mov \\sum, r6\n .endr\n b 1f\n" \
                "6: ldr r1, [sp, #4]\n ldr r2, [sp, #16]\n ldr r2, [r2, #8]\n" \
                "lsrs r1, #9\n muls r1, r2\n ldr r0, [sp, #8]\n" \
                ".irp sum, r6, r7, r8, r10, r11, r12, lr\n" \
                "add \\sum, r1\n mov r2, \\sum\n stm r0!, {r2}\n .endr\n" \
                "add sp, #20\n pop {r4-r7}\n adds r4, r1\n str r4, [r0]\n" \
                "mov r8, r5\n mov r10, r6\n mov r11, r7\n pop {r4-r7, pc}\n" \
                "2: .irp sum, " registers "\n" \
                "ldm r0!, {r2}\n muls r2, r1\n" $ADD_TO_SUM ".endr\n" \
                "1: lsrs r5, #1\n beq 6b\n sbcs r1, r1\n" \
                "ldr r2, [sp, #12]\n ldrb r3, [r2]\n adds r2, #1\n str r2, [sp, #12]\n" \
                "ldr r4, [sp, #4]\n subs r0, r4, r3\n lsls r0, #24\n sbcs r2, r2\n" \
                "eors r1, r2\n adds r1, #1\n lsls r2, r1, #9\n adds r4, r2\n str r4, [sp, #4]\n" \
                "negs r1, r1\n adds r1, r1\n adds r1, #1\n" \
                "lsrs r0, #" shift "\n ldr r2, [sp]\n adds r0, r2\n" \
                "lsls r2, r0, #31\n .if " shift " == 24\n bne 3f\n .endif\n bcc 2b\n" \
                $ADD_SKEWED_LANES("2", registers) odd_skews); \
    }
//% endif

//= sum_lanes_8
//% if thumb1
$SUM_LANES($sum_lanes_8, "24", $EIGHT_SUMS, $ODD_SKEWS($EIGHT_SUMS))
//% else
//% set in_assembly = thumb2 and unaligned_access and not fixed_r9
//% if in_assembly
#if defined(__ARM_FEATURE_UNALIGNED)
$SUM_LANES($sum_lanes_8, "24", "4, 5, 6, 7, 8, 9, 10, 11")
#else
//% endif
$NOINLINE void $sum_lanes_8($u32 *sums, const uint8_t *position, uint32_t signs,
                            const $lanes *lanes)
{
    $sum_lanes(sums, position, signs, lanes, 8, $LANE_WORDS);
}
${"#endif" if in_assembly else ""}
//% endif

//= sum_lanes_8_half
/* For windows of 16 coefficients. */
//% if thumb1
$SUM_LANES($sum_lanes_8_half, "24", "r6, r7, r8, r10", $ODD_SKEWS("r6, r7, r8, r10"))
//% else
//% set in_assembly = thumb2 and unaligned_access and not fixed_r9
//% if in_assembly
#if defined(__ARM_FEATURE_UNALIGNED)
$SUM_LANES($sum_lanes_8_half, "24", "4, 5, 6, 7")
#else
//% endif
$NOINLINE void $sum_lanes_8_half($u32 *sums, const uint8_t *position, uint32_t signs,
                                 const $lanes *lanes)
{
    $sum_lanes(sums, position, signs, lanes, 8, $LANE_WORDS / 2);
}
${"#endif" if in_assembly else ""}
//% endif

//= sum_lanes_16
//% if thumb1
$SUM_LANES($sum_lanes_16, "23", $EIGHT_SUMS, "")
//% else
//% set in_assembly = thumb2 and unaligned_access and not fixed_r9
//% if in_assembly
#if defined(__ARM_FEATURE_UNALIGNED)
$SUM_LANES($sum_lanes_16, "23", "4, 5, 6, 7, 8, 9, 10, 11")
#else
//% endif
$NOINLINE void $sum_lanes_16($u32 *sums, const uint8_t *position, uint32_t signs,
                             const $lanes *lanes)
{
    $sum_lanes(sums, position, signs, lanes, 16, $LANE_WORDS);
}
${"#endif" if in_assembly else ""}
//% endif

//= batch_signs
/* The signs of c's terms from `term` on, but of no more than `most`, as lab_sum_lanes takes them. */
$INLINE uint32_t $batch_signs(const uint8_t *c, unsigned tau, unsigned term, unsigned most)
{
    const $u32 *words = (const $u32 *)c;
    uint32_t signs = 0, stop = 1;
    if (term < tau) {
        signs = $load_aligned(words + term / 32) >> term % 32;
        if (term % 32)
            signs |= $load_aligned(words + 1) << (32 - term % 32);
        stop <<= tau - term < most ? tau - term : most;
    }
    return (signs & (stop - 1)) | stop;
}

//= kernel lanes_window
/* The terms go in batches that no lane can overflow in, and two batches are emptied together. */
/* Bounds: |result| <= ${c.tau * f.bound}, and index < ${256 // count}. */
{
    const unsigned tau = ${c.tau}, lane = ${f.bits}, count = ${count};
    const int32_t bound = ${f.bound};
    const unsigned room = $ones(lane) / (2 * (uint32_t)bound), batch = room < 31 ? room : 31;
    const unsigned stretch = count < 256 / lane ? count : 256 / lane, bits = 2 * lane;
    const int32_t bias = (int32_t)tau * bound;
    $lanes lanes;
    $u32 sums[2][$LANE_WORDS];
    lanes.table = f, lanes.first = 256 + index * count;
    lanes.twice_bound = $each_lane(2 * (uint32_t)bound, lane);
    for (const uint8_t *end = result + count * bits / 8; result != end; lanes.first += stretch) {
        for (unsigned i = 0; tau > 2 * batch && i < stretch; i++)
            $set_integer(result, i, bits, $barrier(-bias));
        for (unsigned term = 0; term < tau; term += 2 * batch) {
//% set sum_lanes = "$sum_lanes_" ~ f.bits ~ ("_half" if f.bits == 8 and count == 16 else "")
            const unsigned second = term + batch;
            ${sum_lanes}(sums[0], c + 8 + term, $batch_signs(c, tau, term, batch), &lanes);
            ${sum_lanes}(sums[1], second < tau ? c + 8 + second : c,
                         $batch_signs(c, tau, second, batch), &lanes);
            for (unsigned first = 0; first < stretch; first += 8) {
                const uint8_t *one = (const uint8_t *)sums + first * lane / 8;
                uint8_t *out = result + first * bits / 8;
                $EACH(i, 8) {
                    int32_t sum = tau > 2 * batch ? $integer_at(out, i, bits) : -bias;
                    sum += $lane_entry(one, i, lane);
                    sum += $lane_entry(one + sizeof *sums, i, lane);
                    $set_integer(out, i, bits, sum);
                }
            }
        }
        result += stretch * bits / 8;
    }
}
