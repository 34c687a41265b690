"""Answer ACVP prompts for ML-DSA, and write cases as such prompts.

ACVP has no name for the older versions. Our own files give them the algorithm "Dilithium" and
their version as the revision, such as "round3.1".
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from allocator.errors import InputError, choose
from allocator.text import printable
from dilithium_lab.spec.arguments import MAX_CONTEXT_BYTES, frame_message
from dilithium_lab.spec.parameters import FIPS204, SETS, Parameters
from dilithium_lab.spec.scheme import Scheme
from dilithium_lab.vectors.acvp_file import AcvpFile, Json
from dilithium_lab.vectors.cases import Cases, KeygenCase, SignCase, VerifyCase
from dilithium_lab.vectors.progress import progress
from dilithium_lab.vectors.reading import FilePath, open_text

MODES = ("keyGen", "sigGen", "sigVer")

_HEADER = ("vsId", "algorithm", "mode", "revision", "isSample")
_OLD_SETS = [p for p in SETS.values() if p.version != FIPS204]

Answer = dict[str, bytes | bool]


@dataclass(frozen=True)
class Question:
    """One test of a prompt. `fields` has its own and its group's."""

    set_index: int
    group_index: int
    mode: str
    parameters: Parameters
    fields: Json
    source: str

    @property
    def place(self) -> str:
        return printable(f"tcId {self.fields['tcId']}")

    def answer(self) -> Answer:
        try:
            if self.mode == "keyGen":
                pk, sk = Scheme(self.parameters).keygen(self.octets("seed"))
                return {"pk": pk, "sk": sk}
            if self.mode == "sigGen":
                return {"signature": self._sign()}
            return {"testPassed": self.verify(Scheme(self.parameters))}
        except InputError as error:
            raise InputError(f"{self.source}, {self.place}: {error}") from None

    def octets(self, name: str) -> bytes:
        text = _field(self.fields, name)
        try:
            return bytes.fromhex(text)
        except (TypeError, ValueError):
            raise InputError(f"`{name}` is not a string of hexadecimal bytes") from None

    def secret_key(self) -> bytes:
        if _setting(self.fields, "keyFormat", ("expanded", "seed"), "expanded") == "seed":
            return Scheme(self.parameters).keygen(self.octets("seed"))[1]
        return self.octets("sk")

    def rnd(self) -> bytes | None:
        return None if _flag(self.fields, "deterministic") else self.octets("rnd")

    def m_prime(self) -> bytes | None:
        """The framed message, or None where mu is given in its place."""
        if "externalMu" in self.fields and _flag(self.fields, "externalMu"):
            return None
        # Files from 2024 name no interface, and have only the internal one.
        interface = _setting(
            self.fields, "signatureInterface", ("external", "internal"), "internal"
        )
        if interface == "internal":
            return self.octets("message")
        hashed = _setting(self.fields, "preHash", ("pure", "preHash")) == "preHash"
        prehash = str(_field(self.fields, "hashAlg")) if hashed else None
        return frame_message(self.parameters, self.octets("message"), self._context(), prehash)

    def verify(self, verifier: Scheme) -> bool:
        pk, signature = self.octets("pk"), self.octets("signature")
        if len(pk) != self.parameters.pk_bytes or len(self._context()) > MAX_CONTEXT_BYTES:
            return False
        if (m_prime := self.m_prime()) is None:
            return verifier.verify_mu(pk, self.octets("mu"), signature)
        return verifier.verify_internal(pk, m_prime, signature)

    def _sign(self) -> bytes:
        signer, sk, rnd = Scheme(self.parameters), self.secret_key(), self.rnd()
        if (m_prime := self.m_prime()) is None:
            return signer.sign_mu(sk, self.octets("mu"), deterministic=rnd is None, rnd=rnd)
        return signer.sign_internal(sk, m_prime, deterministic=rnd is None, rnd=rnd)

    def _context(self) -> bytes:
        return b"" if self.fields.get("context") is None else self.octets("context")


def questions(prompt: AcvpFile) -> Iterator[Question]:
    """The tests of a prompt. Its modes, revisions and sets are all checked before the first."""
    try:
        settings = [_settings(vector_set) for vector_set in prompt.sets]
    except InputError as error:
        raise InputError(f"{prompt.name}: {error}") from None
    for s, g, test in progress(prompt.tests(), "test", prompt.count):
        mode, sets = settings[s]
        yield Question(s, g, mode, sets[g], prompt.sets[s]["testGroups"][g] | test, prompt.name)


def answer_acvp(path: FilePath) -> Json | list[Json]:
    """The response to the prompt in a file, inside the protocol's outer array if that was."""
    with open_text(path) as file:
        prompt = AcvpFile(file)
        responses = [_blank_response(vector_set) for vector_set in prompt.sets]
        for question in questions(prompt):
            group = responses[question.set_index]["testGroups"][question.group_index]
            group["tests"].append(_in_hex({"tcId": question.fields["tcId"], **question.answer()}))
    versions = [{"acvVersion": p["acvVersion"]} for p in prompt.preamble if "acvVersion" in p]
    return [*versions, *responses] if prompt.wrapped else responses[0]


def acvp_files(cases: Cases) -> dict[str, str]:
    """A prompt and its expected results for each mode, by file name. Each test has a `label`."""
    pure = {"signatureInterface": "external", "preHash": "pure"}
    signing = [
        (pure | {"deterministic": fixed}, [c for c in cases.sign if (c.rnd is None) == fixed])
        for fixed in (True, False)
    ]
    p = cases.parameters
    return (
        _files(p, "keyGen", [({}, cases.keygen)], _keygen_test)
        | _files(p, "sigGen", signing, _sign_test)
        | _files(p, "sigVer", [(pure, cases.verify)], _verify_test)
    )


def _settings(vector_set: Json) -> tuple[str, list[Parameters]]:
    """The mode, and each group's parameter set."""
    if not any("parameterSet" in group for group in vector_set["testGroups"]):
        raise InputError("no group has a `parameterSet`: this seems to be a response, not a prompt")
    standard = _setting(vector_set, "algorithm", ("ML-DSA", "Dilithium")) == "ML-DSA"
    mode = _setting(vector_set, "mode", MODES)
    if standard:
        _setting(vector_set, "revision", ["FIPS204", *["FIPS204-tr1"] * (mode == "sigGen")])
        version = FIPS204.name
    else:
        version = _setting(vector_set, "revision", {p.version.name: 0 for p in _OLD_SETS})
    names = [name for name, p in SETS.items() if p.version.name == version]
    for group in vector_set["testGroups"]:
        _setting(group, "testType", ["AFT"], "AFT")
    return mode, [SETS[_setting(g, "parameterSet", names)] for g in vector_set["testGroups"]]


def _field(fields: Json, name: str) -> Any:
    if name not in fields:
        raise InputError(f"`{name}` is missing")
    return fields[name]


def _setting(fields: Json, name: str, valid: Iterable[str], default: str | None = None) -> str:
    if default and name not in fields:
        return default
    return choose(name, str(_field(fields, name)), valid)


def _flag(fields: Json, name: str) -> bool:
    return _setting(fields, name, ("true", "false")) == "true"


def _blank_response(vector_set: Json) -> Json:
    groups = [
        {"tgId": group.get("tgId", number), "tests": []}
        for number, group in enumerate(vector_set["testGroups"], 1)
    ]
    return {key: vector_set[key] for key in _HEADER if key in vector_set} | {"testGroups": groups}


def _in_hex(fields: Json) -> Json:
    present = {name: value for name, value in fields.items() if value is not None}
    return {k: v.hex().upper() if isinstance(v, bytes) else v for k, v in present.items()}


def _files(
    p: Parameters,
    mode: str,
    groups: Sequence[tuple[Json, Sequence[Any]]],
    parts: Callable[[Any], tuple[Json, Json]],
) -> dict[str, str]:
    old = p in _OLD_SETS
    algorithm, revision = ("Dilithium", p.version.name) if old else ("ML-DSA", "FIPS204")
    header = dict(zip(_HEADER, (0, algorithm, mode, revision, False), strict=True))
    asked: list[Json] = []
    expected: list[Json] = []
    number = 0
    for settings, members in (group for group in groups if group[1]):
        tg = {"tgId": len(asked) + 1}
        asked.append({**tg, "testType": "AFT", "parameterSet": p.name, **settings, "tests": []})
        expected.append({**tg, "tests": []})
        for case in members:
            number += 1
            question, result = parts(case)
            asked[-1]["tests"].append(_in_hex({"tcId": number, "label": case.label} | question))
            expected[-1]["tests"].append(_in_hex({"tcId": number} | result))
    return {
        f"{mode}/{name}.json": json.dumps(header | {"testGroups": content}, indent=2) + "\n"
        for name, content in (("prompt", asked), ("expectedResults", expected))
    }


def _keygen_test(case: KeygenCase) -> tuple[Json, Json]:
    return {"seed": case.seed}, {"pk": case.pk, "sk": case.sk}


def _sign_test(case: SignCase) -> tuple[Json, Json]:
    inputs = {"sk": case.sk, "message": case.message, "context": case.context, "rnd": case.rnd}
    return {"craftedKey": case.crafted, **inputs}, {"signature": case.signature}


def _verify_test(case: VerifyCase) -> tuple[Json, Json]:
    inputs = {name: getattr(case, name) for name in ("pk", "message", "context", "signature")}
    return inputs, {"testPassed": case.valid}
