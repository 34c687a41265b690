"""Keep a plan's files out of an export's folder."""

import os
from pathlib import Path

from allocator.errors import InputError


def refuse_export_folder(folder: str | os.PathLike[str]) -> None:
    """Both have an arena.h, and the export's C builds only with its own."""
    if os.path.lexists(Path(folder, "export.json")):
        raise InputError(
            f"{os.fspath(folder)!r} holds an export, whose arena.h a plan would replace; "
            "choose another folder"
        )
