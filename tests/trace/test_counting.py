"""The hook's count of live bytes, against a plain one from Unicorn's own view of memory."""

import subprocess
import sys
from itertools import accumulate

import pytest
from support import need

need("arm-none-eabi-gcc", "cc", modules=["unicorn"])

from unicorn import UC_HOOK_MEM_READ, UC_HOOK_MEM_WRITE, UC_MEM_WRITE  # noqa: E402

from dilithium_lab import trace  # noqa: E402
from dilithium_lab.engine.emulator import Machine  # noqa: E402
from dilithium_lab.engine.trace import recording  # noqa: E402

# Every byte is written before it is read, at places and in widths that a generator picks.
SCATTER = """
#include <stdint.h>
union { uint8_t bytes[600]; uint16_t halves[300]; uint32_t words[150]; uint64_t longs[75]; } pool;
__attribute__((noinline)) uint32_t stir(uint32_t x, int depth) {
    volatile uint16_t local[24];
    for (int i = 0; i < 24; i++) local[i] = x >> i;
    if (depth) x ^= stir(x * 5, depth - 1);
    return x + local[x & 15] + local[x >> 29];
}
uint32_t scatter(uint32_t x, int rounds) {
    volatile __typeof__(pool) *p = &pool;
    uint32_t total = 0;
    while (rounds--) {
        x = x * 1664525 + 1013904223;
        unsigned at = (x >> 8 & 0xffff) * 600 >> 16;
        switch (x >> 29) {
        case 0: p->bytes[at] = x; break;
        case 1: p->halves[at / 2] = x; break;
        case 2: p->longs[at / 8] = x; break;
        case 3: total += p->bytes[at]; break;
        case 4: total += p->words[at / 4]; break;
        case 5: total += p->longs[at / 8] >> 7; break;
        case 6: p->words[at / 4] = x; break;
        default: total += stir(x, x & 3);
        }
    }
    return total;
}
"""


def plain_peaks(elf, *arguments):
    """The most bytes alive in all RAM, and in the pool, from a list of every access."""
    machine, accesses = Machine(elf.read_bytes()), []

    def note(_uc, kind, address, size, _value, _data):
        if address >= 0x2000_0000:
            accesses.append((kind == UC_MEM_WRITE, range(address, address + size)))

    machine.unicorn.hook_add(UC_HOOK_MEM_READ | UC_HOOK_MEM_WRITE, note)
    machine.call("scatter", *arguments)
    start = machine.image.address("pool")
    needed, changes = set(), []
    for writes, addresses in reversed(accesses):
        changed = needed & set(addresses) if writes else set(addresses) - needed
        needed ^= changed
        sign = -1 if writes else 1
        changes.append([sign * len(changed), sign * sum(0 <= a - start < 600 for a in changed)])
    return [max(accumulate(column)) for column in zip(*changes, strict=True)]


@pytest.mark.parametrize("patience", [0, recording.PATIENCE])
@pytest.mark.parametrize("target", ["cortex-m0plus", "cortex-m4"])
def test_peaks_are_exact_however_often_time_is_compacted(builds, monkeypatch, target, patience):
    monkeypatch.setattr(recording, "PATIENCE", patience)
    elf = builds.from_c(SCATTER, target=target)
    for seed in (1, 2):
        result = trace(elf, call="scatter", arguments=[seed, 700]).operation()
        assert [result.live_bytes, result.variable("pool").live_bytes] == plain_peaks(
            elf, seed, 700
        )
        assert result.unwritten_reads == ()


@pytest.mark.slow
def test_memory_does_not_grow_with_the_instructions(builds):
    script = (
        "import resource, sys, dilithium_lab\n"
        "for rounds in 20_000, 2_000_000:\n"
        "    found = dilithium_lab.trace(sys.argv[1], call='scatter', arguments=[1, rounds])\n"
        "    print(found.operation().instructions, resource.getrusage(0).ru_maxrss)"
    )
    command = [sys.executable, "-c", script, builds.from_c(SCATTER)]
    few, small, many, large = map(int, subprocess.check_output(command).split())
    assert many > 90 * few > 50_000_000
    assert large < 1.15 * small
