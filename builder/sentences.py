"""Where one sentence of a report ends and the next begins."""

import re

_ABBREVIATIONS = ("approx", "cf", "dr", "e.g", "fig", "i.e", "mr", "mrs", "st", "vs", "a.m", "p.m", "m.d")
_NOT_AFTER_ABBREVIATION = "".join(rf"(?<!\b{re.escape(word)}\.)" for word in _ABBREVIATIONS)
# The second branch is a full stop typed without its space: "no edema.Cardiomegaly".
_BOUNDARY = re.compile(rf"(?<=[.!?])(?i:{_NOT_AFTER_ABBREVIATION})(?: |(?<=[A-Za-z)]{{2}}\.)(?=[A-Za-z]{{2}}))")


def split_sentences(text: str) -> list[str]:
    return [sentence for sentence in _BOUNDARY.split(" ".join(text.split())) if sentence]
