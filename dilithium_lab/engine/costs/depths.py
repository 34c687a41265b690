"""How deep an export's wipe takes each kernel to go, which may be deeper than any run of it."""

from collections.abc import Sequence

from allocator.program.tree import Call
from dilithium_lab.engine.c.library import Dialect
from dilithium_lab.engine.c.linker import INCLUDES, Linker, needed
from dilithium_lab.engine.emulator import Machine
from dilithium_lab.engine.export import frames
from dilithium_lab.engine.export.units import template
from dilithium_lab.engine.toolchain import Toolchain


def asked_depths(calls: Sequence[Call], toolchain: Toolchain, dialect: Dialect) -> dict[str, int]:
    """By each kernel's digest. The wipe adds up the frames along every path of the call graph.

    Exports with small forms do not ask for frames in the build that was measured.
    """
    if dialect.forms:
        return {}
    linker = Linker(dialect, calls)
    depths = frames.Depths(linker)
    names = {f"lab_asked_{number}": each for number, each in enumerate(linker.instances)}
    for name, each in names.items():
        depths.of_kernels(name, [each])
    asking = linker.fragment(template("stack.c", depths="\n\n".join(depths.functions), deepest=0))
    pieces = needed([*(each.piece for each in linker.instances), asking])
    parts = [
        INCLUDES,
        frames.settings(frames.Build(toolchain.version, toolchain.flags), dialect, frugal=False),
        *(frames.telling(linker.text(each)) for each in pieces),
        *(frames.telling(linker.text(each.piece, each)) for each in linker.instances),
        linker.text(asking),
    ]
    files = {"kernels.c": "\n".join(parts), **linker.assembly(pieces)}
    machine = Machine(toolchain.build(files, keep=names))
    return {each.digest: machine.call(name).result for name, each in names.items()}
