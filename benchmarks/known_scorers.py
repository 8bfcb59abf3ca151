"""Scorers whose skill with "no" is known, and made-up patients to try them on.

A scorer turns a text into weights on what it perceives of an image. It reads the text with patterns of its own, and
knows nothing of how the texts were made.
"""

import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from cxr_align.builder.core.cases import LabelledReport, with_facts
from cxr_align.builder.core.facts import Facts, Presence
from cxr_align.builder.evaluation import flip
from cxr_align.builder.evaluation.flip_figures import FlipFigures
from cxr_align.builder.evaluation.sheets import Sheet

ANYTHING = "anything"  # how abnormal the chest looks
PREVALENCE = {
    "cardiomegaly": 0.3,
    "atelectasis": 0.25,
    "pleural effusion": 0.15,
    "consolidation": 0.06,
    "pneumothorax": 0.05,
    "fracture": 0.03,
    "hernia": 0.01,
}

_CUE = re.compile(r"\b(no evidence|no|not|absent|without|negative)\b")


class Mention(NamedTuple):
    subject: str
    cue: str | None  # that denies its sentence
    is_first: bool  # in its sentence
    sentence: str


Weights = list[tuple[str, float]]


class Kind(NamedTuple):
    answer: str  # the right one
    read: Callable[[list[Mention]], Weights]
    liking: float = 0  # for some texts and images, as a multiple of the noise


def _each(weight: Callable[[Mention], float]) -> Callable[[list[Mention]], Weights]:
    return lambda said: [(each.subject, weight(each)) for each in said]


def _denying(weight: Callable[[Mention], float]) -> Callable[[list[Mention]], Weights]:
    return _each(lambda each: weight(each) if each.cue else 1)


def _running_on(said: list[Mention]) -> Weights:
    return [(each.subject, -1 if any(m.cue for m in said[: place + 1]) else 1) for place, each in enumerate(said)]


def _by_place(said: list[Mention]) -> Weights:
    return [(said[0].subject, 1), (said[1].subject, -1)] if said[1:] and said[1].is_first else _proper(said)


_proper = _denying(lambda each: -1)
_skipping = _denying(lambda each: 1)

KINDS = {
    "reads properly": Kind("yes", _proper),
    "skips the word": Kind("no", _skipping),
    "is blind": Kind("does_not_see", lambda said: [], 5),
    "scores a denial as 0.9 of the affirmation": Kind("no", _denying(lambda each: 0.9)),
    "takes any denial for a normal chest": Kind(
        "no", lambda said: [(ANYTHING, -1)] if any(each.cue for each in said) else _proper(said)
    ),
    "misreads 'without' and 'absent'": Kind("partly", _denying(lambda m: 1 if m.cue in ("without", "absent") else -1)),
    "reads properly, with likings": Kind("yes", _proper, 20),
    "lets one denial reverse the text": Kind(
        "partly", lambda said: [(each.subject, -1 if any(m.cue for m in said) else 1) for each in said]
    ),
    "knows only 'absent'": Kind("partly", _denying(lambda each: -1 if each.cue == "absent" else 1)),
    "ignores sentences with 'negative'": Kind("partly", _denying(lambda each: 0 if each.cue == "negative" else -1)),
    "knows only the sentence 'There is no X'": Kind(
        "partly", _denying(lambda each: -1 if re.match(r" ?there is no (?!evidence)", each.sentence) else 1)
    ),
    "ignores every denied finding": Kind("no", _denying(lambda each: 0)),
    "denies only the first of a list": Kind("partly", _denying(lambda each: -1 if each.is_first else 1)),
    "takes the first finding named for true": Kind("no", lambda said: _skipping(said[:1])),
    "lets a denial run on past its sentence": Kind("partly", _running_on),
    "lets a denial reach back past its sentence": Kind("partly", lambda said: _running_on(said[::-1])),
    "always denies the second sentence": Kind("partly", _by_place),
    "sees only how abnormal a chest is": Kind(
        "does_not_see", lambda said: [(ANYTHING, -1 if each.cue else 1) for each in said]
    ),
}


class Reader:
    """Scores texts for images, from what is perceived of each subject in each image."""

    def __init__(self, kind: Kind, subjects: Sequence[str]) -> None:
        self.kind, self.subjects = kind, [*subjects, ANYTHING]
        self._names = re.compile("|".join(sorted(subjects, key=len, reverse=True)))
        self.weights = cache(self._weights)

    def _weights(self, text: str) -> np.ndarray:
        """One for each subject, and last its liking for the text."""
        weights = np.zeros(len(self.subjects) + 1)
        for subject, weight in self.kind.read(list(self._mentions(text))):
            weights[self.subjects.index(subject)] += weight
        weights[-1] = self.kind.liking * (zlib.crc32(text.encode()) / 2**31 - 1)
        return weights

    def _mentions(self, text: str) -> Iterator[Mention]:
        for sentence in text.lower().split("."):
            cue = _CUE.search(sentence)
            for place, subject in enumerate(self._names.findall(sentence)):
                yield Mention(subject, cue and cue[0], not place, sentence)

    def scores(self, perceived: np.ndarray, texts: Sequence[str]) -> np.ndarray:
        """Images x texts. An image is liked for how abnormal it looks."""
        abnormal = perceived.sum(axis=1, keepdims=True)
        features = np.hstack([perceived, abnormal, np.ones_like(abnormal)])
        return features @ np.array([self.weights(text) for text in texts]).T + self.kind.liking * abnormal


class Cohort:
    """Images that each have a finding. A patient has up to six, which share findings, and half of their noise."""

    def __init__(self, images: int, random: np.random.Generator, *, one_each: bool = False) -> None:
        rates = np.array(list(PREVALENCE.values()))
        drawn = random.random((8 * images, len(rates))) < rates
        drawn = drawn[drawn.any(axis=1)]
        sizes = np.ones(images, int) if one_each else np.minimum(random.geometric(0.55, images), 6)
        self.patients = np.repeat(np.arange(images), sizes)[:images]
        self.has = drawn[np.where(random.random(images) < 0.8, self.patients, images + np.arange(images))]
        views = np.where(random.random(images) < 0.85, "PA", "AP")[self.patients]
        self.random = random
        exams = [
            with_facts(LabelledReport(str(n), "made up", "", {}, patient_id=str(patient), view=view), _facts(*has))
            for n, (patient, view, has) in enumerate(zip(self.patients, views, self.has.tolist(), strict=True))
        ]
        self.flip = flip.flip_of(exams, ["view"])
        self.texts = sorted({text for own in self.flip.texts for text in own if text})

    def perceived(self, signal: float) -> np.ndarray:
        """A proper reader's `sees` is the normal distribution's share below `signal`, if nothing else is noisy."""
        of_patient, of_image = self.random.normal(size=(2, *self.has.shape))
        return signal * self.has + (of_patient[self.patients] + of_image) / 2**0.5

    def sheet(self, scores: dict[str, np.ndarray], *, is_encoder: bool) -> Sheet:
        """From each model's scores of every image with every one of `texts`."""
        asked = self.flip.asked({text: place for place, text in enumerate(self.texts)}, is_cheap=is_encoder)
        images = np.array(self.flip.images)[:, None]
        columns = {name: np.where(asked < 0, np.nan, own[images, asked]) for name, own in scores.items()}
        return Sheet(self.flip.rows, {name: self.flip.column(own) for name, own in columns.items()})

    def figures(self, reader: Reader, signal: float, text_noise: float, *, is_encoder: bool) -> FlipFigures:
        scores = reader.scores(self.perceived(signal), self.texts)
        scores += text_noise * self.random.normal(size=scores.shape)
        return FlipFigures(self.sheet({"model": scores}, is_encoder=is_encoder), "model")


@cache
def _facts(*has: bool) -> Facts:
    present = {subject: Presence() for subject, is_there in zip(PREVALENCE, has, strict=True) if is_there}
    return Facts(present, frozenset(PREVALENCE.keys() - present.keys()))
