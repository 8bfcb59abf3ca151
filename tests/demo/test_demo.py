"""The built-in demo is enough for a verdict."""

import re

import datasets
import numpy as np
import pytest

import cxr_align
from cxr_align import CxrAlignWarning
from cxr_align.builder.core.facts import Claim, parse_facts

DENIAL = re.compile(r"\b(no|not|absent|absence|without|negative|neither)\b", re.IGNORECASE)


class Learner:
    """Learns each finding from the pixels of the train split, by ridge regression, and reads each sentence."""

    def __init__(self, rows, reads_no=True):
        facts = [parse_facts(row["facts"]) for row in rows]
        self.subjects, self.reads_no = sorted({subject for each in facts for subject in each.present}), reads_no
        pixels = np.array([self.pixels(row["image"]) for row in rows])
        truth = np.array([[bool(each.truth(Claim(subject))) for subject in self.subjects] for each in facts])
        self.weights = pixels.T @ np.linalg.solve(pixels @ pixels.T + np.eye(len(rows)), 2.0 * truth - 1)

    def pixels(self, image):
        return np.asarray(image.convert("L").resize((24, 24))).ravel() / 64

    def score(self, image, texts):
        seen = dict(zip(self.subjects, self.pixels(image) @ self.weights, strict=True))
        return [sum(self.fit(sentence, seen) for sentence in text.lower().split(". ")) for text in texts]

    def fit(self, sentence, seen):
        sign = -1 if self.reads_no and DENIAL.search(sentence) else 1
        return sign * sum(value for subject, value in seen.items() if subject in sentence)


def test_a_model_that_sees_the_drawings_gets_the_verdict_that_its_reading_deserves():
    with pytest.warns(CxrAlignWarning, match="built-in demo"):
        rows = list(datasets.load_dataset("cxr_align", "triplet", split="train"))
        models = {"reads": Learner(rows), "skips": Learner(rows, reads_no=False)}
        results = cxr_align.evaluate(models, tasks=["flip"])
    assert {name: results["verdicts"][name]["answer"] for name in models} == {"reads": "yes", "skips": "no"}
