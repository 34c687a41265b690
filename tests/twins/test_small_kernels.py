"""The small forms of the kernels meet the same tests as the usual ones."""

import pytest
from support import EVERY_BUILD
from twins import catalogue, test_edge_cases
from twins.catalogue import SMALL, SMALL_ON_CORES
from twins.secrecy import leaks
from twins.test_twins import compare_all

pytestmark = pytest.mark.slow
PARTS = ["core", "more"][: 1 + EVERY_BUILD]

# Each edge case runs again here, on this module's fixtures.
globals().update(
    (name, test)
    for name, test in vars(test_edge_cases).items()
    if name.startswith("test_") and {"run", "stubbed"} & set(test.__code__.co_varnames[:1])
)


@pytest.fixture(scope="module", params=SMALL_ON_CORES, ids=" on ".join)
def run(request):
    form, core = request.param
    return catalogue.runner("core", core, form=form)


@pytest.fixture(scope="module", params=SMALL_ON_CORES, ids=" on ".join)
def stubbed(request):
    form, core = request.param
    return test_edge_cases.on_chosen_streams(core, catalogue.dialect_forms(form))


@pytest.mark.sample("smallest")
@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("form", SMALL)
def test_twins_agree_on_the_host(form, part):
    compare_all(catalogue.runner(part, "gcc", form=form), part)


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize(("form", "core"), SMALL_ON_CORES)
def test_twins_agree_on_a_core_and_no_secret_shows(form, core, part):
    run = catalogue.runner(part, core, form=form)
    compare_all(run, part, ["edges"])
    assert leaks(run, catalogue.calls(part), ["edges"]) == {}
