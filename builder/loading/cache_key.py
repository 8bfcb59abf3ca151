"""What the cached rows depend on. `datasets` keys its cache on argument values alone, which go stale."""

import ast
import hashlib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from .configs import Config
from .local_set import LocalSet
from .rows import Item, images_of

_AT_ONCE = 1000  # rows


def cache_key(config: Config[Any], splits: Mapping[str, Sequence[Item]], local: LocalSet) -> str:
    """Of the rows themselves, so that nothing else costs a new cache.

    Only pixels are too dear to make for that. Each image's file, the arguments and the code that converts it stand in.
    """
    settings = (config.features.to_dict(), local.options.image_size, local.options.missing_images, _pixel_code())
    digest = hashlib.sha256(repr(settings).encode())
    values = [_facts_key if name == "facts" else column.value for name, column in config.columns.items()]
    for split, items in splits.items():
        for start in range(0, len(items), _AT_ONCE):
            part = items[start : start + _AT_ONCE]
            paths = [entry.image for item in part for entry in images_of(item).values()]
            cells = [list(map(value, part)) for value in values]
            digest.update(msgspec.json.encode([split, cells, list(map(local.image_versions.get, paths))]))
            digest.update(repr(paths).encode())  # which need not be UTF-8
    return digest.hexdigest()[:24]


def _facts_key(item: Any) -> str:
    """The stored facts with the texts that they are for. Other facts rest on the reader, which is too slow to ask."""
    exam = item.case
    return str(exam.facts) if exam.facts_for == (texts := exam.digest) else f"{exam.facts} {texts} {_reader_code()}"


@cache
def _reader_code() -> str:
    files = sorted(path for path in (Path(__file__).parents[1] / "text").rglob("*.*") if path.suffix != ".pyc")
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


@cache
def _pixel_code() -> list[str]:
    """images.py and the neighbours that it imports, without their comments, docstrings and layout."""
    modules, code = ["images"], []
    for module in modules:
        tree = ast.parse(Path(__file__).with_name(f"{module}.py").read_bytes())
        for node in ast.walk(tree):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
                del node.body[0]
            elif isinstance(node, ast.ImportFrom) and node.level == 1:
                names = [node.module] if node.module else [alias.name for alias in node.names]
                modules += [name for name in names if name not in modules]
        code.append(ast.unparse(tree))
    return code
