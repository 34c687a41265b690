"""Each C instance gives what its Python kernel gives."""

import pytest
from support import CORES
from twins import catalogue, runners
from twins.comparing import compare
from twins.operands import STYLES, Draw, format_of

from allocator.program import Kernel
from dilithium_lab import keccak
from dilithium_lab.kernels import arithmetic, formats, hashing, rounding, sampling
from dilithium_lab.mldsa.scheme import ML_DSA
from dilithium_lab.multipliers import lanes, products, schoolbook
from dilithium_lab.spec.parameters import parameters


def compare_all(run, part, styles=STYLES, first_seed=0):
    for name, (call, p) in catalogue.calls(part).items():
        for seed, style in enumerate(styles, first_seed):
            try:
                compare(run, call, p, Draw(call, p, seed, style).values(), seed)
            except Exception as error:
                error.add_note(f"in {name}, with {style} operands and seed {seed}")
                raise


def test_twins_agree(run):
    compare_all(run, "core", ("random", "edges"))


@pytest.mark.slow
@pytest.mark.sample("gcc|cortex-m4")
def test_twins_agree_at_the_extremes(run):
    compare_all(run, "core", first_seed=2)


@pytest.mark.slow
@pytest.mark.parametrize("where", ["gcc", *CORES])
def test_twins_of_more_options_and_sets_agree(where):
    compare_all(catalogue.runner("more", where), "more")


@pytest.mark.slow
def test_twins_agree_under_clang_on_the_host():
    compare_all(catalogue.runner("core", "clang", "-O1"), "core", ("random", "ends"))


def test_a_wrong_twin_is_noticed():
    [(call, p), *_] = catalogue.named("low_bits")
    run = runners.Core(
        [call], "cortex-m4", edit=lambda c: c.replace("nearest), 3)", "nearest), 1)")
    )
    with pytest.raises(AssertionError, match="result"):
        compare(run, call, p, Draw(call, p, 0).values())


def test_the_catalogue_has_every_kernel():
    called = {call.kernel.name for call, _ in catalogue.calls("core").values()}
    called |= {call.kernel.name for call, _ in catalogue.calls("more").values()}
    modules = (arithmetic, hashing, keccak, lanes, rounding, sampling, schoolbook)
    declared = {
        each.name
        for module in modules
        for each in vars(module).values()
        if isinstance(each, Kernel)
    }
    assert declared - called == {"challenge_is_well_formed"}


def test_the_catalogue_has_every_width_and_window():
    seen = {}
    for call, _ in [*catalogue.calls("core").values(), *catalogue.calls("more").values()]:
        for name in call.kernel.touched:
            storage = format_of(call, name)
            seen.setdefault(type(storage), set()).add(storage.constants)

    def firsts(kind):
        return {constants[0] for constants in seen[kind]}

    def choices(p, name):
        return next(each for each in ML_DSA.options if each.name == name).choices(p)

    p = parameters("ML-DSA-44")
    assert firsts(formats.Spectrum) == firsts(formats.Coefficients) == set(choices(p, "w_bits"))
    assert firsts(formats.SpectrumWindow) == set(choices(p, "window")) - {256}
    assert {count for _, count in seen[formats.Integers]} == set(choices(p, "product_window"))
    assert firsts(formats.Integers) == {16, 32}
    assert firsts(lanes.LaneTable) == {8, 16}
    assert firsts(formats.Low) >= {19, 20, 24, 32}
    assert firsts(formats.Packed) >= {3, 4, 10, 13, 18, 20}
    assert {modulus for _, modulus in seen[products.Transformed]} == {0, 257, 769}


@pytest.mark.parametrize("core", CORES)
def test_stack_stays_small_and_no_library_is_called(core):
    run = catalogue.runner("core", core)
    for name, (call, p) in catalogue.calls("core").items():
        compare(run, call, p, Draw(call, p, 0).values())
        assert run.run.stack_bytes <= (192 if core == "cortex-m4" else 224), name
    names = [function.name for function in run.machine.image.functions]
    assert not [name for name in names if name.startswith(("__", "mem"))]
