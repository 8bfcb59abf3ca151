"""What an evaluation is run on: the comparisons of one split, what was left out, and the digests that identify them."""

import json
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from ..core.errors import CxrAlignError, count, not_one_of, some, warn
from ..core.progress import bar
from ..core.seeded import fraction
from ..core.splits import Patient, parse_shares, patient_of
from ..files.reading import digest, file_digests, read_bytes
from ..files.sets import PROVENANCE_FILE
from ..loading.catalog import Entry
from ..loading.configs import MIRRORED
from ..loading.images import UNREADABLE, cell, why_unreadable
from ..loading.local_set import LocalSet
from ..loading.options import Options
from ..loading.pairs import Pair, pairing_digest
from .comparisons import Comparison, Sample, entries_in
from .sheets import SCORES
from .tasks import TASKS, tasks_named
from .verdict import PAIRS

Item = TypeVar("Item", Entry, Pair)


@dataclass(frozen=True)
class Data:
    tasks: Mapping[str, Sequence[Comparison]]  # none is empty
    images: Mapping[str, str]  # each file's digest, by its path
    image_size: int | None
    patients: frozenset[Patient]
    meta: Mapping[str, object]

    @property
    def comparisons(self) -> list[Comparison]:
        """The rows of scores.csv."""
        return [each for task, own in self.tasks.items() if TASKS[task].layout == SCORES for each in own]


def read_data(split: str, options: Options, tasks: Sequence[str] | None = None, limit: int | None = None) -> Data:
    """`tasks` are in the registry's order. With a `limit`, only the images that it chooses are opened."""
    wanted = tasks or tasks_named(None)
    # Cases without an image are loaded too, to be counted.
    policy = "error" if options.missing_images == "error" else "keep"
    local = LocalSet(options.required_data_dir, replace(options, missing_images=policy))
    if not isinstance(split, str) or split not in local.cases:
        raise CxrAlignError(f"{not_one_of('split', split, local.cases)} Name one with split (--split).")
    whole = sorted(local.cases[split], key=lambda entry: entry.case.id)
    found = [entry for entry in whole if entry.image]

    # The pairs are those that loading gives, less any with an image that can't be shown.
    paired = local.narrowed({split: found if options.missing_images == "skip" else whole})
    made = {task: MIRRORED[task].items(paired).get(split, []) for task in wanted if TASKS[task].is_mirrored}
    pairs = {task: _limited(_shown(own, bool), limit, _couple) for task, own in made.items()}
    cases = _limited(found, limit, lambda entry: entry.case.id)
    images, unreadable = _readable([*cases, *entries_in(p for own in pairs.values() for p in own)], policy)
    if not (cases := [entry for entry in cases if entry.image in images]):
        raise CxrAlignError("No case of the split has a readable image. Check image_dir (--images).")
    pairs = {task: _shown(own, images.__contains__) for task, own in pairs.items()}
    if lacking := [case.id for case, image in whole if not image or image in unreadable]:
        warn(f"Left out {count(len(lacking), 'case')} with no readable image, and any pair of theirs: {some(lacking)}.")

    sample = Sample(cases, pairs, is_whole=limit is None)
    comparisons = {task: own for task in wanted if (own := list(TASKS[task].comparisons(sample)))}
    patients = {patient_of(case) for case, _ in cases}
    _report_lacks(split, [task for task in tasks or [PAIRS] if task not in comparisons], len(patients), comparisons)
    meta = {
        "sources": sorted({case.source for case, _ in cases}),
        "split": split,
        "split_recipe": _recipe(local),
        "release": local.catalog.release and local.catalog.release.label,
        "resplit": options.resplit and list(options.resplit),
        "image_size": options.image_size,
        "limit": limit,
        "cases": len(cases),
        "patients": len(patients),
        "skipped": {
            "missing_image": len(whole) - len(found),
            "unreadable_image": len(lacking) + len(found) - len(whole),
        },
        "data_digest": _digest_of(local.file),
        "cases_digest": _digest([(case.id, case.report, case.omitted, case.negation) for case, _ in cases]),
        "images_digest": _digest([images[str(image)] for _, image in cases]),
        "pairing_digest": pairing_digest(pairs.get(PAIRS, [])),
        "task_digests": {task: _task_digest(own, images) for task, own in comparisons.items()},
    }
    shown = {each.image for own in comparisons.values() for each in own}
    seen = frozenset(patient_of(case) for case, image in found if image in shown)
    return Data(comparisons, images, options.image_size, seen, meta)


def _limited(items: Sequence[Item], limit: int | None, key: Callable[[Item], str]) -> list[Item]:
    """The same few for every model, in their order. A larger limit adds to them."""
    if limit is None:
        return list(items)
    ranked = sorted(range(len(items)), key=lambda index: fraction("limit", key(items[index])))
    return [items[index] for index in sorted(ranked[:limit])]


def _couple(pair: Pair) -> str:
    """The same for a swap and its control."""
    return json.dumps([pair.finding, pair.present.case.id, pair.absent.case.id])


def _shown(pairs: Sequence[Pair], can_show: Callable[[str | None], bool]) -> list[Pair]:
    return [pair for pair in pairs if can_show(pair.present.image) and can_show(pair.absent.image)]


def _readable(entries: Sequence[Entry], missing_images: str) -> tuple[dict[str, str], set[str]]:
    """The digest of each good image, and the others. A cut-off file shows now, and not after hours of scoring."""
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
    return images, cases.keys() - images.keys()


def _report_lacks(split: str, empty: Sequence[str], patients: int, left: Mapping[str, object]) -> None:
    lacks = f"The split {split!r} gives no {' and no '.join(empty)}"
    if not left:
        raise CxrAlignError(f"{lacks}, so there is nothing to score. Use a larger split, or other tasks (--tasks).")
    if patients == 1 and not any(TASKS[task].is_mirrored for task in left):
        warn(f"The split {split!r} has one patient, so there are no pairs, no wrong images and no real intervals.")
    elif empty:
        warn(f"{lacks}, so that is left out. Only mirrored pairs can't be won blind.")


def _recipe(local: LocalSet) -> str:
    """How the cases came to be in their split."""
    if release := local.catalog.release:
        return f"pinned by a release: {release.label}"
    if shares := local.options.resplit:
        return f"drawn by patient with resplit {shares_text(shares)}"
    if not any(case.split for case, _ in local.catalog.entries):
        return "the whole set, which names no splits"
    with suppress(ValueError, LookupError, TypeError):  # a set need not have a provenance, nor that a resplit
        stored = json.loads(read_bytes(local.file.with_name(PROVENANCE_FILE)))["options"]["resplit"]
        return f"stored in the set, which was generated with resplit {shares_text(parse_shares(stored))}"
    return "as the set's cases or MIMIC's split table name it"


def shares_text(shares: Sequence[float]) -> str:
    return "/".join(f"{100 * share:.4g}" for share in shares)


def _task_digest(comparisons: Sequence[Comparison], images: Mapping[str, str]) -> str:
    """Saved runs are compared by it, so what it covers must not change."""
    return _digest(
        [(own.id, own.patient, own.label, images[image], right, wrong) for own, image, _, right, wrong in comparisons]
    )


def _digest(values: object) -> str:
    return digest(json.dumps(values).encode())


def _digest_of(path: Path) -> str:
    return file_digests(path)[path.name]
