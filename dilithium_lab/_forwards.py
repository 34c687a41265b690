"""Import paths of earlier releases, which lead to the modules' present homes."""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

# Each entry also forwards the modules below it. The first that matches is taken.
FORWARDS = {
    "dilithium_lab.device.measure.messages": "dilithium_lab.mldsa.messages",
    "dilithium_lab.device.measure": "dilithium_lab.measuring",
    "dilithium_lab.device": "dilithium_lab.engine",
    "dilithium_lab.exploring": "dilithium_lab.planning",
    "dilithium_lab.exporting": "dilithium_lab.planning",
    "dilithium_lab.schedules.strategies": "dilithium_lab.mldsa.strategies",
}


class _Forwarder(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        for old, new in FORWARDS.items():
            if f"{name}.".startswith(f"{old}."):
                return ModuleSpec(name, self, loader_state=new + name.removeprefix(old))
        return None

    def exec_module(self, module: ModuleType) -> None:
        """Both names give one module, so that classes and caches exist once."""
        assert module.__spec__
        sys.modules[module.__name__] = importlib.import_module(module.__spec__.loader_state)


def install() -> None:
    sys.meta_path.insert(0, _Forwarder())
