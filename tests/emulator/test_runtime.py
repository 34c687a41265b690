"""The heap that other people's code is given."""

from support import need

need("arm-none-eabi-gcc", modules=["unicorn", "capstone", "elftools"])

CHURN = """
#include <stdlib.h>
#include <string.h>
int churn(void)
{
    unsigned char *volatile old = calloc(1, 30000);
    for (int i = 1; i < 100; i++) {
        unsigned char *volatile new = malloc(30000);
        if (!new)
            return -1;
        new[0] = new[29999] = (unsigned char)i;
        if (old[0] != i - 1 || old[29999] != i - 1)
            return i;
        free(old);
        old = new;
    }
    return 0;
}
"""


def test_freed_blocks_are_used_again_and_live_ones_are_not():
    from dilithium_lab.engine.emulator import Machine
    from dilithium_lab.engine.toolchain import build
    from dilithium_lab.measuring.runtime import Runtime

    stubs = "".join(
        f"__attribute__((noinline)) void *{name}() {{ return 0; }}" for name in ("malloc", "calloc")
    )
    machine = Machine(build({"churn.c": CHURN, "heap.c": f"{stubs} void free() {{}}"}, "cortex-m4"))
    runtime = Runtime(machine)
    assert (machine.call("churn").result, runtime.peak_bytes) == (0, 60000)
