"""A made-up set in which each image's grey is its case's number, and scorers of known skill."""

import csv
import zlib
from pathlib import Path

import numpy as np

from helpers import write_image, write_set

# finding: its phrase, an affirmation and an outright denial
STATEMENTS = {
    "Pleural Effusion": ("pleural effusion", "Small left pleural effusion.", "No pleural effusion."),
    "Pneumothorax": ("pneumothorax", "Right apical pneumothorax.", "No pneumothorax."),
}


def made_up_set(folder, count=40, patient_of=lambda number: number):
    """Even cases have an effusion and no pneumothorax, odd ones the reverse."""
    cases = {}
    for number in range(count):
        chosen, other = sorted(STATEMENTS, reverse=number % 2)
        phrase, affirming, _ = STATEMENTS[chosen]
        omitted = f"{STATEMENTS[other][2]} Scoliosis of {number} degrees."
        denial = f"No evidence of {phrase}." if number % 4 < 2 else f"There is no {phrase}."
        cases[str(number)] = {
            "report": f"{affirming} {omitted}",
            "chosen": chosen,
            "location": "end",
            "omitted": omitted,
            "negation": f"{omitted} {denial}",
            "patient_id": f"p{patient_of(number)}",
            "image": write_image(f"{folder}/{number}.png", grey=number).name,
        }
    write_set(folder, cases, "mine")
    return cases


def saved_scores(folder="out"):
    with Path(folder, "scores.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def number_of(image):
    return image.convert("L").getpixel((0, 0))


class Scored:
    """Scores by a function of the case's number and the text."""

    def __init__(self, rule=None, stop_after=None):
        self.rule, self.stop_after, self.seen = rule or self.rule, stop_after, []

    def score(self, image, texts):
        if len(self.seen) == self.stop_after:
            raise KeyboardInterrupt
        self.seen.append(number_of(image))
        return [self.rule(number_of(image), text) for text in texts]


class Constant(Scored):
    def rule(self, number, text):
        return 0.25


class Blind(Scored):
    def rule(self, number, text):
        return zlib.crc32(text.encode())


class Oracle(Scored):
    def __init__(self, cases):
        super().__init__()
        self.cases = cases

    def rule(self, number, text):
        case = self.cases[str(number)]
        if text in (ranked := [case["negation"], case["omitted"], case["report"]]):
            return ranked.index(text)
        parts = [text.lower()] if "Scoliosis" in text else sentences_of(text)  # another case's text counts as one
        return sum((STATEMENTS[case["chosen"]][0] in part) != denies(part) for part in parts)


def sentences_of(text):
    return [sentence for sentence in text.lower().split(".") if sentence.strip()]


def denies(sentence):
    return not {"no", "not", "without", "absent", "negative"}.isdisjoint(sentence.split())


class Encoder:
    """Random vectors that depend on the input alone. It notes its batches."""

    def __init__(self, seed=0, stop_after=None):
        self.seed, self.stop_after, self.images, self.texts = seed, stop_after, [], []

    @property
    def seen(self):
        return [number for batch in self.images for number in batch]

    def encode_images(self, images):
        if len(self.seen) == self.stop_after:
            raise KeyboardInterrupt
        self.images.append(list(map(number_of, images)))
        return [self.vector(number) for number in self.images[-1]]

    def encode_texts(self, texts):
        self.texts.append(texts)
        return [self.vector(zlib.crc32(text.encode())) for text in texts]

    def vector(self, key):
        return np.random.default_rng([self.seed, key]).normal(size=16)
