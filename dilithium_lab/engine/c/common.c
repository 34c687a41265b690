/* The C of the kernels in common.py. */

//= kernel copy
/* Bounds: ${source.size} bytes, at any addresses. */
{
    $copy(result, source, ${source.size});
}

//= kernel zero
/* Bounds: ${storage.size} bytes, at any address. */
{
    $clear(result, ${storage.size});
}

//= kernel equal
/* Bounds: all ${one.size} bytes are read, wherever they differ. */
{
    int32_t difference = 0;
    for (size_t i = 0; i < ${one.size}; i++)
        difference |= one[i] ^ other[i];
    return $verdict(-difference);
}
