/* Functions whose lifetimes are known by construction. They reach their arrays through opaque.c,
   so that no optimiser can drop or shrink one. */
#include <alloca.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define APART __attribute__((noinline))

void fill(int32_t *to, int count, int32_t step);
int32_t sum(const int32_t *from, int count);
void copy(void *to, const void *from, size_t size);
int opaque(int value);
int32_t in_assembly(const int32_t *from);

typedef struct { int32_t coeffs[256]; } poly;
typedef struct { poly vec[3]; } polyvec;

int chain(void) {
    int32_t a[100], b[200], c[300], total = 0;
    fill(a, 100, 1);
    fill(b, 200, 1);
    total += sum(a, 100);
    fill(c, 300, 1);
    total += sum(b, 200);
    return total + sum(c, 300);
}

int one_line(void) {
    int32_t a[64], b[64], t; fill(a, 64, 1); t = sum(a, 64); fill(b, 64, 1); return t + sum(b, 64);
}

int looped(void) {
    int32_t carried[50], early[60], late[70], total = 0;
    fill(carried, 50, 1);
    for (int i = opaque(0); i < 1000; i++) {
        fill(early, 60, 1);
        total += sum(early, 60) + sum(carried, 50);
        fill(late, 70, 1);
        total += sum(late, 70);
    }
    return total;
}

int habits(void) {
    polyvec v;
    union { poly p; uint8_t bytes[1500]; } u;
    int32_t whole[400], unread[40], narrow[128], total = 0;
    for (int i = opaque(0); i < 3; i++) {
        fill(v.vec[i].coeffs, 256, 0x7654321);
        total += sum(v.vec[i].coeffs, 256);
    }
    fill(u.p.coeffs, 256, 0x7654321);
    fill(whole + 100, 50, 0x7654321);
    fill(unread, 40, 1);
    total += sum((int32_t *)(u.bytes + 512), 128) + sum(whole + 120, 30);
    fill(narrow, 128, -65536);
    return total + sum(narrow, 128);
}

INLINE int32_t first(void) {
    int32_t left[80];
    fill(left, 80, 1);
    return sum(left, 80);
}

INLINE int32_t second(void) {
    int32_t right[90];
    fill(right, 90, 1);
    int32_t inner = first();
    return inner + sum(right, 90);
}

int inlined(void) {
    int32_t total = first();
    { int32_t scoped[70]; fill(scoped, 70, 1); total += sum(scoped, 70); }
    return total + second();
}

int heap(void) {
    int32_t *a = malloc(400), total;
    int32_t *b = calloc(50, 4);
    fill(a, 100, 1);
    total = sum(a, 100) + sum(b, 50);
    free(b);
    fill(a, 100, 1);
    a = realloc(a, 800);
    fill(a + 100, 100, 1);
    total += sum(a, 200);
    free(a);
    return total;
}

int many(int a, int b, int c, int d, int e, int f);

int variable_length(void) {
    int n = opaque(100);
    int32_t fixed[30], total;
    int32_t one[n];
    int32_t two[2 * n];
    fill(fixed, 30, 1);
    fill(one, n, 1);
    total = many(sum(one, n), 2, 3, 4, 5, 6);
    fill(two, 2 * n, 1);
    return total + sum(two, 2 * n) + sum(fixed, 30);
}

int allocated(void) {
    int32_t *block = alloca(opaque(240));
    fill(block, 60, 1);
    return sum(block, 60);
}

int aligned(void) {
    int32_t a[64] __attribute__((aligned(32))), b[32] __attribute__((aligned(32)));
    fill(a, 64, 1);
    int32_t total = sum(a, 64);
    fill(b, 32, 1);
    return total + sum(b, 32);
}

APART int32_t descend(int depth) {
    int32_t level[20];
    fill(level, 20, 1);
    int32_t below = depth ? descend(opaque(depth - 1)) : 0;
    return below + sum(level, 20);
}

int recursive(void) { return descend(opaque(2)); }

int32_t table[25] = {1, 2, 3}, idle[500];

int statics(void) {
    static int32_t scratch[75];
    int32_t total = sum(table, 25);
    fill(scratch, 75, 1);
    return total + sum(scratch, 75);
}

#ifdef __arm__
int assembly(void) {
    int32_t a[100];
    fill(a, 100, 1);
    return opaque(in_assembly(a)) + 1;
}
#endif

APART int rarely(int n) { return opaque(n) * 3; }

int branching(void) {
    int32_t a[16];
    fill(a, 16, 1);
    if (opaque(0))
        a[3] = rarely(5); /* never */
    return sum(a, 16);
}

/* On one line, so that only their scopes tell the arrays apart. */
#define GROW(n) for (int i = 100; i <= n; i += 100) { int32_t inner[i]; fill(inner, i, 1); total += sum(inner, i); }
int growing(void) { int total = 0; int n = opaque(300); GROW(n) int32_t after[n / 5]; fill(after, n / 5, 1); return total + sum(after, n / 5); }

int in_turns(void) {
    int32_t large[300], total;
    fill(large, 300, 1);
    total = sum(large, 300);
    { int32_t a[100]; fill(a, 100, 1); total += sum(a, 100); }
    { int32_t b[100]; fill(b, 100, 1); total += sum(b, 100); }
    return total;
}

APART poly made(void) { poly p; fill(p.coeffs, 256, 0x7654321); return p; }
APART int32_t summed(poly p) { return sum(p.coeffs, 256); }
int by_value(void) { poly q = made(); return opaque(summed(q)) + 1; }

int randombytes(void *out, size_t size);

int draws(void) {
    int32_t random[32];
    randombytes(random, sizeof random);
    return sum(random, 32);
}

APART int32_t keeps_a_copy(const void *key) {
    int32_t kept[8];
    copy(kept, key, sizeof kept);
    return sum(kept, 8);
}

APART int32_t deeper(const void *key) {
    int32_t room[100];
    fill(room, 100, 1);
    int32_t total = sum(room, 100);
    return total + keeps_a_copy(key);
}

int at_two_depths(const void *key) {
    int32_t first = deeper(key);
    return first ^ keeps_a_copy(key);
}
