import numpy as np
import pytest
from fpga.plans import plan

from allocator.errors import InputError
from allocator.placement import DoesNotFit
from dilithium_lab.fpga import ram_plan
from dilithium_lab.fpga.storage import POLYNOMIAL, RAM_DEPTH
from dilithium_lab.spec import custom_parameters

CASES = [(f"Dilithium{n}", op) for n in (2, 3, 5) for op in ("keygen", "sign", "verify")]


def areas(name="Dilithium5", operation="sign"):
    return {area.buffer.id: area for area in plan(name, operation).areas()}


def test_level_5_signing_takes_nine_rams_with_its_delay_lines():
    assert plan("Dilithium5", "sign").rams == 9
    assert {name: area.addresses for name, area in areas().items()} == {
        **dict.fromkeys(["s1_hat", "y"], 7 * 64),
        **dict.fromkeys(["s2_hat", "t0_hat", "w"], 8 * 64),
        **dict.fromkeys(["c_hat", "partial"], 64),
        "c": 256,
        "delay_64_32": 95,
        "delay_16_8": 23,
    }


@pytest.mark.parametrize(("name", "operation"), CASES)
def test_no_address_is_used_twice_and_no_ram_has_a_third_port(name, operation):
    layout = plan(name, operation)
    assert layout.rams <= 9
    for segment, ports in layout.ports().items():
        assert max(ports) <= 2
        held = np.zeros((layout.groups, RAM_DEPTH), int)
        for area in layout.areas():
            assert area.start + area.addresses <= RAM_DEPTH
            held[area.group, area.start : area.start + area.addresses] += segment in area.alive
        assert held.max() == 1


@pytest.mark.parametrize(
    "streams",
    [
        ["y", "c_hat", "s1_hat", "delay_64_32", "delay_16_8"],
        ["y", "w", "c_hat", "s2_hat", "delay_64_32", "delay_16_8"],
        ["w", "c_hat", "t0_hat", "delay_64_32", "delay_16_8"],
        ["c", "c_hat", "delay_64_32", "delay_16_8"],
        ["y", "w", "partial"],
    ],
    ids=["z", "z leaves as r0 enters", "hints", "NTT of c", "product"],
)
def test_the_papers_busiest_moments_have_their_ports(streams):
    assert np.bincount([areas()[name].group for name in streams]).max() <= 2


def test_the_key_the_ball_and_the_delay_lines_keep_their_addresses():
    segments = tuple(plan("Dilithium5", "sign").ports())
    for name in ("s1_hat", "s2_hat", "t0_hat", "c", "delay_64_32", "delay_16_8"):
        assert areas()[name].alive == segments


def test_too_few_rams_are_refused_with_the_cause():
    with pytest.raises(DoesNotFit, match=r"6 block RAMs: it needs 2,870 addresses"):
        ram_plan("Dilithium5", "sign", groups=2)
    with pytest.raises(DoesNotFit, match="6 ports at once, and they have 4"):
        ram_plan("Dilithium2", "sign", groups=2)
    with pytest.raises(DoesNotFit, match="longer than a group"):
        ram_plan(custom_parameters(17, 2, 2, 39, 2**19, 261888, 80), "verify")


def test_what_the_papers_two_ideas_save():
    layout = plan("Dilithium5", "sign")
    assert layout.matrix_rams == 10.5
    # 39 polynomials, c, and two pairs of delay lines; A is 56 more.
    packed, single = 39 * 64 + 256 + 118, 39 * 256 + 256 + 2 * 118
    assert [row[2:] for row in layout.costs().rows] == [
        (packed, 9),
        (packed + 56 * 64, 21),
        (single, 11),
        (single + 56 * 256, 25),
    ]


def test_a_lane_has_27_bits():
    assert (POLYNOMIAL.decode(POLYNOMIAL.encode([2**27 - 1] * 256)) == 2**27 - 1).all()
    for value in (2**27, -1):
        with pytest.raises(OverflowError):
            POLYNOMIAL.encode([value] * 256)


@pytest.mark.parametrize("groups", [0, 9, 2.5, "3"])
def test_a_bad_number_of_groups(groups):
    with pytest.raises(InputError, match="groups must be"):
        ram_plan("Dilithium5", groups=groups)
