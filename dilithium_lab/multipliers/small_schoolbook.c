/* Schoolbook products in less code. */

//= add_stretches
/* Unpacks f a stretch at a time, and adds that at each position of c. */
$INLINE void $add_stretches(const uint8_t *c, const uint8_t *f, $i32 *result, unsigned tau,
                            unsigned bits, int32_t top)
{
    int32_t stretch[32];
    $clear((uint8_t *)result, 1024);
    for (unsigned first = 0; first < 256; first += 32) {
        for (unsigned i = 0; i < 32; i++)
            stretch[i] = top - $any_field(f, first + i, bits);
        for (unsigned term = 0; term < tau; term++)
            $add_stretch(result, stretch, first + $term_position(c, term), $term_sign(c, term));
    }
}

//= add_stretch
/* Adds `sign` times 32 coefficients, times X^start. X^256 is -1. */
$NOINLINE void $add_stretch($i32 *result, const int32_t *stretch, unsigned start, int32_t sign)
{
//% if not (arm or riscv)
    /* Each index is compared with its own bound, as a proof needs. */
    for (unsigned i = 0; i < 32; start = (start | 255) + 1) {
        const int32_t factor = start & 256 ? -sign : sign;
        for (unsigned n = start % 256; n < 256 && i < 32; n++, i++)
            result[n] += factor * stretch[i];
    }
//% else
    const int32_t *last = stretch + 32;
    do {
        const int32_t factor = start & 256 ? -sign : sign;
        const unsigned room = 256 - start % 256;
        const int32_t *end = room < (unsigned)(last - stretch) ? stretch + room : last;
        $i32 *p = result + start % 256;
        do
            *p++ += factor * *stretch++;
        while (stretch != end);
        start += room;
    } while (stretch != last);
//% endif
}

//= add_terms
/* Coefficients `first` onward of c f, `count` of them. X^256 is -1. */
$SHARED void $add_terms(const uint8_t *c, const uint8_t *f, $i32 *result, unsigned tau,
                        unsigned bits, int32_t top, unsigned first, unsigned count)
{
    $clear((uint8_t *)result, 4 * count);
    /*@ loop unroll 256; */
    for (unsigned i = 0; i < 256; i++) {
        const int32_t entry = top - $any_field(f, i, bits);
        for (unsigned term = 0; term < tau; term++) {
            const unsigned n = i + $term_position(c, term), place = n % 256 - first;
            if (place < count)
                result[place] += (n / 256 ^ (unsigned)c[term / 8] >> term % 8) & 1 ? -entry : entry;
        }
    }
}

//= kernel schoolbook
{
//% if forms.kernels == "loops"
    $add_stretches(c, f, result, ${c.tau}, ${f.bits}, ${f.top});
//% else
    $add_terms(c, f, result, ${c.tau}, ${f.bits}, ${f.top}, 0, 256);
//% endif
}

//= kernel schoolbook_window
//% if forms.kernels != "loops"
{
    $add_terms(c, f, ($i32 *)result, ${c.tau}, ${f.bits}, ${f.top}, index * ${count}, ${count});
}
//% endif
