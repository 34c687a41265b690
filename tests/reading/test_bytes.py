import base64
import hashlib
import json
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from allocator.errors import InputError
from dilithium_lab.reading import InputWarning, parse_bytes, read_bytes

pytestmark = pytest.mark.filterwarnings("error::dilithium_lab.reading.InputWarning")

DATA = bytes([0, 5, 0xBE]) + hashlib.shake_128().digest(97)
ROWS = [(at, DATA[at : at + 16]) for at in range(0, len(DATA), 16)]
C_LIST = ", ".join(f"0x{byte:02x}" for byte in DATA)


def shown(row):
    return "".join(chr(byte) if 32 <= byte < 127 else "." for byte in row)


def dump(line):
    return "\n".join(line(at, row) for at, row in ROWS) + "\n"


def words(row):
    return " ".join(row[at : at + 4][::-1].hex() for at in range(0, len(row), 4))


FORMS = {
    "hex": DATA.hex(),
    "0x": "0x" + DATA.hex().upper(),
    **{f"parted by {mark!r}": DATA.hex(mark) for mark in " :,-;\t\n_."},
    "groups": DATA.hex(" ", -4),
    "wrapped at an odd column": textwrap.fill(DATA.hex(), 75),
    "unpadded": " ".join(f"{byte:x}" for byte in DATA),
    "unpadded 0x": ",".join(map(hex, DATA)),
    "labelled": f"seed = {DATA.hex()}",
    "commented": f"# my key\n{DATA.hex()}  // the end\n",
    "openssl dgst": f"SHA2-256(file.bin)= {DATA.hex()}",
    "openssl text": "pub:\n" + textwrap.indent(textwrap.fill(DATA.hex(":"), 45), "    "),
    "decimal": " ".join(map(str, DATA)),
    "base64": base64.b64encode(DATA).decode(),
    "base64 in lines": base64.encodebytes(DATA).decode(),
    "base64url": base64.urlsafe_b64encode(DATA).decode().rstrip("="),
    "labelled base64": "sig: " + base64.b64encode(DATA).decode(),
    "PEM": f"-----BEGIN SIG-----\n{base64.encodebytes(DATA).decode()}-----END SIG-----",
    "Rust with suffixes": f"const K: [u8; 100] = [{', '.join(f'0x{b:02x}_u8' for b in DATA)}];",
    "C list": C_LIST + ",",
    "C": f"static const uint8_t key2[100] __attribute__((aligned(4))) = {{\n{C_LIST},\n}};",
    "C header": f"#ifndef K\n#define N 0x64\n/* it's {{1}} */\nextern const uint8_t k[N];\n"
    f"const uint8_t k[N] = {{ // [2]\n{C_LIST.replace(',', 'U,')} }};\n#endif",
    "C macro": "#define KEY { " + " \\\n".join(textwrap.wrap(C_LIST)) + " }",
    "C string": 'const char k[] =\n"' + '"\n"'.join(f"\\x{b:02x}" for b in DATA) + '";',
    "C++": f"std::array<uint8_t, 100> key{{{C_LIST}}};",
    "escapes": "".join(f"\\x{byte:02X}" for byte in DATA),
    "Python bytes": repr(DATA),
    "Python bytearray": f"key = {bytearray(DATA)!r}",
    "Python list": str(list(DATA)),
    "Python tuple": str(tuple(DATA)),
    "Python fromhex": f"key = bytes.fromhex('{DATA.hex()}')",
    "Python hex list": str([hex(byte) for byte in DATA]),
    "JSON": json.dumps({"signature": DATA.hex()}),
    "JSON list": json.dumps(list(DATA), indent=2),
    "Rust": f"pub const KEY: [u8; 100] = [{C_LIST}];",
    "Rust vec": f"let key = vec![{C_LIST.replace(',', '_u8,')}];",
    "Rust {:02x?}": "[" + ", ".join(f"{byte:02x}" for byte in DATA) + "]",
    "Rust hex!": f'let key = hex!("{DATA.hex(" ", -4)}");',
    "Go": f"var key = []byte{{{C_LIST}}}",
    "Go %v": "[" + " ".join(map(str, DATA)) + "]",
    "Java": "byte[] k = new byte[] {" + ", ".join(str((b ^ 128) - 128) for b in DATA) + "};",
    "Java casts": "byte[] k = {" + C_LIST.replace("0x", "(byte) 0x") + "};",
    "OpenOCD": "> mdb 0x20000000 100\n" + dump(lambda a, r: f"0x{2**29 + a:08x}: {r.hex(' ')} "),
    "J-Link": dump(lambda a, r: f"{2**29 + a:08X} = {r.hex(' ').upper():47}  {shown(r)}"),
    "U-Boot words": dump(lambda a, r: f"{2**31 + a:08x}: {words(r):35}    {shown(r)}"),
    "Wireshark": dump(lambda a, r: f"{a:04x}   {r.hex(' '):47}   {shown(r)}"),
    "short addresses": dump(lambda a, r: f"{a:04x} {r.hex(' ')}"),
    "BIO_dump": dump(
        lambda a, r: f"{a:04x} - {r[:8].hex(' ')}{'-' * (len(r) > 8)}{r[8:].hex(' ')}   {shown(r)}"
    ),
    "Zephyr": "[00:00:01.250,000] <inf> app: key\n"
    + dump(
        lambda a, r: (
            f"{'':30}{r[:8].hex(' '):23}  {r[8:].hex(' '):23} |{shown(r[:8]):8} {shown(r[8:])}"
        )
    ),
    "ESP-IDF": dump(lambda a, r: f"\x1b[0;32mI (31) app: {r.hex(' ')} \x1b[0m"),
    "ESP-IDF dump": dump(
        lambda a, r: f"I (31) app: 0x{2**30 + a:x}   {r.hex(' '):47}  |{shown(r)}|"
    ),
    "RTT": dump(lambda a, r: f"00> {r.hex()}"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
def test_each_form_gives_the_same_bytes(tmp_path, form, encoding):
    text = FORMS[form] if encoding == "ascii" else FORMS[form].replace("\n", "\r\n")
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert read_bytes(tmp_path / "file") == DATA


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("", b""),
        ("{}", b""),
        ("0x1,0x2", b"\1\2"),
        ("1 2 3", b"\1\2\3"),
        ("10 20 30", b"\x10\x20\x30"),
        ("10-20-30", b"\x10\x20\x30"),
        ("010203 04 05", b"\1\2\3\4\5"),
        ("be:ef", b"\xbe\xef"),
        ("be:0x0102 0x0304", b"\1\2\3\4"),
        ("le:0x0102 0x0304", b"\2\1\4\3"),
        ("aGk=", b"hi"),
        ("uint8_t a[] = {10, 20};", b"\x0a\x14"),
        ("{010, 0b11, 'a', '\\n', ','}", b"\x08\3a\n,"),
        ("uint8_t seed[32] = {0};", bytes(32)),
        ("[7u8; 3]", b"\7\7\7"),
        ("$1 = {0x1, 0x0 <repeats 12 times>}", b"\1" + bytes(12)),
    ],
)
def test_short_text(text, data):
    assert read_bytes(text) == data


@given(st.binary(min_size=1, max_size=70), st.sampled_from(["", " ", ":", "\n"]))
def test_any_bytes_come_back(data, mark):
    assert parse_bytes(data.hex(mark) if mark else data.hex()) == data
    assert parse_bytes(repr(data)) == data
    assert parse_bytes(f"x = {list(data)}") == data


def test_raw_bytes_are_not_taken_for_text(tmp_path):
    seeds = [hashlib.sha256(b"%d" % n).digest() for n in range(500)]
    painted = b"\x5a" * 4000 + DATA
    for data in (*seeds, bytes(32), b"A" + bytes(31), b"\xff" * 32, b"\xff\xfe" + DATA, painted):
        (tmp_path / "file").write_bytes(data)
        assert read_bytes(tmp_path / "file") == data


def test_text_is_raw_only_when_that_is_said(tmp_path):
    (tmp_path / "file").write_bytes(b"*" * 16 + b"my secret seed!!")
    with pytest.raises(InputError, match="raw:"):
        read_bytes(tmp_path / "file")
    assert read_bytes(f"raw:{tmp_path / 'file'}").endswith(b"seed!!")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("68656c6c6", "odd number"),
        ("68 65 6c 6c 6", "odd number"),
        ("0x123", "odd number"),
        ("68656c6g", "not hexadecimal"),
        (DATA.hex()[:-1] + "O", "not hexadecimal"),
        (DATA.hex()[:50] + "\1" + DATA.hex()[50:], "not hexadecimal"),
        (DATA.hex()[:50] + "...", "left out"),
        ("hello world", "not hexadecimal"),
        ("password", "not hexadecimal"),
        (base64.b32encode(bytes(range(100, 134))).decode(), "base32"),
        (base64.b32encode(bytes(range(100, 134))).decode().lower(), "base32"),
        ("see [1] for more", "not hexadecimal"),
        ("# nothing but a comment", "no bytes"),
        (FORMS["base64"][:-3], "not hexadecimal"),
        ("{0x01, 0x02", "not closed"),
        ("{0x01, 0x02}, 0x03", "outside the array"),
        ("{0x01, 0x102}", "does not fit 8 bits"),
        ("{0x01, SIZE}", "not a number"),
        ("uint8_t a[3] = {1, 2};", "declared with 3"),
        ("unsigned char a[] = {1, 2};\nunsigned int a_len = 3;", "declared with 3"),
        ("int a[] = {1, 2};", "size of its type"),
        ("uint8_t a[] = {1}; uint8_t b[] = {2};", r"2 arrays or strings \(a, b\)"),
        ('$1 = "\\001\\002"', "print/x"),
        ("$1 = {0x1, 0x2...}", "left out"),
        ("1, 2, 10, 3", "decimal or hexadecimal"),
        ("0x01020304, 0x05060708", "byte order"),
        ("{0x01020304, 0x05060708}", "byte order"),
        ("[0; 999999999999]", "limit"),
        ("0000000 00 00\n*\n7777776\n".replace("7777776", "7777777776"), "limit"),
        (FORMS["OpenOCD"].replace(FORMS["OpenOCD"].split("\n")[3] + "\n", ""), "line 4 does not"),
        (FORMS["OpenOCD"] + "Error: failed to read memory", "line 9 of the dump"),
        ("0x20000000 <a>:\t0x01\tCannot access memory at address 0x20000001", "Cannot"),
        (":0100000041BE\n", "cut off"),
        (":0100000041BF\n:00000001FF", "checksum"),
    ],
    ids=lambda value: value[:20],
)
def test_text_that_does_not_parse_is_an_error(tmp_path, text, words):
    (tmp_path / "file").write_text(text)
    with pytest.raises(InputError, match=words):
        read_bytes(tmp_path / "file")


@pytest.mark.parametrize("name", ["seed.hex", "keys/sig", "MyKeyFile123", "b.bin"])
def test_a_missing_file_is_not_taken_for_data(name):
    with pytest.raises(InputError, match="neither hexadecimal nor a file"):
        read_bytes(name)


@pytest.mark.parametrize(
    ("text", "data", "doubt"),
    [
        (dump(lambda at, row: f"0x{2**29 + at:08x}: {words(row)} "), DATA, "little-endian"),
        ("uint32_t a[] = {0x04030201, 5};", b"\1\2\3\4\5\0\0\0", "little-endian"),
        ("[10, 20]", b"\x0a\x14", "decimal"),
        ("aGVsbG8h", b"hello!", "base64"),
        ("uint8_t a[] = {1}; uint8_t b[] = {2, 3};", b"\2\3", "b is taken"),
    ],
    ids=range(5),
)
def test_what_is_assumed_is_said(tmp_path, text, data, doubt):
    (tmp_path / "file").write_text(text)
    with pytest.warns(InputWarning, match=doubt):
        assert read_bytes(tmp_path / "file", sizes=[2]) == data


def test_an_empty_file_is_named(tmp_path):
    (tmp_path / "file").write_text("\n")
    with pytest.raises(InputError, match="is empty"):
        read_bytes(tmp_path / "file", "seed", [32])
    with pytest.warns(InputWarning, match="is empty"):
        assert read_bytes(tmp_path / "file", "message") == b""


def test_an_empty_dump():
    assert parse_bytes("0000000\n") == b""


def test_gdb_prints_words_without_their_leading_zeros():
    assert read_bytes("le:$1 = {0x7311d8a3, 0x201, 0x0}").hex() == "a3d811730102000000000000"


def test_a_string_of_bytes_that_spells_hexadecimal_gets_a_warning():
    with pytest.warns(InputWarning, match="taken as text"):
        assert parse_bytes("b'68656c6c'") == b"68656c6c"
