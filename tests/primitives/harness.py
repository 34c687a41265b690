"""Runs the library's primitives, on the host under the sanitizers or on an emulated core.

Each probe is a C function of (work, in, a, b): a buffer that it may change, one that it may only
read, and two numbers.
"""

import struct
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from support import link, need

from dilithium_lab.engine import toolchain

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]
FIELD_WIDTHS = (1, 3, 4, 6, 10, 13, 18, 19, 20, 23, 24)
WINDOWS = [(count, bits) for count in (16, 32, 64, 128) for bits in (3, 4, 18, 20)]

PROBES = {
    "keccak": "$keccak_f(work);",
    # Absorbs `in` and squeezes in pieces of b bytes; the sponge lies at the start of `work`.
    "shake": """
        size_t length = $load16(in), wanted = $load16(in + 2);
        uint8_t *out = (uint8_t *)work + sizeof($shake) + 1;
        $shake_init(work, a);
        for (size_t i = 0; i < length; i += b)
            $shake_absorb(work, in + 4 + i, length - i < b ? length - i : b);
        $shake_finish(work);
        for (size_t i = 0; i < wanted; i += b) {
            if (b == 1)
                out[i] = $shake_byte(work);
            else
                $shake_squeeze(work, out + i, wanted - i < b ? wanted - i : b);
        }""",
    "reduce": "for ($i32 *f = work; a--; f++) *f = $reduce(*f);",
    "freeze": "for ($i32 *f = work; a--; f++) *f = $freeze(*f);",
    "ntt": "$ntt(work);",
}
for name in ("mont_mul", "mont_mul_public"):
    PROBES[name] = (
        "for ($i32 *f = work; a--; f++, in += 4) *f = $mont_mul(*f, (int32_t)$load32(in));"
    )
for bits in (32, 24, 23):
    PROBES[f"inverse_{bits}"] = f"$inverse_ntt_{bits}(work);"
    PROBES[f"add_{bits}"] = f"""
        for (unsigned n = 0, i = 0; n < 256; n++, i = (i + a) % 256) {{
            int32_t sum = $get(work, i, {bits}) + (int32_t)$load32(in + 4 * i);
            $set(work, i, {bits}, $fit(sum, {bits}));
        }}"""
for bits in FIELD_WIDTHS:
    PROBES[f"copy_{bits}"] = f"""
        $bit_reader reader = $read_from(in);
        $bit_writer writer = $write_to(work);
        while (a--) $write(&writer, $read(&reader, {bits}) ^ 1, {bits});"""
    PROBES[f"fields_{bits}"] = f"while (a--) (($u32 *)work)[a] = $field(in, a, {bits});"
for count, bits in WINDOWS:
    PROBES[f"window_{count}_{bits}"] = (
        f"$ntt_window(work, {count}, a, in, {bits}, (int32_t)b, $weights_{count});"
    )

# Compiling is most of these tests' time, so the usual build has each count and width only once.
USUAL_WINDOWS = [(16, 20), (32, 18), (64, 3), (128, 4)]
OTHER_WINDOWS = [window for window in WINDOWS if window not in USUAL_WINDOWS]
USUAL = [name for name in PROBES if name not in {f"window_{c}_{b}" for c, b in OTHER_WINDOWS}]
# The Cortex-M3 has a second variant of these, for public data.
TRANSFORMS = [name for name in USUAL if name.startswith(("ntt", "inverse", "window"))]
PUBLIC = [f"{name}_public" for name in TRANSFORMS]
for name in TRANSFORMS:
    PROBES[f"{name}_public"] = PROBES[name]
PROBES["leaky"] = "$i32 *f = work; f[1] = f[f[0] & 255];"

_SERVER = """
#include <stdio.h>
#include <stdlib.h>

static void (*const probes[])(void *, const uint8_t *, uint32_t, uint32_t) = {%s};

int main(void)
{
    struct { uint32_t probe, work, work_skew, in, in_skew, a, b; } call;
    while (fread(&call, sizeof call, 1, stdin)) {
        uint8_t *work = malloc(call.work_skew + call.work), *in = malloc(call.in_skew + call.in);
        if (fread(work + call.work_skew, 1, call.work, stdin) != call.work) return 1;
        if (fread(in + call.in_skew, 1, call.in, stdin) != call.in) return 1;
        probes[call.probe](work + call.work_skew, in + call.in_skew, call.a, call.b);
        fwrite(work + call.work_skew, 1, call.work, stdout);
        fflush(stdout);
        free(work), free(in);
    }
    return 0;
}
"""


def sources(target, names):
    def probes(public):
        return "".join(
            f"$KERNEL void probe_{name}(void *work, const uint8_t *in, uint32_t a, uint32_t b)\n"
            f"{{\n(void)in, (void)a, (void)b;\n{PROBES[name]}\n}}\n"
            for name in names
            if name.endswith("_public") == public
        )

    return link(target, code=probes(False), public_code=probes(True))[0]


class Host:
    def __init__(self, compiler, level, names=USUAL):
        need(compiler)
        self.names = list(names)
        table = ", ".join(f"probe_{name}" for name in names)
        self.folder = TemporaryDirectory()
        program = Path(self.folder.name) / "probes"
        flags = [*STRICT, level, "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
        text = sources("portable", names)["kernels.c"] + _SERVER % table
        subprocess.run(
            [compiler, *flags, "-xc", "-", "-o", program], input=text.encode(), check=True
        )
        self.process = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def __call__(self, probe, work, data=b"", a=0, b=0, *, skew=0, work_skew=4):
        head = struct.pack(
            "7I", self.names.index(probe), len(work), work_skew, len(data), skew, a, b
        )
        self.process.stdin.write(head + work + data)
        self.process.stdin.flush()
        result = self.process.stdout.read(len(work))
        assert len(result) == len(work), "a sanitizer stopped the probe"
        return result

    def close(self):
        self.process.communicate()
        self.folder.cleanup()


class Core:
    def __init__(self, target, flags=(), names=USUAL):
        need(toolchain.COMPILER, modules=["unicorn", "capstone", "elftools"])
        from dilithium_lab.engine.emulator import Machine

        keep = [f"probe_{name}" for name in names]
        build = toolchain.build(sources(target, names), target, flags=[*STRICT, *flags], keep=keep)
        self.machine = Machine(build, strict=True)
        self.run = None

    def __call__(self, probe, work, data=b"", a=0, b=0, *, skew=0, work_skew=4, trace=False):
        with self.machine.scope():
            out = self.machine.output(work, misalign=work_skew)
            source = self.machine.input(data or b"\0", misalign=skew)
            self.run = self.machine.call(f"probe_{probe}", out, source, a, b, trace=trace)
            return out.read()
