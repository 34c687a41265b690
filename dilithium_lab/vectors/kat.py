"""Known answers in the format of NIST's post-quantum competition, with its random generator."""

from collections.abc import Iterator
from dataclasses import dataclass

from Crypto.Cipher import AES
from Crypto.Util.strxor import strxor

from allocator.errors import InputError
from dilithium_lab.spec.parameters import Parameters, parameters
from dilithium_lab.spec.scheme import scheme
from dilithium_lab.vectors.cases import Cases, KeygenCase, VerifyCase, sign_case
from dilithium_lab.vectors.progress import progress

SEED_BYTES = 48
MAX_COUNT = 10_000
FIELDS = ("count", "seed", "mlen", "msg", "pk", "sk", "smlen", "sm")


class Drbg:
    """AES-256 CTR_DRBG without a derivation function (NIST SP 800-90A)."""

    def __init__(self, seed: bytes) -> None:
        self._state = bytes(SEED_BYTES)  # the key, then the counter
        self._state = strxor(self._blocks(SEED_BYTES), seed)

    def draw(self, length: int) -> bytes:
        stream = self._blocks(-(-length // 16) * 16 + SEED_BYTES)
        self._state = stream[-SEED_BYTES:]
        return stream[:length]

    def _blocks(self, length: int) -> bytes:
        key, counter = self._state[:32], (int.from_bytes(self._state[32:]) + 1) % 2**128
        return AES.new(key, AES.MODE_CTR, nonce=b"", initial_value=counter).encrypt(bytes(length))


@dataclass(frozen=True)
class Record:
    """One record. `sm` is the signature followed by the message."""

    count: int
    seed: bytes
    msg: bytes
    pk: bytes = b""
    sk: bytes = b""
    sm: bytes = b""

    def __str__(self) -> str:
        values = vars(self) | {"mlen": len(self.msg), "smlen": len(self.sm) or ""}
        shown = {k: v.hex().upper() if isinstance(v, bytes) else v for k, v in values.items()}
        return "".join(f"{name} = {shown[name]}".rstrip() + "\n" for name in FIELDS)


def requests(count: int) -> Iterator[Record]:
    """The records of a .req file, which are the same for every set."""
    if not 1 <= count <= MAX_COUNT:
        raise InputError(f"the count must be 1 to {MAX_COUNT}, not {count}")
    outer = Drbg(bytes(range(SEED_BYTES)))
    return (Record(i, outer.draw(SEED_BYTES), outer.draw(33 * (i + 1))) for i in range(count))


def randomness(p: Parameters, seed: bytes) -> tuple[bytes, bytes]:
    """What a record's seed gives to key generation, and then to randomized signing."""
    inner = Drbg(seed)
    return inner.draw(p.seed_bytes), inner.draw(p.rnd_bytes)


def answer(p: Parameters, request: Record, randomized: bool) -> Record:
    xi, rnd = randomness(p, request.seed)
    pk, sk = scheme(p).keygen(xi)
    signature = scheme(p).sign(
        sk, request.msg, deterministic=not randomized, rnd=rnd if randomized else None
    )
    return Record(request.count, request.seed, request.msg, pk, sk, signature + request.msg)


def title(p: Parameters) -> str:
    """The name in a file's first line, which never says which round it is from."""
    return p.name.removesuffix("-r2").removesuffix("-r3.0")


def rsp_pieces(p: Parameters, count: int, randomized: bool) -> Iterator[str]:
    """A .rsp file, one record at a time."""
    for request in progress(requests(count), "record", count):
        heading = "" if request.count else f"# {title(p)}\n\n"
        yield f"{heading}{answer(p, request, randomized)}\n"


def kat_rsp(name: str | Parameters, count: int = 100, *, randomized: bool = False) -> str:
    """The text of a .rsp file."""
    return "".join(rsp_pieces(parameters(name), count, randomized))


def kat_req(count: int = 100) -> str:
    """The text of a .req file: seeds and messages, with the answers left blank."""
    return "".join(f"{request}\n" for request in requests(count))


def kat_cases(name: str | Parameters, count: int = 100, *, randomized: bool = False) -> Cases:
    """The records of `kat_rsp` with their randomness drawn, for a device that has no AES."""
    p = parameters(name)
    keygen, sign, verify = [], [], []
    for request in progress(requests(count), "record", count):
        label = f"count = {request.count}"
        xi, rnd = randomness(p, request.seed)
        pk, sk = scheme(p).keygen(xi)
        keygen.append(KeygenCase(label, xi, pk, sk))
        sign.append(sign_case(p, label, sk, pk, request.msg, rnd=rnd if randomized else None))
        verify.append(VerifyCase(label, pk, request.msg, b"", sign[-1].signature))
    return Cases(p, tuple(keygen), tuple(sign), tuple(verify))
