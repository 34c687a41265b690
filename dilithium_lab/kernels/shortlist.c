/* The C of the kernels in shortlist.py, whose NearList describes the fields. */

//= route
/* Stages of a butterfly network, from `stage` on, over `count` words that lie 2^stage apart. Bit
   24 + s of a word says whether it must cross at stage s. The words that are not 0 go to
   neighbouring places in their own order, and so no two ever want the same place. */
$INLINE void $route($u32 *words, unsigned stage, unsigned count)
{
    uint32_t held[8];
    $EACH(i, count) held[i] = words[i << stage];
    $EACH(s, 2 + count / 8) {
        $EACH(pair, count / 2) {
            const unsigned low = pair + (pair >> s << s), high = low + (1u << s);
            const int32_t crosses = (int32_t)((held[low] | held[high]) << (7 - stage - s));
            const uint32_t change = (uint32_t)$if_negative(crosses, (int32_t)(held[low] ^ held[high]));
            held[low] ^= change, held[high] ^= change;
        }
    }
    $EACH(i, count) words[i << stage] = held[i];
}

//= gather
/* Takes each of 32 words to the place that differs from its own by its bits from 24 up. */
$NOINLINE void $gather($u32 *words)
{
    for (unsigned i = 0; i < 32; i += 4)
        $route(words + i, 0, 4);
    for (unsigned i = 0; i < 4; i++)
        $route(words + i, 2, 8);
}

//= kernel note_near
/* Bounds: w lies in [0, q), a depth is below 2^10, and a position below 2^13.
   Each coefficient becomes an entry or 0, and a fixed network takes the entries to the next free
   places. That costs 2.5 exchanges for a coefficient, however long the list is. */
{
    const unsigned bits = ${w.bits}, length = ${near.length}, stride = $STRIDE(bits, 0);
    const uint32_t gamma2 = ${p.gamma2};
    const int32_t safe = ${p.gamma2 - p.beta - p.tau * p.eta - 1};
    uint32_t count = $load24(near), position = 256 * row;
    do {
        int32_t room;
        for ($u32 *to = ($u32 *)work; to != ($u32 *)work + 32; w += stride * bits / 8) {
            $EACH(i, stride) {
                const int32_t w0 = (int32_t)$low($unsigned_at(w, i, bits), gamma2) >> 1;
                const int32_t sign = $sign_mask(w0), depth = (w0 ^ sign) - sign - safe;
                const uint32_t is_near = (uint32_t)$sign_mask(-depth);
                const uint32_t label = (count ^ position) << 13 | position;
                *to++ = ((2 * label - (uint32_t)sign) << 10 | (uint32_t)depth) & is_near;
                count -= is_near, position++;
                $FENCE();
            }
        }
        $gather(($u32 *)work);
        room = (int32_t)(count - length - 1);
        for (unsigned i = 0; i < length; i++) {
            uint8_t *entry = near + 3 + 3 * i;
            $store24(entry, $load24(entry) | (uint32_t)$if_negative(room, (($i32 *)work)[i]));
        }
    } while (position % 256);
    $store24(near, count);
}

//= word_at_secret
/* Word `wanted` of `count`, or 0 if there is none. Every word is read. */
$INLINE uint32_t $word_at_secret(const uint8_t *words, unsigned count, uint32_t wanted)
{
    const unsigned step = count < 16 ? count : 16, shift = $log2(step);
    uint32_t found = 0;
    for (const uint8_t *end = words + 4 * count; words != end; words += 4 * step, wanted -= step) {
        const int32_t inside = (int32_t)(wanted >> shift) - 1;
        const uint32_t chosen = (uint32_t)$if_negative(inside, (int32_t)1 << (wanted & (step - 1)));
        $EACH(i, step)
            found += $host_word(words + 4 * i) * (uint32_t)$barrier((int32_t)(chosen >> i & 1));
        /* Or a compiler may end the loop by comparing this secret, and not the address. */
        wanted = (uint32_t)$barrier((int32_t)wanted);
    }
    return found;
}

//= kernel subtract_from_near
/* Bounds: the product is at most tau eta in size. */
{
    const unsigned bits = ${product.bits}, count = ${product.count};
    const int32_t reach = ${p.tau * p.eta};
    const uint32_t first = 256 * row + count * index;
    int32_t signs = 0;
    for (const uint8_t *at = near + 3; at != near + ${near.size}; at += 3) {
        const uint32_t entry = $load24(at), offset = (entry >> 11) - first;
        const int32_t depth = (int32_t)(entry & 0x3ff), sign = $sign_mask((int32_t)(entry << 21));
        const $u32 word = $word_at_secret(product, count * bits / 32, offset >> (bits == 16));
        int32_t term = $integer_at(&word, 0, bits), inside;
//% if product.bits == 16
        term = $select((int32_t)(offset << 31), $integer_at(&word, 1, bits), term);
//% endif
        /* An entry counts if it is in use, and lies in this window. */
        inside = (int32_t)(offset >> $log2(count)) - 1;
        signs |= (reach - depth + (term ^ sign) - sign) & -depth & inside;
    }
    near[2] |= (uint8_t)($sign_bit(signs) << 7);
}

//= kernel near_are_below
/* Bounds: none. */
{
    return $verdict(-(int32_t)(near[2] >> 7));
}
