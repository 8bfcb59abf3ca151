"""Finds the modules of a package that each add one kind of source, labeler or model, so that a new one is one file."""

import pkgutil
from importlib import import_module
from types import ModuleType


def kinds_in(package: str, having: str) -> list[ModuleType]:
    """The public modules that define `having`. A private one is not imported, since it may need an extra."""
    names = (module.name for module in pkgutil.iter_modules(import_module(package).__path__))
    modules = (import_module(f"{package}.{name}") for name in names if not name.startswith("_"))
    return [module for module in modules if hasattr(module, having)]
