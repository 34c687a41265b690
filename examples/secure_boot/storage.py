"""Lay out the storage as boot.c reads it.

python storage.py key_pk.bin image.sig image.bin > storage.bin
"""

import sys
from pathlib import Path


def storage(key: bytes, signature: bytes, image: bytes) -> bytes:
    return len(image).to_bytes(4, "little") + key + signature + image


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    try:
        sys.stdout.buffer.write(storage(*(Path(name).read_bytes() for name in sys.argv[1:])))
    except OSError as error:
        sys.exit(f"error: {error}")
