import subprocess
from dataclasses import replace

import pytest
from outputs.samples import awkward, signer
from support import need

from allocator.errors import InputError
from allocator.formats.header import c_names
from allocator.plan import Plan, allocate
from allocator.problem import Buffer, Memory, Placement, Problem, Step

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-Wcast-align", "-Wshadow", "-Wconversion"]
DIALECTS = [("c", "c99"), ("c", "c11"), ("c++", "c++98"), ("c++", "c++17")]


def build(folder, source, *flags, compiler="gcc"):
    need(compiler)
    (folder / "main.c").write_text(source, encoding="utf-8")
    command = [compiler, *STRICT, *flags, "main.c"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def run(folder, source):
    built = build(folder, source, "-std=c99", "-O2", "-o", "main")
    assert built.returncode == 0, built.stderr
    return subprocess.check_output([folder / "main"], text=True)


def planned(problem):
    return allocate(problem, method="first-fit")


def two_memories():
    buffers = (Buffer("a", 0, 1, 8, secret=True), Buffer("b", 0, 1, 8, secret=True))
    homes = Placement({"a": 0, "b": 0}, 16, 16, "given", {"a": "SRAM */", "b": "sram"})
    memories = (Memory("SRAM */"), Memory("sram"), Memory("idle"))
    return Plan(Problem(buffers, "2 banks", memories=memories), homes)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(("language", "standard"), DIALECTS)
def test_headers_are_clean_together_and_twice(tmp_path, compiler, language, standard):
    odd_steps = (Step("*/ ??/", 0, 1), Step("/* *\\", 1, 2), Step("/", 2, 3))
    library_names = Problem((Buffer("t", 0, 1, 0), Buffer("max", 0, 1, 1)), "size", odd_steps)
    plans = [*map(planned, (signer(), awkward(), library_names, Problem(()))), two_memories()]
    source = "".join(plan.header() for plan in plans) * 2
    flags = ["-x", language, f"-std={standard}", "-fsyntax-only"]
    built = build(tmp_path, source, *flags, compiler=compiler)
    assert built.returncode == 0, built.stderr


@pytest.mark.parametrize("problem", [signer(), awkward()])
def test_accessors_and_the_wipe_agree_with_the_plan(tmp_path, problem):
    plan = planned(problem)
    prints = "".join(
        f'printf("%d %u\\n", (int)((uint8_t *){names.accessor}(arena) - arena), {names.size});\n'
        for names in c_names(problem, "p").values()
    )
    source = f"""{plan.header("p")}
    #include <stdio.h>
    #include <string.h>
    static uint8_t arena[P_ARENA_BYTES] __attribute__((aligned(P_ARENA_ALIGN)));
    int main(void) {{
        size_t i;
        {prints}
        memset(arena, 1, sizeof arena);
        p_wipe(arena);
        for (i = 0; i < sizeof arena; i++) printf("%d", arena[i]);
        return 0;
    }}\n"""
    *lines, left = run(tmp_path, source).split("\n")
    assert lines == [f"{plan.offsets[buffer.id]} {buffer.size}" for buffer in problem.buffers]
    secret = {plan.offsets[b.id] + i for b in problem.buffers if b.secret for i in range(b.size)}
    assert left == "".join("0" if i in secret else "1" for i in range(plan.arena_bytes))


def test_types_that_share_bytes_may_alias(tmp_path):
    buffers = (Buffer("a", 0, 1, 4, 4, c_type="int32_t"), Buffer("b", 1, 2, 4, 2, c_type="int16_t"))
    source = f"""{planned(Problem(buffers, "p")).header()}
    #include <stdio.h>
    __attribute__((noinline)) int overlay(void *one, void *same) {{
        *p_a_ptr(one) = 1;
        p_b_ptr(same)[0] = p_b_ptr(same)[1] = 0;
        return *p_a_ptr(one);
    }}
    int main(void) {{ uint32_t arena; printf("%d", overlay(&arena, &arena)); return 0; }}\n"""
    assert run(tmp_path, source) == "0"


@pytest.mark.parametrize("standard", ["c99", "c11"])
def test_an_assertion_catches_an_edited_size(tmp_path, standard):
    plan = planned(signer())
    edited = plan.header().replace(f"ARENA_BYTES {plan.arena_bytes}u", "ARENA_BYTES 64u")
    assert build(tmp_path, edited, f"-std={standard}", "-fsyntax-only").returncode != 0


def test_two_plans_under_one_prefix_do_not_hide_each_other(tmp_path):
    source = planned(signer()).header("p") + planned(awkward()).header("p")
    assert "redefined" in build(tmp_path, source, "-fsyntax-only").stderr


def test_names():
    names = c_names(replace(signer(), name="ML-DSA-65 sign"))
    assert names["y_hat"].accessor == "ml_dsa_65_sign_y_hat_ptr"
    assert (names["w"].element_bytes, names["y"].count) == ("ML_DSA_65_SIGN_W_ELEMENT_BYTES", None)
    names = c_names(awkward(), "p")
    assert [names[id].size for id in ("a_b", "a_b_2", "a.b", "μ")] == [
        *("P_A_B_SIZE", "P_A_B_2_SIZE", "P_A_B_4_SIZE", "P_MU_SIZE")
    ]


def test_the_header_tells_each_lifetime():
    header = planned(signer()).header()
    assert "/* y_hat (ŷ): secret; alive: lines 7-9; takes over y in place */" in header
    assert " *   7      ŷ ← NTT(y)\n" in header


def test_what_c_cannot_take_is_refused():
    with pytest.raises(InputError, match="not a C name"):
        planned(signer()).header("my prefix")
    with pytest.raises(InputError, match="unknown C type"):
        planned(Problem((Buffer("a", 0, 1, 4, c_type="int; evil()"),))).header()
    with pytest.raises(InputError, match="alignment of 4"):
        planned(Problem((Buffer("a", 0, 1, 4, offset=2, c_type="int32_t"),))).header()


def test_former_ids_stay_as_aliases(tmp_path):
    buffers = (Buffer("a", 0, 2, 8), Buffer("rows", 0, 2, 6, count=3, former_id="wide_2"))
    plan = planned(Problem(buffers, "p"))
    main = """
        #include <stdio.h>
        int main(void) {
            uint8_t arena[P_ARENA_BYTES] = {0};
            printf("%d %u %u %u %u", (int)(p_wide_2_ptr(arena) - arena), P_WIDE_2_OFFSET,
                   P_WIDE_2_SIZE, P_WIDE_2_COUNT, P_WIDE_2_ELEMENT_BYTES);
            return 0;
        }
    """
    offset = plan.offsets["rows"]
    assert run(tmp_path, plan.header() + main) == f"{offset} {offset} 6 3 2"
    clash = Problem((buffers[1], replace(buffers[0], id="wide_2", former_id="a")))
    with pytest.raises(InputError, match="is now another buffer's"):
        planned(clash).header()
