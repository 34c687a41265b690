"""Two ways to call an export's functions with the same arguments: on the host, or emulated."""

import re
import struct
import subprocess
import tempfile
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from support import need

from allocator.files import write_files
from dilithium_lab.engine import targets
from dilithium_lab.engine.toolchain import Toolchain

SANITIZED = ("-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
TRACKED = (
    "-g",
    "-DTRACK_SECRETS",
    "-include",
    "valgrind/memcheck.h",
    "-DLAB_DECLASSIFY(p,n)=((void)VALGRIND_MAKE_MEM_DEFINED(p,n))",
)
_NUMBER, _BUFFER, _INSIDE = range(3)


@dataclass(frozen=True)
class Buffer:
    """`secret` has the (start, stop) of each part that must not show in timing.

    On the host, the pointer that is passed lies `start` bytes into the buffer.
    """

    data: bytes
    writable: bool = False
    misalign: int = 0
    secret: tuple[tuple[int, int], ...] = ()
    start: int = 0


class Inside(NamedTuple):
    """A pointer into an earlier argument's buffer, on the host."""

    argument: int
    offset: int


class Reply(NamedTuple):
    """`outputs` are the writable buffers after the call, and `run` is the emulator's record."""

    status: int
    outputs: list[bytes]
    leaks: int = 0
    run: object = None


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout[-2000:]}{done.stderr[:4000]}"
    return done.stdout


def need_toolchain(core, cc=None):
    gcc = targets.core(core).family.gcc
    need(gcc, cc or gcc, modules=["unicorn", "capstone", "elftools"])


def built_files(files):
    return [name for name in files if name.endswith((".c", ".S")) and "/" not in name]


def edited(files, name, old, new):
    """The files with a fault planted in one. `old` is a regular expression."""
    text, count = re.subn(old, new, files[name])
    assert count, f"{name} has no {old}"
    return files | {name: text}


class Host:
    def __init__(self, files, flags=SANITIZED, compiler="gcc"):
        tracked = "-DTRACK_SECRETS" in flags
        need(compiler, *["valgrind"] * tracked)
        prototypes = re.findall(r"^(int|void) (lab_\w+)\(([^)]*)\);", files["lab.h"], re.M)
        self._numbers = {name: number for number, (_, name, _) in enumerate(prototypes)}
        harness = {
            "driver.c": (Path(__file__).parent / "driver.c").read_text(),
            "dispatch.inc": "".join(_case(n, *each) for n, each in enumerate(prototypes)),
        }
        self._scratch = tempfile.TemporaryDirectory()
        folder = Path(self._scratch.name)
        write_files(folder, files | harness)
        run(compiler, "-std=c99", *flags, *built_files(files | harness), "-o", "driver", cwd=folder)
        self._log = folder / "log"
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [*["valgrind", "-q", "--error-limit=no"] * tracked, folder / "driver"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        weakref.finalize(self, self._process.communicate)

    @property
    def log(self):
        return self._log.read_text()[-6000:]

    def call(self, function, *arguments):
        request = [_words(self._numbers[function], len(arguments)), *map(_encoded, arguments)]
        self._process.stdin.write(b"".join(request))
        self._process.stdin.flush()
        header = self._process.stdout.read(8)
        assert header, f"{function} crashed:\n{self.log}"
        status, leaks = struct.unpack("=2i", header)
        outputs = []
        for each in arguments:
            if isinstance(each, Buffer):
                after = self._process.stdout.read(len(each.data))
                assert each.writable or after == each.data, f"{function} changed an input"
                outputs += [after] * each.writable
        return Reply(status, outputs, leaks)


class Emulated:
    """Strict, so that a stray byte, a write to an input or an unaligned `ldm` is a fault."""

    def __init__(self, files, core, flags=(), *, cc=None, strict=True, **machine):
        need_toolchain(core, cc)
        from dilithium_lab.engine.emulator import Machine

        keep = re.findall(r"^(?:int|void) (lab_\w+)\(", files["lab.h"], re.M)
        sources = {name: text for name, text in files.items() if "/" not in name}
        self.build = Toolchain(core, cc, flags).build(sources, keep=keep * ("-flto" in flags))
        self.machine = Machine(self.build, strict=strict, **machine)
        self.trace = False

    def call(self, function, *arguments):
        machine, words, outputs = self.machine, [], []
        with machine.scope():
            for each in arguments:
                if isinstance(each, Buffer):
                    place = machine.output if each.writable else machine.input
                    words.append(place(each.data, misalign=each.misalign))
                    outputs += [words[-1]] * each.writable
                else:
                    words.append(each)
            record = machine.call(function, *words, trace=self.trace)
            return Reply(record.result, [output.read() for output in outputs], run=record)


def _case(number, result, name, parameters):
    casts = ["(void *)" if re.search(r"[*\[]", each) else "" for each in parameters.split(",")]
    call = f"{name}({', '.join(f'{cast}a[{i}]' for i, cast in enumerate(casts))})"
    return f"case {number}: return {call}{', 0' * (result == 'void')};\n"


def _words(*values):
    return struct.pack(f"={len(values)}Q", *(value % 2**64 for value in values))


def _encoded(argument):
    if isinstance(argument, Inside):
        return _words(_INSIDE, *argument)
    if not isinstance(argument, Buffer):
        return _words(_NUMBER, argument or 0)
    spans = [end for span in argument.secret for end in span]
    head = _words(_BUFFER, len(argument.data), argument.misalign)
    return head + argument.data + _words(len(argument.secret), *spans, argument.start)
