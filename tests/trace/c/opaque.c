#include <stddef.h>
#include <stdint.h>
#include <string.h>

void fill(int32_t *to, int count, int32_t step) {
    for (int i = 0; i < count; i++) to[i] = (int32_t)((uint32_t)i * (uint32_t)step);
}

int32_t sum(const int32_t *from, int count) {
    uint32_t total = 0;
    for (int i = 0; i < count; i++) total += (uint32_t)from[i];
    return (int32_t)total;
}

void copy(void *to, const void *from, size_t size) { memcpy(to, from, size); }
void wipe(void *to, size_t size) { memset(to, 0, size); }
int opaque(int value) { return value; }
int many(int a, int b, int c, int d, int e, int f) { return a + b + c + d + e + f; }
