"""Files that a release wrote open in every later one. Add a folder for each; never renew one."""

import json
from pathlib import Path

import pytest
from support import need

import allocator

RELEASES = sorted((Path(__file__).parent / "stored").iterdir())


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
def test_a_plan_and_its_csv(folder):
    plan = allocator.Plan.load(folder / "plan.json")
    assert plan.arena_bytes == 2248 and plan.problem.steps and plan.about["set"] == "ML-DSA-44"
    assert "ARENA_BYTES 2248u" in plan.header()
    assert allocator.allocate(folder / "lifetimes.csv").offsets == plan.offsets


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
def test_an_exports_manifest(folder):
    need(modules=["unicorn", "capstone", "elftools"])
    from dilithium_lab.engine.measure.exports import read_manifest

    [written] = json.loads((folder / "export.json").read_text())["sets"]
    [read] = read_manifest(folder).sets
    assert read.operations["verify"].function == written["operations"]["verify"]["function"]
