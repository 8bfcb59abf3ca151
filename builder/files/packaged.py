"""The data files that ship in this package."""

import hashlib
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parents[1]


@cache
def packaged_toml(name: str) -> dict[str, Any]:
    """`name` is the file's path below builder/. Callers share the result, and must not change it."""
    return tomllib.loads((PACKAGE / name).read_text(encoding="utf-8"))


@cache
def package_digest() -> str:
    """Of our source and data files, so that an upgrade counts even when the version number stays."""
    paths = sorted(path for path in PACKAGE.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]
