"""Check users' files, of whichever kind they are."""

from contextlib import ExitStack

from allocator.errors import InputError
from dilithium_lab.spec.parameters import Parameters
from dilithium_lab.vectors.acvp_file import AcvpFile
from dilithium_lab.vectors.check_acvp import check_acvp
from dilithium_lab.vectors.check_rsp import check_rsp
from dilithium_lab.vectors.reading import FilePath, open_text
from dilithium_lab.vectors.report import Report


def check_files(
    *paths: FilePath,
    parameter_set: str | Parameters | None = None,
    randomized: bool | None = None,
    count: int | None = None,
) -> list[Report]:
    """A report for each .rsp file, and for each pair of an ACVP prompt and its response.

    A .rsp file's set and signing mode are worked out unless given, and `count` is the number of
    records that it must have.
    """
    reports: list[Report] = []
    with ExitStack() as stack:
        pair: list[AcvpFile] = []
        for path in paths:
            file = stack.enter_context(open_text(path))
            if file.first_character() not in ("[", "{"):
                reports.append(check_rsp(file, parameter_set, randomized, count))
                continue
            if (parameter_set, randomized, count) != (None, None, None):
                raise InputError("an ACVP prompt names its own set, mode and count; give none")
            pair.append(AcvpFile(file))
            if len(pair) == 2:
                reports.append(check_acvp(*sorted(pair, key=_promptness, reverse=True)))
                pair = []
        if pair:
            raise InputError(f"{pair[0].name} is half a pair; give an ACVP prompt and its response")
    return reports


def _promptness(file: AcvpFile) -> int:
    """A prompt says more about its groups than a response does."""
    return max(len(group) for vector_set in file.sets for group in vector_set["testGroups"])
