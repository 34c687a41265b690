"""A key from a user's file, with whatever follows from it, checked against itself."""

from dataclasses import dataclass, field

from allocator.errors import InputError
from allocator.text import printable
from dilithium_lab.reading.containers import Part, der_parts, text_parts
from dilithium_lab.reading.doubts import Subject
from dilithium_lab.reading.octets import Source, as_text, content_bytes, load
from dilithium_lab.spec import arguments, packing
from dilithium_lab.spec.parameters import FIPS204, SETS, Parameters, parameters
from dilithium_lab.spec.scheme import Scheme, audit_secret_key

_NAMES = {"seed": "seed", "sk": "secret key", "pk": "public key"}
_FORMS = (("seed",), ("sk",), ("pk",), ("sk", "pk"), ("seed", "pk"), ("seed", "sk"))


@dataclass(frozen=True)
class Key:
    """What is known of a key pair. A seed gives all three, and a secret key gives the public one.

    `flaw` says how a secret key contradicts itself, if it does.
    """

    seed: bytes | None = None
    sk: bytes | None = None
    pk: bytes | None = None
    parameters: Parameters | None = field(default=None, compare=False, repr=False)
    flaw: str | None = field(default=None, compare=False)


def read_key(name: str | Parameters | None, source: Source) -> Key:
    """A seed, secret key or public key: bare, or in PEM, DER, a certificate or a JWK.

    `source` is as for `read_bytes`. With None for the set, the key itself must show it. Parts that
    disagree are an error. A secret key whose tr or t0 is wrong only warns, as test keys are crafted
    that way.
    """
    p = None if name is None else parameters(name)
    sizes = {size for s in (*SETS.values(), *filter(None, [p])) for size in _layouts(s)}
    parts, subject = _parts(source, sizes)
    p = _set_of(parts, p, subject)
    given: dict[str, bytes] = {}
    for part in parts:
        if (layout := _layouts(p).get(len(part.data))) is None:
            raise subject.error(_wrong_length(p, len(part.data)))
        for kind, data in packing.split(layout, part.data).items():
            if given.setdefault(kind, data) != data:
                raise subject.error(f"it is inconsistent: it has two {_NAMES[kind]}s; keep one")
    return _complete(p, given, subject)


def _parts(source: Source, sizes: set[int]) -> tuple[list[Part], Subject]:
    content = load(source, "key", sizes)
    if isinstance(source, bytes) and len(source) not in sizes and (text := as_text(source)):
        content = content._replace(value=text)
    subject = content.subject
    if isinstance(content.value, str) and (parts := text_parts(content.value, subject)):
        return parts, subject
    data = content_bytes(content)
    # A bare key may start like DER by chance, and DER may have the length of a bare key.
    if data.startswith(b"\x30"):
        try:
            return der_parts(data, subject), subject
        except InputError:
            if len(data) not in sizes and b"\x06" in data[:64] and _is_sequence(data):
                raise
    return [Part(data)], subject


def _is_sequence(data: bytes) -> bool:
    return data[1] in (len(data) - 2, 0x81, 0x82) or b"\x60\x86\x48\x01\x65" in data[:64]


def _layouts(p: Parameters) -> dict[int, dict[str, int]]:
    """The parts of a bare key, by its length."""
    size = {"seed": p.seed_bytes, "sk": p.sk_bytes, "pk": p.pk_bytes}
    layouts = [{kind: size[kind] for kind in form} for form in reversed(_FORMS)]
    return {sum(layout.values()): layout for layout in layouts}


def _wrong_length(p: Parameters, length: int) -> str:
    others = [s for s in SETS.values() if length in (s.pk_bytes, s.sk_bytes)]
    seems = " or ".join(f"{s.name} ({s.version.title})" for s in others)
    return (
        f"a seed of {p.name} has {p.seed_bytes} bytes, a public key {p.pk_bytes} and a secret key "
        f"{p.sk_bytes}, not {length}; it seems to be {seems or 'damaged or cut off'}"
    )


def _set_of(parts: list[Part], p: Parameters | None, subject: Subject) -> Parameters:
    named = list(dict.fromkeys(part.algorithm for part in parts if part.algorithm))
    if len(named) > 1:
        raise subject.error(f"it is inconsistent: it has keys of {' and '.join(named)}")
    if p and named and named[0].upper() != p.name.upper():
        raise subject.error(f"it is for {printable(named[0][:60])}, not {p.name}")
    if p or named:
        return p or parameters(named[0])
    fitting = [s for s in SETS.values() if all(len(part.data) in _layouts(s) for part in parts)]
    standard = [s for s in fitting if s.version == FIPS204]
    if len(standard or fitting) != 1:
        raise subject.error("it does not show its parameter set; name one")
    if len(fitting) > 1:
        subject.warn(f"it is taken for {standard[0].name}, though round 3 has that length too")
    return (standard or fitting)[0]


def _complete(p: Parameters, given: dict[str, bytes], subject: Subject) -> Key:
    seed, sk, flaw = given.get("seed"), given.get("sk"), None
    if seed is not None:
        pk, sk = Scheme(p).keygen(seed)
    elif sk is not None:
        pk, flaw = audit_secret_key(p, arguments.check_sk(p, sk))
    else:
        pk = given["pk"]
    for kind, derived in (("sk", sk), ("pk", pk)):
        if given.get(kind, derived) != derived:
            origin = _NAMES["sk" if seed is None else "seed"]
            raise subject.error(
                f"it is inconsistent: its {_NAMES[kind]} is not the one that its {origin} gives; "
                "export it again, or give the part that you trust"
            )
    if flaw:
        subject.warn(f"it is inconsistent: {flaw}, so its signatures may not verify")
    return Key(seed, sk, pk, p, flaw)
