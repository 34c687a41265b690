#include "shake.h"
#include <stdlib.h>
#include <string.h>

#define ROTATE(x, n) ((x) << (n) | (x) >> ((64 - (n)) & 63))
#define FIVE(f, y) f(0, y) f(1, y) f(2, y) f(3, y) f(4, y)
#define ALL(f) FIVE(f, 0) FIVE(f, 1) FIVE(f, 2) FIVE(f, 3) FIVE(f, 4)

/* Unrolled, with more lanes than there are registers. */
static void permute(uint64_t *a) {
    static const uint8_t turns[25] = {0,  1,  62, 28, 27, 36, 44, 6,  55, 20, 3,  10, 43,
                                      25, 39, 41, 45, 15, 21, 8,  18, 2,  61, 56, 14};
    unsigned feedback = 1;
    for (int round = 0; round < 24; round++) {
        uint64_t b[25], c[5];
#define PARITY(x, y) c[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20];
#define MOVE(x, y) {                                                                  \
        uint64_t lane = a[x + 5 * y] ^ c[(x + 4) % 5] ^ ROTATE(c[(x + 1) % 5], 1);    \
        b[y + 5 * ((2 * x + 3 * y) % 5)] = ROTATE(lane, turns[x + 5 * y]); }
#define MIX(x, y) a[x + 5 * y] = b[x + 5 * y] ^ (~b[(x + 1) % 5 + 5 * y] & b[(x + 2) % 5 + 5 * y]);
        FIVE(PARITY, 0)
        ALL(MOVE)
        ALL(MIX)
        for (int j = 0; j < 7; j++) {
            a[0] ^= (uint64_t)(feedback & 1) << ((1 << j) - 1);
            feedback = feedback << 1 ^ (feedback >> 7) * 0x171;
        }
    }
}

void shake_start(shake *h, unsigned rate) {
    h->lanes = malloc(26 * sizeof(uint64_t));
    h->rate = rate;
    memset(h->lanes, 0, 26 * sizeof(uint64_t));
}

void shake_absorb(shake *h, const uint8_t *in, size_t size) {
    unsigned at = h->lanes[25];
    while (size--) {
        ((uint8_t *)h->lanes)[at++] ^= *in++;
        if (at == h->rate) permute(h->lanes), at = 0;
    }
    h->lanes[25] = at;
}

void shake_finish(shake *h) {
    ((uint8_t *)h->lanes)[h->lanes[25]] ^= 0x1f;
    ((uint8_t *)h->lanes)[h->rate - 1] ^= 0x80;
    h->lanes[25] = h->rate;
}

void shake_squeeze(shake *h, uint8_t *out, size_t size) {
    unsigned at = h->lanes[25];
    while (size--) {
        if (at == h->rate) permute(h->lanes), at = 0;
        *out++ = ((uint8_t *)h->lanes)[at++];
    }
    h->lanes[25] = at;
}

void shake_release(shake *h) { free(h->lanes); }

void shake256(uint8_t *out, size_t out_size, const uint8_t *in, size_t in_size) {
    shake h;
    shake_start(&h, SHAKE256_RATE);
    shake_absorb(&h, in, in_size);
    shake_finish(&h);
    shake_squeeze(&h, out, out_size);
    shake_release(&h);
}
