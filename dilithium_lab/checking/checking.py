"""From an export's folder to a report."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from tqdm import tqdm

from allocator.errors import InputError, choose
from dilithium_lab.checking.bench import CHECKS, Bench
from dilithium_lab.checking.report import Report, Result
from dilithium_lab.engine.emulator import Machine
from dilithium_lab.engine.export.stamp import generator
from dilithium_lab.engine.folders import MANIFEST
from dilithium_lab.engine.measure import exports
from dilithium_lab.engine.measure.examining import of_set
from dilithium_lab.engine.targets import Target
from dilithium_lab.engine.toolchain import Build, Toolchain
from dilithium_lab.mldsa.scheme import ML_DSA
from dilithium_lab.vectors.acvp import questions
from dilithium_lab.vectors.acvp_file import AcvpFile
from dilithium_lab.vectors.reading import FilePath, open_text


def check(
    folder: FilePath,
    prompts: FilePath | Iterable[FilePath] = (),
    *,
    target: str | Target | None = None,
    cc: str | None = None,
    cflags: str | Iterable[str] | None = None,
    set: str | None = None,
    only: str | Iterable[str] = (),
    progress: bool = False,
) -> Report:
    """Build an export of ML-DSA with `cc` and `cflags`, and check it on an emulated core.

    `prompts` are ACVP files to run through it too. `only` names some of "timing", "residue",
    "edges" and "acvp", and `set` one parameter set. `target` is the core, by default the export's.
    What is wrong with the code is in the report's `findings`, and raises nothing.
    """
    paths = [prompts] if isinstance(prompts, str | os.PathLike) else list(prompts)
    chosen = _chosen([only] if isinstance(only, str) else list(only), bool(paths))
    manifest = _manifest(Path(folder))
    sources = _sources(Path(folder), manifest)
    with ExitStack() as stack:
        asked = [AcvpFile(stack.enter_context(open_text(path))) for path in paths]
        bar = tqdm(desc="building", unit=" runs", leave=False, disable=None if progress else True)
        stack.enter_context(bar)

        def tick(title: str) -> None:
            bar.set_description(title, refresh=False)
            bar.update()

        toolchain = Toolchain(target or manifest.known_target, cc, cflags)
        with exports.explaining_errors(Path(folder), manifest, toolchain):
            build = built(sources, manifest.prefix, toolchain)
        subjects = of_set(exports.exported_sets(Machine(build), manifest, ML_DSA, 0), set)
        sets = {each.parameters: each.entries for each in subjects}
        bench = Bench(build, sets, manifest.prefix, tick)
        answers: list[Result] = []
        for prompt in asked:
            answers += (found := bench.ask(questions(prompt)))
            if not any(each.runs for each in found):
                reason = next(iter(found[0].not_run))
                raise InputError(
                    f"no test of {prompt.name} can be run, such as {found[0].set} "
                    f"{found[0].operation}: {reason}; give a prompt that fits the export"
                )
        results = (*bench.run(each for each in CHECKS if each in chosen), *answers)
    if not any(each.runs for each in results):
        raise InputError(f"this export has nothing for {' or '.join(chosen)}; leave out --only")
    listing = "".join(f"{_sha256(data)}  {name}\n" for name, data in sources.items())
    return Report(
        generator(),
        build.target,
        build.compiler,
        build.flags,
        tuple(sources),
        _sha256(os.fsencode(listing)),
        tuple(os.fspath(path) for path in paths),
        results,
    )


def built(sources: Mapping[str, bytes | str], prefix: str, toolchain: Toolchain) -> Build:
    """With every function of the header kept, as link-time optimisation needs to be told."""
    header = sources.get(f"{prefix}.h", "")
    text = header.decode(errors="replace") if isinstance(header, bytes) else header
    if not (functions := re.findall(rf"^(?:int|void) ({prefix}_\w+)\(", text, re.MULTILINE)):
        raise InputError(f"{prefix}.h is missing, or declares no function; export it again")
    return toolchain.build(sources, keep=functions)


def _chosen(only: list[str], has_prompts: bool) -> list[str]:
    chosen = [choose("check", name, [*CHECKS, "acvp"]) for name in only]
    if chosen and ("acvp" in chosen) != has_prompts:
        raise InputError("the check `acvp` and a prompt go together; give both, or neither")
    return chosen or list(CHECKS)


def _manifest(folder: Path) -> exports.Manifest:
    if not (folder / MANIFEST).is_file():
        raise InputError(
            f"{str(folder)!r} has no {MANIFEST}; name a folder written by `dilithium-lab export`"
        )
    manifest = exports.read_manifest(folder)
    if manifest.scheme not in (None, *(each.name for each in ML_DSA.variants)):
        raise InputError(
            f"this is an export of {manifest.scheme!r}, and the checks know only ML-DSA's secrets; "
            "`dilithium-lab measure --from` compares its results with the scheme's own"
        )
    return manifest


def _sources(folder: Path, manifest: exports.Manifest) -> dict[str, bytes]:
    """Read once, so that the hash is of what is built."""
    paths = [*exports.source_files(folder, manifest), *folder.glob("[!.]*.h")]
    return {path.name: path.read_bytes() for path in sorted(paths)}


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
