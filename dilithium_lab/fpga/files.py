"""All that the model gives a hardware designer, as files."""

import os
from collections.abc import Iterable
from pathlib import Path

from allocator.errors import choose
from allocator.files import write_files
from allocator.style import FORMATS
from dilithium_lab.engine.folders import refuse_export_folder
from dilithium_lab.fpga.cycles import cycle_model
from dilithium_lab.fpga.pictures import ram_map, timeline
from dilithium_lab.fpga.pipeline import Rates
from dilithium_lab.fpga.plan import RamPlan
from dilithium_lab.fpga.systemverilog import package_name, to_package
from dilithium_lab.fpga.testbench import bench_files


def export(
    plan: RamPlan,
    folder: str | os.PathLike[str],
    rates: Rates | None = None,
    formats: Iterable[str] = ("svg",),
) -> list[Path]:
    """Write the package, the C header, plan.json, the two pictures and the $readmemh files."""
    refuse_export_folder(folder)
    names = [formats] if isinstance(formats, str) else formats
    suffixes = [choose("picture format", name, FORMATS) for name in names]
    files: dict[str, str | bytes] = {
        f"{package_name(plan)}.sv": to_package(plan),
        "arena.h": plan.allocation.header(),
        "plan.json": plan.allocation.to_json(),
    }
    if suffixes:
        model = cycle_model(plan.parameters, plan.operation, rates)
        for stem, picture in (("ram-map", ram_map(plan)), ("timeline", timeline(model))):
            files |= {f"{stem}.{suffix}": picture.render(suffix) for suffix in suffixes}
    files |= {f"bench/{name}": text for name, text in bench_files(plan.parameters).items()}
    return write_files(folder, files)
