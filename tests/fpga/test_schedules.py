import copy
from dataclasses import replace

import numpy as np
import pytest
from fpga.plans import plan

from allocator.errors import InputError
from allocator.program import ArenaError
from dilithium_lab.fpga import RamPlan
from dilithium_lab.fpga.kernels import make_hint
from dilithium_lab.spec import SETS, Scheme, rounding
from dilithium_lab.spec.parameters import Q
from dilithium_lab.vectors.edges import edge_cases, rejection_examples


@pytest.mark.parametrize(
    "name", ["Dilithium2", "Dilithium3", "Dilithium5", "Dilithium3-r3.0", "ML-DSA-87"]
)
def test_each_operation_is_the_specs_at_the_planned_addresses(name):
    scheme, seed = Scheme(SETS[name]), bytes(range(32))
    pk, sk = plan(name, "keygen").run(seed)
    assert (pk, sk) == scheme.keygen(seed)
    for how in ({"deterministic": True}, {"rnd": b"r" * SETS[name].rnd_bytes}):
        signature = plan(name, "sign").run(sk, b"message", **how)
        assert signature == scheme.sign(sk, b"message", **how)
    verify = plan(name, "verify").run
    assert verify(pk, b"message", signature) is True
    assert verify(pk, b"massage", signature) is False
    assert verify(pk, b"message", signature + b"\0") is False


def test_context_and_prehash_reach_the_hash():
    scheme = Scheme(SETS["ML-DSA-87"])
    pk, sk = scheme.keygen(bytes(32))
    signature = plan("ML-DSA-87", "sign").run(sk, b"", b"ctx", prehash="SHA2-512")
    assert scheme.verify(pk, b"", signature, b"ctx", prehash="SHA2-512")
    assert plan("ML-DSA-87", "verify").run(pk, b"", signature, b"ctx", prehash="SHA2-512")


@pytest.mark.parametrize(
    ("name", "reasons"),
    [("Dilithium2", {"z", "r0", "ct0", "hints"}), ("Dilithium5", {"z", "r0", "hints"})],
)
def test_the_layout_survives_each_kind_of_rejection(name, reasons):
    met = set()
    for case in rejection_examples(name).values():
        run = plan(name, "sign").execute(case.sk, case.message, deterministic=True)
        assert (run.outputs["sig"], tuple(run.rejections)) == (case.signature, case.rejections)
        met |= set(run.rejections)
    assert met == reasons


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Dilithium2", "Dilithium5"])
def test_edge_cases(name):
    cases = edge_cases(name, search=0, attempts=8)
    for case in cases.keygen:
        assert plan(name, "keygen").run(case.seed) == (case.pk, case.sk), case.label
    for case in cases.sign:
        how = {"deterministic": case.rnd is None, "rnd": case.rnd}
        assert plan(name, "sign").run(case.sk, case.message, **how) == case.signature, case.label
    for case in cases.verify:
        verdict = plan(name, "verify").run(case.pk, case.message, case.signature)
        assert verdict == case.valid, case.label


@pytest.mark.parametrize("name", ["Dilithium2", "Dilithium5"])
def test_the_papers_hint_is_the_standards_around_each_border(name):
    gamma2 = SETS[name].gamma2
    w1, low = np.meshgrid(
        np.arange((Q - 1) // (2 * gamma2)),
        [sign * gamma2 + step for sign in (-1, 0, 1) for step in (-2, -1, 0, 1, 2)],
    )
    expected = rounding.make_hint(low, w1 * 2 * gamma2, gamma2)
    assert np.array_equal(make_hint(low % Q, w1, gamma2), expected)


@pytest.mark.parametrize("intruder", ["delay_16_8", "c_hat"])
def test_a_run_notices_a_buffer_on_top_of_the_key(intruder):
    good = plan("Dilithium2", "sign")
    placement = good.allocation.placement
    broken = copy.copy(good.allocation)
    broken.placement = replace(
        placement,
        offsets={**placement.offsets, intruder: placement.offsets["s1_hat"]},
        memory_of={**placement.memory_of, intruder: placement.memory_of["s1_hat"]},
    )
    sk = Scheme(good.parameters).keygen(bytes(32))[1]
    with pytest.raises(ArenaError, match="s1_hat"):
        RamPlan(good.parameters, "sign", broken).run(sk, b"", deterministic=True)


def test_a_key_of_another_set_is_refused():
    with pytest.raises(InputError, match="seems to be Dilithium3"):
        plan("Dilithium2", "sign").run(bytes(4000), b"")
