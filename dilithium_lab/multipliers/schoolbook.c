/* Products that add shifted copies of packed f. */

//= sort_terms
/* Lists the positions of c's negative terms and then the others', and returns where those start. */
$NOINLINE const uint8_t *$sort_terms(uint8_t *list, const uint8_t *c, unsigned tau)
{
    uint8_t *positive = list + tau;
    for (uint32_t term = 0, signs = 0; term < tau; term++, signs >>= 1) {
        if (term % 32 == 0)
            signs = $load32(c + term / 8);
        if (signs & 1)
            *list++ = c[8 + term];
        else
            *--positive = c[8 + term];
    }
    return positive;
}

//= stretch
/* Eight coefficients, of X^first and on. */
typedef struct {
    int32_t group[8];
    unsigned first;
} $stretch;

//= scatter
//% if thumb2 and not fixed_r9
/* Adds the stretch times X^position, for each of `count` positions. The stretch stays in r4 to r11,
   and r3 has `first` in its top byte and the count in its lowest, so a wrap sets the carry.
   See $r9_guard. */
$ASSEMBLY void $scatter($IN_REGISTER $i32 *result,
                        $IN_REGISTER const $stretch *stretch,
                        $IN_REGISTER const uint8_t *position, $IN_REGISTER size_t count)
{
    __asm__("push {r1, r4-r11, lr}\n ldm r1, {r4-r12}\n orr r3, r3, r12, lsl #24\n b 3f\n"
            "1:" $SCATTER("sub")
            "2: subs r3, #1\n"
            "3: lsls r1, r3, #8\n beq 6f\n"
            "4: ldrb r1, [r2], #1\n adds r1, r3, r1, lsl #24\n bcs 1b\n"
            "cmp r1, #249 << 24\n bhs 7f\n"
            $SCATTER("add")
            "subs r3, #1\n lsls r1, r3, #8\n bne 4b\n"
            "6: pop {r1, r4-r11, pc}\n"
            /* A stretch across the wrap goes a word at a time, with its sign in r6. */
            "7: ldr r4, [sp]\n add lr, r4, #32\n movs r6, #1\n"
            "8: lsr r12, r1, #24\n ldr r5, [r0, r12, lsl #2]\n ldr r7, [r4], #4\n"
            "mla r5, r6, r7, r5\n str r5, [r0, r12, lsl #2]\n"
            "adds r1, #1 << 24\n it cs\n negcs r6, r6\n cmp r4, lr\n bne 8b\n"
            "ldr r1, [sp]\n ldm r1, {r4-r7}\n b 2b");
}
//% else
/* Adds the stretch times X^position, for each position up to `end`. */
$NOINLINE void $scatter($i32 *result, const $stretch *stretch, const uint8_t *position,
                        const uint8_t *end)
{
    const int32_t *group = stretch->group;
    for (; position < end; position++) {
        unsigned start = stretch->first + *position;
        const unsigned first = start % 256;
        if (first <= 256 - 8) {
            $i32 *p = result + first;
            if (start < 256) {
                $EACH(i, 8) p[i] += group[i];
            } else {
                $EACH(i, 8) p[i] -= group[i];
            }
        } else {
            for (unsigned i = 0; i < 8; i++, start++)
                result[start % 256] += start < 256 ? group[i] : -group[i];
        }
    }
}
//% endif

//= scatter_terms
/* lab_scatter, for the positions from list[first] up to list[end]. */
$INLINE void $scatter_terms($i32 *result, const $stretch *stretch, const uint8_t *list,
                            size_t first, size_t end)
{
    $scatter(result, stretch, list + first, ${"end - first" if thumb2 and not fixed_r9 else "list + end"});
}

//= SCATTER_PAIR
#define $SCATTER_PAIR(operation, even, odd) \
    "ldrd r12, lr, [r1]\n" operation " r12, " even "\n" operation " lr, " odd "\n" \
    "strd r12, lr, [r1], #8\n"

//= SCATTER
#define $SCATTER(operation) \
    "add r1, r0, r1, lsr #22\n" \
    $SCATTER_PAIR(operation, "r4", "r5") $SCATTER_PAIR(operation, "r6", "r7") \
    $SCATTER_PAIR(operation, "r8", "r9") $SCATTER_PAIR(operation, "r10", "r11")

//= schoolbook
$INLINE void $schoolbook(const uint8_t *c, unsigned tau, const uint8_t *f, unsigned bits,
                         int32_t top, $i32 *result)
{
    uint8_t list[64];
    const size_t negatives = (size_t)($sort_terms(list, c, tau) - list);
    $stretch stretch;
    $clear((uint8_t *)result, 1024);
    for (stretch.first = 0; stretch.first < 256; stretch.first += 8, f += bits) {
        $EACH(i, 8) stretch.group[i] = top - $unsigned_at(f, i, bits);
        $scatter_terms(result, &stretch, list, negatives, tau);
        $EACH(i, 8) stretch.group[i] = -stretch.group[i];
        $scatter_terms(result, &stretch, list, 0, negatives);
    }
}

//= schoolbook_t0
/* All sets pack t0 and t1 alike, and so share these. */
$NOINLINE void $schoolbook_t0(const uint8_t *c, unsigned tau, const uint8_t *f,
                              $i32 *result)
{
    $schoolbook(c, tau, f, 13, 4096, result);
}

//= schoolbook_t1
$NOINLINE void $schoolbook_t1(const uint8_t *c, unsigned tau, const uint8_t *f,
                              $i32 *result)
{
    $schoolbook(c, tau, f, 10, 0, result);
}

//= kernel schoolbook
/* Bounds: any fields; |result| <= ${c.tau} 2^${f.bits}. */
{
//% if (f.bits, f.top) in ((13, 4096), (10, 0))
    $schoolbook_t${0 if f.top else 1}(c, ${c.tau}, f, result);
//% else
    $schoolbook(c, ${c.tau}, f, ${f.bits}, ${f.top}, result);
//% endif
}

//= add_pair
/* Adds `sign` times two numbers to p[0] and p[1], and moves on. */
$INLINE $i32 *$add_pair($i32 *p, int32_t sign, int32_t even, int32_t odd)
{
//% if thumb2
    int32_t first, second;
    __asm__ volatile("ldrd %1, %2, [%0]\n mla %1, %3, %4, %1\n mla %2, %3, %5, %2\n"
                     "strd %1, %2, [%0], #8"
                     : "+r"(p), "=&r"(first), "=&r"(second)
                     : "r"(sign), "r"(even), "r"(odd)
                     : "memory");
    return p;
//% else
    p[0] += sign * even, p[1] += sign * odd;
    return p + 2;
//% endif
}

//= shifted_field
/* Field i of those that start `shift` < 8 bits into p, for bits <= 18. */
$INLINE int32_t $shifted_field(const uint8_t *p, unsigned shift, unsigned i, unsigned bits)
{
    /* Two narrow fields share a word, whatever the shifts. */
    const unsigned start = (bits <= 10 ? i - i % 2 : i) * bits / 8;
    return (int32_t)($load32(p + start) >> shift >> (i * bits - 8 * start) & $ones(bits));
}

//= subtract_run
/* From p up to `end`, subtracts `sign` times f's coefficients from `start` on, with no wrap. */
$INLINE void $subtract_run($i32 *p, const $i32 *end, int32_t sign, const uint8_t *f,
                           unsigned bits, int32_t top, unsigned start)
{
    /* Eight fields are read by words, which go up to three bytes past them. */
    const uint8_t *bytes = f + start * bits / 8, *last = f + 32 * bits - 4;
    unsigned shift = start * bits % 8, groups = (unsigned)(end - p) / 8;
    while (groups && bytes + (groups - 1) * bits + 7 * bits / 8 > last)
        groups--;
    for (const $i32 *stop = p + 8 * groups; p != stop; bytes += bits) {
        $EACH(i, 4)
            p = $add_pair(p, sign, $shifted_field(bytes, shift, 2 * i, bits) - top,
                          $shifted_field(bytes, shift, 2 * i + 1, bits) - top);
    }
    for (; p != end; p++, shift += bits) {
        const uint8_t *word = bytes + shift / 8 < last ? bytes + shift / 8 : last;
        uint32_t field = $load32(word) >> (shift - 8 * (unsigned)(word - bytes));
        *p += sign * ((int32_t)(field & $ones(bits)) - top);
    }
}

//= subtract_groups
/* Subtracts `sign` times `count` of f's coefficients from `start` on, which wrap with a change of
   sign. Where bytes are loaded singly, it pays to take whole groups, at constant shifts. */
$INLINE void $subtract_groups($i32 *window, unsigned count, int32_t sign, const uint8_t *f,
                              unsigned bits, int32_t top, unsigned start)
{
    const unsigned stride = $STRIDE(bits, 0), size = stride * bits / 8;
    const uint8_t *group = f + start / stride * size, *end = f + 32 * bits;
    unsigned first = 0 - start % stride; /* where the group lands, which may be before the window */
    do {
        if (group >= end)
            group = f, sign = -sign;
        if (first <= count - stride) {
            $i32 *p = window + first;
            for (; p <= window + count - stride && group < end; p += stride, group += size) {
                $EACH(i, stride) {
                    p[i] += sign * ($unsigned_at(group, i, bits) - top);
                    $FENCE();
                }
            }
            first = (unsigned)(p - window);
        } else {
            $EACH(i, stride) {
                const unsigned n = first + i;
                if (n < count)
                    window[n] += sign * ($unsigned_at(group, i, bits) - top);
            }
            group += size, first += stride;
        }
    } while (first < count);
}

//= kernel schoolbook_window
/* Bounds: any fields, and index < ${256 // count}; |result| <= ${c.tau} 2^${f.bits}. */
{
    const unsigned tau = ${c.tau}, bits = ${f.bits}, count = ${count};
    const int32_t top = ${f.top};
    $i32 *const window = ($i32 *)result;
    $clear(result, 4 * count);
    for (unsigned term = 0; term < tau; term++) {
        unsigned start = index * count - $term_position(c, term);
        int32_t sign = start < 256 ? -$term_sign(c, term) : $term_sign(c, term);
//% if not (thumb2 and unaligned_access)
        $subtract_groups(window, count, $barrier(sign), f, bits, top, start % 256);
//% else
        $i32 *p = window;
        start %= 256;
        do {
            $i32 *end = p == window && start > 256 - count ? p + (256 - start) : window + count;
            $subtract_run(p, end, $barrier(sign), f, bits, top, start);
            p = end, start = 0, sign = -sign;
        } while (p != window + count);
//% endif
    }
}
