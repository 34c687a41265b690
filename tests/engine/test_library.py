"""Sections of C: what is linked, under which names, and by which hash."""

import re

import pytest
from support import link

import dilithium_lab as lab
from dilithium_lab.engine import Library
from dilithium_lab.engine.c.library import Dialect
from dilithium_lab.engine.c.linker import Linker, needed
from dilithium_lab.engine.targets import TARGETS, target

M4 = Dialect(target("cortex-m4"))


def test_only_what_is_used_is_linked_and_before_its_users():
    files, _ = link("cortex-m4", code="$freeze(x); /* lab_ntt */ lab_keccak_f();")
    [text] = files.values()
    order = [text.index(part) for part in ("#define LAB_INLINE", "lab_reduce(", "lab_freeze(")]
    assert order == sorted(order)
    assert "lab_ntt(" not in text and "lab_shake" not in text


@pytest.mark.parametrize("name", TARGETS)
def test_each_target_gets_one_variant(name):
    files, _ = link(name, code="$shake_squeeze $mont_mul")
    text = files["kernels.c"]
    assert ("lab_keccak_f.S" in files) == (name != "portable")
    assert text.count("int32_t lab_mont_mul(") == 1
    assert "//%" not in text and "$" not in text


@pytest.mark.parametrize(("option", "name"), [("window", "weights"), ("w_bits", "inverse_ntt")])
def test_an_export_has_the_routine_for_its_own_constant_alone(option, name):
    options = {"window": 32, "w_bits": 23}
    text = lab.export("ML-DSA-44", only="verify", options=options).files["lab_kernels.c"]
    assert set(re.findall(rf"lab_{name}_(\d+)", text)) == {str(options[option])}


def test_an_m3_export_holds_the_transforms_for_its_kind_of_data_alone():
    def code(operation):
        files = lab.export("ML-DSA-44", only=operation, target="cortex-m3").files
        return "".join(text for name, text in files.items() if name.endswith((".c", ".S")))

    verifier, signer = code("verify"), code("sign")
    for constant_time in ("lab_mont_mul_limbs", "lab_quotient_limbs", "lab_ntt_block:"):
        assert constant_time in signer
        assert constant_time not in verifier
    for public in ("lab_quotient_long", "lab_ntt_block_public:", "smull"):
        assert public in verifier
        assert public not in signer


def test_a_hash_follows_the_code_and_all_that_it_needs_but_no_comment():
    def digest(inner="1", comment=""):
        text = f"//= inner\nint $inner = {inner};\n//= outer\n{comment}int *$outer = &$inner;"
        return Library(text).piece("outer", M4).digest

    assert digest() == digest(comment="/* why */\n  ") != digest(inner="2")


def test_two_libraries_may_define_one_name():
    one, other = (Library(f"//= value\nint $value = {n};") for n in (1, 2))
    linker = Linker(M4, taken=["lab_value"])
    uses = [linker.fragment("$value", library) for library in (one, other)]
    assert [linker.text(each) for each in (*needed(uses), *uses)] == [
        *("int lab_value_2 = 1;", "int lab_value_3 = 2;", "lab_value_2", "lab_value_3")
    ]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("//= a\nint $a;\n//= a\nint $a;", "a is defined twice"),
        ("int a;", "lies in no section"),
        ("//= a\n$b\n//= b\n$a", r"\$a needs itself by way of \$b"),
        ("//= a\n//% if dps\nint $a;\n//% endif", "'dps' is undefined"),
        ("//= a\n//% if dsp\nint $a;", "endif"),
        ("//= a\n//% if riscv\nint $a;\n//% endif", r"\$a is not defined for cortex-m4"),
    ],
)
def test_a_mistake_in_a_library_is_named(text, complaint):
    with pytest.raises(lab.InputError, match=rf"test_library.py:\d+: .*{complaint}"):
        Library(text).piece("a", M4)
