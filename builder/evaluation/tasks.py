"""The four tasks, as comparisons: one image, a text that should win and a text that should lose."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from ..core.blind import TEXT_TASKS
from ..core.cases import Case
from ..core.seeded import fraction
from ..core.sentences import split_sentences
from ..core.splits import patient_of
from ..loading.catalog import Entry
from ..loading.pairs import BETWEEN_TEMPLATES, Pair
from ..text.templates import SLOT, template_families

PAIRS = "pairs"
TASKS = (*TEXT_TASKS, PAIRS)
UNKNOWN = "unknown"


class About(NamedTuple):
    """What the table of scores says of a comparison. It holds no report text."""

    task: str
    id: str  # of the case whose image is shown
    patient: str
    pair: str  # empty outside `pairs`, where a pair's two comparisons are neighbours
    finding: str
    location: str  # empty in `pairs`
    family: str  # of the denying template


class Comparison(NamedTuple):
    about: About
    image: str
    wrong_image: str | None  # another patient's, if the split has one
    right: str
    wrong: str


def comparisons_of(entries: Sequence[Entry], pairs: Sequence[Pair]) -> list[Comparison]:
    """Task by task, in the order of ids. Every entry has an image."""
    entries = sorted(entries, key=lambda entry: entry.case.id)
    wrong_images = _wrong_images(entries)

    def compare(entry: Entry, task: str, details: tuple[str, str, str, str], right: str, wrong: str) -> Comparison:
        about = About(task, entry.case.id, _patient(entry.case), *details)
        return Comparison(about, str(entry.image), wrong_images.get(entry.case.id), right, wrong)

    details = [("", case.finding or UNKNOWN, case.location or UNKNOWN, _family_in(case)) for case, _ in entries]
    comparisons = [
        compare(entry, task, own, getattr(entry.case, right), getattr(entry.case, wrong))
        for task, (right, wrong) in TEXT_TASKS.items()
        for entry, own in zip(entries, details, strict=True)
    ]
    for pair in pairs:
        own = (pair.id, pair.finding, "", _family(pair.template.partition(BETWEEN_TEMPLATES)[2]) or UNKNOWN)
        comparisons.append(compare(pair.present, PAIRS, own, pair.text_present, pair.text_absent))
        comparisons.append(compare(pair.absent, PAIRS, own, pair.text_absent, pair.text_present))
    return comparisons


def _patient(case: Case) -> str:
    return "/".join(patient_of(case))


def _wrong_images(entries: Sequence[Entry]) -> dict[str, str | None]:
    """By case. Patients are shuffled and the images moved along by more than any one has, so each is used once."""
    patients = {case.id: _patient(case) for case, _ in entries}
    sizes = Counter(patients.values())
    if len(sizes) < 2:
        return {}
    places = {patient: (fraction("wrong image", patient), patient) for patient in sizes}
    ring = sorted(entries, key=lambda entry: places[patients[entry.case.id]])
    [(largest, step)] = sizes.most_common(1)
    others = [entry for entry in ring if patients[entry.case.id] != largest]
    wrong = {}
    for index, (case, _) in enumerate(ring):
        other = ring[(index + step) % len(ring)]
        if patients[other.case.id] == patients[case.id]:  # one patient has over half of the cases
            other = others[index % len(others)]
        wrong[case.id] = other.image
    return wrong


def _family_in(case: Case) -> str:
    """The published file names no template, so its family is read from the sentence that was added."""
    if case.template:
        return _family(case.template) or UNKNOWN
    added = Counter(split_sentences(case.negation)) - Counter(split_sentences(case.omitted))
    return next(filter(None, map(_family, added)), UNKNOWN)


@lru_cache(1 << 14)
def _family(sentence: str) -> str | None:
    return next((family for shape, family in _shapes() if shape.fullmatch(sentence.rstrip("."))), None)


@cache
def _shapes() -> list[tuple[re.Pattern[str], str]]:
    """The longest first, since "No evidence of edema" is also a "No {finding}"."""
    templates = template_families()
    return [
        (re.compile(".{1,60}".join(map(re.escape, text.rstrip(".").split(SLOT))), re.IGNORECASE), templates[text])
        for text in sorted(templates, key=lambda text: -len(text.replace(SLOT, "")))
    ]
