"""A user's kernel, schedule, option, multiplier, set or target, in place of ML-DSA's own."""

import json
from dataclasses import replace

import numpy as np
import pytest
from support import need

import dilithium_lab as lab
from allocator.program import Constant, Reads, kernel, retry
from dilithium_lab.engine import Option, Twin, plot_fronts, with_options
from dilithium_lab.engine.c.library import COMMENT
from dilithium_lab.engine.targets import TARGETS
from dilithium_lab.kernels import formats, libraries
from dilithium_lab.multipliers import PRODUCTS, Multiplier, NttMultiplier
from dilithium_lab.schedules import Signer

need("arm-none-eabi-gcc", modules=["unicorn", "capstone", "elftools"])

FEW = {"rows": [1, 4], "keep": 4, "window": 256, "cs": "lanes", "ct": "schoolbook"}
FEW |= {"a_cache": 0, "s1_cache": 0, "s2_cache": 0, "vector_cache": 0, "product_window": 256}


def signer_with(check=None):
    @with_options(Option("z_last", (False, True)))
    def my_sign(v, p, options):
        signer = Signer(v, p, options)
        with retry(1000) as attempt:
            y = signer.expand_mask(attempt)
            kept = signer.commit(y)
            c = signer.sample_challenge()
            if not options.z_last:
                signer.check_z(c, y)
            signer.check_r0(c, kept, *[check] * bool(check))
            if options.z_last:
                signer.check_z(c, y)
            signer.clear_hints()
            signer.make_hints(c, kept)
            signer.finish(c, y)

    return my_sign


def tighter():
    @kernel("‖{r}‖ < {bound}", check=True, r=Reads(formats.Low), bound=Constant())
    def low_norm_below(r, bound):
        return bool(abs(r[0]).max() < bound - 1)

    return low_norm_below


def test_a_kernel_with_a_built_ins_name_is_not_taken_for_it():
    schedule = signer_with(tighter())
    with pytest.raises(lab.InputError, match=r"low_norm_below \(test_ml_dsa.py:\d+\) has no C"):
        lab.export("ML-DSA-44", schedule=schedule)
    assert lab.plan("ML-DSA-44", "sign", schedule=schedule).estimate() is None
    cheap, dear = (
        lab.plan("ML-DSA-44", "sign", schedule=schedule, costs={"low_norm_below": n}).estimate()
        for n in (0, 10**6)
    )
    assert 4 < (dear.instructions - cheap.instructions) / 10**6 < 16


def test_nor_is_it_right_with_the_built_ins_c():
    check = Twin(libraries.ROUNDING.kernel("low_norm_below"))(tighter())
    with pytest.raises(lab.NegativeAnswer, match=r"C of low_norm_below passes.* = -?95153"):
        lab.export("ML-DSA-44", schedule=signer_with(check))


def test_a_schedule_serves_the_operation_that_it_was_written_for(tmp_path):
    schedule = signer_with()
    export = lab.export("ML-DSA-44", tmp_path, schedule=schedule, options={"z_last": True})
    assert [plan.options.get("schedule") for plan in export.plans] == [None, "my_sign", None]
    assert len(lab.measure(tmp_path, messages=["one"]).operations) == 3
    with pytest.raises(lab.InputError, match="my_sign is one for sign, not for verify"):
        lab.export("ML-DSA-44", schedule=schedule, only="verify")


def test_a_plan_is_titled_by_its_schedule_and_its_options_give_it_back():
    plan = lab.plan("ML-DSA-44", "sign", schedule=signer_with(), options={"z_last": True})
    assert plan.title == "ML-DSA-44 sign, my_sign"
    again = lab.plan("ML-DSA-44", "sign", options=plan.options)
    assert again.header() == plan.header() != lab.plan("ML-DSA-44", "sign").header()
    with pytest.raises(lab.InputError, match="a schedule is a Python function"):
        lab.plan("ML-DSA-44", "sign", options=json.loads(json.dumps(plan.options)))


def test_a_schedules_own_option_is_weighed_and_drawn_beside_our_front():
    theirs = lab.explore("ML-DSA-44", "sign", FEW, schedule=signer_with())
    assert theirs.points[-1].options["z_last"] is True, "r0 fails more often, so it goes first"
    assert theirs.within(theirs.points[0].ram_bytes).options == theirs.points[0].options
    picture = plot_fronts([[lab.explore("ML-DSA-44", "sign", FEW), theirs]]).render("svg")
    assert b"my_sign" in (picture.encode() if isinstance(picture, str) else picture)


class Rotations(Multiplier):
    name = "rotations"

    def check(self, operands):
        self.require_room("2^32", 2**32, operands)

    def multiply(self, c, f, operands):
        doubled = np.concatenate([-f, f])
        return sum(c[i] * doubled[256 - i : 512 - i] for i in np.flatnonzero(c))

    def working_bytes(self, operands):
        return 256 * 4

    def operations(self, operands):
        return {"additions": 256 * operands.tau}


class RotationsInC(Rotations):
    twins = {  # noqa: RUF012
        "multiply": Twin(
            """
            $i32 *plain = ($i32 *)work;
            $unpack_scaled(f, ${f.bits}, ${f.top}, 0, plain);
            $clear((uint8_t *)result, 1024);
            for (unsigned term = 0; term < ${c.tau}; term++)
                for (unsigned i = 0, n = $term_position(c, term); i < 256; i++, n++)
                    result[n % 256] += (n < 256 ? 1 : -1) * $term_sign(c, term) * plain[i];
            """,
            PRODUCTS,
        )
    }


def test_a_multiplier_without_c_is_explored_at_a_cost_by_hand():
    options = {"ct": ["schoolbook", Rotations()], "window": 256, "rows": 1}
    with pytest.raises(lab.InputError, match="--cost rotations_multiply=N"):
        lab.explore("ML-DSA-44", "verify", options)
    for cost, chosen in ((100, True), (10**6, False)):
        front = lab.explore("ML-DSA-44", "verify", options, costs={"rotations_multiply": cost})
        assert ("rotations" in {point.options["ct"] for point in front}) == chosen
    with pytest.raises(lab.InputError, match=r"rotations_multiply \(test_ml_dsa.py:\d+\) has no C"):
        lab.export("ML-DSA-44", only="verify", options={"ct": Rotations()})


def test_a_multiplier_with_c_gets_a_budget_and_is_measured(tmp_path):
    options = {"ct": RotationsInC(), "window": 256}
    export = lab.export("ML-DSA-44", tmp_path, only="verify", options=options, ram="4KiB")
    [plan], [measured] = export.plans, lab.measure(tmp_path).operations
    assert measured.ram_bytes <= plan.estimate().ram_bytes <= 4096
    assert plan.estimate().instructions == pytest.approx(measured.instructions, rel=0.02)
    assert lab.plan("ML-DSA-44", "verify", options=plan.options).header() == plan.header()


def test_a_subclass_of_a_multiplier_inherits_no_c():
    class Halved(NttMultiplier):
        pass

    class Changed(RotationsInC):
        pass

    for method in (Halved(), Changed()):
        with pytest.raises(lab.InputError, match="has no C"):
            lab.export("ML-DSA-44", only="verify", options={"ct": method})


def test_a_set_of_ones_own_gets_a_budget(tmp_path):
    p = lab.custom_parameters(3, 2, 2, 30, 2**17, 95232, 45)
    export = lab.export(p, tmp_path, only="verify", ram=2048, options={"ct": "lanes"})
    [plan], [measured] = export.plans, lab.measure(tmp_path).operations
    assert measured.ram_bytes <= plan.estimate().ram_bytes <= 2048


@pytest.mark.slow
@pytest.mark.sample("cortex-m4|rv32")
@pytest.mark.parametrize("name", ["cortex-m4", "cortex-m3", "cortex-m0plus", "rv32imc"])
def test_c_is_chosen_by_a_targets_features_and_never_by_its_name(name):
    def kernels(target):
        files = lab.export("ML-DSA-44", only="verify", target=target).files
        return {x: COMMENT.sub("", text) for x, text in files.items() if x.startswith("lab_")}

    assert kernels(replace(TARGETS[name], name="my */")) == kernels(name) != kernels("portable")


@pytest.mark.parametrize("value", ["no", "false", 2, [True]])
def test_secret_scratch_is_true_or_false(value):
    for job in (lab.plan, lab.explore):
        with pytest.raises(lab.InputError, match="True or False"):
            job("ML-DSA-44", "sign", secret_scratch=value)


def test_each_operation_can_have_its_own_budget(cli, tmp_path):
    budgets = ["--ram", "3KiB", "--ram", "verify=2KiB", "--only", "keygen", "--only", "verify"]
    done = cli("export", "ML-DSA-44", *budgets, "--out", tmp_path, "--json")
    operations = json.loads(done.out)["sets"][0]["operations"]
    assert operations["verify"]["estimate"]["ram_bytes"] <= 2048
    assert 2048 < operations["keygen"]["estimate"]["ram_bytes"] <= 3072
    refused = cli("export", "ML-DSA-44", *budgets, "--ram", "sign=4KiB", "--out", tmp_path)
    assert refused.status == 2 and "budget for sign" in refused.err


def test_a_schedule_for_an_operation_that_is_not_exported_is_refused():
    with pytest.raises(lab.InputError, match="schedule for sign, which is not exported"):
        lab.export("ML-DSA-44", only="verify", schedule={"sign": print})


def test_a_plan_and_an_export_keep_out_of_each_others_folders(tmp_path):
    lab.plan("ML-DSA-44", "verify").save(tmp_path, formats=())
    before = (tmp_path / "arena.h").read_bytes()
    with pytest.raises(lab.InputError, match="holds a plan"):
        lab.export("ML-DSA-44", tmp_path, only="verify")
    assert (tmp_path / "arena.h").read_bytes() == before
