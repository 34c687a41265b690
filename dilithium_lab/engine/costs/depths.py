"""How deep an export's wipe takes each kernel to go, which may be deeper than any run of it."""

from collections.abc import Sequence
from concurrent.futures import Executor

from allocator.program.tree import Call
from dilithium_lab.engine.c.library import Dialect
from dilithium_lab.engine.c.linker import INCLUDES, Linker, needed
from dilithium_lab.engine.emulator import Machine
from dilithium_lab.engine.export import frames
from dilithium_lab.engine.export.units import template
from dilithium_lab.engine.toolchain import Toolchain


class AskedDepths:
    """The wipe adds up the frames along every path of the call graph, as the functions tell them.

    Costs are those of kernels that do not tell their frames, so this is a build of its own. It is
    made in `pool`, while those kernels are measured.
    """

    def __init__(
        self, calls: Sequence[Call], toolchain: Toolchain, dialect: Dialect, pool: Executor
    ) -> None:
        linker = Linker(dialect, calls)
        depths = frames.Depths(linker)
        self._names = {f"lab_asked_{n}": each for n, each in enumerate(linker.instances)}
        for name, each in self._names.items():
            depths.of_kernels(name, [each])
        text = template("stack.c", depths="\n\n".join(depths.functions), deepest=0)
        asking = linker.fragment(text)
        pieces = needed([*(each.piece for each in linker.instances), asking])
        parts = [
            INCLUDES,
            frames.settings(frames.Build.of(toolchain), frugal=False),
            *(frames.linked(linker, each) for each in pieces),
            *(frames.linked(linker, each.piece, each) for each in linker.instances),
            linker.text(asking),
        ]
        files = {"kernels.c": "\n".join(parts), **linker.assembly(pieces)}
        self._build = pool.submit(toolchain.build, files, keep=self._names)

    def by_digest(self) -> dict[str, int]:
        machine = Machine(self._build.result())
        return {each.digest: machine.call(name).result for name, each in self._names.items()}
