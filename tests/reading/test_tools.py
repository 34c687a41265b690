"""What the real tools print."""

import hashlib
import subprocess
import warnings

import pytest
from support import need

from allocator.errors import InputError
from dilithium_lab.reading import InputWarning, read_bytes

pytestmark = pytest.mark.filterwarnings("error::dilithium_lab.reading.InputWarning")

NOISE = hashlib.shake_128(b"dump").digest(120)
SAMPLES = [
    NOISE[:37] + bytes(90) + b"ab cd  12 |34| >56< " + NOISE,
    NOISE[:32] + bytes(64),
    b"hello",
    b"0123456789abcdef  cafe",
]


def printed(folder, command, data):
    need(command.split()[0])
    (folder / "data").write_bytes(data)
    with (folder / "dump").open("wb") as out:
        subprocess.run(command, shell=True, check=True, cwd=folder, stdout=out)
    return folder / "dump"


@pytest.mark.parametrize(
    "command",
    [
        *(f"xxd {flags} data" for flags in ("", "-a", "-u", "-p", "-i", "-b", "-d", "-g1", "-g4")),
        *(f"xxd {flags} data" for flags in ("-g0", "-c8", "-c32", "-e", "-e -g8", "-o 536870912")),
        "xxd -i < data",
        *(f"od {flags} data" for flags in ("-tx1", "-Ax -tx1z", "-Ad -tx1", "-An -v -tx1")),
        *(f"od {flags} data" for flags in ("-tu1", "-td1", "-tx2z", "-tx1 -w8")),
        "hexdump -C data",
        "hexdump -Cv data",
        "base64 data",
        "objcopy -I binary -O ihex --change-addresses 0x800fff0 data hex && cat hex",
    ],
)
def test_bytes(tmp_path, command):
    for data in SAMPLES:
        assert read_bytes(printed(tmp_path, command, data)) == data


@pytest.mark.parametrize(
    "command", ["od", "od -x", "od -Ax -tx4", "od -tx8", "hexdump", "hexdump -x"]
)
def test_words_are_little_endian_with_a_warning_unless_that_is_said(tmp_path, command):
    for data in SAMPLES:
        dump = printed(tmp_path, f"{command} data", data)
        with pytest.warns(InputWarning, match="little-endian"):
            assert read_bytes(dump) == data
        assert read_bytes(f"le:{dump}") == data
        assert read_bytes(f"be:{dump}") != data


@pytest.mark.parametrize(
    "command",
    [
        "od -c",
        "od -a",
        "od -b",
        "od -d",
        "od -An -x",
        "od -An -tx1",
        "od -An -tu1",
        "od -tx1 -c",
        "od -td4",
        "od -to4",
        "hexdump -b",
        "hexdump -c",
        "hexdump -d",
        "xxd -e -g2",
        "xxd -E",
        "xxd -e",
    ],
)
def test_other_dumps_are_right_or_refused(tmp_path, command):
    for data in [*SAMPLES, bytes(range(32)), bytes(32)]:
        try:
            with warnings.catch_warnings(record=True, action="always") as doubts:
                found = read_bytes(printed(tmp_path, f"{command} data", data))
        except InputError:
            continue
        assert found == data or (doubts and command == "xxd -e -g2")


@pytest.mark.parametrize(
    ("command", "has_words"),
    [
        *((f"x/120{letter}b &key", False) for letter in "xudt"),
        *((f"x/{count}x{size} &key", True) for count, size in ((60, "h"), (30, "w"), (15, "g"))),
        ("print/x key", False),
        ("print/d key", False),
    ],
)
def test_gdb(tmp_path, command, has_words):
    need("gcc")
    data = NOISE[:60] + bytes(30) + NOISE[90:]
    (tmp_path / "key.c").write_text(f"unsigned char key[] = {{{str(list(data))[1:-1]}}};")
    line = f"gcc -g -c key.c && gdb -nx -batch -ex '{command}' key.o"
    need("gdb")
    dump = printed(tmp_path, line, b"")
    assert read_bytes(f"le:{dump}" if has_words else dump) == data
