/* The kernels of hashing.py whose code is worth sharing. */

//= hash_to_mu
/* mu, from tr, or else from a public key that is hashed first. */
$SHARED void $hash_to_mu(const uint8_t *key, const $message *message, $shake *stream,
                         uint8_t *result, size_t key_size)
{
    if (message->context_length == $MESSAGE_IS_MU) {
        $copy(result, message->data, 64);
        return;
    }
    if (key_size != 64) {
        $hash_bytes(key, key_size, 64, stream, result);
        key = result;
    }
    $start_hash(key, 64, stream);
    $absorb_pair(stream, 0, (unsigned)message->context_length);
    $shake_absorb(stream, message->context, message->context_length);
    $shake_absorb(stream, message->data, message->length);
    $finish_hash(stream, 64, result);
}

//= kernel hash_message
//% if p.version.frames_message
{
    $hash_to_mu(tr, message, stream, result, 64);
}
//% endif

//= kernel hash_key_and_message
//% if p.version.frames_message
{
    $hash_to_mu(pk, message, stream, result, ${pk.size});
}
//% endif
