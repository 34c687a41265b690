#include <stddef.h>
#include <stdint.h>

enum { SHAKE128_RATE = 168, SHAKE256_RATE = 136 };

/* The state is on the heap. Its last word is the position in the block. */
typedef struct { uint64_t *lanes; unsigned rate; } shake;

void shake_start(shake *h, unsigned rate);
void shake_absorb(shake *h, const uint8_t *in, size_t size);
void shake_finish(shake *h);
void shake_squeeze(shake *h, uint8_t *out, size_t size);
void shake_release(shake *h);
void shake256(uint8_t *out, size_t out_size, const uint8_t *in, size_t in_size);
