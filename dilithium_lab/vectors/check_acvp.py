"""Check an ACVP response against its prompt."""

import json
import tempfile
from typing import IO

from allocator.errors import InputError
from allocator.text import printable
from dilithium_lab.spec.scheme import Scheme
from dilithium_lab.vectors.acvp import Question, questions
from dilithium_lab.vectors.acvp_file import AcvpFile, Json
from dilithium_lab.vectors.diagnosis import (
    difference,
    key_cause,
    refusal,
    signature_cause,
)
from dilithium_lab.vectors.report import Report

_OTHERS_SHOWN = 10


def check_acvp(prompt: AcvpFile, response: AcvpFile) -> Report:
    sets: dict[str, None] = {}
    modes: dict[str, None] = {}
    shown: list[str] = []
    cause, wrong = None, 0
    # A response may come in any order, so it waits on disk, with only an index in memory.
    with tempfile.TemporaryFile() as spool:
        index = _spool(response, spool)
        for question in questions(prompt):
            sets[question.parameters.name] = modes[question.mode] = None
            offset = index.pop((question.set_index, str(question.fields["tcId"])), None)
            given: Json = {}
            if offset is not None:
                spool.seek(offset)
                given = json.loads(spool.readline())
            if problem := _first_difference(question, given, response.name):
                wrong += 1
                cause = cause if shown else _cause(question, given)
                shown = [*shown, f"{_labelled(question)}, {problem}"][: 1 + _OTHERS_SHOWN]
    if index:
        shown.append(f"tcId {printable(next(iter(index))[1])} is answered, but was not asked")
    summary = (
        f"{response.name}: {', '.join([*sets, *modes])}: {prompt.count - wrong} of {prompt.count}"
    )
    return Report(f"{summary} tests match", shown[0] if shown else None, cause, tuple(shown[1:]))


def _spool(response: AcvpFile, spool: IO[bytes]) -> dict[tuple[int, str], int]:
    index: dict[tuple[int, str], int] = {}
    for set_index, _, test in response.tests():
        key = set_index, str(test["tcId"])
        if key in index:
            raise InputError(f"{response.name} answers tcId {printable(key[1])} twice")
        index[key] = spool.tell()
        spool.write(json.dumps(test).encode() + b"\n")
    return index


def _labelled(question: Question) -> str:
    label = question.fields.get("label")
    return f"{question.place} ({printable(str(label))})" if label else question.place


def _first_difference(question: Question, given: Json, source: str) -> str | None:
    for name, expected in question.answer().items():
        if name not in given:
            return f"{name}: missing from the response"
        if isinstance(expected, bool):
            if str(given[name]).lower() != str(expected).lower():
                return (
                    f"{name}: found {json.dumps(given[name])[:20]}, expected {json.dumps(expected)}"
                )
            continue
        try:
            found = bytes.fromhex(given[name])
        except (TypeError, ValueError):
            raise InputError(f"{source}, {question.place}: `{name}` is not hexadecimal") from None
        if found != expected:
            return difference(question.parameters, name, found, expected)
    return None


def _cause(question: Question, given: Json) -> str | None:
    p, expected = question.parameters, question.answer()
    if not expected.keys() <= given.keys():
        return None
    if question.mode == "sigVer":
        seen: dict[str, object] = {}
        valid = question.verify(Scheme(p, seen.__setitem__))
        return (
            None if valid else f"a check is missing: the signature is invalid, as {refusal(seen)}"
        )
    name = next(name for name in expected if bytes.fromhex(given[name]) != expected[name])
    found = bytes.fromhex(given[name])
    if question.mode == "keyGen":
        return key_cause(p, name, found, {p.seed_bytes: question.octets("seed")})
    if (m_prime := question.m_prime()) is None or question.fields.get("craftedKey"):
        return None
    message = question.octets("message")
    return signature_cause(p, question.secret_key(), m_prime, message, question.rnd(), found)
