"""What the header and the README of an export of ML-DSA tell its callers."""

from collections.abc import Iterator, Sequence

from dilithium_lab.engine.export.units import Unit

_SECRET_SCRATCH = {
    "y": "the mask y, and z before its check",
    "w": "the commitment w, and the seed of the mask y",
}
_KEY_NOTES = {
    "expanded": "Signing takes as `sk` what `expand` made of the secret key. That is secret, is "
    "4-byte aligned, may lie in flash, and serves only an export with the same options.",
    "seed": "Signing takes as `sk` the seed that key generation was given.",
}


def notes(units: Sequence[Unit], *, streamed: bool) -> list[str]:
    operations = {unit.operation for unit in units}
    signers = [unit for unit in units if unit.operation == "sign"]
    found = [*_streams(operations)] if streamed else [*_messages(units), *_buffer(signers)]
    return [*found, *_signing(signers), *_timing(operations)]


def where_tr_is(units: Sequence[Unit]) -> str:
    """A sentence that fits the key which these operations take."""
    standard = any(u.operation == "sign" and u.options.key_format == "standard" for u in units)
    return f"tr is lab_tr of the public key{', or bytes 64 to 127 of a secret key' * standard}."


def _messages(units: Sequence[Unit]) -> Iterator[str]:
    if any(unit.operation in ("sign", "verify") for unit in units):
        yield "A message or context of length 0 may be NULL, and a context has at most 255 bytes."
        if not all(unit.p.version.frames_message for unit in units):
            yield "The rounds before FIPS 204 have no context: pass NULL and 0."


def _streams(operations: set[str]) -> Iterator[str]:
    if "verify" in operations:
        yield (
            "What the two readers give need not be trusted, and may change between reads. The key "
            "is read once, and must hash to `tr`. Parts of the signature may be read several "
            "times, and must be the same each time. `tr` and `mu` must be trusted: if you hash an "
            "image from the same storage, run only the very bytes that you hashed."
        )
    if "sign" in operations:
        yield (
            "Signing writes nothing until an attempt has passed every check. If the writer then "
            "fails, what it was given is the start of that signature."
        )


def _buffer(signers: Sequence[Unit]) -> Iterator[str]:
    if signers:
        yield (
            "During signing, the signature buffer holds parts of candidates: c~, w1, hints, and "
            "polynomials of z that have passed their bound. A rejected candidate leaks the key, so "
            "that buffer is secret until the call returns."
        )
    held = [
        what
        for name, what in _SECRET_SCRATCH.items()
        if any(getattr(unit.options, name) == "signature" for unit in signers)
    ]
    if held:
        yield (
            f"SECRET SCRATCH: it also holds {'; or '.join(held)}. One read or write of it by other "
            "code (DMA, an interrupt, a non-secure world) during the call can give away the key."
        )


def _signing(signers: Sequence[Unit]) -> Iterator[str]:
    if signers:
        yield "`rnd` is fresh random bytes, or NULL for deterministic signing."
        yield (
            "Signing gives up after LAB_MAX_ATTEMPTS. FIPS 204 allows any cap from 821 on, which "
            "an honest key never reaches."
        )
    formats = dict.fromkeys(unit.options.key_format for unit in signers)
    yield from (_KEY_NOTES[each] for each in formats if each in _KEY_NOTES)


def _timing(operations: set[str]) -> Iterator[str]:
    if operations - {"verify"}:
        of_signing = (
            "c~ and c, each check's verdict, a polynomial of z once it has passed its bound, a "
            "row's hints once all of z and that row's r0 have passed, "
        )
        yield (
            f"Timing may show rho, t1 and tr, {of_signing * ('sign' in operations)}and which "
            "candidates the samplers accept. It shows nothing else of a secret. `dilithium-lab "
            "check` on this folder tests that for your compiler and flags."
        )
    if "verify" in operations:
        yield "The time of a verification depends on its inputs, which are taken to be public."
