"""Hold a build of an export to the budgets that it was made for."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from dilithium_lab.engine.emulator import Image
from dilithium_lab.engine.measure.exports import Manifest, source_files
from dilithium_lab.engine.measure.results import Limit, Measurement
from dilithium_lab.engine.toolchain import Sources, Toolchain

_SECTIONS = ("-ffunction-sections", "-fdata-sections")


def linked_flash_bytes(sources: Sources, toolchain: Toolchain, functions: Iterable[str]) -> int:
    """The flash that these functions take, once the linker has dropped all else."""
    return Image(toolchain.build(sources, flags=_SECTIONS, keep=functions).elf).flash_bytes


def with_budgets(
    result: Measurement, folder: Path, manifest: Manifest, toolchain: Toolchain
) -> Measurement:
    limits = tuple(_limits(result, source_files(folder, manifest), manifest, toolchain))
    built_with = " ".join([result.compiler, *toolchain.flags])
    made_for = manifest.built_with * (manifest.built_with != built_with)
    return replace(result, budgets=limits, made_for=made_for)


def _limits(
    result: Measurement, sources: list[Path], manifest: Manifest, toolchain: Toolchain
) -> Iterator[Limit]:
    declared = {x.function: x for each in manifest.sets for x in each.operations.values()}
    for cost in result.operations:
        operation, name = declared[cost.function], f"{cost.set} {cost.operation}"
        if (budget := operation.budget.ram_bytes) is not None:
            yield Limit(f"RAM of {name}", budget, cost.ram_bytes)
        if (budget := operation.budget.flash_bytes) is not None:
            code = linked_flash_bytes(sources, toolchain, [cost.function])
            yield Limit(f"Flash of {name}", budget, code + operation.flash_key_bytes)
    if (budget := manifest.image_budget_bytes) is not None:
        keys = sum(each.flash_key_bytes for each in declared.values())
        yield Limit("Flash of the image", budget, result.flash_bytes + keys)
