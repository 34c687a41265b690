/* Macros, types and byte access that the whole library shares. library.py says how these files
   are cut up. The C assumes two's complement, with >> of a negative number keeping its sign. */

/* A template: its constant arguments are folded away at each use. */
#if defined(__GNUC__)
#define LAB_INLINE static inline __attribute__((always_inline, unused))
#else
#define LAB_INLINE static inline
#endif

/* Compiled without regard to its callers, so that its time and stack are the same in any build. */
#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ < 8)
#define LAB_KERNEL __attribute__((noinline))
#elif defined(__GNUC__)
#define LAB_KERNEL __attribute__((noipa))
#else
#define LAB_KERNEL
#endif

#define LAB_NOINLINE static LAB_KERNEL

/* Starts a line of a template that serves some values of its constants. An export leaves out the
   lines that it cannot reach. */
#define LAB_CASE(condition) if (condition)

/* Stands before a loop of at most 16 rounds, known at compile time, to unroll it. The loop's
   condition must hold no ?:, && or ||. */
#if defined(__GNUC__) && __GNUC__ >= 8 && defined(__OPTIMIZE__) && defined(__arm__)
#define LAB_UNROLL _Pragma("GCC unroll 16")
#else
#define LAB_UNROLL
#endif

/* Keeps GCC from mixing the code before it with the code after, and so running out of registers. */
#if defined(__GNUC__) && defined(__arm__)
#define LAB_FENCE() __asm__ volatile("" ::: "memory")
#else
#define LAB_FENCE() ((void)0)
#endif

/* The arena's bytes serve as several types in turn. With a compiler other than GCC or Clang,
   turn off type-based alias analysis. */
#if defined(__GNUC__)
#define LAB_MAY_ALIAS __attribute__((may_alias))
#else
#define LAB_MAY_ALIAS
#endif

typedef int16_t LAB_MAY_ALIAS lab_i16;

typedef uint16_t LAB_MAY_ALIAS lab_u16;

typedef int32_t LAB_MAY_ALIAS lab_i32;

typedef uint32_t LAB_MAY_ALIAS lab_u32;

/* Marks bytes that derive from a secret but may show in timing. A checker may define it. */
#ifndef LAB_DECLASSIFY
#define LAB_DECLASSIFY(pointer, size) ((void)0)
#endif

/* Returns x, but hides its origin, so that the compiler cannot turn a mask into a branch. */
LAB_INLINE int32_t lab_barrier(int32_t x)
{
#if defined(__GNUC__)
    __asm__("" : "+r"(x));
    return x;
#else
    volatile int32_t hidden = x;
    return hidden;
#endif
}

/* targets: cortex-m3 cortex-m4 */
typedef struct __attribute__((packed, may_alias)) {
    uint16_t value;
} lab_unaligned16;

/* targets: cortex-m3 cortex-m4 */
typedef struct __attribute__((packed, may_alias)) {
    uint32_t value;
} lab_unaligned32;

LAB_INLINE uint32_t lab_load16(const uint8_t *p)
{
    return p[0] | (uint32_t)p[1] << 8;
}

/* targets: cortex-m3 cortex-m4 */
LAB_INLINE uint32_t lab_load16(const uint8_t *p)
{
    return ((const lab_unaligned16 *)p)->value;
}

LAB_INLINE uint32_t lab_load24(const uint8_t *p)
{
    return lab_load16(p) | (uint32_t)p[2] << 16;
}

LAB_INLINE uint32_t lab_load32(const uint8_t *p)
{
    return lab_load24(p) | (uint32_t)p[3] << 24;
}

/* targets: cortex-m3 cortex-m4 */
LAB_INLINE uint32_t lab_load32(const uint8_t *p)
{
    return ((const lab_unaligned32 *)p)->value;
}

LAB_INLINE void lab_store16(uint8_t *p, uint32_t x)
{
    p[0] = (uint8_t)x;
    p[1] = (uint8_t)(x >> 8);
}

/* targets: cortex-m3 cortex-m4 */
LAB_INLINE void lab_store16(uint8_t *p, uint32_t x)
{
    ((lab_unaligned16 *)p)->value = (uint16_t)x;
}

LAB_INLINE void lab_store24(uint8_t *p, uint32_t x)
{
    lab_store16(p, x);
    p[2] = (uint8_t)(x >> 16);
}

LAB_INLINE void lab_store32(uint8_t *p, uint32_t x)
{
    lab_store24(p, x);
    p[3] = (uint8_t)(x >> 24);
}

/* targets: cortex-m3 cortex-m4 */
LAB_INLINE void lab_store32(uint8_t *p, uint32_t x)
{
    ((lab_unaligned32 *)p)->value = x;
}
