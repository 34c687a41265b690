/* The C of the kernels in sharing.py. */

//= kernel multiply_add_batch
/* Bounds: those of multiply_add_entry. */
{
    const unsigned bits = ${totals.bits};
//% if not (arm or riscv)
    /* The entry and the cursor are each compared with their own bound, as a proof needs. */
    $start_entry(rho, i, j, stream);
    for (unsigned done = 0; done < 256;) {
        const uint8_t *cursor = $shake_next_block(stream), *last = cursor + $SHAKE128_RATE - 3;
        $running running = $start_running();
        for (; cursor <= last && done < 256; cursor += 3) {
            const int32_t a = $candidate(cursor);
            if ($RARELY(a >= running.q))
                continue;
            $EACH(n, ${totals.count}) {
                uint8_t *total = totals + n * 32 * bits;
                const int32_t v = $get(vectors + n * 1024, done, 32);
                $set(total, done, bits, $add_product(&running, $get(total, done, bits), bits, a, v));
            }
            done++;
        }
    }
//% else
    const uint8_t *cursor = rho;
    unsigned done = 0, left = 0;
    $start_entry(rho, i, j, stream);
    while (done < 256) {
        unsigned taken;
        size_t rejected = 0;
        if (!left)
            cursor = $shake_next_block(stream), left = $SHAKE128_RATE / 3;
        taken = left < 256 - done ? left : 256 - done;
        for (unsigned n = 0; n < ${totals.count}; n++) {
            $place to = $place_at(totals + n * 32 * bits, done, bits);
            $place from = $place_at(vectors + n * 1024, done, 32);
            rejected = 0;
//% if thumb2 and unaligned_access and long_multiply
            $take_run_quickly(&to, bits, &from, 32, cursor, cursor + 3 * taken, &rejected);
//% else
            $take_run(&to, bits, &from, 32, cursor, cursor + 3 * taken, &rejected);
//% endif
        }
        /* `rejected` counts bytes, and 171 / 512 is near enough to a third. */
        done += taken - (unsigned)(171 * rejected >> 9);
        cursor += 3 * taken, left -= taken;
    }
//% endif
}

//= kernel unpack_in_place
/* Bounds: those of unpack.
   The fields end where the result does, so a group is read before its place is written. */
{
    const unsigned bits = ${f.bits}, stride = $STRIDE(bits, 0);
    for (const $i32 *end = result + 256; result != end; result += stride, f += stride * bits / 8) {
        int32_t group[8];
        $EACH(i, stride) group[i] = ${f.top} - $unsigned_at(f, i, bits);
        $EACH(i, stride) result[i] = group[i];
    }
}
