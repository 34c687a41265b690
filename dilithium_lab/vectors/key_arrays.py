"""A key as C arrays, for firmware to compile in."""

from allocator.errors import InputError
from dilithium_lab.reading import Key
from dilithium_lab.spec.hashing import shake256
from dilithium_lab.vectors.c_arrays import c_array, c_file

_MEANINGS = {
    "pk": "The public key.",
    "tr": "The hash of the public key. A streamed verifier needs to trust only this.",
    "seed": "SECRET: the seed, from which the whole key follows.",
    "sk": "SECRET: the secret key.",
}


def key_parts(key: Key, *, secret: bool = False) -> dict[str, bytes]:
    """`pk` and `tr`; with `secret`, also `sk`, and `seed` if the key has one."""
    if key.pk is None or key.parameters is None:
        raise InputError("the key has no parameter set or public key; get it from read_key")
    parts = {"pk": key.pk, "tr": shake256(key.pk, key.parameters.tr_bytes)}
    if secret:
        if key.sk is None:
            raise InputError("it is a public key, so it has no secret; give the private key's file")
        parts |= ({"seed": key.seed} if key.seed else {}) | {"sk": key.sk}
    return parts


def key_header(key: Key, prefix: str = "key", *, secret: bool = False) -> str:
    """A C header with `PREFIX_pk` and `PREFIX_tr`; with `secret`, `PREFIX_sk` and `PREFIX_seed`."""
    pieces = []
    for name, data in key_parts(key, secret=secret).items():
        pieces += [f"/* {_MEANINGS[name]} */\n", *c_array(f"{prefix}_{name}", data), "\n"]
    assert key.parameters
    return "".join(c_file(f"A key of {key.parameters.name}", prefix, pieces, "ARRAYS"))
