"""Mistakes that new users make, and what they are told."""

import numpy as np
import pytest
from support import need

import dilithium_lab as lab
from allocator import Buffer, DoesNotFit, Problem, allocate


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("plan ML-DSA-44 verify --format pdf", "needs --out"),
        ("explore ML-DSA-44 verify --format pdf", "needs --out"),
        ("plan ML-DSA-44 sign --key-format seed --option key_format=expanded", "given twice"),
        ("plan ML-DSA-44 verify --cost keccak_f=1e30", "from 0 to 10^12"),
        ("plan ML-DSA-44 verify --ram 4KiB --option ct=crt", "--cost crt_challenge=N"),
        ("export ML-DSA-44 verify --out unused", "--only verify"),
    ],
)
def test_on_the_command_line(cli, line, advice):
    done = cli(*line.split())
    assert done.status == 2 and advice in done.err


def test_a_format_may_come_before_the_folder(cli, tmp_path):
    assert cli("plan", "ML-DSA-44", "verify", "--format", "pdf", "--out", tmp_path).status == 0
    assert (tmp_path / "lifetimes.pdf").exists()


def test_a_plan_leaves_an_exports_header_alone(cli, tmp_path):
    export = lab.export("ML-DSA-44", tmp_path, only="verify")
    (tmp_path / "map.csv").write_text("id,lower,upper,size\na,0,1,4\n")
    plan, fpga = (["plan", "ML-DSA-44", "verify"], ["fpga", "ML-DSA-44"])
    for command in (plan, fpga, ["allocate", tmp_path / "map.csv"]):
        done = cli(*command, "--out", tmp_path)
        assert done.status == 2 and "holds an export" in done.err
    assert (tmp_path / "arena.h").read_text("utf-8") == export.files["arena.h"]


def test_a_bundle_leaves_other_results_alone(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("dilithium_lab.vectors.bundle.bundle", lambda: {"kat/all.req": ""})
    saved = lab.plan("ML-DSA-44", "verify").save(tmp_path, ())
    assert cli("vectors", "bundle", "--out", tmp_path).status == 0
    assert all(path.exists() for path in saved)


HOPELESS = lab.custom_parameters(3, 2, 2, 30, gamma1=2**16, gamma2=2048, omega=1)


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: lab.plan(HOPELESS, "sign"), "cannot sign.*raise .*gamma2"),
        (lambda: lab.plan("ML-DSA-44", "verify", costs=100), "must be a mapping"),
        (lambda: lab.plan("ML-DSA-44", "verify", costs={"keccak_f": [1]}), "must be a number"),
        (lambda: lab.export(lab.plan("ML-DSA-44", "verify")), "options=plan.options"),
        (lambda: lab.export(44), "unknown parameter set"),
        (lambda: allocate([Buffer("a", 0, 1, 4)]), "takes Problem"),
    ],
)
def test_in_python(call, advice):
    with pytest.raises(lab.InputError, match=advice):
        call()


def test_a_cost_may_come_from_a_numpy_sweep():
    ours, plain = (lab.plan("ML-DSA-44", "verify", costs={"keccak_f": n}) for n in (np.int64(7), 7))
    assert ours.estimate() == plain.estimate() != lab.plan("ML-DSA-44", "verify").estimate()


def test_a_capacity_may_have_a_unit():
    problem = Problem((Buffer("a", 0, 1, 2048),))
    assert allocate(problem, capacity="2KiB").arena_bytes == 2048
    with pytest.raises(DoesNotFit):
        allocate(problem, capacity="1KiB")


def test_a_maps_addresses_are_not_ignored(cli, tmp_path):
    path, rows = tmp_path / "map.csv", "rx,0,3,256,0x20000000\nkey,2,5,64,0x20000100\n"
    path.write_text("id,lower,upper,size,RAM address\n" + rows)
    done = cli("allocate", path)
    assert done.status == 2 and "NAME=BYTES@0x20000000" in done.err

    path.write_text("id,lower,upper,size,offset\n" + rows)
    assert "all below 0x20000000" in cli("allocate", path).out


def test_an_unframed_message_is_a_difference_and_not_bad_input(cli, tmp_path):
    (tmp_path / "log").write_text(f"M_prime = {b'hi'.hex()}\n")
    done = cli(
        "vectors", "steps", "ML-DSA-44", "sign", "--message=hi", "--compare", tmp_path / "log"
    )
    assert done.status == 1 and "found 2 bytes, expected 4" in done.out


def test_a_dump_taken_after_the_wipe(cli, tmp_path):
    (tmp_path / "dump").write_bytes(bytes(8192))
    done = cli("vectors", "steps", "ML-DSA-44", "sign", f"--dump=40={tmp_path / 'dump'}")
    assert done.status == 1 and "stop inside the call" in done.out


def test_measuring_on_a_core_that_lacks_the_exports_instructions(cli, tmp_path):
    need("arm-none-eabi-gcc", modules=["unicorn", "capstone", "elftools"])
    lab.export("ML-DSA-44", tmp_path, only="verify")
    done = cli("measure", tmp_path, "--target", "cortex-m3")
    assert done.status == 2 and "export it again with --target cortex-m3" in done.err
