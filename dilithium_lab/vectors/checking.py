"""Check users' files, of whichever kind they are."""

import re
from contextlib import ExitStack

from allocator.errors import InputError
from dilithium_lab.spec.parameters import Parameters
from dilithium_lab.vectors.acvp_file import AcvpFile
from dilithium_lab.vectors.check_acvp import check_acvp
from dilithium_lab.vectors.check_rsp import Pins, check_rsp
from dilithium_lab.vectors.reading import FilePath, TextFile, open_text
from dilithium_lab.vectors.report import Report

# For each mode, a field that only a prompt has, and one that only a response has.
_WHOLE = ({"seed", "pk"}, {"sk", "signature"}, {"seed", "signature"}, {"signature", "testPassed"})


def check_files(
    *paths: FilePath,
    parameter_set: str | Parameters | None = None,
    randomized: bool | None = None,
    count: int | None = None,
    interface: str | None = None,
) -> list[Report]:
    """A report for each .rsp file, and for each ACVP prompt with its response, in one file or two.

    A .rsp file's set, signing mode and interface ("pure", "internal" or the name of a pre-hash) are
    worked out unless given, and `count` is the number of records that it must have.
    """
    pins = Pins(parameter_set, randomized, interface, count)
    reports: list[Report] = []
    with ExitStack() as stack:
        texts = [stack.enter_context(open_text(path)) for path in paths]
        files = [AcvpFile(text) if _is_json(text) else text for text in texts]
        while files:
            file = files.pop(0)
            if isinstance(file, TextFile):
                reports.append(check_rsp(file, pins))
                continue
            if pins != Pins():
                raise InputError("an ACVP prompt names its own set, mode and count; give none")
            others = [other for other in files if isinstance(other, AcvpFile)]
            halves = [other for other in others if not _is_whole(other)]
            # A whole file stands alone, unless the next would be left without a partner.
            if _is_whole(file) and not (len(halves) % 2 and others[0] is halves[0]):
                reports.append(check_acvp(file, file))
            elif others:
                files.remove(others[0])
                pair = sorted([file, others[0]], key=_promptness, reverse=True)
                reports.append(check_acvp(*pair))
            else:
                raise InputError(
                    f"{file.name} is half a pair; give an ACVP prompt and its response"
                )
    return reports


def _is_json(file: TextFile) -> bool:
    """A .rsp file may start with a bracket too, as in `[ML-DSA-44]`."""
    if file.first_character() not in "[{":
        return False
    file.rewind()
    return not re.match(rb"\s*\[\s*[A-Za-z]", file.read(4096))


def _is_whole(file: AcvpFile) -> bool:
    """ACVP's internalProjection.json has each test's inputs beside its answers."""
    set_index, group_index, test = next(file.tests())
    fields = file.sets[set_index]["testGroups"][group_index] | test
    return "parameterSet" in fields and any(names <= fields.keys() for names in _WHOLE)


def _promptness(file: AcvpFile) -> tuple[bool, bool, int]:
    """A prompt says more about its groups than a response does, and has no answers."""
    groups = [group for vector_set in file.sets for group in vector_set["testGroups"]]
    test = next(file.tests())[2]
    asks = "testPassed" not in test and bool(test.keys() & {"seed", "message", "mu"})
    return _is_whole(file) or asks, not _is_whole(file), max(map(len, groups))
