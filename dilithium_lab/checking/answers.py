"""Run the edge cases and ACVP prompts through the built code, and compare with the spec."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from dilithium_lab.checking.device import BAD_ARGUMENT, INVALID, OK, Device, Reply, Text
from dilithium_lab.checking.report import NotRun
from dilithium_lab.checking.timing import Finding
from dilithium_lab.engine.emulator import Fault
from dilithium_lab.spec import packing
from dilithium_lab.spec.arguments import MAX_CONTEXT_BYTES
from dilithium_lab.spec.hashing import shake256
from dilithium_lab.spec.parameters import SETS
from dilithium_lab.vectors import edge_cases
from dilithium_lab.vectors.acvp import Answer, Question

OPERATIONS = {"keyGen": "keygen", "sigGen": "sign", "sigVer": "verify"}
_NO_SEED = NotRun("the export signs from a seed, and the case has only a secret key")


def edges(device: Device, operation: str) -> Iterator[Finding | NotRun]:
    """Each case has its buffers at another alignment."""
    if device.p not in SETS.values():
        yield NotRun("only the standard sets have edge cases")
        return
    cases = edge_cases(device.p)
    seeds = {case.sk: case.seed for case in cases.keygen}
    chosen: Sequence[Any] = getattr(cases, operation, cases.keygen)
    for skew, case in enumerate(chosen):
        device = replace(device, skew=skew)
        if operation == "keygen":
            wrong = _compare(device.keygen(case.seed), {"pk": case.pk, "sk": case.sk})
        elif operation == "public_key":
            wrong = _compare(device.public_key(case.sk), {"pk": case.pk})
        elif operation == "verify":
            reply = device.verify(case.pk, Text(case.message, case.context), case.signature)
            wrong = _compare(reply, {"testPassed": case.valid})
        elif key := seeds.get(case.sk) if device.key_format == "seed" else case.sk:
            reply = device.sign(key, Text(case.message, case.context), case.rnd)
            wrong = _compare(reply, {"signature": case.signature})
        else:
            yield _NO_SEED
            continue
        yield wrong and f"{case.label}: {wrong}"


def acvp(device: Device, question: Question) -> Finding | NotRun:
    """The spec answers first, and so refuses a question that is malformed."""
    expected = question.answer()
    reply = _ask(device, question)
    if isinstance(reply, NotRun):
        return reply
    wrong = _compare(reply, expected)
    return wrong and f"{question.place}: {wrong}"


def _ask(device: Device, question: Question) -> Reply | NotRun:
    p = device.p
    if question.mode == "keyGen":
        return device.keygen(question.octets("seed"))
    if question.mode == "sigVer":
        if len(pk := question.octets("pk")) != p.pk_bytes:
            return NotRun("the C cannot be given a public key of the wrong length")
        text = _text(device, question, pk=pk)
        return device.verify(pk, text, question.octets("signature"))
    key = sk = question.secret_key()
    if device.key_format == "seed":
        if question.fields.get("keyFormat") != "seed":
            return _NO_SEED
        key = question.octets("seed")
    text = _text(device, question, tr=packing.split(packing.sk_layout(p), sk)["tr"])
    return device.sign(key, text, question.rnd())


def _text(device: Device, question: Question, pk: bytes = b"", tr: bytes = b"") -> Text | bytes:
    """The message as the C takes it. Only for the internal interface is mu computed here."""
    p, fields = device.p, question.fields
    context = question.octets("context") if fields.get("context") else b""
    if not p.version.frames_message or len(context) > MAX_CONTEXT_BYTES:
        return Text(question.octets("message"), context)
    if (m_prime := question.m_prime()) is None:
        return question.octets("mu")
    if str(fields.get("signatureInterface")).lower() != "external":
        return shake256((tr or shake256(pk, p.tr_bytes)) + m_prime, p.mu_bytes)
    prehashed, rest = m_prime[0], m_prime[2 + len(context) :]
    if not prehashed:
        return Text(rest, context)
    mu = device.mu(tr or device.tr(pk), Text(rest, context), prehashed=True)
    if isinstance(mu, Reply):
        raise Fault(f"{device.prefix}_mu_start refuses a context of {len(context)} bytes")
    return mu


def _compare(reply: Reply, expected: Answer) -> Finding:
    if expected.get("testPassed") is False:
        if reply.status in (INVALID, BAD_ARGUMENT):
            return None
        return f"it returns {reply.status} for an invalid signature"
    if reply.status != OK:
        return f"it fails with status {reply.status}"
    for (name, right), found in zip(expected.items(), reply.outputs, strict=False):
        if isinstance(right, bytes) and found != right:
            first = next(n for n in count() if found[n : n + 1] != right[n : n + 1])
            return f"{name} differs from byte {first}"
    return None
