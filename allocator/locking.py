"""Let one process at a time write into a folder."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from allocator.errors import InputError

LOCK = ".dilithium-lab.lock"
PATIENCE = 60.0
"""Seconds to wait for another writer. It holds the folder only while it writes finished files."""

_PAUSE = 0.01


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for the folder, and hold it.

    `flock` on the folder leaves nothing behind, even if we are killed. Windows and some network
    file systems lack it, and there the lock is a file that only one process can create.
    """
    deadline = time.monotonic() + PATIENCE
    marker = None
    try:
        handle = _flock(folder, deadline)
    except (ImportError, OSError):
        marker = folder / LOCK
        handle = _create(marker, deadline)
    try:
        yield
    finally:
        os.close(handle)
        if marker and not hasattr(os, "O_TEMPORARY"):
            marker.unlink(missing_ok=True)


def _flock(folder: Path, deadline: float) -> int:
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    try:
        while True:
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return handle
            except BlockingIOError:
                _wait(deadline, folder, "run this again when it has finished")
    except BaseException:
        os.close(handle)
        raise


def _create(marker: Path, deadline: float) -> int:
    # With this flag, Windows deletes the file when it is closed or its process dies.
    temporary = getattr(os, "O_TEMPORARY", 0)
    while True:
        try:
            return os.open(marker, os.O_CREAT | os.O_EXCL | os.O_WRONLY | temporary, 0o666)
        except FileExistsError:
            pass
        except PermissionError:
            # Windows also says this of a file that it is just deleting.
            if not temporary or time.monotonic() > deadline:
                raise
        _wait(deadline, marker.parent, f"if none is running, delete {marker.name} there")


def _wait(deadline: float, folder: Path, way_out: str) -> None:
    if time.monotonic() > deadline:
        raise InputError(f"another command is writing to {str(folder)!r}; {way_out}")
    time.sleep(_PAUSE)
