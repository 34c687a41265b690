"""The ML-KEM example as a user meets it: its imports, its answers, its commands and its budgets."""

import ast
import csv
import importlib
import itertools
import random
import shutil
import sys

import pytest
from support import ROOT, need, shared

import dilithium_lab as lab
from dilithium_lab.engine import load_scheme

need(modules=["kyber_py"])

from kyber_py import ml_kem  # noqa: E402

FOLDER = ROOT / "examples/ml_kem"
SCHEME = load_scheme(FOLDER)
PUBLIC = ("dilithium_lab", "dilithium_lab.engine", "dilithium_lab.keccak", "allocator.program")
each_set = pytest.mark.parametrize("p", SCHEME.sets, ids=lambda p: p.name)


def private_names(source):
    """What a module imports beside public names, numpy, the standard library and its siblings."""
    free = {"numpy", *sys.stdlib_module_names} - {"importlib"}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (x.name for x in node.names if x.name.partition(".")[0] not in free)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            if node.module.partition(".")[0] not in free:
                offered = (
                    importlib.import_module(node.module).__all__ if node.module in PUBLIC else ()
                )
                yield from (f"{node.module}.{x.name}" for x in node.names if x.name not in offered)
        elif isinstance(node, ast.Attribute) and node.attr.startswith("_"):
            own = ast.unparse(node.value) in ("self", "super()")
            yield from () if own else [ast.unparse(node)]


def test_it_uses_only_public_names():
    sources = [path.read_text("utf-8") for path in FOLDER.glob("*.py")]
    assert len(sources) > 1
    assert [name for source in sources for name in private_names(source)] == []


@pytest.mark.parametrize(
    "line",
    [
        "from dilithium_lab.engine.task import Task",
        "from dilithium_lab.engine import jobs",
        "import dilithium_lab.kernels",
        "from kyber_py import ml_kem",
        "ref._region",
    ],
)
def test_a_private_name_is_noticed(line):
    assert list(private_names(line))


def plan(p, operation, **options):
    return lab.plan(p.name, operation, options=options, scheme=SCHEME)


@each_set
def test_the_oracle_and_the_plans_match_kyber_py(p):
    peer, draw = getattr(ml_kem, p.name.replace("-", "_")), random.Random(p.k)
    keygen, encaps, decaps = (each.oracle for each in SCHEME.operations)
    for options in ({}, {"ntt_cache": "all"}, {"ntt_cache": 1, "cache_bits": 12, "noise_cache": 1}):
        seed, m = draw.randbytes(64), draw.randbytes(32)
        ek, dk = peer.key_derive(seed)
        assert plan(p, "keygen").run(seed) == tuple(keygen(p, seed).values()) == (ek, dk)
        secret, ct = peer._encaps_internal(ek, m)
        assert plan(p, "encaps", **options).run(ek, m) == (ct, secret)
        assert encaps(p, ek, m) == {"ct": ct, "secret": secret}
        for c in (ct, bytes([ct[0] ^ 1]) + ct[1:]):
            right = peer.decaps(dk, c)
            assert plan(p, "decaps", **options).run(c, dk) == decaps(p, c, dk)["secret"] == right
            assert (right == secret) == (c == ct)


@pytest.mark.parametrize(("operation", "reason"), [("encaps", "modulus"), ("decaps", "hash")])
def test_a_plan_refuses_a_bad_key(operation, reason):
    p = SCHEME.sets[0]
    *_, bad = SCHEME.operation(operation).samples(p)
    with pytest.raises(lab.NegativeAnswer, match=reason):
        plan(p, operation).run(**bad)


@pytest.mark.slow
def test_a_copy_works_with_each_command(cli, tmp_path, monkeypatch):
    need("arm-none-eabi-gcc", "gcc", modules=["unicorn"])
    shutil.copytree(FOLDER, tmp_path / "my kem", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.chdir(tmp_path)
    for command, said in (
        ("plan ML-KEM-512 decaps --ram 1664", "the plan is optimal"),
        ("explore ML-KEM-512 decaps --check", "pqm4 m4fstack"),
        ("export ML-KEM-512 --prefix kem --ram 1664 --out c", "decaps"),
        ("measure c", "Every result matches"),
    ):
        result = cli(*command.split(), "--from", "my kem")
        assert result.status == 0, result.err
        assert said in result.out
    header = " ".join((tmp_path / "c/kem.h").read_text().split())
    for declaration in (
        "int kem_keygen(uint8_t *ek, uint8_t *dk, const uint8_t seed[64], void *arena);",
        "int kem_encaps(uint8_t *ct, uint8_t secret[32], const uint8_t *ek, const uint8_t m[32], "
        "void *arena);",
        "int kem_decaps(uint8_t secret[32], const uint8_t *ct, const uint8_t *dk, void *arena);",
        *(f"#define KEM_{name}_ARENA_BYTES" for name in ("KEYGEN", "ENCAPS", "DECAPS")),
    ):
        assert declaration in header


@pytest.mark.slow
@pytest.mark.sample("768")
@each_set
@pytest.mark.parametrize(("ram", "ratio"), [(1664, 2.0), (None, 1.3)])
def test_decapsulation_keeps_its_budget_and_its_pace_beside_m4fstack(p, ram, ratio, tmp_path):
    need("arm-none-eabi-gcc", modules=["unicorn"])
    peer = SCHEME.peers(p, "decaps", "cortex-m4")[0]
    assert peer.name == "pqm4 m4fstack"
    lab.export(p.name, tmp_path, only="decaps", ram=ram or peer.ram_bytes, scheme=SCHEME)
    [measured] = lab.measure(tmp_path, scheme=SCHEME).operations
    assert measured.ram_bytes <= (ram or peer.ram_bytes)
    assert measured.max_instructions <= ratio * peer.instructions


@pytest.mark.slow
@each_set
def test_each_operation_fits_1664_bytes(p):
    """The model's RAM is a bound, and an export is held to its budget when it is built."""
    need("arm-none-eabi-gcc", modules=["unicorn"])
    for operation in SCHEME.operation_names:
        assert lab.plan(p.name, operation, ram=1664, scheme=SCHEME).estimate().ram_bytes <= 1664


def test_the_peers_figures_are_those_of_the_baselines():
    with shared("baselines/small.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["parameter_set"].startswith("ML-KEM")]
    names = {"keypair": "keygen", "enc": "encaps", "dec": "decaps"}
    assert rows
    for row in rows:
        p, operation = SCHEME.parameter_set(row["parameter_set"]), names[row["operation"]]
        name = row["implementation"].removesuffix(" clean")
        figures = int(row["ram_bytes"]), int(row["instructions"])
        assert (name, *figures) in [each[:3] for each in SCHEME.peers(p, operation, row["cpu"])]


@pytest.mark.slow
def test_the_front_is_within_a_percent_of_every_choice():
    need("arm-none-eabi-gcc", modules=["unicorn"])
    p = SCHEME.sets[1]
    names = [option.name for option in SCHEME.options]
    front = list(lab.explore(p.name, "decaps", scheme=SCHEME))
    assert len(front) >= 5
    for values in itertools.product(*(option.choices(p) for option in SCHEME.options)):
        cost = plan(p, "decaps", **dict(zip(names, values, strict=True))).estimate("cortex-m4")
        best = min(point.instructions for point in front if point.ram_bytes <= cost.ram_bytes)
        assert best <= 1.01 * cost.instructions
