"""Keep plans and exports out of each other's folders."""

import os
from pathlib import Path

from allocator.errors import InputError

MANIFEST = "export.json"


def refuse_export_folder(folder: str | os.PathLike[str]) -> None:
    """Both have an arena.h, and the export's C builds only with its own."""
    if os.path.lexists(Path(folder, MANIFEST)):
        raise InputError(
            f"{os.fspath(folder)!r} holds an export, whose arena.h a plan would replace; "
            "choose another folder"
        )


def refuse_plan_folder(folder: str | os.PathLike[str]) -> None:
    if os.path.lexists(Path(folder, "plan.json")):
        raise InputError(
            f"{os.fspath(folder)!r} holds a plan, whose arena.h an export would replace; "
            "choose another folder"
        )
