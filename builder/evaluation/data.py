"""What an evaluation is run on: the comparisons of one split, and the digests that identify them."""

import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import datasets

from ..core.errors import CxrAlignError, count, not_one_of, some, warn
from ..core.progress import bar
from ..files.cases_json import cases_file
from ..files.reading import digest, file_digests
from ..loading.catalog import Entry
from ..loading.configs import MIRRORED
from ..loading.images import UNREADABLE, cell, why_unreadable
from ..loading.local_set import LocalSet
from ..loading.options import Options
from ..loading.pairs import Pair, pairing_digest
from .tasks import Comparison, comparisons_of


@dataclass(frozen=True)
class Data:
    comparisons: list[Comparison]
    images: Mapping[str, str]  # each file's digest, by its path
    image_size: int | None
    meta: Mapping[str, object]


def read_data(split: str, options: Options) -> Data:
    place = options.data_dir_or_demo(datasets.config.HF_DATASETS_CACHE)
    local = LocalSet(place, options)
    splits = local.cases
    if not isinstance(split, str) or split not in splits:
        raise CxrAlignError(f"{not_one_of('split', split, splits)} Name one with split (--split).")
    images = _readable(splits[split], options.missing_images)
    entries = sorted((entry for entry in splits[split] if entry.image in images), key=lambda entry: entry.case.id)
    # The pairs are those that loading gives, less any with an image that can't be shown.
    pairs = [
        pair
        for pair in MIRRORED["pairs"].items(local.narrowed({split: splits[split]})).get(split, [])
        if isinstance(pair, Pair) and pair.present.image in images and pair.absent.image in images
    ]
    comparisons = comparisons_of(entries, pairs)
    patients = len({comparison.about.patient for comparison in comparisons})
    if patients == 1:
        warn(f"The split {split!r} has one patient, so there are no pairs, no wrong images and no real intervals.")
    elif not pairs:
        warn(f"The split {split!r} gives no pairs, so that task is left out. The other three can be won blind.")
    texts = [(case.id, case.report, case.omitted, case.negation) for case, _ in entries]
    meta = {
        "sources": sorted({case.source for case, _ in entries}),
        "split": split,
        "release": options.release,
        "resplit": options.resplit and list(options.resplit),
        "image_size": options.image_size,
        "cases": len(entries),
        "patients": patients,
        "pairs": len(pairs),
        "data_digest": _digest_of(cases_file(place)),
        "cases_digest": digest(json.dumps(texts).encode()),
        "images_digest": digest(json.dumps([images[str(image)] for _, image in entries]).encode()),
        "pairing_digest": pairing_digest(pairs),
    }
    return Data(comparisons, images, options.image_size, meta)


def _readable(entries: Sequence[Entry], missing_images: str) -> dict[str, str]:
    """A cut-off file shows now, and not after hours of scoring."""
    cases = {image: case.id for case, image in entries if image}

    def checked(path: str) -> str | None:
        try:
            cell(path, None)
            return _digest_of(Path(path))
        except UNREADABLE as error:
            if missing_images == "error":
                raise CxrAlignError(
                    f'{why_unreadable(cases[path], path, error)} Or pass missing_images="skip".'
                ) from None
            return None

    with ThreadPoolExecutor() as pool:
        found = bar("Checking", "images", pool.map(checked, cases), total=len(cases))
        images = {path: found_digest for path, found_digest in zip(cases, found, strict=True) if found_digest}
    if not images:
        raise CxrAlignError("No case of the split has a readable image. Check image_dir (--images).")
    if lacking := [case.id for case, image in entries if image not in images]:
        warn(f"Left out {count(len(lacking), 'case')} with no readable image, and any pair of theirs: {some(lacking)}.")
    return images


def _digest_of(path: Path) -> str:
    return file_digests(path)[path.name]
