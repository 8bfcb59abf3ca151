"""What an evaluation is run on: the comparisons of one split, what was left out, and the digests that identify them."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ..core.blind import TEXT_TASKS
from ..core.cases import with_facts
from ..core.errors import CxrAlignError, count, not_one_of, some, warn
from ..core.memory import without_collection
from ..core.progress import bar
from ..core.seeded import fraction
from ..core.splits import parse_shares, patient_of
from ..files.reading import file_digests
from ..files.terms import UNKNOWN
from ..loading.catalog import Entry
from ..loading.configs import MIRRORED
from ..loading.images import UNREADABLE, cell, why_unreadable
from ..loading.local_set import LocalSet
from ..loading.options import ImageSize, Options
from ..loading.packaged_set import open_set
from ..loading.pairs import Pair, pairing_digest
from ..text.contrasts import taking_part
from ..text.facts import facts_of
from . import flip
from .comparisons import Comparison, Sample, entries_in
from .runs import Meta, digest_of_all, shares_text
from .seen import Entries, Seen
from .tasks import PAIRS, TASKS, tasks_named

Item = TypeVar("Item")


class ImageFile(NamedTuple):
    id: str  # of a case or report that has it
    digest: str


@dataclass(frozen=True)
class Data:
    tasks: Mapping[str, Sequence[Comparison]]  # all but flip; none is empty
    flip: flip.Flip | None
    flip_images: Sequence[str]  # the path for each of its rows
    images: Mapping[str, ImageFile]  # by path
    image_size: ImageSize | None
    meta: Meta


@without_collection()
def read_data(
    split: str,
    options: Options,
    tasks: Sequence[str] | None = None,
    limit: int | None = None,
    by: Sequence[str] = (),
    seen: Seen | None = None,
) -> Data:
    """`tasks` are in the registry's order. With a `limit`, only the images that it chooses are opened."""
    wanted, seen = tasks or tasks_named(None), seen or Seen({})
    # Cases without an image are loaded too, to be counted.
    policy = "error" if options.missing_images == "error" else "keep"
    local = open_set(replace(options, missing_images=policy), split)
    in_split = _cases_and_reports(local, split, with_reports=flip.NAME in wanted)
    by = flip.group_columns(by, [exam for own in in_split for exam, _ in own])
    whole, reports = seen.leaving_out(*in_split)
    if set(wanted) - set(TEXT_TASKS):  # texts that came without facts are read once, and not for each task
        whole, reports = ([_with_facts(entry) for entry in own] for own in (whole, reports))
    found = [entry for entry in whole if entry.image]

    # The pairs are those that loading gives, less any with an image that can't be shown.
    paired = local.narrowed({split: found if options.missing_images == "skip" else whole})
    made = {task: MIRRORED[task].items(paired).get(split, []) for task in wanted if TASKS[task].is_mirrored}
    pairs = {task: _limited(_shown(own, bool), limit, _couple) for task, own in made.items()}
    cases = _limited(found, limit, _id)
    flipped = _limited(_in_flip(e for e in (*found, *reports) if e.image), limit, _id) if flip.NAME in wanted else []
    used = [*cases, *entries_in(pair for own in pairs.values() for pair in own), *flipped]
    local.fetch_images(used)
    images, unreadable = _readable(used, {case.id for case, _ in found} if policy == "error" else set())
    cases, flipped = ([entry for entry in own if entry.image in images] for own in (cases, flipped))
    if not (cases or flipped):
        raise CxrAlignError("No case of the split has a readable image. Check image_dir (--images).")
    pairs = {task: _shown(own, images.__contains__) for task, own in pairs.items()}
    if lacking := [(exam.id, image) for exam, image in (*whole, *reports) if not image or image in unreadable]:
        names = some([name for name, _ in lacking])
        warn(f"Left out {count(len(lacking), 'case')} with no readable image, and any pair of theirs: {names}.")

    sample = Sample(cases, pairs, is_whole=limit is None)
    comparisons = {task: own for task in wanted if (own := list(TASKS[task].comparisons(sample)))}
    digests = {task: digest_of_all(_identified(each, images) for each in own) for task, own in comparisons.items()}
    flips = flip.flip_of([exam for exam, _ in flipped], by)
    flip_images = [str(flipped[place].image) for place in flips.images]
    if flips.rows:
        rows = zip(flips.rows, flip_images, flips.halves.tolist(), strict=True)
        identified = ((*row[:5], images[at].digest, half) for row, at, half in rows)
        digests[flip.NAME] = digest_of_all([*flips.texts, *identified])
    patients = len({patient_of(exam) for exam, _ in cases or flipped})
    _report_lacks(split, [task for task in tasks or [PAIRS] if task not in digests], patients, list(digests))

    exams, size = [exam for exam, _ in (*cases, *flipped)], local.options.image_size
    terms, missing = local.terms, sum(not image for _, image in lacking)
    left_out = sum(map(len, in_split)) - len(whole) - len(reports)
    meta = Meta(
        sources=sorted({exam.source for exam in exams}),
        texts_from=provenance.texts_from if (provenance := local.provenance) else "reports",
        terms=None if terms.text == UNKNOWN else terms.text,
        citation=terms.citation or None,
        split=split,
        split_recipe=_recipe(local),
        release=local.catalog.release.label if local.catalog.release else local.package_label,
        resplit=list(options.resplit) if options.resplit else None,
        image_size=list(size) if isinstance(size, tuple) else size,
        limit=limit,
        cases=len(cases),
        patients=patients,
        skipped={"missing_image": missing, "unreadable_image": len(lacking) - missing}
        | ({"seen_in_training": left_out} if left_out else {}),
        seen_patients=seen.among(used),
        left_out_patients=seen.among([entry for own in in_split for entry in own]) if left_out else {},
        empty_tasks=[task for task in wanted if task not in digests],
        data_digest=file_digests(local.file)[local.file.name],
        cases_digest=digest_of_all((case.id, case.report, case.omitted, case.negation) for case, _ in cases),
        images_digest=digest_of_all(images[str(image)].digest for _, image in cases),
        pairing_digest=pairing_digest(pairs.get(PAIRS, [])),
        task_digests=digests,
    )
    return Data(comparisons, flips if flips.rows else None, flip_images, images, size, meta)


def _cases_and_reports(local: LocalSet, split: str, *, with_reports: bool) -> list[Entries]:
    """The split's, by id. The reports are those that are no case, and one that lacks its image stops no run."""
    cases, lenient = local.cases, local.narrowed(local.cases)
    lenient.options = replace(local.options, missing_images="keep")
    reports = lenient.reports if with_reports else {}
    if split not in (splits := list({**cases, **reports})):
        raise CxrAlignError(f"{not_one_of('split', split, splits)} Name one with split (--split).")
    ids = {case.id for own in cases.values() for case, _ in own}
    others = [entry for entry in reports.get(split, []) if _id(entry) not in ids]
    return [sorted(cases.get(split, []), key=_id), sorted(others, key=_id)]


def _with_facts(entry: Entry[Any]) -> Entry[Any]:
    facts = facts_of(entry.case)
    return entry if facts is entry.case.facts else Entry(with_facts(entry.case, facts), entry.image)


def _in_flip(entries: Iterable[Entry[Any]]) -> Entries:
    ordered = sorted(entries, key=_id)
    return [ordered[place] for place in taking_part([exam for exam, _ in ordered])]


def _id(entry: Entry[Any]) -> str:
    return str(entry.case.id)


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


def _readable(entries: Entries, required: set[str]) -> tuple[dict[str, ImageFile], set[str]]:
    """The good images, and the others, whose ids may not be `required`. A cut-off file shows now, not after hours."""
    ids = {image: exam.id for exam, image in entries if image}

    def checked(path: str) -> ImageFile | None:
        try:
            cell(path, None)
            return ImageFile(ids[path], *file_digests(Path(path)).values())
        except UNREADABLE as error:
            if ids[path] in required:
                raise CxrAlignError(
                    f'{why_unreadable(ids[path], path, error)} Or pass missing_images="skip".'
                ) from None
            return None

    with ThreadPoolExecutor() as pool:
        found = bar("Checking", "images", pool.map(checked, ids), total=len(ids))
        images = {path: file for path, file in zip(ids, found, strict=True) if file}
    return images, ids.keys() - images.keys()


def _report_lacks(split: str, empty: Sequence[str], patients: int, left: Sequence[str]) -> None:
    lacks = f"The split {split!r} gives no {' and no '.join(empty)}"
    if not left:
        raise CxrAlignError(f"{lacks}, so there is nothing to score. Use a larger split, or other tasks (--tasks).")
    if patients == 1 and empty and not any(TASKS[task].is_mirrored for task in left):
        warn(f"The split {split!r} has one patient, so there are no pairs, no wrong images and no real intervals.")
    elif empty:
        warn(f"{lacks}, so that is left out.")


def _recipe(local: LocalSet) -> str:
    """How the cases came to be in their split."""
    if label := local.package_label:
        return f"as in {label}"
    if release := local.catalog.release:
        return f"pinned by a release: {release.label}"
    if shares := local.options.resplit:
        return f"drawn by patient with resplit {shares_text(shares)}"
    if not any(case.split for case, _ in local.catalog.entries):
        return "the whole set, which names no splits"
    if (provenance := local.provenance) and (stored := provenance.options.get("resplit")):
        return f"stored in the set, which was generated with resplit {shares_text(parse_shares(stored))}"
    return "as the set's cases or MIMIC's split table name it"


def _identified(comparison: Comparison, images: Mapping[str, ImageFile]) -> tuple[str, ...]:
    """Saved runs are compared by a digest of these, so what it covers must not change."""
    own, image, _, right, wrong = comparison
    return own.id, own.patient, own.label, images[image].digest, right, wrong
