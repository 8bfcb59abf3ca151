"""What the cached rows depend on. `datasets` keys its cache on argument values alone, which go stale."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec

from ..core.cases import Case, Exam
from .configs import Config
from .local_set import LocalSet
from .pairs import Pair
from .rows import Item

_AT_ONCE = 1000  # rows
_OF_A_PAIR = attrgetter("id", "absent.case.id", "template", "text_present", "text_absent")
_OF_ITS_CASES = attrgetter("case.id", "case.source", "case.patient_id", "case.view")
_PIXEL_CODE = ("loading/images.py", "loading/pictures.py", "loading/grey_levels.py", "loading/dicom.py")


def cache_key(config: Config[Any], splits: Mapping[str, Sequence[Item]], local: LocalSet, mark: str) -> str:
    """Of the rows themselves, so that nothing else costs a new cache.

    Pixels, and facts that must be read from a text, are too dear to make for that. What they are made of and the code
    that makes them stand in.
    """
    options, has_read_facts = local.options, False
    settings = (config.features.to_dict(), options.image_size, options.missing_images, mark, _code(*_PIXEL_CODE))
    digest = hashlib.sha256(repr(settings).encode())
    for split, items in splits.items():
        entries: Sequence[Any] = items
        values = [column.value for name, column in config.columns.items() if name != "facts"]
        if isinstance(items[0], Pair):  # they follow from the cases, unless a release pins them
            digest.update(msgspec.json.encode(list(map(_OF_A_PAIR, items if local.catalog.release else ()))))
            digest.update(_code("loading/pairs.*", "loading/matching.py", "text/write/phrasings.*", "core/splits.py"))
            entries, values = local.cases[split], [_OF_ITS_CASES]
        for start in range(0, len(entries), _AT_ONCE):
            part = entries[start : start + _AT_ONCE]
            facts = [(str(exam.facts), _read_for_facts(exam)) for exam, _ in part]
            has_read_facts |= any(read for _, read in facts)
            versions = [path and local.image_versions[path] for _, path in part]
            digest.update(msgspec.json.encode([split, [list(map(value, part)) for value in values], facts, versions]))
            digest.update("\0".join(path or "" for _, path in part).encode(errors="surrogatepass"))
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
