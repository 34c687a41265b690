import re

import pytest

from allocator.errors import InputError
from dilithium_lab import export
from dilithium_lab.device import cases, library
from dilithium_lab.engine import targets


def test_only_what_is_used_is_linked_and_before_its_users():
    files = library.link(
        "cortex-m4", 'lab_freeze(x); /* lab_ntt */ puts("lab_keccak_f"); lab_mine;'
    )
    assert list(files) == [library.C_FILE]
    text = files[library.C_FILE]
    order = [text.index(part) for part in ("#define LAB_INLINE", "lab_reduce(", "lab_freeze(")]
    assert order == sorted(order)
    assert "lab_ntt" not in text
    assert "lab_keccak_f" not in text


@pytest.mark.parametrize("target", targets.TARGETS)
def test_each_target_gets_one_variant(target):
    files = library.link(target, "lab_shake_squeeze lab_mont_mul")
    text = files[library.C_FILE]
    assert ("keccak_f.S" in files) == (target != "portable") == ("lab_round_constants" not in text)
    assert text.count("int32_t lab_mont_mul(") == 1
    assert "targets:" not in text


@pytest.mark.parametrize(
    ("wanted", "kept"),
    [
        ("lab_inverse_ntt(f, 24, 1);", ["24"]),
        ("lab_inverse_ntt(f, 24, 1); lab_inverse_ntt(g(a, b), 23, 1);", ["23", "24"]),
        ("lab_inverse_ntt_twin(f, 23, f, 1);", ["23"]),
        ("lab_inverse_ntt(f, 24, 1); /* lab_inverse_ntt(f, 23, 1); */", ["24"]),
        ("lab_inverse_ntt(f, 24 + 8, 1);", ["23", "24", "32"]),
        ("lab_inverse_ntt(g(h(a, 24, 1)), 24, 1);", ["23", "24", "32"]),
        ("lab_inverse_ntt(f, 24, 1); call = lab_inverse_ntt;", ["23", "24", "32"]),
    ],
)
def test_a_case_is_left_out_only_if_no_call_can_reach_it(wanted, kept):
    files = library.link("cortex-m0plus", wanted)
    assert sorted(set(re.findall(r"lab_inverse_ntt_(\d+)", files[library.C_FILE]))) == kept
    assert ("inverse_block.S" in files) == ("32" in kept)


@pytest.mark.parametrize("change", ["", "n /= 2;", "n++;", "--n;", "g(&n);", "LAB_EACH(n, 2)"])
def test_a_parameter_that_changes_rules_out_nothing(change):
    code = {
        "lab_outer": f"LAB_INLINE void lab_outer(int n) {{ {change} lab_inner(n); }}",
        "lab_inner": "LAB_INLINE void lab_inner(int m)\n{\n    LAB_CASE(m == 1) g();\n}",
    }
    assert bool(cases.reachable("lab_outer(2);", code.get)) == bool(change)


def test_a_window_links_its_own_weights_alone():
    text = library.link("cortex-m4", "lab_ntt_window(out, 32, i, f, 20, 1, 1);")[library.C_FILE]
    assert set(re.findall(r"lab_weights_\d+", text)) == {"lab_weights_32"}


def test_an_m3_export_holds_the_transforms_for_its_kind_of_data_alone():
    def code(operation):
        files = export("ML-DSA-44", only=operation, target="cortex-m3").files
        return "".join(text for name, text in files.items() if name.endswith((".c", ".S")))

    verifier, signer = code("verify"), code("sign")
    for constant_time in ("lab_mont_mul_limbs", "lab_quotient_limbs", "lab_ntt_block:"):
        assert constant_time in signer
        assert constant_time not in verifier
    for public in ("lab_quotient_public", "lab_ntt_block_public:", "smull"):
        assert public in verifier
        assert public not in signer


def test_an_unknown_target_is_refused():
    with pytest.raises(InputError, match="choose from cortex-m4"):
        library.link("cortex-m7", "")


def test_what_a_definition_defines():
    source = """
/* A heading,

   with a blank line. */

typedef struct { lab_u32 lab_member; } lab_type;

enum { LAB_ONE = LAB_OTHER, LAB_TWO };

#if X
#define LAB_MACRO(x) \\
    lab_used(x)

#endif

static const lab_type lab_table[LAB_TWO] = {{1}, {2}};

LAB_INLINE lab_type lab_function(lab_type lab_argument)
{
    char brace = '}';

    return lab_table[0];
}

LAB_MACRO(lab_instance, lab_table)
"""
    names = "lab_type LAB_ONE LAB_TWO LAB_MACRO lab_table lab_function lab_instance"
    assert list(library._index("portable", [source])) == names.split()


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("int lab_a;\n\nint lab_a;", "defines lab_a twice"),
        ("/* targets: cortex-m5 */\nint lab_a;", "marks a definition for cortex-m5"),
    ],
)
def test_a_mistake_in_the_library_is_named(source, complaint):
    with pytest.raises(ValueError, match=complaint):
        library._index("portable", [source])
