import pytest

from allocator.errors import InputError
from dilithium_lab.device import library, targets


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
