"""Flash as a budget: the model against builds, and the search for an image."""

import re
from itertools import product

import pytest
from support import need

import dilithium_lab as lab
from allocator.errors import InputError
from allocator.placement import DoesNotFit
from dilithium_lab.engine import jobs, toolchain
from dilithium_lab.engine.costs import flash
from dilithium_lab.engine.costs.model import cost_model
from dilithium_lab.engine.costs.prices import Prices
from dilithium_lab.engine.export.trial import built_flash_bytes, built_image_bytes
from dilithium_lab.engine.plan import OperationPlan
from dilithium_lab.engine.search.space import Space
from dilithium_lab.mldsa.forms import LADDER, SEARCHED_FORMS
from dilithium_lab.mldsa.scheme import ML_DSA

slow = pytest.mark.slow
BOOT = {"only": "verify", "ram": 2672}


def need_the_usual_compiler():
    need("arm-none-eabi-gcc", modules=["unicorn", "capstone", "elftools"])
    if toolchain.compiler_version() != cost_model(ML_DSA).compiler:
        pytest.skip(f"the shipped costs are those of {cost_model(ML_DSA).compiler}")


def flag(name, error):
    return int(re.search(rf"--{name} (\d+)", str(error.value))[1])


def test_more_flash_never_buys_a_slower_verifier_and_needs_no_compiler(monkeypatch):
    monkeypatch.setenv("PATH", "")
    times = []
    for image in (3500, 5120, 8192, 2**20):
        export = lab.export("ML-DSA-65", image=image, **BOOT)
        estimate = export.plans[0].estimate()
        assert export.summary()["image_bytes"] <= export.summary()["image_budget_bytes"] == image
        assert estimate.ram_bytes <= BOOT["ram"]
        times.append(estimate.instructions)
    assert times == sorted(times, reverse=True)
    assert times[0] > 3 * times[-1]
    assert export.plans[0].options == lab.plan("ML-DSA-65", "verify", ram=BOOT["ram"]).options


def test_an_image_that_is_too_small_gives_the_nearest_that_fits():
    with pytest.raises(DoesNotFit, match="no amount of RAM") as error:
        lab.export("ML-DSA-65", image=1024, **BOOT)
    least = flag("image", error)
    assert lab.export("ML-DSA-65", image=least, **BOOT).image_bytes == least
    with pytest.raises(DoesNotFit):
        lab.export("ML-DSA-65", image=least - 1, **BOOT)


@slow
def test_limits_that_fit_only_apart_give_the_nearest_on_each_axis():
    def plan(ram, flash):
        return lab.plan("ML-DSA-65", "verify", ram=ram, flash=flash).estimate()

    with pytest.raises(DoesNotFit) as error:
        plan(None, 0)
    smallest = flag("flash", error)
    with pytest.raises(DoesNotFit, match="or else") as error:
        plan(2048, smallest)
    assert plan(2048, flag("flash", error)).flash_bytes == flag("flash", error) > smallest
    assert plan(flag("ram", error), smallest).ram_bytes == flag("ram", error) > 2048
    with pytest.raises(DoesNotFit) as error:
        plan(64, 64)
    assert plan(flag("ram", error), flag("flash", error))


@slow
def test_the_search_comes_within_1_percent_of_brute_force_on_a_reduced_space():
    fixed = {"a_cache": 0, "vector_cache": 0, "rows": [1, 2], "c": "keep", "w_bits": [32, 24]}
    fixed |= {"window": [256, 64], "product_window": [256, 16], "ct": ["lanes", "schoolbook"]}
    task = lab.plan("ML-DSA-44", "verify").task
    spaces = (Space.of(task, rung | fixed) for rung in ({}, *SEARCHED_FORMS))
    options = {space.normal(each) for space in spaces for each in space.everything()}
    every = [OperationPlan(task, each).estimate() for each in options]
    for ram, limit in product((2100, 2700, 5000), (4000, 5000, 6500, 9000)):
        best = min(x.instructions for x in every if x.ram_bytes <= ram and x.flash_bytes <= limit)
        found = lab.plan("ML-DSA-44", "verify", options=fixed, ram=ram, flash=limit).estimate()
        assert best <= found.instructions <= 1.01 * best
        assert (found.ram_bytes <= ram, found.flash_bytes <= limit) == (True, True)


def test_the_trade_has_three_axes_and_its_points_can_be_planned(tmp_path):
    front = lab.explore("ML-DSA-65", "verify")
    figures = [(x.ram_bytes, x.flash_bytes, x.instructions) for x in front.trade]
    for one, other in product(figures, repeat=2):
        assert one == other or any(a < b for a, b in zip(one, other, strict=True))
    smallest = front.trade[0]
    assert smallest.flash_bytes < min(x.flash_bytes for x in front) / 4
    again = lab.plan("ML-DSA-65", "verify", options=smallest.options).estimate()
    assert (again.ram_bytes, again.flash_bytes, again.instructions) == figures[0]
    assert len(front.trade_table().rows) == len(figures)


def test_a_form_that_the_user_fixed_holds_and_a_strategy_is_refused():
    export = lab.export("ML-DSA-65", options={"keccak": "loops"}, image=8192, **BOOT)
    assert export.plans[0].options["keccak"] == "loops"
    with pytest.raises(InputError, match="not both"):
        lab.export("ML-DSA-65", strategy="brs22", image=8192)
    with pytest.raises(InputError, match="same forms"):
        lab.export("ML-DSA-65", options={"sign.keccak": "theirs:8"}, image=8192, ram=2048)


@slow
@pytest.mark.parametrize(
    ("sets", "choices"),
    [
        ("ML-DSA-65", {"only": "verify"}),
        ("ML-DSA-44", {}),
        ("ML-DSA-65", {"image": 3500, **BOOT}),
        ("ML-DSA-87", {"image": 6000, "target": "cortex-m0plus", **BOOT}),
        ("ML-DSA-65", {"image": 8192, "stream": True, **BOOT}),
        (["ML-DSA-44", "ML-DSA-87"], {"image": 7000, **BOOT}),
        ("ML-DSA-65", {"image": 3000, **BOOT}),
        ("ML-DSA-44", {"options": LADDER[7] | {"cs": "lanes", "ct": "lanes"}, "target": "rv32imc"}),
        ("ML-DSA-44", {"options": LADDER[4] | {"cs": "lanes", "ct": "lanes"}}),
    ],
)
def test_the_modelled_image_is_at_most_3_percent_over_the_built_and_never_below(sets, choices):
    need_the_usual_compiler()
    export = lab.export(sets, **choices)
    built = built_image_bytes(export)
    assert built <= export.image_bytes <= 1.03 * built


@slow
def test_with_a_compiler_the_schedule_is_measured_and_a_tighter_image_fits(monkeypatch):
    need_the_usual_compiler()
    with pytest.raises(DoesNotFit) as estimated:
        lab.export("ML-DSA-65", image=1024, **BOOT)
    # As for flags of the user's, but with the kernels' costs at hand.
    monkeypatch.setattr(Prices, "measures_schedules", property(lambda x: bool(x.written.forms)))
    with pytest.raises(DoesNotFit) as measured:
        lab.export("ML-DSA-65", image=1024, **BOOT)
    least = flag("image", measured)
    assert least < flag("image", estimated)
    export = lab.export("ML-DSA-65", image=least, **BOOT)
    built = built_image_bytes(export)
    assert built <= export.image_bytes == export.plans[0].estimate().flash_bytes == least
    assert least <= 1.015 * built
    with pytest.raises(DoesNotFit):
        lab.export("ML-DSA-65", image=least - 1, **BOOT)


def test_a_flag_that_drops_unused_sections_does_not_empty_the_image():
    need("arm-none-eabi-gcc", modules=["unicorn", "capstone", "elftools"])
    from dilithium_lab.engine.emulator import Image

    chosen = toolchain.Toolchain(cflags="-ffunction-sections -Wl,--gc-sections")
    assert Image(chosen.build({"a.c": "int triple(int x) { return 3 * x; }"}).elf).flash_bytes


@slow
def test_a_build_that_the_model_misjudged_is_chosen_again(monkeypatch):
    need_the_usual_compiler()
    honest = lab.export("ML-DSA-65", image=5120, **BOOT)
    limit = built_image_bytes(honest) - 1
    monkeypatch.setattr(flash, "_PLACEMENT_BYTES", -200)
    assert built_image_bytes(lab.export("ML-DSA-65", image=limit, **BOOT)) > limit
    monkeypatch.setattr(jobs.Export, "is_ours", False)
    assert built_image_bytes(lab.export("ML-DSA-65", image=limit, **BOOT)) <= limit
    [alone] = built_flash_bytes(lab.export("ML-DSA-65", flash=limit, **BOOT))
    monkeypatch.setattr(flash, "_PLACEMENT_BYTES", -1000)
    chosen = lab.export("ML-DSA-65", flash=alone - 1, **BOOT)
    assert max(built_flash_bytes(chosen)) <= chosen.plans[0].budget.flash_bytes == alone - 1
