"""Calls C instances, on the host under the sanitizers or on an emulated core.

Both runners take a list of arguments: a number, None, a `Block` or a `Message`. They return the
result, and what each block then holds.
"""

import copy
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

from support import link, need

from dilithium_lab.engine import toolchain
from dilithium_lab.engine.c.twins import parameters

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]


@dataclass(eq=False)
class Block:
    """Memory that starts `skew` bytes past a multiple of 8. Passed twice, it is the same memory."""

    content: bytes
    skew: int = 0
    writable: bool = True


@dataclass
class Message:
    """With no context, `data` is mu."""

    data: bytes
    context: bytes | None


_SERVER = """
#include <stdio.h>
#include <stdlib.h>

static uint32_t number(void)
{
    uint32_t n;
    if (!fread(&n, 4, 1, stdin)) exit(0);
    return n;
}

static uint8_t *blocks[16];
static uint32_t sizes[16], skews[16], count;

static uint8_t *block(void)
{
    uint32_t size = sizes[count] = number(), skew = skews[count] = number();
    uint8_t *p = blocks[count++] = (uint8_t *)malloc(skew + size) + skew;
    if (fread(p, 1, size, stdin) != size) exit(1);
    return size ? p : NULL;
}

int main(void)
{
    for (;;) {
        uint32_t which = number(), arguments = number();
        uintptr_t a[8];
        $message message;
        int32_t result = 0;
        for (uint32_t i = 0; i < arguments; i++) {
            switch (number()) {
            case 0: a[i] = number(); break;
            case 1: a[i] = (uintptr_t)block(); break;
            case 2: a[i] = a[number()]; break;
            default:
                message.data = block(), message.length = sizes[count - 1];
                message.context = block(), message.context_length = sizes[count - 1];
                if (number()) message.context_length = $MESSAGE_IS_MU;
                a[i] = (uintptr_t)&message;
            }
        }
        switch (which) {
        CASES
        }
        fwrite(&result, 4, 1, stdout);
        for (uint32_t i = 0; i < count; i++) {
            fwrite(blocks[i], 1, sizes[i], stdout);
            free(blocks[i] - skews[i]);
        }
        count = 0;
        fflush(stdout);
    }
}
"""


def function(linker, call):
    return linker.function(linker.instance(call))


def compile_on_host(text, program, compiler="gcc", flags=("-O1",)):
    need(compiler)
    subprocess.run(
        [compiler, *STRICT, *flags, "-xc", "-", "-o", program], input=text.encode(), check=True
    )


class Host:
    running: ClassVar[list] = []

    def __init__(self, calls, compiler="gcc", level="-O0", forms=()):
        self.linker = link("portable", calls, forms=forms)[1]
        by_name = {function(self.linker, call): call for call in calls}
        self.names = list(by_name)
        cases = "\n".join(self._case(*each) for each in by_name.items())
        text = link("portable", calls, _SERVER.replace("CASES", cases), forms=forms)[0]["kernels.c"]
        with TemporaryDirectory() as folder:
            program = Path(folder) / "twins"
            flags = [level, "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
            compile_on_host(text, program, compiler, flags)
            self.process = subprocess.Popen(
                [program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
        self.running.append(self.process)

    def _case(self, name, call):
        casts = [
            f"{'(void *)' if operand in call.kernel.touched else '(unsigned)'}a[{i}]"
            for i, operand in enumerate(parameters(call.kernel))
        ]
        statement = f"{'result = ' * call.kernel.check}{name}({', '.join(casts)});"
        return f"case {self.names.index(name)}: {statement} break;"

    def __call__(self, call, arguments):
        request = _words(self.names.index(function(self.linker, call)), len(arguments))
        blocks = []
        for i, each in enumerate(arguments):
            if isinstance(each, Message):
                parts = [Block(each.data, 1), Block(each.context or b"", 3)]
                request += _words(3) + b"".join(map(_sent, parts)) + _words(each.context is None)
                blocks += parts
            elif not isinstance(each, Block):
                request += _words(0, each or 0)
            elif each in arguments[:i]:
                request += _words(2, arguments.index(each))
            else:
                request += _words(1) + _sent(each)
                blocks.append(each)
        self.process.stdin.write(request)
        self.process.stdin.flush()
        answer = self.process.stdout.read(4)
        assert answer, "a sanitizer stopped the kernel"
        after = {block: self.process.stdout.read(len(block.content)) for block in blocks}
        assert all(block.writable or after[block] == block.content for block in blocks)
        return struct.unpack("i", answer)[0], after


class Core:
    def __init__(self, calls, target, flags=(), edit=lambda text: text, cc=None, forms=()):
        tools = toolchain.Toolchain(target, cc, flags)
        need(tools.cc, modules=["unicorn", "capstone", "elftools"])
        from dilithium_lab.engine.emulator import Machine

        files, self.linker = link(tools.effective, calls, forms=forms)
        files["kernels.c"] = edit(files["kernels.c"])
        keep = {function(self.linker, call) for call in calls}
        self.build = tools.build(files, flags=STRICT, keep=sorted(keep))
        trap = not self.build.core.unaligned_access
        self.machine = Machine(self.build, strict=True, trap_unaligned=trap)
        self.run = None

    def __call__(self, call, arguments, trace=False):
        machine, placed = self.machine, {}
        with machine.scope():
            for each in arguments:
                if isinstance(each, Block) and each not in placed:
                    place = machine.output if each.writable else machine.input
                    placed[each] = place(each.content, misalign=each.skew)
            words = [
                self._message(each) if isinstance(each, Message) else placed.get(each, each)
                for each in arguments
            ]
            name = function(self.linker, call)
            self.run = machine.call(name, *words, trace=trace, limit=10**7)
            return self.run.result, {block: buffer.read() for block, buffer in placed.items()}

    def _message(self, message):
        data, context = (
            int(self.machine.input(part, misalign=1)) if part else 0
            for part in (message.data, message.context)
        )
        length = 2**32 - 1 if message.context is None else len(message.context)
        return self.machine.input(struct.pack("<4I", data, len(message.data), context, length))

    def fed_from(self, stream):
        """The same build, in which each permutation reads the state's block from `stream`."""
        fed = copy.copy(self)
        machine = fed.machine = type(self.machine)(self.build, strict=True)

        def next_block(state, *_):
            [rate] = struct.unpack("<H", machine.read(state + 202, 2))
            machine.write(state, stream.read(rate))
            return 0

        machine.replace("lab_keccak_f", next_block)
        return fed


def _words(*numbers):
    return struct.pack(f"{len(numbers)}I", *numbers)


def _sent(block):
    return _words(len(block.content), block.skew) + block.content
