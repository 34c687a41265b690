"""Import paths and names of earlier releases still lead to the same things."""

import importlib

import pytest
from support import need

RELEASED = {
    "dilithium_lab.device.emulator": "Buffer Call Cost Fault Image Leak Machine Run find_leak",
    "dilithium_lab.device.emulator.machine": "Machine",
    "dilithium_lab.device.measure": "Measurement measure",
    "dilithium_lab.device.measure.messages": "typical_messages",
    "dilithium_lab.device.targets": "CORES DEFAULT_TARGET TARGETS Target core target",
    "dilithium_lab.device.toolchain": "Build BuildError build require_emulator",
    "dilithium_lab.exploring": "Front explore plot_fronts",
    "dilithium_lab.exporting": "Export export",
    "dilithium_lab.kernels.formats": "MESSAGE POLY SHAKE SPECTRUM public_key signature",
    "dilithium_lab.kernels.hashing": "Message Sponge absorb copy equal start_hash zero",
    "dilithium_lab.planning": "OperationPlan plan",
    "dilithium_lab.schedules.challenge": "Challenge Factor",
    "dilithium_lab.schedules.matrix": "Matrix Vector groups",
    "dilithium_lab.schedules.strategies": "STRATEGIES",
    "dilithium_lab.tradeoffs.formulas": "arena_formula k l",
    "dilithium_lab.tradeoffs.rejection": "pass_rates",
}


@pytest.mark.parametrize("path", RELEASED)
def test_a_released_path_leads_to_the_one_module_that_has_its_names(path):
    need(modules=["unicorn", "capstone", "elftools"])
    module = importlib.import_module(path)
    assert module is importlib.import_module(module.__name__)
    assert [name for name in RELEASED[path].split() if not hasattr(module, name)] == []


def test_a_path_that_never_was_is_still_an_import_error():
    with pytest.raises(ImportError):
        importlib.import_module("dilithium_lab.device.nothing")


def test_an_index_still_gives_its_text():
    from allocator.program import loop, record

    def schedule(v):
        with loop(2) as i, loop(3) as j:
            assert (3 * i + j - 1).text("*", {"j": "column"}) == "3*i + column - 1"
            seen.append(i)

    seen = []
    record(schedule)
    assert seen
