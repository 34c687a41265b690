"""The papers' figures beside ours.

Each module here with a function `rows() -> list[Row]` adds its rows. One whose name starts with a
paper's short name is run only when that paper is asked for.
"""

from dilithium_lab.reproduction.report import Reproduction, reproduce
from dilithium_lab.reproduction.row import Row

__all__ = ["Reproduction", "Row", "reproduce"]
