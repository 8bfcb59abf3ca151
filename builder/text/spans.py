"""Where each mention stands in the report as it was typed. The rules see it only after its repair."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from ..core.findings import Status
from .mentions import mentions
from .reading import sentences_in
from .sections import Stretch, sections_of
from .spelling import respelled

_WORD = re.compile(r"\w+")


class Span(NamedTuple):
    finding: str
    status: Status
    start: int
    end: int


def spans_of(report: str) -> list[Span]:
    found = (span for part in sections_of(report) for paragraph in part for span in _in_paragraph(report, paragraph))
    return sorted(found, key=lambda span: (span.start, span.end, span.finding))


def _in_paragraph(report: str, paragraph: Stretch) -> Iterator[Span]:
    sentences = sentences_in(report, [paragraph])
    if not any(map(mentions, sentences)):
        return
    places = iter(_places(_WORD.findall(" ".join(sentences)), report, paragraph))
    for sentence in sentences:
        words = [(word.span(), next(places)) for word in _WORD.finditer(sentence)]
        for mention in mentions(sentence):
            end = mention.start + len(mention.words)
            own = [place for (first, last), place in words if first < end and last > mention.start]
            yield Span(mention.finding, mention.status, min(start for start, _ in own), max(end for _, end in own))


def _places(read: list[str], report: str, paragraph: Stretch) -> list[Stretch]:
    """For each word that the rules read, the typed words that it came from."""
    typed, spans = [], []
    for found in _WORD.finditer(report, *paragraph):
        for word in _WORD.findall(respelled(found[0].lower())):
            typed.append(word)
            spans.append(found.span())
    steps = SequenceMatcher(None, read, typed, autojunk=False).get_opcodes()
    unmatched = [index for step, _, _, first, last in steps if step != "equal" for index in range(first, last)]
    places = []
    for step, start, stop, first, last in steps:
        if step == "equal":
            places += spans[first:last]
            continue
        near = spans[first:last] or spans[max(first - 1, 0) : first + 1] or [paragraph]
        for word in read[start:stop]:
            moved = sorted((abs(index - first), index) for index in unmatched if typed[index] == word)
            places.append(spans[moved[0][1]] if moved else (near[0][0], near[-1][1]))
    return places
