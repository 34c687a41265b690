"""C arrays, and the vectors that the repository keeps."""

import subprocess
from dataclasses import replace

import pytest
from support import ROOT, need

from dilithium_lab.vectors import c_header, edge_cases, kat_cases, operation_pairs, steps
from dilithium_lab.vectors.bundle import bundle

MAIN = r"""
#include <stdio.h>
#include "edges.h"
#include "kat.h"
#include "steps.h"
#include "pairs.h"
static void show(lab_case_bytes b) {
    size_t i;
    if (!b.data) printf("absent");
    for (i = 0; i < b.size; i++) printf("%02x", b.data[i]);
    printf("|");
}
int main(void) {
    int i;
    for (i = 0; i < EDGES_SIGN_COUNT; i++) {
        show(edges_sign[i].message), show(edges_sign[i].context), show(edges_sign[i].rnd);
        show(edges_sign[i].signature), printf("%d\n", edges_sign[i].crafted);
    }
    for (i = 0; i < EDGES_VERIFY_COUNT; i++) printf("%d", edges_verify[i].valid);
    printf("\n%s\n%ld %ld", kat_keygen[0].label, (long)steps_t0[256], (long)pairs_case1_f[0]);
    return 0;
}
"""


@pytest.mark.parametrize("compiler", [("gcc", "-std=c99"), ("g++", "-xc++")], ids=lambda c: c[0])
def test_the_headers_compile_together_and_hold_the_cases(tmp_path, compiler):
    need(compiler[0])
    edges, kat, label = edge_cases("ML-DSA-44"), kat_cases("Dilithium2-r2", 1), '"\\ */ ??/ é'
    keygen = steps("ML-DSA-44", "keygen", bytes(32))
    files = {
        "edges.h": c_header(edges, "edges"),
        "kat.h": c_header(replace(kat, keygen=(replace(kat.keygen[0], label=label),)), "kat"),
        "steps.h": keygen.to_c("steps"),
        "pairs.h": operation_pairs("ML-DSA-44", "cs", method="kronecker").to_c("pairs"),
        "main.c": MAIN,
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    flags = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
    subprocess.run([*compiler, *flags, "main.c", "-o", "main"], cwd=tmp_path, check=True)
    printed = subprocess.run(tmp_path / "main", capture_output=True, check=True).stdout.decode()
    signing = [
        "".join(
            "absent|" if v is None else f"{v.hex()}|"
            for v in (c.message, c.context, c.rnd, c.signature)
        )
        + str(int(c.crafted))
        for c in edges.sign
    ]
    verdicts = "".join(str(int(case.valid)) for case in edges.verify)
    assert printed.splitlines() == [*signing, verdicts, label, f"{keygen['t0'][1, 0]} -2"]


def test_the_kept_vectors_are_current_and_small():
    folder = ROOT / "vectors"
    kept = {path.relative_to(folder).as_posix(): path for path in folder.glob("*/**/*.*")}
    fresh = bundle()
    stale = [
        name
        for name in kept | fresh
        if name not in kept or kept[name].read_text() != fresh.get(name)
    ]
    assert not stale, "run: dilithium-lab vectors bundle --out vectors/"
    assert sum(path.stat().st_size for path in kept.values()) < 3_000_000
