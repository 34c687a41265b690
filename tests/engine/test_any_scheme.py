"""The engine assumes nothing that happens to hold for ML-DSA."""

from typing import NamedTuple

from support import need

import dilithium_lab as lab
from allocator.program import Bytes, Words, assign, caller_input, caller_output
from dilithium_lab.engine import Operation, Scheme, copy

WORDS = Words("int32", 2)


class Size(NamedTuple):
    name: str


def relay(v, p, options):
    v.flag_out, v.out = caller_output(Bytes(1)), caller_output(WORDS)
    v.flag_in, v.data = caller_input(Bytes(1)), caller_input(WORDS)
    v.flag = copy(v.flag_in)
    v.words = copy(v.data)
    assign(v.flag_out, copy(v.flag))
    assign(v.out, copy(v.words))


def samples(p):
    return [{"flag_in": bytes([n]), "data": bytes(range(n, n + 8))} for n in (1, 2)]


RELAY = Scheme("Relay", [Size("small")], [Operation("relay", relay, samples)])


def test_words_may_follow_a_variable_of_an_odd_size():
    cases = lab.plan("small", "relay", scheme=RELAY).task.cases
    assert cases[0].outputs == {"flag_out": b"\1", "out": bytes(range(1, 9))}


def test_reports_speak_of_the_schemes_own_operations(tmp_path):
    need("arm-none-eabi-gcc", modules=["unicorn"])
    lab.export("small", tmp_path, scheme=RELAY)
    report = str(lab.measure(tmp_path, scheme=RELAY))
    assert "small relay: the mean of 2" in report
    assert "sign" not in report
    assert "1 bytes" not in str(lab.plan("small", "relay", scheme=RELAY))
