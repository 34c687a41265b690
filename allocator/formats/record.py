"""plan.json: a whole plan, to be opened again."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import msgspec

from allocator.errors import InputError
from allocator.problem import Buffer, Placement, Problem, Profile
from allocator.text import read_text

FORMAT_VERSION = 1

_MAX_BYTES = 256 << 20
_DEFAULTS = {field.name: field.default for field in fields(Buffer)}
_encode = json.JSONEncoder(ensure_ascii=False).encode


def to_json(
    problem: Problem, placement: Placement, about: Mapping[str, Any], profile: Profile
) -> str:
    """The text of plan.json, with a line for each buffer and step, so that plans diff well."""
    described = _plain(problem)
    described["buffers"] = [
        {key: value for key, value in buffer.items() if value != _DEFAULTS[key]}
        for buffer in described["buffers"]
    ]
    document = {
        "format_version": FORMAT_VERSION,
        "about": json.loads(json.dumps(dict(about))),
        "optimal": bool(placement.optimal),
        **_plain(placement),
        "problem": described,
        "profile": _plain(profile),
    }
    return _format(document | {"sha256": _digest(document)}, 0) + "\n"


def read_json(path: str | os.PathLike[str]) -> tuple[Problem, Placement, dict[str, Any], Profile]:
    """The arguments of `to_json`, from a file that is as it wrote it."""
    name = repr(os.fspath(path))
    text = read_text(path, max_bytes=_MAX_BYTES)
    try:
        document = json.loads(text)
        _check_version(document, name)
        # The checker can find overlaps again, but cannot tell that a size or a bound was changed.
        if document.pop("sha256", None) != _digest(document):
            raise InputError(
                f"{name} was changed after it was written; make the plan again, "
                "or edit lifetimes.csv and allocate that"
            )
        return (
            msgspec.convert(document.get("problem"), Problem),
            msgspec.convert(document, Placement),
            msgspec.convert(document.get("about"), dict[str, Any]),
            msgspec.convert(document.get("profile", {}), Profile),
        )
    except InputError:
        raise
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"{name} is damaged ({error}); make the plan again") from error


def _check_version(document: Any, name: str) -> None:
    version = document.get("format_version") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise InputError(f"{name} is not a plan; give a plan.json that --out wrote")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{name} has format version {version}, and this release reads version "
            f"{FORMAT_VERSION}; upgrade to open it"
        )


def _plain(record: object) -> dict[str, Any]:
    def convert(value: Any) -> Any:
        # Read-only mappings, and numpy's numbers.
        return dict(value) if isinstance(value, Mapping) else value.item()

    plain: dict[str, Any] = msgspec.to_builtins(record, enc_hook=convert)
    return plain


def _digest(document: object) -> str:
    """Of the content, so that line ends, indentation and the order of keys may change."""
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()


def _format(value: Any, depth: int) -> str:
    if not value or depth > 2 or not isinstance(value, dict | list | tuple):
        return _encode(value)
    if isinstance(value, dict):
        items = [f"{_encode(key)}: {_format(item, depth + 1)}" for key, item in value.items()]
    else:
        items = [_encode(item) for item in value]
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    indent = "\n" + "  " * depth
    return f"{opening}{indent}  {f',{indent}  '.join(items)}{indent}{closing}"
