"""A whole ML-DSA in the habits of other people's C, and our own exports."""

import re
from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import pytest
from support import need

need("arm-none-eabi-gcc", "clang", "cc", modules=["unicorn"])

import dilithium_lab as lab  # noqa: E402
from allocator.placement.shapes import pieces_of  # noqa: E402
from dilithium_lab.engine.measure import exports  # noqa: E402
from dilithium_lab.engine.toolchain import Toolchain  # noqa: E402
from dilithium_lab.engine.trace import Roles, Tracer  # noqa: E402
from dilithium_lab.engine.trace.folding import MAX_ROWS  # noqa: E402
from dilithium_lab.engine.trace.outline import Outline  # noqa: E402
from dilithium_lab.engine.trace.variables import group  # noqa: E402
from dilithium_lab.mldsa import samples  # noqa: E402
from dilithium_lab.mldsa.scheme import ML_DSA  # noqa: E402
from dilithium_lab.tracing import inputs  # noqa: E402
from dilithium_lab.tracing.tracing import _sign  # noqa: E402

pytestmark = pytest.mark.slow
BUILDS = [
    ("gcc", "-O3 -g"),
    ("gcc", "-Os -gdwarf-4 -flto"),
    ("clang", "-O2 -g"),
    ("gcc", "-O2 -g", 44, "rv32imc"),
]


@pytest.fixture(scope="module", params=BUILDS, ids=lambda build: " ".join(map(str, build)))
def built(request, builds):
    if "rv32imc" in request.param:
        need("riscv64-unknown-elf-gcc")
    elf = builds.ml_dsa(*request.param)
    return elf, lab.trace(elf, time_limit=0.1)


@pytest.mark.sample("clang|rv32")
def test_the_figures_agree_with_measure(built):
    elf, result = built
    measured = lab.measure(elf, messages=[b"m"])
    for each in result.operations:
        assert each.ram_bytes == measured.operation(each.operation).ram_bytes
        assert each.live_bytes <= each.arena_bytes < each.ram_bytes
        assert (each.notes, each.unwritten_reads, each.heap_bytes) == ((), (), 208)
        assert len(each.plan.problem.steps) <= MAX_ROWS
        assert each.variable("mat").size == each.variable("mat").live_bytes == 16 * 1024
    assert result.operation("verify").variable("h").used_bits == 1


def test_signing_reaches_each_rejection(built):
    never_ran = built[1].operation("sign").never_ran
    assert "refuse_context" in never_ran.called
    assert not [name for name in never_ran.called + never_ran.other if name.startswith("reject")]


def test_secrets_are_named_and_public_values_are_not(built):
    def left(operation):
        found = built[1].operation(operation).secrets_left
        return {name.rpartition(".")[2] for name, kind, size in found if size >= 64}

    assert {"s1", "s2", "t0", "y", "w0", "mask_seed"} <= left("sign")
    assert not left("sign") & {"mat", "z", "h", "c", "w1", "mu", "rho"}
    assert {"s1", "s1_hat", "s2", "t0", "seeds"} <= left("keygen")
    assert not left("keygen") & {"mat", "t1"}
    assert built[1].operation("verify").secrets_left is None


def test_each_operation_gets_a_folder_and_a_page(builds, tmp_path):
    result = lab.trace(builds.ml_dsa("gcc", "-O3 -g"), only=["sign", "verify"], time_limit=0)
    result.save(tmp_path)
    assert (tmp_path / "plan.json").read_text() == (tmp_path / "sign/plan.json").read_text()
    assert (tmp_path / "verify/lifetimes.csv").exists()
    height = re.search(r'height="([\d.]+)pt"', (tmp_path / "lifetimes.svg").read_text())
    assert float(height[1]) < 842  # A4


@pytest.mark.parametrize("name", lab.SETS)
def test_every_set_has_inputs_for_each_rejection(name):
    p = lab.SETS[name]
    found = inputs.signings(p, lab.scheme(p).keygen(bytes(p.seed_bytes))[1], may_craft=True)
    assert {reason for each in found for reason in each.reaches} == set(
        inputs.reachable_rejections(p)
    )
    assert not found[0].crafted


def steps_by_line(source, operation, steps):
    """The export's C has a comment above each step's call, with numbers in place of names."""
    lines = source.split("\n")
    start = next(n for n, line in enumerate(lines) if f"_{operation}_schedule(" in line)
    end = lines.index("}", start)
    comments = [n for n in range(start, end) if re.fullmatch(r" */\* .*[^.] \*/", lines[n])]
    calls = [step for step in steps if not re.match(r"(reject: )?for ", step.text)]
    spans = zip(pairwise([*comments, end]), calls, strict=True)
    return {n + 1: step for span, step in spans for n in range(*span)}


def traced_uses(folder, operation, plan):
    """Each (step, first byte, end) at which a part of the arena is alive or written."""
    manifest = exports.read_manifest(folder)
    tracer = Tracer(exports.build_export(folder, manifest, Toolchain(cflags="-g")))
    (subject,) = exports.exported_sets(tracer, manifest, ML_DSA, 10**9)
    p = subject.parameters
    if operation == "sign":
        signings = inputs.signings(p, samples.keys(p)[1], may_craft=True)
        calls = [samples.signing(p, each.message, each.sk) for each in signings]
    else:
        calls = ML_DSA.operation(operation).samples(p)
    cuts = [plan.offsets[b.id] + end for b in plan.problem.buffers for end in (0, b.size)]
    with tracer.record(f"lab_{operation}", Roles(arenas={"arena": cuts})) as recording:
        for given in calls:
            subject.call(operation, given)
    steps = steps_by_line((folder / "lab.c").read_text(), operation, plan.problem.steps)
    outline, uses = Outline(recording), set()
    parts = [each for each in group(recording).values() if each.kind == "arena"]
    for position in range(1, len(outline.addresses)):
        lines = map(tracer.platform.debug.line_at, outline.callers(position))
        at = [steps.get(line.number) for line in lines if line and line.path.endswith("/lab.c")]
        for step in filter(None, at):
            for part in (each for each in parts if each.positions >> position & 1):
                start = int(part.name.partition("+")[2])
                uses.add((step, start, start + part.size))
    return uses


def outside(uses, buffers, offsets):
    pieces = [piece for buffer in buffers for piece in pieces_of(buffer, offsets[buffer.id])]
    return [
        (step.text, start)
        for step, start, stop in uses
        if not any(
            p.lower < step.upper and step.lower < p.upper and p.start <= start and stop <= p.stop
            for p in pieces
        )
    ]


@pytest.mark.sample("ML-DSA-44")
@pytest.mark.parametrize("operation", ["keygen", "sign", "verify"])
@pytest.mark.parametrize("name", ["ML-DSA-44", "ML-DSA-87"])
def test_an_exports_traced_lifetimes_lie_inside_the_planned_ones(tmp_path, name, operation):
    lab.export(name, tmp_path)
    options = exports.read_manifest(tmp_path).sets[0].operations[operation].options
    plan = lab.plan(name, operation, options=options)
    uses, buffers = traced_uses(tmp_path, operation, plan), plan.problem.buffers
    assert len({step for step, _, _ in uses}) > len(plan.problem.steps) // 2
    assert outside(uses, buffers, plan.offsets) == []
    largest = max(buffers, key=lambda each: each.size * (each.upper - each.lower))
    short = [replace(b, upper=b.lower + 1, gaps=()) if b is largest else b for b in buffers]
    assert outside(uses, short, plan.offsets)


def test_an_export_reads_nothing_unwritten_and_leaves_no_secret(tmp_path):
    lab.export("ML-DSA-44", tmp_path)
    for each in lab.trace(tmp_path).operations:
        assert not each.unwritten_reads
        assert not each.secrets_left
        assert each.live_bytes <= each.arena_bytes <= each.ram_bytes


@pytest.mark.sample("expanded")
@pytest.mark.parametrize("key_format", ["seed", "expanded"])
def test_a_signer_with_another_key_format_is_traced(tmp_path, key_format):
    lab.export("ML-DSA-65", tmp_path, only=["sign"], key_format=key_format)
    signing = lab.trace(tmp_path, only="sign").operation()
    assert (signing.notes, signing.unwritten_reads, signing.secrets_left) == ((), (), ())
    assert signing.variable("arena").secret
    assert "hints" in " ".join(signing.inputs)


def test_a_randomised_signer_of_round_3_gets_inputs_for_its_own_paths():
    p = lab.SETS["Dilithium3"]

    def call(_operation, given):
        drawn = {**given, "rnd": bytes(p.rnd_bytes)}
        return SimpleNamespace(outputs=samples.sign_oracle(p, **drawn), inputs=drawn)

    entries = {"sign": SimpleNamespace(options={})}
    given, notes, right = _sign(
        SimpleNamespace(), SimpleNamespace(parameters=p, entries=entries, call=call)
    )
    assert (given[0], notes, right) == ("a first message", [], True)
