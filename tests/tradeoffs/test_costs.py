"""The shipped costs against the emulator. If the C has changed, `make costs` renews them."""

import json
import subprocess
from importlib import resources

import pytest
from support import need

import dilithium_lab as lab
from dilithium_lab.device.costs import cost_model
from dilithium_lab.device.emitter import frame_bytes
from dilithium_lab.engine import targets, toolchain
from dilithium_lab.exporting import Export, interface, sources
from dilithium_lab.exporting.units import Unit

need("arm-none-eabi-gcc", modules=["unicorn"])


def skip_under_another_compiler():
    if toolchain.compiler_version() != cost_model().compiler:
        pytest.skip(f"the shipped costs are those of {cost_model().compiler}")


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
def test_flash_is_as_modelled(tmp_path):
    skip_under_another_compiler()
    for operation in ("sign", "verify"):
        plan = lab.plan("ML-DSA-65", operation)
        Export([plan]).save(tmp_path)
        measured = lab.measure(tmp_path, messages=["one"])
        assert plan.estimate().flash_bytes == pytest.approx(measured.flash_bytes, rel=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("core", targets.COSTED_CORES)
def test_the_frame_of_every_point_of_a_front_is_within_its_bound(core, tmp_path):
    skip_under_another_compiler()
    target = targets.target(core)
    fronts = [lab.explore("ML-DSA-44", op, target=core) for op in ("keygen", "sign", "verify")]
    plans = [front.within(point.ram_bytes) for front in fronts for point in front]
    units = [Unit(plan, f"lab_point{number}") for number, plan in enumerate(plans)]
    files = sources.c_files(units, target, lambda _: 64) | {"lab.h": interface.header(units, "")}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    flags = [f"-mcpu={core}", "-mthumb", "-O2", "-fstack-usage"]
    subprocess.run(["arm-none-eabi-gcc", *flags, "-c", "lab.c"], cwd=tmp_path, check=True)
    lines = [line.split() for line in (tmp_path / "lab.su").read_text().splitlines()]
    frames = {place.rpartition(":")[2]: int(size) for place, size, _ in lines}
    for unit in units:
        assert frames[f"{unit.name}_schedule"] <= frame_bytes(unit.plan.program, target)
        assert frames[unit.name] <= cost_model(core).glue["entry_stack_bytes"]


@pytest.mark.slow
def test_the_shipped_costs_are_current(cli, tmp_path):
    skip_under_another_compiler()
    assert cli("calibrate", "--target", "cortex-m4", "--out", tmp_path).status == 0
    shipped = (resources.files("dilithium_lab.device.costs") / "cortex-m4.json").read_text()
    assert json.loads((tmp_path / "cortex-m4.json").read_text()) == json.loads(shipped)
