/* One packer and one unpacker for fields of every width. No branch or address depends on a value. */

//= SHARED
//% if forms.get("kernels") == "runtime"
/* One copy serves all sets and formats, and takes their constants as arguments. */
#define $SHARED $NOINLINE
//% else
/* Each kernel has its own copy, with its constants compiled in. */
#define $SHARED $INLINE
//% endif

//= any_field
/* Field i of little-endian packed fields of up to 24 bits. It reads only that field's bytes. */
$NOINLINE int32_t $any_field(const void *f, unsigned i, unsigned bits)
{
    const uint8_t *p = (const uint8_t *)f + i * bits / 8;
    int past = -(int)(i * bits % 8 + bits);
    uint32_t word = i; /* Any value will do, and with 0 GCC would copy the loop's first turn. */
    do
        word = word >> 8 | (uint32_t)*p++ << 24;
    while ((past += 8) < 0);
    return (int32_t)(word << past >> (32 - bits));
}

//= set_any_field
/* Stores the low bits of a value, and leaves the neighbours as they are. */
$NOINLINE void $set_any_field(void *f, unsigned i, unsigned bits, uint32_t value)
{
    uint8_t *p = (uint8_t *)f + i * bits / 8;
    uint32_t mask = $ones(bits) << i * bits % 8;
    value <<= i * bits % 8;
    do {
        *p = (uint8_t)((*p & ~mask) | (value & mask));
        p++, value >>= 8;
    } while (mask >>= 8);
}

//= entry
/* Coefficient i: a signed word at 32 bits, and otherwise a field. */
$SHARED int32_t $entry(const void *f, unsigned i, unsigned bits)
{
    if (bits == 32 || bits == 24)
        return $get(f, i, bits == 32 ? 32 : 24);
    return $any_field(f, i, bits);
}

//= set_entry
$SHARED void $set_entry(void *f, unsigned i, unsigned bits, int32_t value)
{
    if (bits == 32 || bits == 24)
        $set(f, i, bits == 32 ? 32 : 24, value);
    else
        $set_any_field(f, i, bits, (uint32_t)value);
}

//= residue
/* The representative in [0, q), for |a| <= 256 q. */
$NOINLINE int32_t $residue(int32_t a)
{
    return $add_q_if_negative($less_q(a, ((a >> 22) + 1) >> 1));
}

//= set_residue
/* Stores the representative in [0, q), for |value| <= 256 q. */
$SHARED void $set_residue(void *f, unsigned i, unsigned bits, int32_t value)
{
    $set_entry(f, i, bits, $residue(value));
}

//= multiply
/* lab_mont_mul, as one function for all that need it. */
$NOINLINE int32_t $multiply(int32_t a, int32_t b)
{
    return $mont_mul(a, b);
}

//= add_residue
/* Adds a value of at most 128 q in size to coefficient i, and leaves the sum in [0, q). */
$SHARED void $add_residue(void *f, unsigned i, unsigned bits, int32_t value)
{
    $set_residue(f, i, bits, value + $entry(f, i, bits));
}
