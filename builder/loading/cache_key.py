"""What the cached rows depend on. `datasets` keys its cache on argument values alone, which go stale."""

import ast
import hashlib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from .configs import Config
from .local_set import LocalSet
from .rows import Item, images_of

_PIXEL_MODULES = ("images.py", "dicom.py")


def cache_key(config: Config[Any], splits: Mapping[str, Sequence[Item]], local: LocalSet) -> str:
    """Of the rows themselves, so that nothing else costs a new cache.

    Only pixels are too dear to make for that. Each image's file, the arguments and the code that converts it stand in.
    """
    settings = (config.features.to_dict(), local.options.image_size, local.options.missing_images, _pixel_code())
    digest = hashlib.sha256(repr(settings).encode())
    for split, items in splits.items():
        for item in items:
            files = [path and (path, local.image_versions[path]) for _, path in images_of(item).values()]
            digest.update(repr((split, *config.cells(item).values(), files)).encode())
    return digest.hexdigest()[:24]


@cache
def code_digest() -> str:
    """Of our source and rule files, so that an upgrade counts even when the version number stays."""
    package = Path(__file__).parents[1]
    main = [package.parent / "cxr_align.py", package.parent / "__init__.py"]  # in a checkout, and installed
    digest = hashlib.sha256()
    for path in [*main, *sorted(package.rglob("*"))]:
        if path.suffix in (".py", ".toml", ".csv") and path.is_file():
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


@cache
def _pixel_code() -> list[str]:
    return [without_prose(Path(__file__).with_name(name).read_text(encoding="utf-8")) for name in _PIXEL_MODULES]


def without_prose(source: str) -> str:
    """Python source without its comments, docstrings and layout."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.unparse(tree)
