"""What the cached rows depend on. `datasets` keys its cache on argument values alone, which go stale."""

import hashlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from .catalog import Entry
from .options import Options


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


def cache_key(splits: Mapping[str, list[Entry]], options: Options) -> str:
    """Of the rows themselves, so whatever changes one (a file, a table, a variable) changes the key."""
    digest = hashlib.sha256(f"{code_digest()} {options.image_size} {options.missing_images} {options.release}".encode())
    for entries in splits.values():
        for entry in entries:
            stat = Path(entry.image).stat() if entry.image else None
            digest.update(ascii((entry, stat and (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))).encode())
    return digest.hexdigest()[:24]
