"""Lays out the wheel. A top-level `builder` would collide with users' own modules, so it ships inside cxr_align."""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SHIPPED_AS = {
    "cxr_align.py": "cxr_align/__init__.py",
    "builder": "cxr_align/builder",
    ".packaging/cxr_align/__main__.py": "cxr_align/__main__.py",
    ".packaging/cxr_align/py.typed": "cxr_align/py.typed",
}


class Layout(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # An editable install only points at the checkout: copies in site-packages would hide every edit.
        if version != "editable":
            build_data["force_include"].update(SHIPPED_AS)
