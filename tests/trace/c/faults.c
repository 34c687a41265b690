/* Reads of memory that was never written, secrets left behind, and what only looks like them. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void fill(int32_t *to, int count, int32_t step);
int32_t sum(const int32_t *from, int count);
void copy(void *to, const void *from, size_t size);
void wipe(void *to, size_t size);
int opaque(int value);

int one_too_many(void) {
    int32_t a[16];
    fill(a, 15, 1);
    return sum(a, 16);
}

int returned(void) {
    int32_t a[16];
    fill(a, 15, 1);
    return a[opaque(15)];
}

int stale(void) {
    int32_t total = 0;
    for (int n = opaque(8); n >= 7; n--) {
        int32_t *block = malloc(32);
        fill(block, n, 1);
        total += sum(block, 8);
        free(block);
    }
    return total;
}

int through_a_copy(void) {
    int32_t a[16], b[16];
    fill(a, 8, 1);
    copy(b, a, sizeof a);
    return sum(b, 16);
}

void given_away(uint8_t *out) {
    int32_t a[16];
    fill(a, 8, 1);
    copy(out, a, sizeof a);
}

void ored_into(uint8_t *out) {
    for (int i = 0; i < opaque(8); i++) out[i] |= 1;
}

struct padded { uint8_t tag; int32_t value; uint16_t tail; } kept;

int padding(uint8_t *out) {
    struct padded a, b;
    a.tag = opaque(1), a.value = opaque(2), a.tail = opaque(3);
    copy(&b, &a, sizeof a);
    kept = b;
    copy(out, &b, sizeof b);
    return b.tag + b.value + b.tail;
}

int bit_fields(void) {
    struct { unsigned low : 3, high : 9; } a, b;
    copy(&b, &a, 0);
    a.low = opaque(1);
    a.high = opaque(2);
    copy(&b, &a, sizeof a);
    return b.low + b.high;
}

int half_copied(void) {
    int32_t a[16], b[16];
    fill(a, 8, 1);
    copy(b, a, sizeof a);
    return sum(b, 8);
}

int32_t cache[8];

void forgetful(const int32_t *key, int32_t *out) {
    static const uint8_t box[16] = {7, 3, 9, 1, 12, 5};
    int32_t copied[8], mixed[8], looked_up[8], wiped[8], unrelated[8], published[8];
    copy(copied, key, 32);
    copy(wiped, key, 32);
    fill(unrelated, 8, 3);
    for (int i = 0; i < 8; i++) {
        mixed[i] = wiped[i] * unrelated[i] + 1;
        looked_up[i] = box[key[i] & 15];
        published[i] = key[i] * key[i] + i;
    }
    cache[2] = sum(mixed, 8) + sum(looked_up, 8) + sum(copied, 8);
    copy(out, published, 32);
    wipe(wiped, 32);
}

const int32_t stored_key[4] = {1, 2, 3, 4};

void with_stored_key(void) {
    int32_t copied[4];
    copy(copied, stored_key, 16);
}
