"""The rows of each config: their types, their values and their shards."""

from collections.abc import Sequence

import datasets

from ..cases import LOCATIONS
from ..errors import CxrAlignError, quoted
from ..findings import FINDINGS
from .catalog import Entry
from .images import UNREADABLE, resized

# config: {column: field of Case}
TEXT_COLUMNS = {
    "original": {"text": "report"},
    "omitted": {"text": "omitted"},
    "negation": {"text": "negation"},
    "triplet": {"original": "report", "omitted": "omitted", "negation": "negation"},
}
_DETAILS = ("template", "source", "patient_id", "study_id", "view")
_MOST_SHARDS = 1024

Shard = tuple[Entry, ...]


def features(config: str) -> datasets.Features:
    text = datasets.Value("string")
    return datasets.Features(
        {
            "id": text,
            "image": datasets.Image(),
            **dict.fromkeys(TEXT_COLUMNS[config], text),
            "chosen": text,
            "finding": datasets.ClassLabel(names=list(FINDINGS)),
            "location": datasets.ClassLabel(names=list(LOCATIONS)),
            **dict.fromkeys(_DETAILS, text),
        }
    )


def row(entry: Entry, config: str, image_size: int | None) -> dict[str, object]:
    case = entry.case
    return {
        "id": case.id,
        "image": _image(entry, image_size),
        **{column: getattr(case, name) for column, name in TEXT_COLUMNS[config].items()},
        "chosen": case.chosen,
        "finding": FINDINGS.index(case.finding) if case.finding else -1,
        "location": LOCATIONS.index(case.location) if case.location else -1,
        **{name: getattr(case, name) for name in _DETAILS},
    }


def shards(entries: Sequence[Entry]) -> list[Shard]:
    """Runs of neighbouring entries, so that any number of processes gives the rows in one order."""
    number = min(len(entries), _MOST_SHARDS)
    return [tuple(entries[len(entries) * i // number : len(entries) * (i + 1) // number]) for i in range(number)]


def _image(entry: Entry, size: int | None) -> dict[str, object] | None:
    if entry.image is None:
        return None
    if size is None:
        return {"path": entry.image, "bytes": None}
    try:
        return {"path": None, "bytes": resized(entry.image, size)}
    except UNREADABLE:
        raise CxrAlignError(
            f"The image of case {quoted(entry.case.id)}, {entry.image}, is cut off or unreadable. "
            "Download it again; `cxr-align check` lists every such file."
        ) from None
