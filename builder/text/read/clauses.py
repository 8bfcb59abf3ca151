"""Where a paragraph's clauses start and end: its sentences, list items and lines of a form."""

import re
from collections.abc import Iterator

from ...core.sentences import ABBREVIATIONS
from ...files.packaged import packaged_toml
from .sections import Stretch

_HEADERS = packaged_toml("text/read/headers.toml")
_ABBREVIATIONS = {*ABBREVIATIONS, *_HEADERS["abbreviations"].split()}
_BULLET = r"[-*•·▪◦‣\u2013—>]+|\(?\d\d?[.)](?!\d)|\d\d?-(?= ?[A-Z][a-z])|\(?[a-h]\)"
_ANSWER = r"(?i:no|yes|none|n|y|nil|absent|present|negative|positive)"
_END = re.compile(
    # A full stop, also one typed without its space, but not the dot of an initial as in "S. aureus".
    rf"(?=[.!?\n•▪◦‣]|\s[\d•▪◦‣])(?:(?P<stop>[.!]+|(?<=\w)\?(?!\s*{_ANSWER}\s*(?:[.,;\n]|$)))"
    rf"(?:\s+|$|(?<=[A-Za-z_)]{{2}}.)(?=[A-Za-z]{{2}}|{_BULLET}))"
    rf"|\n\s*(?={_BULLET}|[^\W\d][^\n:.,]{{0,40}}[:?])"
    r"|\s(?=\d\d?\)|\d\d?\.[A-Za-z]|\d\d?- ?[A-Z][a-z])|\s?(?=[•▪◦‣]))"
)
_OPENERS = "|".join(f"{word}(?<=[a-z]{{3}}{word})" for word in _HEADERS["openers"].split())
_GLUED = re.compile(rf"(?:{_OPENERS})\b")
_DECIMAL = re.compile(r"(?<=[A-Za-z] \d)\. \d ?[cm]m\b|(?<=\d )\. \d\d? ?[cm]m\b")
_OPENING = re.compile(rf"\s*(?:(?:{_BULLET})\s*)?")
_LAST_WORD = re.compile(r"(?<![\w.])[A-Za-z.]{1,7}$")


def clauses_in(text: str, paragraph: Stretch) -> Iterator[Stretch]:
    """Each without its bullet. A clause keeps the mark that ends it."""
    start, end = paragraph
    for glued in _GLUED.finditer(text, start, end):  # "no effusionThe heart"
        yield from _sentences(text, start, glued.start())
        start = glued.start()
    yield from _sentences(text, start, end)


def _sentences(text: str, start: int, end: int) -> Iterator[Stretch]:
    start = _after_opening(text, start, end)
    for found in _END.finditer(text, start, end):
        at = found.start()
        if at < start or (found["stop"] == "." and _goes_on(text, start, at, found.end())):
            continue
        stop = found.end("stop") if found["stop"] else at
        if stop > start:
            yield start, stop
        start = _after_opening(text, found.end(), end)
    if rest := len(text[start:end].rstrip()):
        yield start, start + rest


def _after_opening(text: str, start: int, end: int) -> int:
    opening = _OPENING.match(text, start, end)
    return opening.end() if opening else start


def _goes_on(text: str, start: int, dot: int, after: int) -> bool:
    word = _LAST_WORD.search(text, max(start, dot - 7), dot)
    if word is None:
        return bool(_DECIMAL.match(text, dot))
    return word[0].lower() in _ABBREVIATIONS or (len(word[0]) == 1 and text[after : after + 1].islower())
