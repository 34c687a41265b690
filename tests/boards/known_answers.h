/* Makes a key and a signature, verifies it and a forgery, and gives all that it got to `put`. */
#include "lab.h"

static uint8_t pk[LAB_PUBLIC_KEY_BYTES], sk[LAB_SECRET_KEY_BYTES], sig[LAB_SIGNATURE_BYTES];
LAB_ALIGNED static uint64_t arena[(LAB_ARENA_BYTES + 7) / 8];
static uint8_t seed[LAB_SEED_BYTES];
static const uint8_t message[] = MESSAGE;

static void put(uint8_t byte);

static void put_all(const uint8_t *bytes, size_t size)
{
    while (size--)
        put(*bytes++);
}

static void answer(void)
{
    const size_t size = sizeof message - 1;
    for (unsigned i = 0; i < sizeof seed; i++)
        seed[i] = (uint8_t)i;
    put((uint8_t)lab_keygen(pk, sk, seed, arena));
    put((uint8_t)lab_sign(sig, message, size, NULL, 0, NULL, sk, arena));
    put((uint8_t)lab_verify(sig, sizeof sig, message, size, NULL, 0, pk, arena));
    put((uint8_t)lab_verify(sig, sizeof sig, message, size - 1, NULL, 0, pk, arena));
    put_all(pk, sizeof pk), put_all(sk, sizeof sk), put_all(sig, sizeof sig);
}
