"""The task `flip`: which images meet which texts, and the ranks of their margins, which are all that it saves.

A row is one image in one contrast. Its margin on two texts is its score for the one that is true of the contrast's
first group, minus that for the one that is true of the second.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from ..core.cases import Exam
from ..core.errors import CxrAlignError, not_one_of
from ..core.facts import Claim, Facts
from ..core.findings import CHOOSABLE
from ..text.contrasts import Contrast, are_unrelated, contrasts, view_of
from ..text.facts import facts_of, finding_of
from ..text.write.phrasings import FRAMES, denial_of_both
from .auc import ranks_within
from .comparisons import UNKNOWN, About, about_case
from .sheets import Column, Indexes, Layout, Numbers

NAME = "flip"
FAMILIES = tuple(dict.fromkeys(frame.family for frame in FRAMES))
# By frame: whether both texts of its swaps deny first, or both affirm first. Every image meets each order as often.
# With A first in both, a "no" that ran on into the next sentence would still rank the images rightly.
DENIES_FIRST = tuple(FAMILIES.index(frame.family) // 2 % 2 != frame.held_out for frame in FRAMES)
GROUPS = ("first", "second")
MOST_ROWS = 150_000  # past this, each image takes part in one contrast only
MOST_VALUES = 200  # of a column that figures are given by

# A contrast of A and B has six texts in each frame: A, B, no A, no B, "A, no B" and "no A, B". Its last four name a
# third finding, C, that both groups lack: C, no C, "no C or A" and "no C or B". A margin is two of these, by place.
# Set against C, a finding gets no credit for what the model sees of its partner.
_PER_FRAME = 6
_MARGINS = {
    "sees": (0, 1),
    "denials": (3, 2),
    "swaps": (4, 5),
    "sees first": (0, -4),
    "denials first": (-3, 2),
    "sees second": (-4, 1),
    "denials second": (3, -3),
}
_PLACES = [
    *(
        [place + _PER_FRAME * frame * (place >= 0) for place in both]
        for both in _MARGINS.values()
        for frame in range(len(FRAMES))
    ),
    [-1, -2],
]
FIGURES = tuple(_MARGINS)  # the saved ranks are of each of these in each frame, and last of the scope probe
LAYOUT = Layout(
    "flip.csv",
    ("task", "id", "patient", "pair", "finding", "label", "groups", "fold"),
    (*(f"{figure} {frame + 1}" for figure in FIGURES for frame in range(len(FRAMES))), "scope"),
)

_NO_FINDING = "This is a chest radiograph."  # stands for C where no third finding is known to be absent
_COMMON = {finding.lower() for finding in CHOOSABLE}
_RUN = 8  # so many couples of a contrast are drawn for one frame of each family, and then as many for the other

Members = Mapping[Contrast, tuple[list[int], list[int]]]
Drawn = dict[tuple[Contrast, int], int]  # by contrast and image: which half of the frames it meets


class Flip(NamedTuple):
    rows: list[About]
    images: list[int]  # each row's place among the exams
    strata: Indexes  # each row's contrast
    texts: list[list[str]]  # each contrast's; empty where it has none
    lacks_third: Indexes  # the rows whose image is not known to be without C
    halves: Indexes  # which half of the frames a row meets if texts are dear; -1 for none

    def asked(self, places: Mapping[str, int], *, is_cheap: bool) -> Indexes:
        """Each row's texts by their `places`, or -1. Unless `is_cheap`, an image meets 40 at most."""
        asked = np.array([[places.get(text, -1) for text in own] for own in self.texts], np.intp)[self.strata]
        asked[self.lacks_third, -4:] = -1
        if not is_cheap:
            asked[self.halves < 0] = -1
            for number in range(len(FRAMES)):
                asked[self.halves != _half(number), _PER_FRAME * number : _PER_FRAME * (number + 1)] = -1
        return asked

    def column(self, scores: Numbers, rounding: float | None = None) -> Column:
        """From the scores of the texts that were asked, with NaN for the others.

        A liking for a text or an image cancels in a margin only to within rounding, and what is left of it must not
        order the images. Without `rounding`, the precision is told from the scores.
        """
        with np.errstate(over="ignore"):
            is_single = ((scores == scores.astype(np.float32)) | np.isnan(scores)).all() and (scores % 1 > 0).any()
        ranks = np.empty((len(scores), len(_PLACES)), np.int32)
        for number, places in enumerate(_PLACES):
            true, false = scores[:, places].T / 2  # the difference of two halves can't overflow
            slack = rounding or np.maximum(abs(true), abs(false)) * 2.0 ** (-21 if is_single else -48)
            ranks[:, number] = ranks_within(self.strata, true - false, slack)
        return Column(ranks)


def flip_of(exams: Sequence[Exam], by: Sequence[str] = ()) -> Flip:
    """The draw depends on the order of `exams`. `by` is from `group_columns`."""
    facts = list(map(facts_of, exams))
    members = contrasts(list(zip(facts, map(view_of, exams), strict=True)))
    drawn = _drawn(members)
    is_small = sum(len(group) for groups in members.values() for group in groups) <= MOST_ROWS
    rows, images, strata, texts, lacks_third, halves = [], list[int](), [], list[list[str]](), [], []
    for contrast, whole in members.items():
        groups = [[image for image in group if is_small or (contrast, image) in drawn] for group in whole]
        third, name = _third(contrast, [[facts[image] for image in group] for group in groups]), " / ".join(contrast)
        for label, subject, group in zip(GROUPS, contrast, groups, strict=False):
            details = {"pair": name.rstrip(" /"), "finding": finding_of(subject), "label": label}
            for image in group:
                values = {column: _value(exams[image], facts[image], subject, column) for column in by}
                rows.append(about_case(NAME, exams[image], **details, groups=json.dumps(values) if by else ""))
                if third and third not in facts[image].absent:
                    lacks_third.append(len(images))
                images.append(image)
                strata.append(len(texts))
                halves.append(drawn.get((contrast, image), -1))
        if all(groups):
            texts.append(_texts(contrast, third))
    return Flip(rows, images, np.array(strata), texts, np.array(lacks_third, np.intp), np.array(halves))


def group_columns(by: Sequence[str], exams: Sequence[Exam]) -> list[str]:
    """The names in `by` as the set spells them."""
    known = dict.fromkeys([*(name for exam in exams for name in exam.columns or ()), "view", "subtlety"])
    columns = []
    for name in by:
        spellings = [name] if name in known else [own for own in known if own.lower() == name.strip().lower()]
        if not spellings:
            raise CxrAlignError(f"{not_one_of('column', name, known)} `generate --keep-columns` keeps others.")
        if len({(exam.columns or {}).get(spellings[0]) for exam in exams}) > MOST_VALUES:
            raise CxrAlignError(f"The column {name!r} has over {MOST_VALUES} values. Put them into a few groups first.")
        columns.append(spellings[0])
    return columns


def _value(exam: Exam, facts: Facts, subject: str, column: str) -> str:
    built_in = {"view": exam.view, "subtlety": "subtle" if facts.present[subject].is_subtle else "plain"}
    return (exam.columns or {}).get(column, built_in.get(column)) or UNKNOWN


def _half(frame: int) -> int:
    """Each half has one frame of every family, and half of those are held out."""
    return (FAMILIES.index(FRAMES[frame].family) + FRAMES[frame].held_out) % 2


def _texts(contrast: Contrast, third: str | None) -> list[str]:
    texts: list[str] = []
    for frame, denies_first in zip(FRAMES, DENIES_FIRST, strict=True):
        a, b, no_a, no_b = (frame.sentence(Claim(subject, says)) for says in (True, False) for subject in contrast[:2])
        swaps = (f"{no_b} {a}", f"{no_a} {b}") if denies_first else (f"{a} {no_b}", f"{b} {no_a}")
        texts += [a, b, no_a, no_b, *swaps]
    if not third:
        return [*texts, _NO_FINDING, _NO_FINDING, "", ""]
    alone = (FRAMES[0].sentence(Claim(third, says)) for says in (True, False))
    return [*texts, *alone, *(denial_of_both(third, subject) for subject in contrast[:2])]


def _third(contrast: Contrast, groups: Sequence[Sequence[Facts]]) -> str | None:
    """The unrelated subject that most couples lack, with a preference for the names that every model has met."""
    first, second = (Counter(subject for facts in group for subject in facts.absent) for group in groups)
    subjects = [each for each in sorted(first & second) if all(are_unrelated(each, own) for own in contrast[:2])]
    return max(subjects, key=lambda each: first[each] * second[each] * (2 if each in _COMMON else 1), default=None)


def _drawn(members: Members) -> Drawn:
    """One contrast for each image. Images are drawn in couples, the rarest first, so that none is left alone."""
    random, names = Random(0), list(members)
    groups = [group for both in members.values() for group in both]  # a group's rivals are at its number ^ 1
    options = defaultdict(list)
    for number, own in enumerate(groups):
        for image in own:
            options[image].append(number)
    free = list(map(len, groups))
    order = {
        image: (min(*(free[number] for number in own), max(free[number ^ 1] for number in own)), random.random())
        for image, own in sorted(options.items())
    }
    waiting = [iter(sorted(group, key=lambda image: order[image][1])) for group in groups]
    drawn, taken = [list[int]() for _ in groups], dict[int, int]()

    def put(image: int, group: int) -> None:
        if image in taken:
            drawn[taken[image]].remove(image)
        for number in () if image in taken else options[image]:
            free[number] -= 1
        drawn[group].append(image)
        taken[image] = group

    for image in (each for each in sorted(order, key=order.__getitem__) if each not in taken):
        rivals = [number ^ 1 for number in options[image]]
        spare = ((each, group) for group in rivals for each in groups[group] if len(drawn[taken[each]]) > 1)
        # A contrast that is already open is preferred, since a few large ones say more than many small ones.
        if any(weights := [free[group] * (1 + min(len(drawn[group]), _RUN)) for group in rivals]):
            [group] = random.choices(rivals, weights)
            put(next(each for each in waiting[group] if each not in taken), group)
        elif any(weights := [len(drawn[group]) for group in rivals]):
            [group] = random.choices(rivals, weights)
        elif moved := next(spare, None):
            put(moved[0], group := moved[1])
        else:
            continue
        put(image, group ^ 1)
    return {
        (names[group // 2], image): (group // 2 + place % len(drawn[group ^ 1]) // _RUN) % 2
        for group, own in enumerate(drawn)
        for place, image in enumerate(own)
    }
