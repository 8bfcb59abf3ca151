"""What the cached rows depend on. `datasets` keys its cache on argument values alone, which go stale."""

import hashlib
import json
from functools import cache
from pathlib import Path

from ..files.reading import file_digests
from .catalog import Catalog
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


def cache_key(catalog: Catalog, options: Options) -> str:
    """Of all that decides a row: our code, the arguments, the JSON, the tables, and each case's image."""
    files = file_digests(catalog.file, *catalog.tables.values())
    settings = (options.image_size, options.missing_images, options.resplit, options.release)
    images = [image for _, image in catalog.entries]
    everything = json.dumps((code_digest(), files, settings, images, catalog.image_versions))
    return hashlib.sha256(everything.encode()).hexdigest()[:24]
