"""The kernel instances that real programs call, over a spread of sets and options."""

from functools import cache
from itertools import product

from support import CORES, EVERY_BUILD, OPERATIONS, OTHER_CORES
from twins import runners

from dilithium_lab.engine.c.library import Dialect
from dilithium_lab.engine.c.twins import instance
from dilithium_lab.engine.targets import TARGETS, target
from dilithium_lab.engine.task import Task
from dilithium_lab.mldsa.forms import FORMS, LADDER
from dilithium_lab.mldsa.scheme import ML_DSA
from dilithium_lab.spec.parameters import Q, custom_parameters, parameters

# Between them, these have each value of each form.
SOME_SMALL = [
    "round bytes table loops",
    "loops bytes powers smallest",
    "round bytes products runtime",
]
SMALL = [" ".join(each.values()) for each in LADDER] if EVERY_BUILD else SOME_SMALL
SMALL_ON_CORES = [
    *(product(SMALL, (*CORES, *OTHER_CORES)) if EVERY_BUILD else zip(SMALL, CORES, strict=True))
]

_LOW_RAM = {"rows": 1, "keep": 0, "y": "packed", "cs": "lanes", "ct": "lanes"}

# Between them, these reach each kernel, and each width of each format.
CORE = [
    ("ML-DSA-44", "brs22", {}),
    ("ML-DSA-65", "brs22", _LOW_RAM | {"window": 32, "product_window": 32, "w0": "compact"}),
    ("ML-DSA-44", "reference", {"w1": "signature", "a_bits": 23, "cs": "ntt24"}),
    ("Dilithium3", "brs22", {"ct": "kronecker", "key_format": "seed", "keep": 2}),
    ("ML-DSA-44", "brs22", {"w_bits": 23, "window": 64, "product_window": 64, "cs": "lanes"}),
    ("ML-DSA-44", "brs22", {"rows": 1, "keep": 0, "shortlist": "on", "y_bits": 24}),
    ("ML-DSA-44", "brs22", {"batch": 2}),
]
_MORE_OPTIONS = [
    ("brs22", {}),
    ("reference", {"cache_bits": 24, "a_bits": 24}),
    ("gks21-stream", {"cs": "kronecker", "ct": "kronecker", "w0": "compact", "rows": 1}),
    ("brs22", _LOW_RAM | {"window": 16, "product_window": 16, "w_bits": 32}),
    ("brs22", {"window": 128, "product_window": 128, "cs": "schoolbook", "w1": "signature"}),
    ("brs22", {"w_bits": 23, "vector_cache": 1, "cache_bits": 23, "a_cache": 1, "ct": "lanes"}),
    ("brs22", {"cs": "schoolbook", "ct": "ntt", "t0_cache": 1, "cache_bits": 23}),
    ("brs22", _LOW_RAM | {"window": 32, "product_window": 16, "w_bits": 23, "shortlist": "on"}),
    ("brs22", {"batch": 3, "w_bits": 23}),
]
_CUSTOM = [
    custom_parameters(3, 15, 4, 64, 2**20, (Q - 1) // 6, 255, name="wide"),
    custom_parameters(2, 2, 2, 7, 2**14, (Q - 1) // 2046, 9, name="narrow", c_tilde_bytes=17),
]
MORE = [
    *(
        (name, strategy, options)
        for name in ("ML-DSA-44", "ML-DSA-65")
        for strategy, options in _MORE_OPTIONS
    ),
    ("ML-DSA-87", "brs22", {}),
    ("ML-DSA-87", "brs22", _LOW_RAM | {"window": 64, "product_window": 64}),
    *(
        (p, "gks21-stream", options)
        for p in _CUSTOM
        for options in (
            {"cs": "lanes", "ct": "lanes", "product_window": 32, "w0": "compact", "w_bits": 24},
            {"cs": "kronecker", "ct": "schoolbook", "product_window": 16, "window": 16},
        )
    ),
]


def calls_of(builds):
    """One call for each instance, with its set, by name. The Cortex-M3 has the most instances."""
    found = {}
    for name, strategy, options in builds:
        p = parameters(name)
        for operation in OPERATIONS:
            task = Task(ML_DSA, p, ML_DSA.operation(operation))
            for call in task.record(task.resolve(strategy, options)).calls:
                found.setdefault(instance(call, Dialect(target("cortex-m3"))).name, (call, p))
    return found


@cache
def calls(part):
    """The instances of `CORE`, or with "more" those that only `MORE` has."""
    if part == "core":
        return calls_of(CORE)
    return {name: each for name, each in calls_of(MORE).items() if name not in calls("core")}


def named(*kernels, part="core"):
    """Each (call, set) of these kernels. There must be some."""
    found = [(call, p) for call, p in calls(part).values() if call.kernel.name in kernels]
    assert {call.kernel.name for call, _ in found} == set(kernels)
    return found


@cache
def runner(part, where, *flags, form=""):
    """`where` is a target, or a compiler of the host. `form` is one of `SMALL`."""
    chosen = [call for call, _ in calls(part).values()]
    if where in TARGETS:
        return runners.Core(chosen, where, flags, forms=dialect_forms(form))
    return runners.Host(chosen, where, *flags, forms=dialect_forms(form))


def form_options(form):
    return dict(zip((option.name for option in FORMS), form.split(), strict=bool(form)))


def dialect_forms(form):
    defaults = {option.name: option.values[0] for option in FORMS}
    return tuple(each for each in form_options(form).items() if each not in defaults.items())
