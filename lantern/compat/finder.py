"""Importing a module by a name that it no longer has."""

import sys
from collections.abc import Mapping
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType


class _MovedModules:
    """An import finder and loader. The old name gives the very module that the new one does."""

    def __init__(self, moved: Mapping[str, str]) -> None:
        self._moved = moved

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._moved else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        moved = sys.modules[module.__name__] = import_module(self._moved[module.__name__])
        if moved.__name__.startswith("lantern.search."):
            import_module("lantern.compat.renamed").restore_names(moved)


def keep_importable(moved: Mapping[str, str]) -> None:
    """From now on, each key of `moved` imports the module that its value names."""
    sys.meta_path.append(_MovedModules(moved))
