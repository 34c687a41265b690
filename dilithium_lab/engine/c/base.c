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
//% if dsp
#if !defined(__ARM_FEATURE_DSP)
#error "this code needs the DSP extension; export again, with the --target and --cflags of this build"
#endif
//% elif thumb2 and constant_time_long_multiply
#if defined(__ARM_ARCH_7M__)
#error "a Cortex-M3's long multiply would show secrets; export again, with --target cortex-m3"
#endif
//% endif

//= NOINLINE
#define $NOINLINE static $KERNEL

//= UNROLL
/* Stands before a loop of at most 16 rounds, known at compile time, to unroll it. The loop's
   condition must hold no ?:, && or ||. */
#if defined(__GNUC__) && __GNUC__ >= 8 && defined(__OPTIMIZE__) && \
    (defined(__arm__) || defined(__riscv))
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
#if defined(__GNUC__) && (defined(__arm__) || defined(__riscv))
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

//= operand
/* A constant as an operand for a multiply, which GCC would expand into a longer run of shifts. */
$INLINE uint32_t $operand(uint32_t constant)
{
#if defined(__GNUC__)
    __asm__("" : "+r"(constant));
#endif
    return constant;
}

//= sign_mask
/* All ones if x is negative, and else 0. The first barrier hides that this compares, and the second
   that there are only two results. Clang makes a branch where either is missing. */
$INLINE int32_t $sign_mask(int32_t x)
{
    return $barrier($barrier(x) >> 31);
}

//= sign_bit
/* 1 if x is negative, and else 0, with no branch. */
$INLINE uint32_t $sign_bit(int32_t x)
{
    return (uint32_t)$barrier((int32_t)((uint32_t)$barrier(x) >> 31));
}

//= is_positive
/* 1 if x > 0, and else 0, with no branch, for x > -2^31. */
$INLINE uint32_t $is_positive(int32_t x)
{
//% if thumb2
    __asm__("usat %0, #1, %1" : "=r"(x) : "r"(x));
    return (uint32_t)x;
//% else
    return $sign_bit(-x);
//% endif
}

//= if_negative
/* `value` if x is negative, and else 0, with no branch. */
$INLINE int32_t $if_negative(int32_t x, int32_t value)
{
//% if thumb2
    int32_t chosen;
    __asm__("and %0, %1, %2, asr #31" : "=r"(chosen) : "r"(value), "r"(x));
    return chosen;
//% else
    return $sign_mask(x) & value;
//% endif
}

//= select
/* `negative` if x is negative, and else `other`, with no branch. */
$INLINE int32_t $select(int32_t x, int32_t negative, int32_t other)
{
    return other ^ $if_negative(x, negative ^ other);
}

//= log2
/* The place of the highest set bit of a constant. */
$INLINE unsigned $log2(uint32_t constant)
{
    unsigned n = constant >> 16 ? 16 : 0;
    n += constant >> n >> 8 ? 8 : 0;
    n += constant >> n >> 4 ? 4 : 0;
    n += constant >> n >> 2 ? 2 : 0;
    return n + (unsigned)(constant >> n >> 1);
}

//= divide
/* x / divisor, rounded down, for x < 2^31, a constant divisor from 2 to 2^30, and a quotient of at
   most the constant `most` < 2^14. Only constants are divided, and the products are short. */
$INLINE uint32_t $divide(uint32_t x, uint32_t divisor, uint32_t most)
{
    const unsigned twos = $log2(divisor & (0 - divisor)), dropped = $log2(divisor) - 1;
    const uint32_t odd = divisor >> twos, one = (uint32_t)1 << 26;
    uint32_t estimate;
    /* The reciprocal errs by less than odd / 2^26 for each unit, which may be too little to show. */
    if (most < 64 && odd < 8192 && odd * odd < one / (most + 1))
        return (x >> twos) * $operand((one + odd - 1) / odd) >> 26;
    /* The bits dropped from x, and those from the reciprocal, each lose less than 1/2. */
    estimate = (x >> dropped) * $operand((uint32_t)(((uint64_t)1 << (dropped + 17)) / divisor)) >> 17;
    return estimate + $sign_bit((int32_t)(divisor - 1 - (x - estimate * divisor)));
}

//= LONG_MULTIPLY
/* Whether a product of 64 bits takes the same time for all operands. On these cores it does not, and
   the code takes 16-bit limbs instead. Define it as 0 for any other such core. */
#ifndef $LONG_MULTIPLY
#if defined(__ARM_ARCH_6M__) || defined(__ARM_ARCH_7M__) || defined(__ARM_ARCH_8M_BASE__)
#define $LONG_MULTIPLY 0
#else
#define $LONG_MULTIPLY 1
#endif
#endif

//= is_little_endian
/* The compiler folds this to a constant. */
$INLINE int $is_little_endian(void)
{
    const uint16_t one = 1;
    return *(const uint8_t *)&one;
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
/* A function whose whole body is assembly, since it needs every register. GCC would put a canary or
   a profiler's call even before that, and so destroy the arguments. */
#if defined(__SSP_ALL__) && !defined(__clang__) && __GNUC__ < 11
#error "this GCC cannot keep a canary out of assembly; build this file with -fstack-protector-strong"
#elif defined(__SSP_ALL__)
#define $ASSEMBLY static __attribute__((naked, noinline, unused, no_instrument_function, no_stack_protector))
#else
#define $ASSEMBLY static __attribute__((naked, noinline, unused, no_instrument_function))
#endif

//= IN_REGISTER
/* A parameter that only the assembly reads. */
#define $IN_REGISTER __attribute__((unused))

//= r9_guard
/* The assembly uses r9. This is never called, and compiles only where r9 is free. */
__attribute__((used, section(".text.r9_guard"))) static void $r9_guard(void)
{
    int r9;
    __asm__ volatile("" : "=h"(r9) /* r9 is reserved: export again with --cflags=-ffixed-r9 */
                     : : "r8", "r10", "r11", "r12", "lr");
}

//= host_word
/* Four bytes at any address, in the host's order. */
$INLINE uint32_t $host_word(const uint8_t *p)
{
//% if not arm and not riscv
    if (!$is_little_endian())
        return (uint32_t)p[0] << 24 | (uint32_t)p[1] << 16 | (uint32_t)p[2] << 8 | p[3];
//% endif
    return $load32(p);
}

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
