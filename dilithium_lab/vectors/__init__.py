"""Test vectors: known answers, ACVP, intermediate values and edge cases."""

from dilithium_lab.reading import read_key
from dilithium_lab.vectors.acvp import acvp_files, answer_acvp
from dilithium_lab.vectors.arena import arena_lines, compare_dumps
from dilithium_lab.vectors.c_arrays import c_header
from dilithium_lab.vectors.checking import check_files
from dilithium_lab.vectors.edges import edge_cases, rejection_examples
from dilithium_lab.vectors.intermediate import steps
from dilithium_lab.vectors.kat import kat_cases, kat_req, kat_rsp
from dilithium_lab.vectors.key_arrays import key_header
from dilithium_lab.vectors.operations import operation_pairs

__all__ = [
    "acvp_files",
    "answer_acvp",
    "arena_lines",
    "c_header",
    "check_files",
    "compare_dumps",
    "edge_cases",
    "kat_cases",
    "kat_req",
    "kat_rsp",
    "key_header",
    "operation_pairs",
    "read_key",
    "rejection_examples",
    "steps",
]
