"""From any scheme's schedules to plans, costs, fronts and C. Nothing here knows of ML-DSA.

Declare a `Scheme`, and pass it to `dilithium_lab.plan`, `explore`, `export` or `measure`.
"""

from typing import TYPE_CHECKING

from allocator.lazy import lazy_attributes

if TYPE_CHECKING:
    from dilithium_lab.engine.c.common import copy, equal, zero
    from dilithium_lab.engine.c.formats import Struct
    from dilithium_lab.engine.c.library import Library
    from dilithium_lab.engine.c.twins import Twin
    from dilithium_lab.engine.export.folder import Export
    from dilithium_lab.engine.loading import load_scheme
    from dilithium_lab.engine.options import Cache, Option, Options, with_options
    from dilithium_lab.engine.scheme import Landmark, Operation, Scheme
    from dilithium_lab.engine.search.front import Front
    from dilithium_lab.engine.search.plot import plot_fronts
    from dilithium_lab.engine.targets import Target

__all__ = [
    "Cache",
    "Export",
    "Front",
    "Landmark",
    "Library",
    "Operation",
    "Option",
    "Options",
    "Scheme",
    "Struct",
    "Target",
    "Twin",
    "copy",
    "equal",
    "load_scheme",
    "plot_fronts",
    "with_options",
    "zero",
]

_HOMES = {
    "c.common": ("copy", "equal", "zero"),
    "c.formats": ("Struct",),
    "c.library": ("Library",),
    "c.twins": ("Twin",),
    "export.folder": ("Export",),
    "loading": ("load_scheme",),
    "options": ("Cache", "Option", "Options", "with_options"),
    "scheme": ("Landmark", "Operation", "Scheme"),
    "search.front": ("Front",),
    "search.plot": ("plot_fronts",),
    "targets": ("Target",),
}

__getattr__, __dir__ = lazy_attributes(
    __name__, __all__, {name: home for home, names in _HOMES.items() for name in names}
)
