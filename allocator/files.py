"""Write results whole or not at all, and never over somebody else's file.

Several of our formats have no room for a marker, and a marker would survive a user's edit. So
each output folder holds a small ledger with the digests of what we wrote there.
"""

import errno
import hashlib
import json
import os
import secrets
from collections.abc import Callable, Mapping
from pathlib import Path

from allocator.errors import InputError
from allocator.locking import locked

LEDGER = ".dilithium-lab.json"


def write_files(
    folder: str | os.PathLike[str],
    files: Mapping[str, str | bytes],
    *,
    prune: bool | Callable[[str], object] = False,
) -> list[Path]:
    """Write `files` (relative name to content) into `folder`, and return their paths.

    Nothing is written if one of them would replace a file that we did not write, or that has been
    edited since. With `prune`, our earlier files that are not among `files` are removed, for
    folders that are used as a whole (`cc *.c`); a function chooses them by name. Writers to one
    folder take turns, so that it ends up with the whole set of the last.
    """
    root = Path(folder)
    contents = {
        name: data.encode() if isinstance(data, str) else data for name, data in files.items()
    }
    try:
        root.mkdir(parents=True, exist_ok=True)
        with locked(root):
            _update(root, contents, prune if callable(prune) else lambda _: prune)
    except OSError as error:
        remedy = way_out(error, "choose another folder")
        raise InputError(f"cannot write to {str(root)!r}: {error.strerror}; {remedy}") from error
    return [root / name for name in contents]


def write_file(path: str | os.PathLike[str], content: str | bytes) -> Path:
    """Write one file, under the rules of `write_files`."""
    path = Path(path)
    return write_files(path.parent, {path.name: content})[0]


def way_out(error: OSError, otherwise: str) -> str:
    """What a user can do about a failure of the system."""
    remedies = {
        errno.EFBIG: "raise the limit on the size of files (ulimit -f)",
        errno.EMFILE: "raise the limit on open files (ulimit -n)",
        errno.ENOSPC: "free some space",
        errno.EDQUOT: "free some space",
    }
    return remedies.get(error.errno or 0, otherwise)


def _update(root: Path, contents: dict[str, bytes], pruned: Callable[[str], object]) -> None:
    ledger = _read_ledger(root)
    for name, data in contents.items():
        _refuse_foreign(root / name, {*ledger.get(name, []), _digest(data)})
    stale = [name for name in ledger if name not in contents and pruned(name)]
    for name in stale:
        _refuse_foreign(root / name, set(ledger[name]))
    _replace_all(root, contents, ledger)
    for name in stale:
        (root / name).unlink(missing_ok=True)
        del ledger[name]
    ledger |= {name: [_digest(data)] for name, data in contents.items()}
    _write_ledger(root, ledger)


def _replace_all(root: Path, contents: dict[str, bytes], ledger: dict[str, list[str]]) -> None:
    drafts = {name: _draft_path(root / name) for name in contents}
    try:
        for name, draft in drafts.items():
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(contents[name])
        # Old and new digests both count as ours until the end, so an interrupted run can be rerun.
        both = {name: [*ledger.get(name, []), _digest(data)] for name, data in contents.items()}
        _write_ledger(root, ledger | both)
        for name, draft in drafts.items():
            draft.replace(root / name)
    finally:
        for draft in drafts.values():
            if draft.exists():
                draft.unlink()


def _refuse_foreign(path: Path, digests: set[str]) -> None:
    if not os.path.lexists(path):
        return
    if path.is_symlink() or not path.is_file() or _digest(path.read_bytes()) not in digests:
        raise InputError(
            f"{str(path)!r} is not a file that we wrote, or was edited since; "
            "move it away or choose another folder"
        )


def _read_ledger(root: Path) -> dict[str, list[str]]:
    path = root / LEDGER
    if not path.exists():
        return {}
    try:
        ledger = {
            name: list(digests) for name, digests in json.loads(path.read_bytes())["sha256"].items()
        }
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{str(path)!r} is damaged; delete it or choose another folder") from error
    return {
        name: digests
        for name, digests in ledger.items()
        if not Path(name).is_absolute() and ".." not in Path(name).parts
    }


def _write_ledger(root: Path, ledger: dict[str, list[str]]) -> None:
    draft = _draft_path(root / LEDGER)
    try:
        draft.write_bytes(json.dumps({"sha256": ledger}, indent=1, sort_keys=True).encode() + b"\n")
        draft.replace(root / LEDGER)
    finally:
        draft.unlink(missing_ok=True)


def _draft_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
