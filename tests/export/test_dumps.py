"""The arena of the exported C, stopped after each step, is what `vectors steps --dump` expects."""

import re

import pytest
from export.variants import side_by_side
from support import need

import dilithium_lab as lab
from dilithium_lab.engine import Export
from dilithium_lab.engine.toolchain import build
from dilithium_lab.vectors import compare_dumps

SEED = bytes(32)
# In lab.c a comment stands before each step, so there the arena is as the last step left it.
STEP = re.compile(r"^ +/\* (?!Volatile).*\*/\n(?= +(if \(!lab_k_|lab_k_|for \(each))", re.M)


def dumps_of(plan, target):
    """The arena after each step, but the last, of signing an empty message."""
    need("arm-none-eabi-gcc", modules=["unicorn", "capstone", "elftools"])
    from dilithium_lab.engine.emulator import Machine

    files = {n: text for n, text in Export([plan], target).files.items() if "/" not in n}
    head, start, rest = files["lab.c"].partition("LAB_SCHEDULE int lab_sign_schedule")
    files["lab.c"] = f"void stop(void);\n{head}{start}" + STEP.sub("stop();\n", rest)
    machine = Machine(build(files | {"stop.c": "void stop(void) {}"}, target))
    arena, dumps = machine.output(plan.arena_bytes), []
    machine.replace("stop", lambda *_: dumps.append(machine.read(arena.address, arena.size)) or 0)
    signature, key = machine.output(plan.parameters.sig_bytes), machine.input(key_of(plan))
    assert machine.call("lab_sign", signature, None, 0, None, 0, None, key, arena).result == 0
    return dict(enumerate(dumps[1:]))


def key_of(plan):
    if plan.options["key_format"] == "seed":
        return SEED
    sk = lab.scheme(plan.parameters).keygen(SEED)[1]
    return plan.expansion.run(sk) if plan.expansion else sk


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["brs22", "reference", "windows", "scratch", "seed", "expanded", "lanes", "kronecker"]
)
def test_every_step_of_the_c_matches(name):
    [plan] = (each for each in side_by_side([name], "portable").plans if each.operation == "sign")
    trace = plan.trace(key_of(plan), b"", deterministic=True)
    report = compare_dumps(trace, dumps_of(plan, "cortex-m4"))
    assert report, str(report)


@pytest.mark.slow
def test_a_damaged_dump_of_a_device_names_the_variable(cli, tmp_path):
    plan = lab.plan("ML-DSA-44", "sign", ram="4KiB", target="cortex-m0plus")
    dump, path = bytearray(dumps_of(plan, "cortex-m0plus")[40]), tmp_path / "arena.bin"
    command = ["vectors", "steps", "ML-DSA-44", "sign", "--ram=4KiB", "--target=cortex-m0plus"]

    path.write_bytes(dump)
    assert cli(*command, f"--dump=40={path}").status == 0

    dump[plan.offsets["mu"] + 5] ^= 1
    path.write_bytes(dump)
    done = cli(*command, f"--dump=40={path}")
    assert done.status == 1 and "mu, byte 5" in done.out
