/* Numbers packed into bit fields. Kernels walk them a group of fields at a time, so that shifts are
   constants. Fields of 32 bits are words in the host's order. Those of 32 or 24 bits are 4-byte
   aligned. No branch or address depends on a value. */

//= ones
$INLINE uint32_t $ones(unsigned bits)
{
    return ~(uint32_t)0 >> (32 - bits);
}

//= signed
/* The low bits of x, in two's complement. */
$INLINE int32_t $signed(uint32_t x, unsigned bits)
{
    return (int32_t)(x << (32 - bits)) >> (32 - bits);
}

//= GROUP
/* The fewest fields of this width that fill whole bytes. */
#define $GROUP(bits) (8u >> (((bits) % 2 == 0) + ((bits) % 4 == 0) + ((bits) % 8 == 0)))

//= field_bytes
//% if thumb2 and unaligned_access
/* The three bytes at p, and above them anything. A field starts at bit `shift` of the first, and
   the fourth byte is borrowed from a neighbour in its group. */
$INLINE uint32_t $field_bytes(const uint8_t *p, unsigned shift, unsigned bits)
{
    if (bits == 24)
        return $load24(p);
    return shift ? $load32(p - 1) >> 8 : $load32(p);
}
//% else
/* The three bytes at p, and above them anything. A field starts at bit `shift` of the first. */
$INLINE uint32_t $field_bytes(const uint8_t *p, unsigned shift, unsigned bits)
{
    (void)shift, (void)bits;
    return $load24(p);
}
//% endif

//= field
/* Field i of little-endian packed fields, at any address, for bits <= 24. It reads nothing outside
   the field's group. With a constant i it is a load and a shift: step a pointer from group to
   group, and put LAB_UNROLL on the loop over a group. */
$INLINE uint32_t $field(const uint8_t *packed, unsigned i, unsigned bits)
{
    const uint8_t *p = packed + i * bits / 8;
    unsigned shift = i * bits % 8, end = shift + bits;
    uint32_t word = end <= 8    ? *p
                    : end <= 16 ? $load16(p)
                    : end <= 24 ? $field_bytes(p, shift, bits)
                                : $load32(p);
    return word >> shift & (((uint32_t)1 << bits) - 1);
}

//= bit_reader
/* Reads packed fields of up to 24 bits in order, and no byte before it is needed. */
typedef struct {
    const uint8_t *next;
    uint32_t pending;
    unsigned held;
} $bit_reader;

//= read_from
$INLINE $bit_reader $read_from(const uint8_t *packed)
{
    $bit_reader reader = {packed, 0, 0};
    return reader;
}

//= read
$INLINE uint32_t $read($bit_reader *reader, unsigned bits)
{
    /* Fewer than 8 bits are held, so the field's whole bytes are surely needed. */
    uint32_t word = reader->pending;
    if (bits >= 8) {
        const uint8_t *p = reader->next;
        word |= (bits == 24 ? $load24(p) : bits >= 16 ? $load16(p) : *p) << reader->held;
        reader->next += bits / 8;
    }
    if (reader->held < bits % 8) {
        word |= (uint32_t)*reader->next++ << (reader->held + bits / 8 * 8);
        reader->held += 8;
    }
    reader->held -= bits % 8;
    reader->pending = word >> bits;
    return word & (((uint32_t)1 << bits) - 1);
}

//= bit_writer
/* Writes packed fields of up to 24 bits in order, each byte once it is full. */
typedef struct {
    uint8_t *next;
    uint32_t pending;
    unsigned held;
} $bit_writer;

//= write_to
$INLINE $bit_writer $write_to(uint8_t *packed)
{
    $bit_writer writer = {packed, 0, 0};
    return writer;
}

//= write
/* The value must lie in [0, 2^bits). */
$INLINE void $write($bit_writer *writer, uint32_t value, unsigned bits)
{
    uint32_t word = writer->pending | value << writer->held;
    if (bits == 24)
        $store24(writer->next, word);
    else if (bits >= 16)
        $store16(writer->next, word);
    else if (bits >= 8)
        *writer->next = (uint8_t)word;
    writer->next += bits / 8;
    word >>= bits / 8 * 8;
    writer->held += bits % 8;
    if (writer->held >= 8) {
        *writer->next++ = (uint8_t)word;
        word >>= 8;
        writer->held -= 8;
    }
    writer->pending = word;
}

//= STRIDE
/* The number of fields in a group, for a loop over formats of these two widths. It fills whole
   bytes. */
#if defined(__OPTIMIZE_SIZE__)
#define $STRIDE(bits, other) $GROUP((bits) | (other))
#else
#define $STRIDE(bits, other) (4u << ((bits) | (other)) % 2)
#endif

//= peek
/* Field i of a group, and above it anything. It reads nothing outside the group. */
$INLINE uint32_t $peek(const uint8_t *group, unsigned i, unsigned bits)
{
//% if not (thumb2 and unaligned_access)
    unsigned shift = i * bits % 8, end = shift + bits;
    const uint8_t *p = group + i * bits / 8;
    if (bits == 24 && $STRIDE(24, 0) == 4) {
        const $u32 *word = (const $u32 *)group + 3 * i / 4;
        shift = 24 * i % 32;
        if (shift <= 8)
            return $load_aligned(word) >> shift;
        return $load_aligned(word) >> shift | $load_aligned(word + 1) << (32 - shift);
    }
    if (end <= 16)
        return (end <= 8 ? *p : $load16(p)) >> shift;
    return (end <= 24 ? $load24(p) : $load32(p)) >> shift;
//% else
    const unsigned stride = $STRIDE(bits, 0), size = (i / stride + 1) * (stride * bits / 8);
    unsigned first = i * bits, start = first % 32 + bits <= 32 ? first / 32 * 4 : first / 8;
    if (size < 4)
        return $field(group, i, bits);
    if (start > size - 4)
        start = size - 4;
    return $load32(group + start) >> (first - 8 * start);
//% endif
}

//= unsigned_at
$INLINE int32_t $unsigned_at(const uint8_t *group, unsigned i, unsigned bits)
{
    if (bits == 32)
        return ((const $i32 *)group)[i];
    return (int32_t)($peek(group, i, bits) & $ones(bits));
}

//= signed_at
$INLINE int32_t $signed_at(const uint8_t *group, unsigned i, unsigned bits)
{
    return bits == 32 ? ((const $i32 *)group)[i] : $signed($peek(group, i, bits), bits);
}

//= integer_at
/* Entry i of an array of int16_t or int32_t. */
$INLINE int32_t $integer_at(const void *f, unsigned i, unsigned bits)
{
    return bits == 16 ? ((const $i16 *)f)[i] : ((const $i32 *)f)[i];
}

//= set_integer
$INLINE void $set_integer(void *f, unsigned i, unsigned bits, int32_t value)
{
    if (bits == 16)
        (($i16 *)f)[i] = (int16_t)value;
    else
        (($i32 *)f)[i] = value;
}

//= load_aligned
/* A little-endian word at a multiple of 4. */
$INLINE uint32_t $load_aligned(const $u32 *p)
{
//% if thumb2 and unaligned_access
    return $load32((const uint8_t *)p);
//% elif arm or riscv
    return *p;
//% else
    return $is_little_endian() ? *p : $load32((const uint8_t *)p);
//% endif
}

//= store_aligned
$INLINE void $store_aligned(uint8_t *p, uint32_t word)
{
//% if thumb2 and unaligned_access
    $store32(p, word);
//% elif arm or riscv
    *($u32 *)p = word;
//% else
    if ($is_little_endian())
        *($u32 *)p = word;
    else
        $store32(p, word);
//% endif
}

//= put
/* Writes field i of a group, whose fields must come in order, and below 2^bits. They wait in
   `pending` for a whole word, or for the group's end. No later field is touched. */
$INLINE void $put(uint8_t *group, unsigned i, unsigned bits, uint32_t *pending,
                  uint32_t value)
{
    unsigned size = $STRIDE(bits, 0), first = i % size * bits, held = first % 32;
    uint8_t *p = group + i / size * (size * bits / 8) + first / 32 * 4;
    uint32_t word = held ? *pending | value << held : value;
    held += bits;
    if (held >= 32) {
        if (bits == 32)
            *($u32 *)p = word;
        else if (bits == 24)
            $store_aligned(p, word);
        else
            $store32(p, word);
        held -= 32, p += 4;
        word = held ? value >> (bits - held) : 0;
    }
    *pending = word;
    if (i % size != size - 1)
        return;
    if (held == 24)
        $store24(p, word);
    else if (held == 16)
        $store16(p, word);
    else if (held == 8)
        *p = (uint8_t)word;
}
