"""The pairs of findings that the verdict sets against each other, and the images that take part in each."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from ..core.cases import Exam
from ..core.errors import count
from ..core.facts import Facts
from .facts import facts_of, family_of

ENOUGH_IMAGES = 100  # below this, even a model that sees well often gets `too_few`


class Contrast(NamedTuple):
    """Two subjects of different families, on images of one view."""

    first: str
    second: str
    view: str


def contrasts(images: Sequence[tuple[Facts, str]]) -> dict[Contrast, tuple[list[int], list[int]]]:
    """From each image's facts and `view_of`: the places of those with only the first subject, and only the second."""
    places = defaultdict(list)
    for place, image in enumerate(images):
        places[image].append(place)
    groups: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    for (facts, view), own in places.items():
        for present in facts.present:
            for absent in facts.absent:
                groups[present, absent, view] += own
    return {
        Contrast(first, second, view): (sorted(groups[first, second, view]), sorted(groups[second, first, view]))
        for first, second, view in sorted(groups)
        if first < second and (second, first, view) in groups and are_unrelated(first, second)
    }


@lru_cache(1 << 14)
def are_unrelated(one: str, other: str) -> bool:
    """Whether neither subject implies the other, or is named in it, as "emphysema" is in "subcutaneous emphysema"."""
    return family_of(one).isdisjoint(family_of(other)) and one not in other and other not in one


def view_of(exam: Exam) -> str:
    return (exam.view or "").strip().upper()


def taking_part(exams: Iterable[Exam]) -> list[int]:
    """The places of those that are in some contrast."""
    images = [(facts_of(exam), view_of(exam)) for exam in exams]
    kinds = list(set(images))
    used = {kinds[place] for groups in contrasts(kinds).values() for group in groups for place in group}
    return [place for place, image in enumerate(images) if image in used]


def usable_images(exams: Iterable[Exam]) -> int:
    """How many images of one split the verdict can use. Give the cases first: of two with one id, the first counts."""
    return len(taking_part({exam.id: exam for exam in reversed(list(exams))}.values()))


def too_few_advice(usable: Mapping[str, int]) -> str | None:
    """From `usable_images` by split. None if the split that is scored, `test` or else the largest, has enough."""
    split = "test" if "test" in usable else max(usable, key=usable.__getitem__, default="test")
    if (images := usable.get(split, 0)) >= ENOUGH_IMAGES:
        return None
    remedy = (
        "Give that split a larger share (--resplit), or score the whole set if no model is trained on it."
        if sum(usable.values()) >= ENOUGH_IMAGES
        else "Add images with findings, of at least two unrelated kinds. --keep-all adds reports that give no case."
    )
    return (
        f"The verdict can use {count(images, 'image')} of the split {split!r}, and seldom decides on fewer than "
        f"{ENOUGH_IMAGES}. {remedy}"
    )
