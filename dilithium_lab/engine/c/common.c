/* The C of the kernels in common.py. */

//= kernel copy
{
    $copy(result, source, ${source.size});
}

//= kernel zero
{
    $clear(result, ${storage.size});
}

//= kernel equal
{
    int32_t difference = 0;
    for (size_t i = 0; i < ${one.size}; i++)
        difference |= one[i] ^ other[i];
    return $verdict(-difference);
}
