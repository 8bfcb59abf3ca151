"""What a scorer is shown: an image and two texts, made from a split's cases or from its mirrored pairs."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from ..core.cases import Case, Exam
from ..core.seeded import fraction
from ..core.sentences import split_sentences
from ..core.splits import patient_of
from ..files.tables import inert
from ..loading.catalog import Entry
from ..loading.pairs import BETWEEN_TEMPLATES, Pair
from ..text.write.templates import SLOT, template_families

UNKNOWN = "unknown"


class About(NamedTuple):
    """What a sheet of scores says of a comparison. It holds no report text."""

    task: str
    id: str  # of the case whose image is shown
    patient: str
    pair: str = ""  # in mirrored tasks, where a pair's two comparisons are neighbours; in flip: the contrast
    finding: str = ""
    location: str = ""
    family: str = ""  # of the denying template
    label: str = ""  # in zero_shot: whether the finding is present or absent; in flip: the image's group
    groups: str = ""  # in flip: the values that figures are given by, as JSON
    fold: str = ""  # in pooled runs


class Comparison(NamedTuple):
    about: About
    image: str
    wrong_image: str | None  # another patient's, if the split has one
    right: str
    wrong: str


def about_case(task: str, case: Exam, **details: str) -> About:
    """Ids are spelled as the CSV files have them, so that a saved row equals a fresh one."""
    return About(task, inert(case.id), inert(_patient(case)), **details)


class Sample:
    """The cases and mirrored pairs that are scored. Each has an image."""

    def __init__(self, entries: Sequence[Entry], pairs: Mapping[str, Sequence[Pair]], is_whole: bool) -> None:
        self.entries = sorted(entries, key=lambda entry: entry.case.id)
        self._pairs, self._is_whole = pairs, is_whole

    def of_cases(self, task: str, texts: Callable[[Case], tuple[str, str]]) -> Iterator[Comparison]:
        """`texts` gives a case's right text and its wrong one."""
        for (case, image), details in zip(self.entries, self._details, strict=True):
            yield Comparison(about_case(task, case, **details), str(image), self._wrong.get(case.id), *texts(case))

    def of_pairs(self, task: str) -> Iterator[Comparison]:
        """From the config of the task's name."""
        pairs = self._pairs[task]
        # Under a limit the wrong images come from the task's own, so that they cost no more images.
        wrong = self._wrong if self._is_whole else _wrong_images(entries_in(pairs))
        for pair in pairs:
            family = _family(pair.template.partition(BETWEEN_TEMPLATES)[2]) or UNKNOWN
            texts = pair.text_present, pair.text_absent
            for (case, image), own in ((pair.present, texts), (pair.absent, texts[::-1])):
                about = about_case(task, case, pair=inert(pair.id), finding=pair.finding, family=family)
                yield Comparison(about, str(image), wrong.get(case.id), *own)

    @cached_property
    def _wrong(self) -> dict[str, str | None]:
        return _wrong_images(self.entries)

    @cached_property
    def _details(self) -> list[dict[str, str]]:
        return [
            {"finding": case.finding or UNKNOWN, "location": case.location or UNKNOWN, "family": _family_in(case)}
            for case, _ in self.entries
        ]


def entries_in(pairs: Iterable[Pair]) -> list[Entry]:
    return list({entry.case.id: entry for pair in pairs for entry in (pair.present, pair.absent)}.values())


def _patient(case: Exam) -> str:
    return sys.intern("/".join(patient_of(case)))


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
