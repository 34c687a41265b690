import io
import json
import re
import subprocess
from itertools import combinations

import numpy as np
import pytest
from fpga.plans import plan
from support import need

from allocator.errors import InputError
from dilithium_lab import fpga
from dilithium_lab.fpga.modules import run_sample_in_ball
from dilithium_lab.fpga.modules.ntt import PAIR_ORDER
from dilithium_lab.spec import SETS, rounding, sampling
from dilithium_lab.spec.ntt import ntt
from dilithium_lab.spec.parameters import N, Q


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("fpga")
    fpga.export(plan("Dilithium5", "sign"), path, formats=())
    return path


def test_the_package_and_the_header_give_the_plans_addresses(folder, tmp_path):
    need("gcc")
    package = dict(re.findall(r"(\w+) = (?:10'd)?(\d+);", next(folder.glob("*.sv")).read_text()))
    lines = ['#include "arena.h"']
    for area in plan("Dilithium5", "sign").areas():
        name = area.buffer.id.upper()
        found = [int(package[f"{name}_{field}"]) for field in ("GROUP", "BASE", "WORDS")]
        assert found == [area.group, area.start, area.addresses]
        lines.append(f'_Static_assert(DILITHIUM5_SIGN_{name}_OFFSET == 16 * {area.start}, "");')
    source = tmp_path / "check.c"
    source.write_text("\n".join(lines) + "\n")
    subprocess.run(["gcc", "-Wall", "-Werror", "-fsyntax-only", "-I", folder, source], check=True)


@pytest.mark.parametrize("name", ["Dilithium2", "Dilithium3"])
def test_bench_files_hold_the_specs_answers(name):
    p, words, bits = SETS[name], {}, {}
    for file, text in fpga.bench_files(name).items():
        heading, *lines = text.splitlines()
        count, bits[file[:-4]] = map(
            int, re.match(r"// (\d+) words of (\d+) bits", heading).groups()
        )
        words[file[:-4]] = [int(line, 16) for line in lines]
        assert len(lines) == count

    def stream(stem):
        return b"".join(w.to_bytes(bits[stem] // 8, "little") for w in words[stem])

    def lanes(stem):
        return [word >> 23 * lane & 2**23 - 1 for word in words[stem] for lane in range(4)]

    f = np.reshape(words["ntt_in"], (-1, N))[:, np.argsort(PAIR_ORDER)]
    assert words["ntt_out"] == words["intt_in"] == ntt(f).ravel().tolist()
    assert words["intt_out"] == words["ntt_in"]
    assert lanes("sampler_a_out") == list(sampling.rej_ntt_poly(io.BytesIO(stream("sampler_a_in"))))
    s = sampling.rej_bounded_poly(p, io.BytesIO(stream("sampler_s_in")))
    assert lanes("sampler_s_out") == list(s % Q)
    r1, r0 = rounding.decompose(words["decompose_in"], p.gamma2)
    assert (words["decompose_r1"], words["decompose_r0"]) == (list(r1), list(r0 % Q))
    assert words["reduce_q_out"] == [x % Q for x in words["reduce_q_in"]]
    assert words["reduce_alpha_out"] == [x % (2 * p.gamma2) for x in words["reduce_alpha_in"]]
    c = sampling.challenge_from_stream(p, io.BytesIO(stream("ball_in")))
    assert words["ball_out"] == list(c % Q)
    for handling in ("handle_hazard_1", "handle_hazard_2"):
        assert run_sample_in_ball(stream("ball_in"), p.tau, **{handling: False}).c != list(c % Q)


def test_readmemh():
    assert fpga.readmemh([1, Q], 23, "a\nb") == "// 2 words of 23 bits. a b\n000001\n7fe001\n"
    for word in (-1, 2**23):
        with pytest.raises(InputError, match="23 bits"):
            fpga.readmemh([word], 23)


@pytest.mark.parametrize("operation", ["sign", "verify"])
def test_no_label_of_a_picture_lies_on_another(operation):
    for picture in (
        fpga.ram_map(plan("Dilithium5", operation)),
        fpga.timeline(fpga.cycle_model("Dilithium5", operation)),
    ):
        texts = [text for axes in picture.figure.axes for text in axes.texts]
        boxes = [text.get_window_extent() for text in texts]
        assert len(boxes) >= 5
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_the_command_writes_every_file(cli, tmp_path):
    result = cli("fpga", "dilithium5", "--rate", "keccak-cycles=24", "--out", tmp_path, "--json")
    answer = json.loads(result.out)
    assert (result.status, answer["rams"]) == (0, 9)
    slower = fpga.cycle_model("Dilithium5", "sign", fpga.Rates(keccak_cycles=24))
    assert answer["minimum_cycles"] == slower.minimum
    assert f"{slower.minimum:,} cycles" in (tmp_path / "timeline.svg").read_text()
    for name in ("ram-map.svg", "dilithium5_sign_pkg.sv", "arena.h", "bench/ntt_in.hex"):
        assert (tmp_path / name).stat().st_size


def test_the_command_prints_the_plan_its_costs_and_the_cycles(cli):
    result = cli("fpga", "Dilithium2", "verify", "--rate", "Pipelined = no")
    assert result.status == 0
    for part in ("t1_hat", "A stored", "KECCAK", "A new key adds"):
        assert part in result.out


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("Dilithium3-r2", 2, "round 2"),
        ("Dilithium5 decrypt", 2, "choose from keygen, sign, verify"),
        ("Dilithium5 --rate keccak", 2, "KEY=VALUE"),
        ("Dilithium5 --rate speed=2", 2, "keccak_cycles"),
        ("Dilithium5 --rate products=many", 2, "products"),
        ("Dilithium5 --rate products=0", 2, "products must be"),
        ("Dilithium5 --groups 2", 1, "does not fit 6 block RAMs"),
    ],
)
def test_the_command_names_what_is_wrong(cli, tmp_path, arguments, status, cause):
    result = cli("fpga", *arguments.split(), "--out", tmp_path)
    assert (result.status, result.out, list(tmp_path.iterdir())) == (status, "", [])
    assert cause in result.err
    assert result.err.count("\n") == 1
