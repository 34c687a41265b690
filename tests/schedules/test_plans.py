import json

import pytest

import allocator
import dilithium_lab as lab
from dilithium_lab.mldsa.strategies import STRATEGIES

LEVELS = ("ML-DSA-44", "ML-DSA-65", "ML-DSA-87")
BRS22 = {
    "sign": (4500, 6036, 7572),
    "verify": (2276, 2276, 2276),
    "keygen": (4.3 * 1024, 5.8 * 1024, 7.3 * 1024),
}


@pytest.mark.parametrize("operation", BRS22)
@pytest.mark.parametrize("names", [LEVELS, ("Dilithium2", "Dilithium3", "Dilithium5")])
def test_brs22_is_no_larger_than_the_papers(names, operation):
    for name, published in zip(names, BRS22[operation], strict=True):
        plan = lab.plan(name, operation)
        assert published - 128 < plan.arena_bytes == plan.lower_bound_bytes <= published


def test_what_the_papers_set_aside_saves_what_they_say():
    def arena(operation, **options):
        return lab.plan("ML-DSA-65", operation, options=options).arena_bytes

    assert arena("keygen") - arena("keygen", rows=1) == 5 * 768
    assert arena("keygen") - arena("keygen", w_bits=23) == 6 * 32
    # The transcript's state is alive beside the one row that remains.
    assert arena("sign") - arena("sign", keep=0) > 5 * 768 - 204


def test_secrets_are_marked():
    secret = {b.id for b in lab.plan("ML-DSA-65", "sign").problem.buffers if b.secret}
    assert {"mask_seed", "y", "y_hat", "w0", "cs1", "z", "ct0", "transcript"} <= secret
    assert not secret & {"mu", "c", "c_hat"}
    assert not any(b.secret for b in lab.plan("ML-DSA-65", "verify").problem.buffers)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_options_give_the_plan_again_and_its_csv_the_same_arena(strategy, tmp_path):
    plan = lab.plan("ML-DSA-65", "sign", strategy)
    assert lab.plan("ML-DSA-65", "sign", options=plan.options).offsets == plan.offsets
    plan.save(tmp_path, formats=())
    assert allocator.allocate(tmp_path / "lifetimes.csv").arena_bytes == plan.arena_bytes
    assert allocator.Plan.load(tmp_path).header() == plan.header()


def test_the_main_job(cli, tmp_path):
    done = cli("plan", "ml_dsa_65", "SIGN", "--out", tmp_path, "--json")
    summary = json.loads(done.out)
    assert done.status == 0 and summary["optimal"]
    assert summary["arena_bytes"] == summary["lower_bound_bytes"] < summary["ram_bytes"]
    written = {path.name for path in tmp_path.glob("[!.]*")}
    assert written == {"plan.json", "arena.h", "lifetimes.csv", "lifetimes.svg"}


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ("ML-DSA-66 sign", "ML-DSA-87"),
        ("ML-DSA-65 encrypt", "keygen, sign, verify"),
        ("ML-DSA-65 sign --strategy fast", "gks21-stream"),
        ("ML-DSA-65 sign --target avr", "cortex-m0plus"),
        ("ML-DSA-65 sign --option speed=1", "product_window"),
        ("ML-DSA-65 sign --option cs", "KEY=VALUE"),
        ("ML-DSA-65 sign --option cs=fft", "kronecker"),
        ("ML-DSA-65 sign --option cs=ntt257", "257 <= 2·49·4"),
        ("ML-DSA-65 sign --option rows=7", "1 to 6"),
        ("ML-DSA-65 sign --option window=48", "128, 64"),
        ("ML-DSA-65 sign --option y=signature", "--secret-scratch"),
        ("ML-DSA-65 sign --option window=32 --option a_cache=2", "window=256"),
        ("ML-DSA-65 sign --ram lots", "4KiB"),
        ("ML-DSA-65 sign --ram 4096 --strategy brs22", "not both"),
    ],
)
def test_bad_input_gets_one_line_with_the_way_out(cli, arguments, hint):
    done = cli("plan", *arguments.split())
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert hint in done.err


def test_a_key_of_another_version_is_named():
    sk = lab.scheme("Dilithium2").keygen(bytes(32))[1]
    with pytest.raises(lab.InputError, match=r"round 3\.1"):
        lab.plan("ML-DSA-44", "sign").run(sk, b"")
