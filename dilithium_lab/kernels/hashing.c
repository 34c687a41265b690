/* The C of the kernels in hashing.py. */

//= message
/* A pointer may be NULL if its length is 0. */
typedef struct {
    const uint8_t *data;
    size_t length;
    const uint8_t *context;
    size_t context_length;
} $message;

//= MESSAGE_IS_MU
/* The context_length which says that `data` is mu itself. */
#define $MESSAGE_IS_MU ((size_t)-1)

//= RHO_BYTES
#define $RHO_BYTES 32u

//= kernel expand_seed
/* Bounds: ${seed.size} bytes are read, at any address. */
{
//% if not p.version.expands_seed
    $copy(rho, seed, ${rho.size});
    $DECLASSIFY(rho, ${rho.size});
    $copy(result, seed + ${rho.size}, ${result.size});
    $copy(key, seed + ${rho.size + result.size}, ${key.size});
//% else
    $start_hash(seed, ${seed.size}, stream);
//% if p.version.binds_dimensions
    $absorb_pair(stream, ${p.k}, ${p.l});
//% endif
    $finish_hash(stream, ${rho.size}, rho);
    $shake_squeeze(stream, result, ${result.size});
    $shake_squeeze(stream, key, ${key.size});
//% endif
}

//= hash_message
/* `tr` may lie in the result. */
$INLINE void $hash_message(const void *tr, size_t tr_size, const $message *message,
                           size_t mu_size, int framed, void *stream, void *result)
{
    if (message->context_length == $MESSAGE_IS_MU) {
        $copy(result, message->data, mu_size);
        return;
    }
    $start_hash(tr, tr_size, stream);
    if (framed) {
        $absorb_pair(stream, 0, (unsigned)message->context_length);
        $shake_absorb(stream, message->context, message->context_length);
    }
    $shake_absorb(stream, message->data, message->length);
    $finish_hash(stream, mu_size, result);
}

//= kernel hash_message
/* Bounds: a message of any length, and a context of at most 255 bytes. */
{
    $hash_message(tr, ${tr.size}, message, ${result.size}, ${p.version.frames_message}, stream, result);
}

//= kernel hash_key_and_message
/* Bounds: a message of any length, and a context of at most 255 bytes. */
{
    if (message->context_length != $MESSAGE_IS_MU)
        $hash_bytes(pk, ${pk.size}, ${p.tr_bytes}, stream, result);
    $hash_message(result, ${p.tr_bytes}, message, ${result.size}, ${p.version.frames_message}, stream, result);
}

//= kernel derive_mask_seed
/* Bounds: rnd may be NULL, and ${result.size} bytes are written. */
{
//% if not p.version.hedged
    if (rnd) {
        $copy(result, rnd, ${result.size});
        return;
    }
//% endif
    $start_hash(key, ${key.size}, stream);
//% if p.version.hedged
    if (rnd)
        $shake_absorb(stream, rnd, ${p.rnd_bytes});
    else /* Absorbing zeros only moves the position. */
        $shake_seek(stream, $shake_cursor(stream) + ${p.rnd_bytes});
//% endif
    $shake_absorb(stream, mu, ${mu.size});
    $digest(stream, result, ${result.size});
}
