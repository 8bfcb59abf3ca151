"""Where one sentence of a report ends and the next begins."""

import re

ABBREVIATIONS = (
    "approx",
    "cf",
    "dr",
    "e.g",
    "fig",
    "i.e",
    "mr",
    "mrs",
    "poss",
    "prob",
    "st",
    "vs",
    "a.m",
    "p.m",
    "m.d",
)
_NOT_AFTER_ABBREVIATION = "".join(rf"(?<!\b{re.escape(word)}\.)" for word in ABBREVIATIONS)
# The second branch is a full stop typed without its space: "no edema.Cardiomegaly".
_END = re.compile(
    rf"[.!?](?i:{_NOT_AFTER_ABBREVIATION})(?: |(?<=[A-Za-z)]{{2}}\.)(?=[A-Za-z]{{2}}|\d{{1,2}}[.)] ?[A-Za-z]))"
)


def split_sentences(text: str) -> list[str]:
    text = " ".join(text.split())
    sentences, start = [], 0
    for end in _END.finditer(text):
        sentences.append(text[start : end.start() + 1])
        start = end.end()
    return [*sentences, text[start:]] if text[start:] else sentences
