/* A bootloader that runs an image only if its owner signed it.
 *
 * The storage holds, in this order: the image's length in 4 bytes, least significant first; the
 * public key; the signature; and the image. None of it is trusted, and it may change between two
 * reads. All that is trusted is this code and key_tr, the hash of the owner's public key.
 */
#include "board.h"
#include "key.h"
#include "lab.h"

#define KEY_AT 4u
#define SIGNATURE_AT (KEY_AT + LAB_PUBLIC_KEY_BYTES)
#define IMAGE_AT (SIGNATURE_AT + LAB_SIGNATURE_BYTES)

/* A signature that this key made for another purpose has another context, and is refused. */
static const uint8_t context[] = {'b', 'o', 'o', 't'};

/* The image is hashed before the signature is checked, so the two share their memory. */
static union {
    struct {
        lab_mu_state state;
        uint8_t piece[STAGE_BYTES];
    } hashing;
    _Alignas(8) uint8_t arena[LAB_VERIFY_ARENA_BYTES];
} memory;

/* The first piece stays in `next_stage`, so that the bytes that run are the bytes that were hashed.
   A second read of them could give other code. */
static int hash_image(uint8_t mu[64]) {
    lab_mu_state *state = &memory.hashing.state;
    uint32_t length;
    if (storage_read(0, (uint8_t *)&length, sizeof length)) return LAB_IO_ERROR;
    if (length < STAGE_BYTES || length > STORAGE_BYTES - IMAGE_AT) return LAB_INVALID;

    int status = lab_mu_start(state, key_tr, context, sizeof context, 0);
    if (status != LAB_OK) return status;
    for (uint32_t done = 0; done < length; done += STAGE_BYTES) {
        uint8_t *to = done ? memory.hashing.piece : next_stage;
        size_t size = length - done < STAGE_BYTES ? length - done : STAGE_BYTES;
        if (storage_read(IMAGE_AT + done, to, size)) return LAB_IO_ERROR;
        lab_mu_update(state, to, size);
    }
    lab_mu_finish(state, mu);
    return LAB_OK;
}

static int read_from(void *start, size_t offset, uint8_t *to, size_t size) {
    return storage_read((uintptr_t)start + offset, to, size);
}

int main(void) {
    static const lab_reader key = {read_from, (void *)KEY_AT};
    static const lab_reader signature = {read_from, (void *)SIGNATURE_AT};
    uint8_t mu[64];

    int status = hash_image(mu);
    if (status == LAB_OK)
        status = lab_verify_stream(&signature, LAB_SIGNATURE_BYTES, mu, &key, key_tr, memory.arena);
    if (status != LAB_OK) {
        say(status == LAB_IO_ERROR ? "boot: cannot read the storage\n" : "boot: refused\n");
        return 1;
    }
    say("boot: accepted\n");
    return run_next_stage();
}
