"""The key's owner, who uses the `cryptography` package and nothing of Dilithium Lab.

python owner.py key private.pem public.pem
python owner.py sign private.pem image.bin image.sig
"""

import os
import sys
from pathlib import Path

from cryptography.hazmat.primitives import serialization as form
from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA65PrivateKey

CONTEXT = b"boot"


def make_key(private: Path, public: Path) -> None:
    if public.exists():
        raise ValueError(f"{public} exists, and a new key would replace it; move it away")
    key, pem = MLDSA65PrivateKey.generate(), form.Encoding.PEM
    with os.fdopen(os.open(private, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(key.private_bytes(pem, form.PrivateFormat.PKCS8, form.NoEncryption()))
    public.write_bytes(key.public_key().public_bytes(pem, form.PublicFormat.SubjectPublicKeyInfo))


def sign(private: Path, image: Path, signature: Path) -> None:
    try:
        key = form.load_pem_private_key(private.read_bytes(), None)
    except (TypeError, ValueError):
        raise ValueError(
            f"{private} must be a PEM key that is not encrypted and holds only its seed; "
            "`openssl pkey -provparam ml-dsa.output_formats=seed-only` converts to that"
        ) from None
    if not isinstance(key, MLDSA65PrivateKey):
        raise ValueError(f"{private} is not an ML-DSA-65 key")
    signature.write_bytes(key.sign(image.read_bytes(), CONTEXT))


if __name__ == "__main__":
    try:
        match sys.argv[1:]:
            case "key", private, public:
                make_key(Path(private), Path(public))
            case "sign", private, image, signature:
                sign(Path(private), Path(image), Path(signature))
            case _:
                sys.exit(__doc__)
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
