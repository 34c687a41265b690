"""An export that calls the user's Keccak, or that of another export."""

import re

import pytest
from export.callers import Emulated, Host
from export.harness import Exported, assert_matches_spec, work
from export.test_secrets import leavings
from export.variants import P44

import dilithium_lab as lab
from allocator.errors import InputError

# FIPS 202, section 3.2, on bytes. It has nothing in common with ours, and it leaves a copy of the
# state in a deep frame.
THEIRS = """
#include <stdint.h>
void chip_keccak(uint32_t state[50]);
static uint64_t rotated(uint64_t x, unsigned n) { return x << n % 64 | x >> (64 - n % 64); }
void chip_keccak(uint32_t state[50])
{
    uint8_t *bytes = (uint8_t *)state;
    volatile uint64_t a[25], b[25], c[5];
    unsigned lfsr = 1;
    for (int i = 0; i < 25; i++) {
        uint64_t lane = 0;
        for (int n = 8; n--;) lane = lane << 8 | bytes[8 * i + n];
        a[i] = lane;
    }
    for (int round = 0; round < 24; round++) {
        for (int x = 0; x < 5; x++) c[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20];
        for (int i = 0; i < 25; i++) a[i] ^= c[(i + 4) % 5] ^ rotated(c[(i + 1) % 5], 1);
        b[0] = a[0];
        for (unsigned t = 0, x = 1, y = 0; t < 24; t++) {
            const unsigned next = (2 * x + 3 * y) % 5;
            b[y + 5 * next] = rotated(a[x + 5 * y], (t + 1) * (t + 2) / 2);
            x = y, y = next;
        }
        for (int y = 0; y < 25; y += 5)
            for (int x = 0; x < 5; x++)
                a[y + x] = b[y + x] ^ (~b[y + (x + 1) % 5] & b[y + (x + 2) % 5]);
        for (int j = 0; j < 7; j++, lfsr = lfsr << 1 ^ (lfsr >> 7) * 0x171)
            a[0] ^= (uint64_t)(lfsr & 1) << ((1 << j) - 1);
    }
    for (int i = 0; i < 200; i++) bytes[i] = (uint8_t)(a[i / 8] >> 8 * (i % 8));
}
"""
STACK_BYTES = 600


def with_theirs(stack=STACK_BYTES, **choices):
    export = lab.export("ML-DSA-44", options={"keccak": f"chip_keccak:{stack}"}, **choices)
    return export, export.files | {"theirs.c": THEIRS}


def test_the_export_calls_their_permutation_and_has_none_of_its_own():
    export, files = with_theirs(target="portable")
    assert "void chip_keccak(uint32_t state[50]);" in files["lab.h"]
    assert_matches_spec(Exported(Host(files, ["-O1"]), export))
    with pytest.raises(AssertionError, match="undefined reference to `chip_keccak"):
        Host(export.files, ["-O0"])


@pytest.mark.slow
def test_their_stack_is_counted_and_wiped_as_far_as_it_was_declared():
    def leaves_secrets(stack):
        export, files = with_theirs(stack, only=["keygen", "sign"])
        caller = Emulated(files, "cortex-m4", ["-DLAB_MAX_ATTEMPTS=1"], strict=False)
        c = Exported(caller, export)
        c.keygen(work(P44)[0])
        within = c.replies["keygen"].run.stack_bytes <= c.plans["keygen"].estimate().stack_bytes
        return leavings(c, 1) != leavings(c, 2), within

    assert leaves_secrets(STACK_BYTES) == (False, True)
    assert leaves_secrets(64) == (True, False)


def test_a_cost_by_hand_is_that_of_their_permutation_and_is_flagged_for_ours(cli, tmp_path):
    ours, (theirs, _) = lab.export("ML-DSA-44"), with_theirs(costs={"keccak_f": 100})
    assert theirs.image_bytes < ours.image_bytes - 8000
    [before, after] = (x.summary()["sets"][0]["operations"]["verify"] for x in (ours, theirs))
    assert after["estimate"]["instructions"] < before["estimate"]["instructions"] / 2
    arguments = "export", "ML-DSA-44", "--only", "verify", "--cost", "keccak_f=100"
    assert "--option keccak=FUNCTION:STACK" in cli(*arguments, "--out", tmp_path).err


@pytest.mark.slow
def test_measure_asks_for_their_function_and_takes_it_from_the_folder(tmp_path):
    with_theirs(only="verify", cflags="-O1")[0].save(tmp_path)
    with pytest.raises(InputError, match="calls your chip_keccak"):
        lab.measure(tmp_path)
    (tmp_path / "theirs.c").write_text(THEIRS)
    assert lab.measure(tmp_path, messages=["one"]).operation("verify").stack_bytes > 440


def test_two_exports_in_one_image_share_one_keccak():
    first = lab.export("ML-DSA-65", only="verify", prefix="boot", options={"keccak": "round"})
    [option] = re.findall(r"--option\s+keccak=(\w+:\d+)", first.files["README.md"])
    second = lab.export("ML-DSA-44", only="verify", options={"keccak": option})
    theirs = {name: text for name, text in first.files.items() if name != "arena.h"}
    theirs["boot.c"] = theirs["boot.c"].replace('"arena.h"', '"boot_arena.h"')
    files = second.files | theirs | {"boot_arena.h": first.files["arena.h"]}
    c = Exported(Emulated(files, "cortex-m4"), second)
    assert_matches_spec(c)
    image = c.caller.machine.image
    assert [x.name for x in image.functions if "keccak" in x.name] == ["boot_keccak_f"]
    assert image.flash_bytes <= first.image_bytes + second.image_bytes
    assert c.replies["verify"].run.stack_bytes <= c.plans["verify"].estimate().stack_bytes


@pytest.mark.parametrize(
    "value", ["mine", "mine:", "mine:-4", "my f:8", "int:8", "f():8", "f:99999"]
)
def test_a_function_needs_a_plain_name_and_its_stack(value):
    with pytest.raises(InputError, match="my_keccak:64"):
        lab.plan("ML-DSA-44", "verify", options={"keccak": value})


@pytest.mark.parametrize("name", ["boot_verify", "lab_shake_absorb", "state"])
def test_a_name_that_the_c_uses_itself_is_refused_and_nothing_is_written(name, tmp_path):
    options = {"keccak": f"{name}:8"}
    with pytest.raises(InputError, match=f"cannot call {name}"):
        lab.export("ML-DSA-44", tmp_path, only="verify", prefix="boot", options=options)
    assert not any(tmp_path.iterdir())
