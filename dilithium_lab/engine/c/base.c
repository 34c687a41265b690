/* Macros, types and byte access for any scheme. The C assumes two's complement, with >> of a
   negative number keeping its sign. */

//= INLINE
/* A template: its constant arguments are folded away at each use. */
#if defined(__GNUC__)
#define $INLINE static inline __attribute__((always_inline, unused))
#else
#define $INLINE static inline
#endif

//= KERNEL
/* Compiled without regard to its callers, so that its time and stack are the same in any build. */
#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ < 8)
#define $KERNEL __attribute__((noinline))
#elif defined(__GNUC__)
#define $KERNEL __attribute__((noipa))
#else
#define $KERNEL
#endif

//= NOINLINE
#define $NOINLINE static $KERNEL

//= UNROLL
/* Stands before a loop of at most 16 rounds, known at compile time, to unroll it. The loop's
   condition must hold no ?:, && or ||. */
#if defined(__GNUC__) && __GNUC__ >= 8 && defined(__OPTIMIZE__) && defined(__arm__)
#define $UNROLL _Pragma("GCC unroll 16")
#else
#define $UNROLL
#endif

//= UNROLL_FOR_SPEED
/* Unrolls a loop unless the build is to be small. */
#if defined(__OPTIMIZE_SIZE__)
#define $UNROLL_FOR_SPEED
#else
#define $UNROLL_FOR_SPEED $UNROLL
#endif

//= FENCE
/* Keeps GCC from mixing the code before it with the code after, and so running out of registers. */
#if defined(__GNUC__) && defined(__arm__)
#define $FENCE() __asm__ volatile("" ::: "memory")
#else
#define $FENCE() ((void)0)
#endif

//= MAY_ALIAS
/* The arena's bytes serve as several types in turn. With a compiler other than GCC or Clang,
   turn off type-based alias analysis. */
#if defined(__GNUC__)
#define $MAY_ALIAS __attribute__((may_alias))
#else
#define $MAY_ALIAS
#endif

//= i16
typedef int16_t $MAY_ALIAS $i16;

//= u16
typedef uint16_t $MAY_ALIAS $u16;

//= i32
typedef int32_t $MAY_ALIAS $i32;

//= u32
typedef uint32_t $MAY_ALIAS $u32;

//= i64
typedef int64_t $MAY_ALIAS $i64;

//= u64
typedef uint64_t $MAY_ALIAS $u64;

//= DECLASSIFY
/* Marks bytes that derive from a secret but may show in timing. A checker may define it. */
#ifndef $DECLASSIFY
#define $DECLASSIFY(pointer, size) ((void)0)
#endif

//= barrier
/* Returns x, but hides its origin, so that the compiler cannot turn a mask into a branch. */
$INLINE int32_t $barrier(int32_t x)
{
#if defined(__GNUC__)
    __asm__("" : "+r"(x));
    return x;
#else
    volatile int32_t hidden = x;
    return hidden;
#endif
}

//= unaligned16
typedef struct __attribute__((packed, may_alias)) {
    uint16_t value;
} $unaligned16;

//= unaligned32
typedef struct __attribute__((packed, may_alias)) {
    uint32_t value;
} $unaligned32;

//= load16
$INLINE uint32_t $load16(const uint8_t *p)
{
//% if thumb2 and unaligned_access
    return ((const $unaligned16 *)p)->value;
//% else
    return p[0] | (uint32_t)p[1] << 8;
//% endif
}

//= load24
$INLINE uint32_t $load24(const uint8_t *p)
{
    return $load16(p) | (uint32_t)p[2] << 16;
}

//= load32
$INLINE uint32_t $load32(const uint8_t *p)
{
//% if thumb2 and unaligned_access
    return ((const $unaligned32 *)p)->value;
//% else
    return $load24(p) | (uint32_t)p[3] << 24;
//% endif
}

//= store16
$INLINE void $store16(uint8_t *p, uint32_t x)
{
//% if thumb2 and unaligned_access
    (($unaligned16 *)p)->value = (uint16_t)x;
//% else
    p[0] = (uint8_t)x;
    p[1] = (uint8_t)(x >> 8);
//% endif
}

//= store24
$INLINE void $store24(uint8_t *p, uint32_t x)
{
    $store16(p, x);
    p[2] = (uint8_t)(x >> 16);
}

//= store32
$INLINE void $store32(uint8_t *p, uint32_t x)
{
//% if thumb2 and unaligned_access
    (($unaligned32 *)p)->value = x;
//% else
    $store24(p, x);
    p[3] = (uint8_t)(x >> 24);
//% endif
}

//= EACH
#define $EACH(i, stride) $UNROLL for (unsigned i = 0; i < (stride); i++)

//= RARELY
#if defined(__GNUC__)
#define $RARELY(condition) __builtin_expect(condition, 0)
#else
#define $RARELY(condition) (condition)
#endif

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

//= operand
/* A constant as an operand for a multiply, which GCC would expand into a longer run of shifts. */
$INLINE uint32_t $operand(uint32_t constant)
{
    return (uint32_t)$barrier((int32_t)constant);
}

//= verdict
/* A check gathers signs with |, and shows only whether any was negative. */
$INLINE int $verdict(int32_t signs)
{
    int passed = (int)(~(uint32_t)$barrier(signs) >> 31);
    $DECLASSIFY(&passed, sizeof passed);
    return passed;
}

//= outside
/* Negative unless least <= x <= most. */
$INLINE int32_t $outside(int32_t x, int32_t least, int32_t most)
{
    return (x - least) | (most - x);
}

//= shown
/* A branch may depend on what this returns. */
$INLINE int $shown(int bit)
{
    $DECLASSIFY(&bit, sizeof bit);
    return bit;
}

//= ASSEMBLY
/* A function whose whole body is assembly, since it needs every register. */
#define $ASSEMBLY static __attribute__((naked, noinline, unused))

//= IN_REGISTER
/* A parameter that only the assembly reads. */
#define $IN_REGISTER __attribute__((unused))

//= host_word
//% if arm
$INLINE uint32_t $host_word(const uint8_t *p)
{
    return $load32(p);
}
//% else
/* Four bytes at any address, in the host's order. */
$INLINE uint32_t $host_word(const uint8_t *p)
{
    uint32_t word;
    memcpy(&word, p, 4);
    return word;
}
//% endif

//= is_aligned
$INLINE int $is_aligned(const void *p)
{
    return (uintptr_t)p % 4 == 0;
}

//= can_move_words
//% if thumb2 and unaligned_access
$INLINE int $can_move_words(const void *to, const void *from)
{
    (void)to, (void)from;
    return 1;
}
//% else
/* Whether lab_move_word can serve these addresses. */
$INLINE int $can_move_words(const void *to, const void *from)
{
    return $is_aligned(to) && $is_aligned(from);
}
//% endif

//= move_word
//% if thumb2 and unaligned_access
$INLINE void $move_word(uint8_t *to, const uint8_t *from)
{
    $store32(to, (uint32_t)$barrier((int32_t)$load32(from)));
}
//% else
/* The barriers here keep loops from becoming calls of the C library, whose time and stack vary. */
$INLINE void $move_word(uint8_t *to, const uint8_t *from)
{
    *($i32 *)to = $barrier(*(const $i32 *)from);
}
//% endif

//= copy
$NOINLINE void $copy(uint8_t *to, const uint8_t *from, size_t size)
{
    const uint8_t *end = from + size;
    if ($can_move_words(to, from)) {
        for (const uint8_t *stop = end - size % 16; from != stop; from += 16, to += 16) {
            $EACH(i, 4) $move_word(to + 4 * i, from + 4 * i);
        }
    }
    while (from != end)
        *to++ = (uint8_t)$barrier(*from++);
}

//= clear
$NOINLINE void $clear(uint8_t *to, size_t size)
{
    const uint8_t *end = to + size;
    int32_t zero = $barrier(0);
    if ($is_aligned(to)) {
        for (const uint8_t *stop = end - size % 32; to != stop; to += 32) {
            $EACH(i, 8) (($i32 *)to)[i] = zero;
        }
    }
    while (to != end)
        *(volatile uint8_t *)to++ = 0;
}
