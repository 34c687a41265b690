import json
import subprocess

import pytest
from support import need

need("arm-none-eabi-gcc", "cc", modules=["unicorn"])

from elftools.elf.elffile import ELFFile  # noqa: E402

from allocator import Plan  # noqa: E402
from dilithium_lab import InputError, trace  # noqa: E402
from dilithium_lab.engine.trace.folding import MAX_ROWS  # noqa: E402


def test_its_files_go_through_allocate(cli, builds, tmp_path):
    done = cli("trace", builds.small(), "--call", "looped", "--out", tmp_path, "--json")
    report = json.loads(done.out)
    assert report["live_bytes"] <= report["arena_bytes"] < report["ram_bytes"]
    assert {"plan.json", "arena.h", "lifetimes.csv", "lifetimes.svg"} <= {
        path.name for path in tmp_path.iterdir()
    }
    for source in (["lifetimes.csv"], ["lifetimes.csv", "--repack"], ["plan.json"]):
        again = cli("allocate", tmp_path / source[0], *source[1:], "--json")
        assert json.loads(again.out)["arena_bytes"] == report["arena_bytes"]
    subprocess.run(["cc", "-fsyntax-only", "-Wall", "-Werror", tmp_path / "arena.h"], check=True)
    problem = Plan.load(tmp_path).problem
    (loop,) = problem.repeats
    texts = [step.text for step in problem.steps[loop.first : loop.last + 1]]
    assert texts[0] == "known.c:37  for (int i = opaque(0); i < 1000; i++)  ×1,000"
    assert texts[1] == "known.c:38  fill(early, 60, 1);"


def test_the_report_says_what_never_ran(cli, builds):
    out = cli("trace", builds.small(), "--call", "branching").out
    assert "observed, not proved" in out
    assert "functions that only untaken paths call: rarely\n" in out
    assert "in branching: known.c:155\n" in out


def test_assembly_goes_by_its_frame(builds):
    result = trace(builds.small(), call="assembly").operation()
    assert result.variable("in_assembly.frame").size == 8
    assert result.variable("in_assembly.saved registers").size == 12
    assert result.variable("a").live_bytes == 8
    assert result.without_debug_information == ("in_assembly",)


@pytest.mark.parametrize("flags", ["-O2", pytest.param("-O2 -g1", marks=pytest.mark.slow)])
def test_without_debug_information_it_goes_by_frames_and_symbols(builds, flags):
    bare, named = builds.small("gcc", flags), builds.small()
    for function in ("chain", "statics", "heap"):
        one, other = (trace(elf, call=function).operation() for elf in (bare, named))
        assert (one.ram_bytes, one.live_bytes) == (other.ram_bytes, other.live_bytes)
        assert "go by frames and symbols" in " ".join(str(one).split())
    assert trace(bare, call="chain").operation().variable("chain.frame").size == 2400
    statics = trace(bare, call="statics").operation()
    assert statics.variable("scratch").size == 300
    assert statics.savings[0].text == "idle is never read or written"
    assert trace(bare, call="padding", arguments=["out:12"]).operation().unwritten_reads == ()
    assert trace(bare, call="one_too_many").operation().unwritten_reads


def test_arguments_in_each_form(builds, tmp_path):
    elf = builds.from_c(
        "char table[9];\n"
        "int count(int n, const char *a, char *b, char *out, char *c, int sixth) {\n"
        "  volatile char used[64];\n"
        "  n += a[1] + b[0]++ + (c == table) + sixth; *out = 0;\n"
        "  for (int i = 0; i < n; i++) used[i] = i;\n"
        "  for (int i = 0; i < n; i++) used[i];\n"
        "  return 0; }"
    )
    (tmp_path / "a.bin").write_bytes(b"\0\2")
    for arguments in (
        ["0x10", f"in:@{tmp_path / 'a.bin'}", "inout:04", "out:1", "&table", "-1"],
        [16, b"\0\2", bytearray(b"\4"), "OUT:1", None, 0],
    ):
        result = trace(elf, call="count", arguments=arguments).operation()
        assert result.variable("used").live_bytes == 22


def test_a_long_function_is_folded_to_a_page(builds):
    calls = "".join(f"use(a{n % 5}, {n});\n" for n in range(300))
    arrays = ", ".join(f"a{n}[{100 + n}]" for n in range(5))
    elf = builds.from_c(
        "__attribute__((noipa)) void use(volatile char *a, int n) { a[n % 100] = 1; a[n % 100]; }\n"
        f"void run(void) {{ char {arrays};\n{calls} }}"
    )
    result = trace(elf, call="run").operation()
    assert MAX_ROWS // 2 < len(result.plan.problem.steps) <= MAX_ROWS
    assert 104 <= result.arena_bytes < 200


def test_a_function_that_needs_no_memory(cli, builds, tmp_path):
    elf = builds.from_c("int nothing(void) { return 1; }")
    done = cli("trace", elf, "--call", "nothing", "--json", "--out", tmp_path)
    assert [json.loads(done.out)[f"{name}_bytes"] for name in ("ram", "live", "arena")] == [0, 0, 0]


def test_tail_calls_and_long_jumps_keep_the_frames_straight(builds):
    elf = builds.from_c(
        "#include <setjmp.h>\n#define APART __attribute__((noipa))\njmp_buf back;\n"
        "APART int odd(int n); APART int even(int n) { return n ? odd(n - 1) : 1; }\n"
        "APART int odd(int n) { return n ? even(n - 1) : 0; }\n"
        "APART void deep(int n) { volatile int pad[4] = {n}; if (n) deep(n - 1); else\n"
        "  longjmp(back, 1); pad[0]; }\n"
        "int run(void) { volatile char after[100]; if (!setjmp(back)) deep(3);\n"
        "  for (int i = 0; i < 100; i++) after[i] = i; even(20000); return after[7] + after[9]; }"
    )
    result = trace(elf, call="run").operation()
    assert result.variable("run.after").live_bytes == 2
    assert result.unwritten_reads == ()


def test_a_wipe_of_the_stack_does_not_meet_the_frames_that_it_wipes(builds):
    elf = builds.from_c(
        "__attribute__((noipa)) int work(void) { volatile char a[400]; return a[0] = 1, a[0]; }\n"
        'int run(void) { int result = work(); __asm__ volatile("movs r1, #100\\n"\n'
        '  "1: push {r1}\\n subs r1, #1\\n bne 1b\\n add sp, #400" ::: "r1", "cc");\n'
        "  return result; }"
    )
    result = trace(elf, call="run").operation()
    assert result.variable("run.extra stack").size == 400
    assert result.arena_bytes == result.ram_bytes == 408


def test_the_c_librarys_allocator_is_not_passed_off_as_a_saving(builds):
    elf = builds.from_c(
        "char __malloc_av_[1032]; void *malloc(unsigned);\n"
        "int run(void) { return __malloc_av_ == malloc(8); }",
        flags="-O0 -g",
    )
    assert "answers malloc itself" in trace(elf, call="run").operation().notes[0]


def damaged(path, how):
    content = path.read_bytes()
    with path.open("rb") as file:
        section = ELFFile(file).get_section_by_name(how)
    if section is None:
        return {
            "cut": content[:900],
            "text": b"int main;",
            "x86": content[:18] + b"\3" + content[19:],
        }[how]
    start, size = section["sh_offset"] + 12, section["sh_size"] - 12
    return content[:start] + b"\xee" * size + content[start + size :]


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ("cut", "damaged or cut short"),
        ("text", "not an ELF file"),
        ("x86", "is for 32-bit x86"),
        ("stripped", "has no symbols"),
        (".debug_info", "debug information is damaged"),
        (".debug_abbrev", "debug information is damaged"),
        (".debug_line", "debug information is damaged"),
    ],
)
def test_a_bad_file_gets_one_line(cli, builds, tmp_path, how, cause):
    path = tmp_path / "bad.elf"
    if how == "stripped":
        subprocess.run(["arm-none-eabi-strip", builds.small(), "-o", path], check=True)
    else:
        path.write_bytes(damaged(builds.small(), how))
    done = cli("trace", path, "--call", "chain")
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert cause in done.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "name the function to trace with --call"),
        ("--call chian", "did you mean chain"),
        ("--call table", "no function 'table'"),
        ("--call sum --arg 0", "sum takes (from, count)"),
        ("--call opaque --arg in:xyz", "cannot use 'in:xyz' as argument value"),
        ("--call opaque --arg 0x100000000", "32-bit number"),
        ("--call opaque --arg out:99999999", "limit is 2 MiB"),
        ("--call opaque --arg in:@absent", "cannot read 'absent'"),
        ("--call sum --arg 64 --arg 1", "read of 0x00000040"),
        ("--call looped --limit 1000", "still running"),
        ("--call descend --arg 5000", "calls nest more than"),
        ("--call chain --secret absent", "no symbol 'absent'"),
        ("--call chain --only sign", "leave out --only"),
        ("--arg 1", "add --call"),
    ],
)
def test_a_bad_request_gets_one_line(cli, builds, arguments, cause):
    done = cli("trace", builds.small(), *arguments.split())
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert cause in done.err


def test_an_unknown_variable_is_refused(builds):
    with pytest.raises(InputError, match=r"choose from .*chain\.c"):
        trace(builds.small(), call="chain").operation().variable("d")


def test_an_operation_that_is_not_the_specs_is_traced_with_a_note(cli, builds):
    elf = builds.from_c(
        "#include <string.h>\n"
        "__attribute__((noipa)) void mix(char *to, const char *key) { memcpy(to, key, 128); }\n"
        "int crypto_sign_signature(char *sig, size_t *n, char *m, size_t mlen, const char *sk) {\n"
        "  char head[128]; mix(head, sk); *n = 0; return 0; }"
    )
    (signing,) = json.loads(cli("trace", elf, "--set", "ML-DSA-65", "--json").out)["operations"]
    assert "differs from the spec of ML-DSA-65" in signing["notes"][0]
    # Of rho, K and tr, only K is secret.
    left = {"variable": "crypto_sign_signature.head", "kind": "stack", "bytes": 32}
    assert signing["secrets_left"] == [left]
