from dataclasses import replace

import pytest

from allocator.errors import InputError
from allocator.placement import validate
from allocator.placement.validation import MAX_BUFFERS
from allocator.problem import Buffer, Gap, Memory, Problem, Rename, Step

A = Buffer("a", 0, 4, 8, alignment=4)
B = Buffer("b", 4, 8, 8, alignment=4, renames=Rename("a"))


@pytest.mark.parametrize(
    ("of_a", "of_b", "message"),
    [
        ({}, {"id": "a"}, "'a' appears 2 times"),
        ({"lower": 5}, {}, "'a': it ends at 4, before it begins at 5"),
        ({"size": -1}, {}, "size must be"),
        ({"size": 1.5}, {}, "size must be a whole number"),
        ({"size": 2**41}, {}, "to 1,099,511,627,776"),
        ({"upper": 2**63}, {}, "upper must be"),
        ({"alignment": 0}, {}, "alignment must be"),
        ({"offset": 2}, {}, "pinned at 2, which is not a multiple"),
        ({"gaps": (Gap(3, 5),)}, {}, "end of a gap"),
        ({"gaps": (Gap(3, 2),)}, {}, "end of a gap"),
        ({"gaps": (Gap(0, 2), Gap(1, 3))}, {}, "gaps overlap at moment 1"),
        ({"gaps": (Gap(1, 2, (0, 9)),)}, {}, "window"),
        ({"memories": ("flash",)}, {}, "unknown memory 'flash'; choose from ccm, sram"),
        ({}, {"renames": Rename("z")}, "renames 'z', which is no buffer"),
        ({"renames": Rename("b")}, {}, "circle"),
        ({}, {"renames": Rename("a", 2)}, "cannot all be aligned"),
        ({}, {"lower": 3}, "same bytes at the same moment"),
        ({"offset": 0}, {"offset": 4}, "cannot keep 'b' pinned at 4"),
        ({"offset": 0}, {"renames": Rename("a", -4)}, "cannot keep 'a' pinned at 0"),
        ({"memories": ("sram",)}, {"memories": ("ccm",)}, "different memories"),
    ],
)
def test_bad_buffers(of_a, of_b, message):
    buffers = (replace(A, **of_a), replace(B, **of_b))
    with pytest.raises(InputError, match=message):
        validate(Problem(buffers, memories=(Memory("sram"), Memory("ccm"))))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"buffers": (A,) * (MAX_BUFFERS + 1)}, "limit of 200,000"),
        ({"memories": (Memory("m"), Memory("m"))}, "memory 'm' appears"),
        ({"memories": (Memory("m", -1),)}, "capacity of memory 'm'"),
        ({"memories": (Memory("m", ports=1),), "steps": (Step("s", 0, 1, 0, ("z",)),)}, "'z'"),
    ],
)
def test_bad_problems(changes, message):
    with pytest.raises(InputError, match=message):
        validate(replace(Problem((A, B)), **changes))
