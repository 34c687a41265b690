"""Boot in QEMU from good storage and from damaged storage, and check what happens.

python trials.py build
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from storage import storage

QEMU = [
    *("qemu-system-arm", "-machine", "microbit", "-nographic", "-semihosting"),
    *("-global", "nrf51-soc.sram-size=4096", "-global", "nrf51-soc.flash-size=8192"),
]
RUNS = "boot: accepted; image: running"
REFUSED = "boot: refused"
UNREADABLE = "boot: cannot read the storage"


def flipped(data: bytes, at: int) -> bytes:
    changed = bytearray(data)
    changed[at] ^= 1
    return bytes(changed)


def boot(bootloader: Path, contents: bytes) -> str:
    """What the device says, on one line."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "storage.bin").write_bytes(contents)
        done = subprocess.run(
            [*QEMU, "-kernel", str(bootloader.resolve())],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
    return "; ".join(done.stderr.splitlines())


def main(build: Path) -> int:
    names = ("owner/key_pk.bin", "owner.sig", "image.bin", "stranger/key_pk.bin", "stranger.sig")
    key, signature, image, other_key, other_signature = ((build / n).read_bytes() for n in names)
    trials = {
        "the signed image": (storage(key, signature, image), RUNS),
        "a bit changed in the image's code": (storage(key, signature, flipped(image, 0)), REFUSED),
        "a bit changed at the image's end": (storage(key, signature, flipped(image, -1)), REFUSED),
        "a bit changed in the signature": (storage(key, flipped(signature, 1000), image), REFUSED),
        "a bit changed in the key": (storage(flipped(key, 1000), signature, image), REFUSED),
        "a stranger's key and signature": (storage(other_key, other_signature, image), REFUSED),
        "erased storage": (b"\xff" * 8192, REFUSED),
        "storage that ends too soon": (storage(key, signature, image)[:-1], UNREADABLE),
    }
    wrong = 0
    for name, (contents, expected) in trials.items():
        said = boot(build / "boot.elf", contents)
        wrong += said != expected
        print(f"{name:35}{said}" + ("" if said == expected else f"   WRONG, expected {expected}"))
    return 1 if wrong else 0


if __name__ == "__main__":
    if not shutil.which(QEMU[0]):
        sys.exit(f"error: {QEMU[0]} is missing; install the package of that name")
    try:
        sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
    except OSError as error:
        sys.exit(f"error: {error}; run make first")
