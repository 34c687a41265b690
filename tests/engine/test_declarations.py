"""What a user declares is taken as it is meant, or refused in a line that says why."""

import inspect
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from engine import toys
from support import need

import dilithium_lab as lab
from allocator.errors import InputError
from allocator.program import Constant, Reads, kernel
from dilithium_lab.engine import Option, Twin
from dilithium_lab.engine.targets import TARGETS


def with_operation(**changes):
    return replace(toys.SCHEME, operations=[replace(toys.SCHEME.operations[0], **changes)])


def cases(scheme):
    return lab.plan("short", "energy", scheme=scheme).task.cases


def answering(change):
    def oracle(p, capture):
        answer = toys.oracle(p, capture)
        return answer if isinstance(answer, str) else change(answer["out"])

    return toys.scheme_of(oracle=oracle)


@pytest.mark.parametrize("kind", [np.array, list])
def test_an_oracle_may_give_values_as_the_samples_do(kind):
    scheme = answering(lambda out: {"out": kind(toys.WIDE.decode(out))})
    assert cases(scheme)[0].outputs == cases(toys.SCHEME)[0].outputs


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda out: {"result": out}, "oracle of energy leaves out out"),
        (lambda out: {"out": out[:-1]}, "oracle of energy must give out as 32 × int32"),
        (lambda out: {"out": None}, "oracle of energy must give out as 32 × int32"),
    ],
)
def test_an_oracles_answer_must_fit_the_outputs(change, message):
    with pytest.raises(InputError, match=message):
        cases(answering(change))


@pytest.mark.parametrize("samples", [[{"capture": b""}], lambda p: {"capture": b""}])
def test_samples_of_another_shape(samples):
    with pytest.raises(InputError, match="samples of energy must be a function of the set"):
        cases(with_operation(samples=samples))


def test_an_option_that_could_not_be_chosen():
    with pytest.raises(InputError, match="default of spare is none of its values"):
        Option("spare", (1, 2), default=3)
    scheme = replace(toys.SCHEME, options=[Option("spare", (1, 2), operations=["enrgy"])])
    with pytest.raises(InputError, match="spare concerns no operation"):
        lab.plan("short", "energy", scheme=scheme)


@pytest.mark.parametrize("name", ["run", "selftest"])
def test_an_operation_with_a_name_that_an_export_uses(name):
    with pytest.raises(InputError, match=f"every export has a lab_{name} of its own"):
        lab.export("short", scheme=with_operation(name=name))


def test_a_target_of_ones_own_is_asked_for_again(tmp_path):
    need("arm-none-eabi-gcc", modules=["unicorn"])
    mine = replace(TARGETS["cortex-m3"], name="my-core")
    lab.export("short", tmp_path, scheme=toys.SCHEME, target=mine)
    with pytest.raises(InputError, match="'my-core', which is not one of ours; name a target"):
        lab.measure(tmp_path, scheme=toys.SCHEME)
    assert lab.measure(tmp_path, scheme=toys.SCHEME, target=mine).operation("energy").ram_bytes


def line_of(text):
    lines, first = inspect.getsourcelines(test_c_that_reaches_outside_its_operands)
    return next(n for n, line in enumerate(lines, first) if text in line)


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_c_that_reaches_outside_its_operands(cc):
    need("arm-none-eabi-gcc", cc, modules=["unicorn"])
    static = """
        /* This comment has the name turns too. */
        static volatile unsigned turns;
        return ++turns != 0;
    """
    undefined = """
        int elsewhere(void);
        return elsewhere();
    """
    for body, line, message in [
        (static, line_of("unsigned turns"), "turns is a static variable"),
        (undefined, line_of("int elsewhere"), "this C uses elsewhere, which nothing defines"),
    ]:

        @Twin(body)
        @kernel("‖{x}‖ < {bound}", check=True, x=Reads(toys.NARROW), bound=Constant())
        def quiet(x, bound):
            return True

        scheme = toys.scheme_of(partial(toys.energy, check=quiet))
        with pytest.raises(InputError, match=f"test_declarations.py:{line}: {message}"):
            lab.export("short", scheme=scheme, cc=cc)
