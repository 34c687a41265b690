"""Check a .rsp file: work out its set and signing mode, and name the first field that differs."""

from itertools import chain

from allocator.errors import InputError
from dilithium_lab.spec.arguments import frame_message
from dilithium_lab.spec.parameters import FIPS204, SETS, Parameters, parameters
from dilithium_lab.vectors import kat
from dilithium_lab.vectors.diagnosis import describe, difference, key_cause, signature_cause
from dilithium_lab.vectors.progress import progress
from dilithium_lab.vectors.reading import TextFile
from dilithium_lab.vectors.report import Report
from dilithium_lab.vectors.rsp import read_records, read_title

_MODES = {False: "deterministic", True: "randomized"}


def check_rsp(
    file: TextFile, name: str | Parameters | None, randomized: bool | None, count: int | None
) -> Report:
    title = read_title(file)
    records = read_records(file)
    first = next(records)
    p = parameters(name) if name else _likeliest_set(file, title, first)
    if randomized is None:
        randomized = max(_MODES, key=lambda mode: _likeness(first, kat.answer(p, first, mode)))
    subject = f"{file.name}: {describe(p)}, {_MODES[randomized]}"
    matched = 0
    for record in progress(chain([first], records), "record"):
        expected = kat.answer(p, record, randomized)
        if record != expected:
            place, cause = _diagnose(p, record, expected, randomized)
            summary = f"{subject}: does not match, after {matched} that do"
            return Report(summary, f"record {record.count}, {place}", cause)
        matched += 1
    if count is not None and matched != count:
        raise file.error(f"the file ends after {matched} records, not {count}")
    short = " (NIST's files have 100)" if count is None and matched < 100 else ""
    return Report(f"{subject}: {matched} of {matched} records match{short}")


def _likeliest_set(file: TextFile, title: str, record: kat.Record) -> Parameters:
    def fit(p: Parameters) -> tuple[bool, ...]:
        # Only an ML-DSA name is a claim: code of every version prints "Dilithium2".
        claimed = p.version == FIPS204 and title.upper().replace("_", "-") == p.name
        signature = len(record.sm) - len(record.msg) == p.sig_bytes
        return claimed, len(record.sk) == p.sk_bytes, signature, len(record.pk) == p.pk_bytes

    p = max(SETS.values(), key=fit)
    if not any(fit(p)):
        raise InputError(
            f"{file.name} has keys of {len(record.pk)} and {len(record.sk)} bytes, as no version "
            "of Dilithium or ML-DSA has"
        )
    return p


def _likeness(found: kat.Record, expected: kat.Record) -> int:
    """How many bytes of the signatures agree, if clearly more than chance would have it."""
    length = len(expected.sm) - len(expected.msg)
    agreed = sum(a == b for a, b in zip(found.sm, expected.sm[:length], strict=False))
    return agreed if agreed > length // 8 else 0


def _diagnose(
    p: Parameters, found: kat.Record, expected: kat.Record, randomized: bool
) -> tuple[str, str | None]:
    for kind, theirs, ours in (("pk", found.pk, expected.pk), ("sk", found.sk, expected.sk)):
        if theirs != ours:
            seeds = {s.seed_bytes: kat.randomness(s, found.seed)[0] for s in SETS.values()}
            return difference(p, kind, theirs, ours), key_cause(p, kind, theirs, seeds)
    ours = expected.sm[: p.sig_bytes]
    if found.sm == found.msg + ours:
        return "sm: the message comes first", "the signature must come before the message"
    theirs = found.sm[: max(0, len(found.sm) - len(found.msg))]
    if theirs == ours:
        return "sm: the copy of the message differs from msg", None
    if found == kat.answer(p, found, not randomized):
        cause = f"another signing mode: this is the {_MODES[not randomized]} signature"
    else:
        rnd = kat.randomness(p, found.seed)[1]
        cause = signature_cause(p, found.sk, frame_message(p, found.msg), found.msg, rnd, theirs)
    return difference(p, "signature", theirs, ours), cause
