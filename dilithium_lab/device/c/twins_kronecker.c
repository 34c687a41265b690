/* The twins of kernels/products.py for Kronecker substitution. A form is a residue modulo
   M = 2^(256 lambda) + 1, in 8 lambda words and one more that is 0 or 1. */

#define LAB_LAMBDA(words) (((words) - 1) / 8)

/* Adds a signed number to `count` words, and returns what is carried out of them. */
LAB_NOINLINE int32_t lab_carry_through(lab_u32 *x, unsigned count, int64_t carry)
{
    for (const lab_u32 *end = x + count; x != end; x++) {
        carry += *x;
        *x = (uint32_t)carry;
        carry >>= 32;
    }
    return (int32_t)carry;
}

/* Makes a form of a number in two's complement, by adding M if it is negative. */
LAB_INLINE void lab_kronecker_finish(lab_u32 *x, unsigned words, uint32_t negative)
{
    x[words - 1] = (uint32_t)lab_carry_through(x, words - 1, negative);
}

LAB_INLINE void lab_kronecker_forward_twin(const uint8_t *f, unsigned bits, int32_t top,
                                           unsigned words, unsigned modulus, lab_u32 *result)
{
    const unsigned lambda = LAB_LAMBDA(words);
    lab_reader reader = lab_read_from(f);
    uint32_t pending = 0;
    int32_t borrow = 0;
    unsigned held = 0;
    (void)modulus;
    for (lab_u32 *word = result; word != result + words - 1;) {
        int32_t value = top - (int32_t)lab_read(&reader, bits) + borrow;
        uint32_t digit = (uint32_t)value & lab_ones(lambda);
        borrow = value >> lambda;
        pending |= digit << held;
        held += lambda;
        if (held >= 32) {
            *word++ = pending;
            held -= 32;
            pending = digit >> (lambda - held);
        }
    }
    lab_kronecker_finish(result, words, (uint32_t)-borrow);
}

LAB_NOINLINE void lab_kronecker_of_challenge(const uint8_t *c, unsigned tau, unsigned words,
                                             lab_u32 *x)
{
    lab_clear((uint8_t *)x, 4 * words);
    for (unsigned term = 0; term < tau; term++) {
        unsigned bit = lab_term_position(c, term) * LAB_LAMBDA(words);
        int32_t sign = lab_term_sign(c, term);
        uint32_t size = (uint32_t)1 << bit % 32;
        int64_t carry = sign < 0 ? -(int64_t)size : (int64_t)size;
        for (unsigned i = bit / 32; carry && i < words; i++, carry >>= 32)
            x[i] = (uint32_t)(carry += x[i]);
    }
    lab_kronecker_finish(x, words, x[words - 1] & 1);
}

LAB_INLINE void lab_kronecker_challenge_twin(const void *c, unsigned tau, unsigned words,
                                             unsigned modulus, void *result)
{
    (void)modulus;
    lab_kronecker_of_challenge(c, tau, words, result);
}

/* A sum of products of words: low + 2^32 high. */
typedef struct {
    uint64_t low, high;
} lab_column;

/* Adds f[0] c[count - 1] + ... + f[count - 1] c[0]. */
LAB_NOINLINE void lab_column_add(lab_column *sum, const lab_u32 *f, const lab_u32 *c,
                                 unsigned count)
{
    uint64_t low = sum->low, high = sum->high;
    for (const lab_u32 *p = c + count; p != c;) {
        uint64_t product = (uint64_t)*f++ * *--p;
        low += (uint32_t)product;
        high += product >> 32;
    }
    sum->low = low, sum->high = high;
}

/* targets: cortex-m0plus cortex-m3 */
/* Adds f[0] c[count - 1] + ... + f[count - 1] c[0], from 16-bit limbs. */
LAB_NOINLINE void lab_column_add(lab_column *sum, const lab_u32 *f, const lab_u32 *c,
                                 unsigned count)
{
    /* Each sum is kept modulo 2^32, beside the exact sum of its terms' upper halves. */
    for (unsigned limb = 0; limb < 2; limb++) {
        const lab_u16 *a = (const lab_u16 *)f + limb;
        uint32_t whole0 = 0, upper0 = 0, whole1 = 0, upper1 = 0;
        uint64_t bottom, top;
        for (const lab_u16 *p = (const lab_u16 *)(c + count); p != (const lab_u16 *)c; a += 2) {
            uint32_t product;
            p -= 2;
            product = (uint32_t)*a * p[0], whole0 += product, upper0 += product >> 16;
            product = (uint32_t)*a * p[1], whole1 += product, upper1 += product >> 16;
        }
        bottom = (whole0 - (upper0 << 16)) + ((uint64_t)(upper0 + whole1 - (upper1 << 16)) << 16);
        top = upper1;
        sum->low += limb ? bottom << 16 : bottom;
        sum->high += limb ? top << 16 : top;
    }
}

/* Leaves in `work`, in two's complement, a number that is f c plus what it returns. It needs the
   product's digits to be exact, so that the residue is far from M/2. */
LAB_NOINLINE int32_t lab_kronecker_product(lab_u32 *work, const lab_u32 *f, const lab_u32 *c,
                                           unsigned count)
{
    /* The last words count -1 each, as 2^(256 lambda) does. So do the columns past the last. */
    int64_t carry = f[count] & c[count];
    for (unsigned k = 0; k < count; k++) {
        lab_column sum;
        sum.low = (uint64_t)(c[k] & (0 - f[count])) + (f[k] & (0 - c[count])), sum.high = 0;
        lab_column_add(&sum, f + k + 1, c + k + 1, count - k - 1);
        sum.low = (uint64_t)carry - sum.low, sum.high = 0 - sum.high;
        lab_column_add(&sum, f, c, k + 1);
        work[k] = (uint32_t)sum.low;
        carry = ((int64_t)sum.low >> 32) + (int64_t)sum.high;
    }
    carry = lab_carry_through(work, count, -carry);
    return (int32_t)carry + (int32_t)(work[count - 1] >> 31);
}

LAB_INLINE void lab_kronecker_multiply_twin(const void *f, unsigned words, unsigned modulus,
                                            const void *c, unsigned c_words, unsigned c_modulus,
                                            unsigned product_bits, lab_u32 *work, void *result)
{
    const unsigned lambda = LAB_LAMBDA(words);
    int32_t carry = -lab_kronecker_product(work, f, c, words - 1);
    (void)modulus, (void)c_words, (void)c_modulus;
    work[words - 1] = 0;
    for (unsigned i = 0, bit = 0; i < 256; i++, bit += lambda) {
        uint32_t both = work[bit / 32] >> bit % 32 | work[bit / 32 + 1] << 1 << (31 - bit % 32);
        int32_t value = (int32_t)(both & lab_ones(lambda)) + carry;
        int32_t digit = lab_signed((uint32_t)value, lambda);
        carry = (value - digit) >> lambda;
        lab_set_integer(result, i, product_bits, digit);
    }
}
