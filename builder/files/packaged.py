"""The data files that ship in this package."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parents[1]


@cache
def packaged_toml(name: str) -> dict[str, Any]:
    """`name` is the file's path below builder/. Callers share the result, and must not change it."""
    return tomllib.loads((PACKAGE / name).read_text(encoding="utf-8"))
