"""What the cached rows depend on. `datasets` keys its cache on argument values alone, which go stale."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from ..core.cases import Case, Exam
from .configs import Config
from .local_set import LocalSet
from .rows import Item, images_of

_AT_ONCE = 1000  # rows
_PIXEL_CODE = ("loading/images.py", "loading/pictures.py", "loading/grey_levels.py", "loading/dicom.py")


def cache_key(config: Config[Any], splits: Mapping[str, Sequence[Item]], local: LocalSet, mark: str) -> str:
    """Of the rows themselves, so that nothing else costs a new cache.

    Pixels, and facts that must be read from a text, are too dear to make for that. What they are made of and the code
    that makes them stand in.
    """
    options, has_read_facts = local.options, False
    settings = (config.features.to_dict(), options.image_size, options.missing_images, mark, _code(*_PIXEL_CODE))
    digest = hashlib.sha256(repr(settings).encode())
    values = [column.value for name, column in config.columns.items() if not name.startswith("facts")]
    for split, items in splits.items():
        for start in range(0, len(items), _AT_ONCE):
            part = items[start : start + _AT_ONCE]
            entries = [entry for item in part for entry in images_of(item).values()]
            facts = [(str(exam.facts), _read_for_facts(exam)) for exam, _ in entries]
            has_read_facts |= any(read for _, read in facts)
            versions = [path and local.image_versions[path] for _, path in entries]
            digest.update(msgspec.json.encode([split, [list(map(value, part)) for value in values], facts, versions]))
            digest.update("\0".join(path or "" for _, path in entries).encode(errors="surrogatepass"))
    digest.update(_code("text/**/*.*") if has_read_facts else b"")
    return digest.hexdigest()[:24]


def _read_for_facts(exam: Exam) -> tuple[str, ...]:
    """Nothing, if the stored facts hold."""
    if exam.facts is not None and exam.facts_for == exam.digest:
        return ()
    return (exam.report, exam.chosen) if isinstance(exam, Case) else (exam.digest,)


@cache
def _code(*patterns: str) -> bytes:
    files = sorted(path for pattern in patterns for path in Path(__file__).parents[1].glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files if path.suffix != ".pyc")).digest()
