"""Recognise the versions of Dilithium that the spec does not cover, so as to name them."""

import io
import re
from dataclasses import replace

import numpy as np
from Crypto.Cipher import AES

from dilithium_lab.spec import packing
from dilithium_lab.spec.parameters import FIPS204, N, Parameters
from dilithium_lab.spec.ring import Poly
from dilithium_lab.spec.sampling import expand_seed, rej_ntt_poly
from dilithium_lab.spec.scheme import Scheme, public_half

AES_VARIANT = "Dilithium's AES variant"
DRAFT = "FIPS 204's draft of August 2023"


def uncovered_by_title(title: str, pk_bytes: int, sk_bytes: int) -> str | None:
    if re.search(r"dilithium[-_ ]?\d[-_ ]?(?:aes|90s)", title, re.IGNORECASE):
        return AES_VARIANT
    if (pk_bytes, sk_bytes) == (896, 2096):
        return "Dilithium1, the weak set of rounds 1 and 2"
    return None


def uncovered_by_key(
    p: Parameters, seed: bytes | None, pk: bytes | None, sk: bytes | None
) -> str | None:
    """The version that makes these keys of `p`'s sizes from `seed`, if it is not one of ours."""
    if sk is None or len(sk) != p.sk_bytes:
        return None
    if seed is not None and is_draft_key(p, seed, sk):
        return DRAFT
    rho, _, _, s1, s2, _ = packing.sk_decode(p, sk)
    return AES_VARIANT if pk == public_half(p, rho, s1, s2, _aes_matrix(p, rho))[0] else None


def is_draft_key(p: Parameters, seed: bytes, key: bytes) -> bool:
    """The draft has the standard's sizes, but does not hash k and l with the seed."""
    if p.version != FIPS204 or len(seed) != p.seed_bytes:
        return False
    draft = replace(p, version=replace(FIPS204, binds_dimensions=False))
    return key.startswith(expand_seed(draft, seed)[0]) and key in Scheme(draft).keygen(seed)


def _aes_matrix(p: Parameters, rho: bytes) -> Poly:
    """Each entry is drawn from AES-256 in counter mode, with its column and row as the nonce."""

    def entry(i: int, j: int) -> Poly:
        cipher = AES.new(rho, AES.MODE_CTR, nonce=bytes([j, i]) + bytes(10))
        return rej_ntt_poly(io.BytesIO(cipher.encrypt(bytes(6 * N))))

    return np.array([[entry(i, j) for j in range(p.l)] for i in range(p.k)])
