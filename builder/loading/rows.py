"""The rows of each config: their types and their values."""

from collections.abc import Mapping, Sequence

import datasets

from ..core.cases import LOCATIONS
from ..core.errors import CxrAlignError, count, warn
from ..core.findings import FINDINGS
from ..files.cases_json import cases_file
from .catalog import Entry
from .images import UNREADABLE, Cell, cell, why_unreadable
from .options import Options
from .pairs import Pair, pairs_of
from .pinned_pairs import pinned_pairs
from .release import Token

CONFIGS = {
    "original": "The standardised report, true of the image.",
    "omitted": "The report without one positive finding.",
    "negation": "The omitted report with a sentence that denies the finding, false of the image.",
    "triplet": "All three texts in one row.",
    "pairs": "Two patients' X-rays, one with a finding and one without, and a text that is true of each.",
}
# config: {column: field of Case}
TEXT_COLUMNS = {
    "original": {"text": "report"},
    "omitted": {"text": "omitted"},
    "negation": {"text": "negation"},
    "triplet": {"original": "report", "omitted": "omitted", "negation": "negation"},
}
_DETAILS = ("template", "source", "patient_id", "study_id", "view")
_SIDES = ("present", "absent")

Item = Entry | Pair


def items(
    config: str, splits: Mapping[str, list[Entry]], options: Options, token: Token = None
) -> Mapping[str, Sequence[Item]]:
    """What the config makes its rows of, by split. Empty splits are left out."""
    if config != "pairs":
        return splits
    if options.release is not None:
        return pinned_pairs(options.release, cases_file(options.required_data_dir), splits, token)
    return {name: pairs for name, entries in splits.items() if (pairs := pairs_of(entries))}


def features(config: str) -> datasets.Features:
    text = datasets.Value("string")
    finding = datasets.ClassLabel(names=list(FINDINGS))
    if config == "pairs":
        kinds = {"id": text, "patient_id": text, "image": datasets.Image(), "text": text}
        sides = {f"{column}_{side}": kind for side in _SIDES for column, kind in kinds.items()}
        return datasets.Features({"id": text, "finding": finding, "template": text, **sides})
    return datasets.Features(
        {
            "id": text,
            "image": datasets.Image(),
            **dict.fromkeys(TEXT_COLUMNS[config], text),
            "chosen": text,
            "finding": finding,
            "location": datasets.ClassLabel(names=list(LOCATIONS)),
            **dict.fromkeys(_DETAILS, text),
        }
    )


def row(item: Item, config: str, image_size: int | None, missing_images: str = "error") -> dict[str, object]:
    """An image that proves unreadable counts as missing. Under `"skip"` the row is then empty."""
    if isinstance(item, Pair):
        return _pair_row(item, image_size, missing_images)
    case = item.case
    image = _image(item, image_size, missing_images)
    if image is None and missing_images == "skip":
        return {}
    return {
        "id": case.id,
        "image": image,
        **{column: getattr(case, name) for column, name in TEXT_COLUMNS[config].items()},
        "chosen": case.chosen,
        "finding": FINDINGS.index(case.finding) if case.finding else -1,
        "location": LOCATIONS.index(case.location) if case.location else -1,
        **{name: getattr(case, name) for name in _DETAILS},
    }


def _pair_row(pair: Pair, image_size: int | None, missing_images: str) -> dict[str, object]:
    cells: dict[str, object] = {"id": pair.id, "finding": FINDINGS.index(pair.finding), "template": pair.template}
    for side, entry, text in zip(
        _SIDES, (pair.present, pair.absent), (pair.text_present, pair.text_absent), strict=True
    ):
        image = _image(entry, image_size, missing_images)
        if image is None and missing_images == "skip":
            return {}
        own = {"id": entry.case.id, "patient_id": entry.case.patient_id, "image": image, "text": text}
        cells |= {f"{column}_{side}": value for column, value in own.items()}
    return cells


def report_skipped(expected: Mapping[str, Sequence[Item]], cached: Mapping[str, int]) -> None:
    """Rows that were skipped when the cache was written are missing from every later load too."""
    for name, found in cached.items():
        if not found:
            raise CxrAlignError(f"No image of the split {name!r} is readable. `cxr-align check` lists the files.")
    if lost := sum(map(len, expected.values())) - sum(cached.values()):
        warn(f"Skipped {count(lost, 'row')} with an unreadable image. `cxr-align check` lists the files.")


def _image(entry: Entry, size: int | None, missing_images: str) -> Cell | None:
    if entry.image is None:
        return None
    try:
        return cell(entry.image, size)
    except UNREADABLE as error:
        why = why_unreadable(entry.case.id, entry.image, error)
    if missing_images == "error":
        raise CxrAlignError(f'{why} Or pass missing_images="skip" or "keep".')
    warn(f"{'Skipped a row' if missing_images == 'skip' else 'Kept a row without its image'}. {why}")
    return None
