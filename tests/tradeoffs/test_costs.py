"""The shipped costs against the emulator. If the C has changed, `make costs` renews them."""

import subprocess
from dataclasses import replace

import pytest
from support import CORES, EVERY_BUILD, OTHER_CORES, need

import dilithium_lab as lab
from dilithium_lab.engine import targets, toolchain
from dilithium_lab.engine.costs import calibration
from dilithium_lab.engine.costs.model import CostModel, cost_model
from dilithium_lab.engine.costs.prices import Prices
from dilithium_lab.engine.costs.store import Costs
from dilithium_lab.engine.export import sources
from dilithium_lab.mldsa.scheme import ML_DSA

need("arm-none-eabi-gcc", modules=["unicorn"])


def skip_under_another_compiler():
    if toolchain.compiler_version() != cost_model(ML_DSA).compiler:
        pytest.skip(f"the shipped costs are those of {cost_model(ML_DSA).compiler}")


def test_signing_in_2_kib_is_as_modelled(tmp_path):
    skip_under_another_compiler()
    export = lab.export("ML-DSA-44", tmp_path, ram=2048, secret_scratch=True)
    measured = lab.measure(tmp_path)
    for plan in export.plans:
        model, cost = plan.estimate(), measured.operation(plan.operation)
        assert cost.ram_bytes <= model.ram_bytes <= 2048
        assert model.instructions == pytest.approx(cost.instructions, rel=0.05)
        assert model.cycles == pytest.approx(cost.cycles, rel=0.05)


@pytest.mark.slow
@pytest.mark.sample("cortex-m4")
@pytest.mark.parametrize("core", [*CORES, *OTHER_CORES] if EVERY_BUILD else CORES[::2])
def test_the_frame_of_every_point_of_a_front_is_within_its_bound(core, tmp_path):
    skip_under_another_compiler()
    model = cost_model(ML_DSA, core)
    fronts = [lab.explore("ML-DSA-44", op, target=core) for op in ("keygen", "sign", "verify")]
    plans = [front.within(point.ram_bytes) for front in fronts for point in front]
    units = [plan.unit(f"lab_point{number}") for number, plan in enumerate(plans)]
    for name, text in sources.c_files(units, model.dialect, lambda _: 64).items():
        (tmp_path / name).write_text(text)
    subprocess.run(
        [*model.toolchain.command, "-fstack-usage", "-c", "lab.c"], cwd=tmp_path, check=True
    )
    lines = [line.split() for line in (tmp_path / "lab.su").read_text().splitlines()]
    frames = {place.rpartition(":")[2]: int(size) for place, size, _ in lines}
    for unit in units:
        assert frames[f"{unit.name}_schedule"] <= model.frame_bytes(unit.task, unit.program)
        assert frames[unit.name] <= model.prices.glue(unit.task).entry_stack_bytes


@pytest.fixture(scope="module")
def programs():
    """Those of the first set in CI. `make check-costs` takes all, which is minutes more."""
    if EVERY_BUILD:
        return calibration.covering_programs(ML_DSA)
    first = ML_DSA.sets[:1]
    streamed = replace(ML_DSA.streamed, sets=first)
    return calibration.covering_programs(replace(ML_DSA, sets=first, streamed=streamed))


@pytest.mark.slow
@pytest.mark.parametrize("target", targets.TARGETS)
def test_the_shipped_costs_are_those_of_todays_c(programs, target):
    prices = cost_model(ML_DSA, target).prices
    for forms, covering in programs.items():
        needed = calibration.digests(covering, prices.formed(forms).dialect)
        assert needed <= prices.shipped.kernels.keys()
    needed = calibration.needed_costs(prices, programs)
    assert needed.glue.items() <= prices.shipped.glue.items()
    assert needed.surroundings.items() <= prices.shipped.surroundings.items()
    assert needed == prices.shipped or not EVERY_BUILD


@pytest.mark.slow
def test_the_shipped_costs_are_what_is_measured_again():
    skip_under_another_compiler()
    shipped = cost_model(ML_DSA).prices
    fresh = Prices(ML_DSA, shipped.toolchain, Costs(shipped.compiler, shipped.flags))
    plans = [lab.plan("ML-DSA-44", op, ram=2048, secret_scratch=True) for op in ("sign", "verify")]
    fresh.measure(plan.unit().recorded for plan in plans)
    assert len(fresh.kernels) > 30
    for digest, cost in fresh.kernels.items():
        kept = shipped.kernels[digest]
        assert kept.stack_bytes == cost.stack_bytes
        # A branch to another function is 2 bytes shorter if that happens to lie near.
        assert kept.flash_bytes == pytest.approx(cost.flash_bytes, abs=4)
        assert dict(kept.symbols) == pytest.approx(dict(cost.symbols), abs=4)
        # The means may be over other calls. A hint takes longer to insert if rows are out of order.
        assert kept.instructions == pytest.approx(cost.instructions, rel=0.5)
    for plan in plans:
        again = CostModel(fresh).estimate(plan.unit().recorded, plan.arena_bytes)
        assert plan.estimate().instructions == pytest.approx(again.instructions, rel=0.01)
    assert [fresh.glue(x.task) for x in plans] == [shipped.glue(x.task) for x in plans]
