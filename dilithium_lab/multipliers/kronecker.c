/* Products by Kronecker substitution. A form is a residue modulo M = 2^(256 lambda) + 1, in
   8 lambda words and one more that is 0 or 1. */

//= LAMBDA
#define $LAMBDA(words) (((words) - 1) / 8)

//= carry_through
/* Adds a signed number to `count` words, and returns what is carried out of them. */
$NOINLINE int32_t $carry_through($u32 *x, unsigned count, int64_t carry)
{
    for (const $u32 *end = x + count; x != end; x++) {
        carry += *x;
        *x = (uint32_t)carry;
        carry >>= 32;
    }
    return (int32_t)carry;
}

//= kronecker_finish
/* Makes a form of a number in two's complement, by adding M if it is negative. */
$INLINE void $kronecker_finish($u32 *x, unsigned words, uint32_t negative)
{
    x[words - 1] = (uint32_t)$carry_through(x, words - 1, negative);
}

//= kernel kronecker_forward
/* Bounds: any fields; the result's last word is 0 or 1. */
{
    const unsigned bits = ${f.bits}, words = ${form.words};
    const int32_t top = ${f.top};
    $u32 *const x = ($u32 *)result;
    const unsigned lambda = $LAMBDA(words);
    $bit_reader reader = $read_from(f);
    uint32_t pending = 0;
    int32_t borrow = 0;
    unsigned held = 0;
    for ($u32 *word = x; word != x + words - 1;) {
        int32_t value = top - (int32_t)$read(&reader, bits) + borrow;
        uint32_t digit = (uint32_t)value & $ones(lambda);
        borrow = value >> lambda;
        pending |= digit << held;
        held += lambda;
        if (held >= 32) {
            *word++ = pending;
            held -= 32;
            pending = digit >> (lambda - held);
        }
    }
    $kronecker_finish(x, words, (uint32_t)-borrow);
}

//= kronecker_of_challenge
$NOINLINE void $kronecker_of_challenge(const uint8_t *c, unsigned tau, unsigned words,
                                       $u32 *x)
{
    $clear((uint8_t *)x, 4 * words);
    for (unsigned term = 0; term < tau; term++) {
        unsigned bit = $term_position(c, term) * $LAMBDA(words);
        int32_t sign = $term_sign(c, term);
        uint32_t size = (uint32_t)1 << bit % 32;
        int64_t carry = sign < 0 ? -(int64_t)size : (int64_t)size;
        for (unsigned i = bit / 32; carry && i < words; i++, carry >>= 32)
            x[i] = (uint32_t)(carry += x[i]);
    }
    $kronecker_finish(x, words, x[words - 1] & 1);
}

//= kernel kronecker_challenge
/* Bounds: c has ${c.tau} terms; the result's last word is 0 or 1. */
{
    $kronecker_of_challenge(c, ${c.tau}, ${form.words}, ($u32 *)result);
}

//= column
/* A sum of products of words: low + 2^32 high. */
typedef struct {
    uint64_t low, high;
} $column;

//= column_add_limbs
/* Adds f[0] c[count - 1] + ... + f[count - 1] c[0], from 16-bit limbs. */
$INLINE void $column_add_limbs($column *sum, const $u32 *f, const $u32 *c, unsigned count)
{
    const unsigned lower = !$is_little_endian();
    /* Each sum is kept modulo 2^32, beside the exact sum of its terms' upper halves. */
    for (unsigned limb = 0; limb < 2; limb++) {
        const $u16 *a = (const $u16 *)f + (limb ^ lower);
        uint32_t whole0 = 0, upper0 = 0, whole1 = 0, upper1 = 0;
        uint64_t bottom, top;
        for (const $u16 *p = (const $u16 *)(c + count); p != (const $u16 *)c; a += 2) {
            uint32_t product;
            p -= 2;
            product = (uint32_t)*a * p[lower], whole0 += product, upper0 += product >> 16;
            product = (uint32_t)*a * p[1 - lower], whole1 += product, upper1 += product >> 16;
        }
        bottom = (whole0 - (upper0 << 16)) + ((uint64_t)(upper0 + whole1 - (upper1 << 16)) << 16);
        top = upper1;
        sum->low += limb ? bottom << 16 : bottom;
        sum->high += limb ? top << 16 : top;
    }
}

//= column_add_words
/* Adds f[0] c[count - 1] + ... + f[count - 1] c[0]. */
$INLINE void $column_add_words($column *sum, const $u32 *f, const $u32 *c, unsigned count)
{
    uint64_t low = sum->low, high = sum->high;
    for (const $u32 *p = c + count; p != c;) {
        uint64_t product = (uint64_t)*f++ * *--p;
        low += (uint32_t)product;
        high += product >> 32;
    }
    sum->low = low, sum->high = high;
}

//= column_add
$NOINLINE void $column_add($column *sum, const $u32 *f, const $u32 *c, unsigned count)
{
//% if arm or riscv
    $column_add_${"words" if constant_time_long_multiply else "limbs"}(sum, f, c, count);
//% else
    if ($LONG_MULTIPLY)
        $column_add_words(sum, f, c, count);
    else
        $column_add_limbs(sum, f, c, count);
//% endif
}

//= kronecker_product
/* Leaves in `work`, in two's complement, a number that is f c plus what it returns. It needs the
   product's digits to be exact, so that the residue is far from M/2. */
$NOINLINE int32_t $kronecker_product($u32 *work, const $u32 *f, const $u32 *c,
                                     unsigned count)
{
    /* The last words count -1 each, as 2^(256 lambda) does. So do the columns past the last. */
    int64_t carry = f[count] & c[count];
    for (unsigned k = 0; k < count; k++) {
        const uint32_t f_wraps = (uint32_t)$sign_mask(-(int32_t)f[count]);
        const uint32_t c_wraps = (uint32_t)$sign_mask(-(int32_t)c[count]);
        $column sum;
        sum.low = (uint64_t)(c[k] & f_wraps) + (f[k] & c_wraps), sum.high = 0;
        $column_add(&sum, f + k + 1, c + k + 1, count - k - 1);
        sum.low = (uint64_t)carry - sum.low, sum.high = 0 - sum.high;
        $column_add(&sum, f, c, k + 1);
        work[k] = (uint32_t)sum.low;
        carry = ((int64_t)sum.low >> 32) + (int64_t)sum.high;
    }
    carry = $carry_through(work, count, -carry);
    return (int32_t)carry + (int32_t)(work[count - 1] >> 31);
}

//= kernel kronecker_multiply
/* Bounds: each coefficient of the product must fit a signed digit of lambda bits. */
{
    const unsigned words = ${f.words}, product_bits = ${product.bits};
    const unsigned lambda = $LAMBDA(words);
    int32_t carry = -$kronecker_product(work, (const $u32 *)f, (const $u32 *)c, words - 1);
    work[words - 1] = 0;
    for (unsigned i = 0, bit = 0; i < 256; i++, bit += lambda) {
        uint32_t both = work[bit / 32] >> bit % 32 | work[bit / 32 + 1] << 1 << (31 - bit % 32);
        int32_t value = (int32_t)(both & $ones(lambda)) + carry;
        int32_t digit = $signed((uint32_t)value, lambda);
        carry = (value - digit) >> lambda;
        $set_integer(result, i, product_bits, digit);
    }
}
