"""From a report as typed to the sentences that describe its image."""

import html
import re
import unicodedata

from ...sentences import split_sentences
from .rulebook import Rewrites, expand, pattern, rules

PLACEHOLDER = "XXXX"

_CONTEXT = pattern(rules("sections")["context"])
_NAMES = expand("|".join(rules("sections")["findings"] + rules("sections")["context"]))
# A header opens a line or a sentence, or is in capitals; alone on its line it needs no colon.
_HEADER = re.compile(
    rf"(?:^[ \t]*|(?<=[.?!_]) {{0,3}}|\b(?=[A-Z]{{4}}))((?i:{_NAMES})) ?:|^[ \t]*((?i:{_NAMES}|final report))[ \t]*$",
    re.MULTILINE,
)
_PARAGRAPH = re.compile(r"\n\s*\n")
# A line break ends a sentence before a list item or a capitalised word; other breaks are wrapping.
_LINE_END = re.compile(r"\n(?=[ \t]*(?:[-*•] |\d{1,2}[.)] ?[A-Z]))|(?<![,-])\n(?=[ \t]*[A-Z][a-z])")
# A stray full stop or a wrapped line must not part a denial from its finding: "no cavity to suggest. tuberculosis".
_NOT_A_BREAK = re.compile(
    r"(?<!: )\b((?i:no|not|suggest|of|or|and|for|the|with|without))(?:\. (?=[a-z])|[ \t]*\n(?=[ \t]*[A-Z][a-z]))"
)
_REMOVED = re.compile(r"X{4,}|(?<![a-zA-Z])x{4,}|_{2,}|\[\*\*[^\]]{0,80}\*\*\]")
_repair = Rewrites("repairs")


def sentences_of(report: str) -> list[str]:
    """Without headers, history, numbering and closing full stops; every removed word is PLACEHOLDER."""
    text = unicodedata.normalize("NFC", "\n".join(html.unescape(report).splitlines()))
    text = _NOT_A_BREAK.sub(r"\1 ", re.sub(r"(?i)<br ?/?>", " ", text))
    sentences = []
    for paragraph in _findings(text):
        for line in _LINE_END.split(paragraph):
            for sentence in split_sentences(_REMOVED.sub(PLACEHOLDER, line)):
                if repaired := repair(sentence):
                    sentences.append(repaired)
    return sentences


def repair(sentence: str) -> str:
    sentence = sentence.lstrip(" .,;:[<>])").rstrip(" .,;:!")
    if sentence.isupper():
        sentence = sentence.lower().replace(PLACEHOLDER.lower(), PLACEHOLDER)
    return _repair(re.sub(r"(?<=[a-z]),(?=[a-z])| ,", ", ", sentence)).rstrip(" .,;:")


def _findings(text: str) -> list[str]:
    """The paragraphs outside context sections. With none, the closing paragraph, where it has no header of its own."""
    opening, *rest = _HEADER.split(text)
    sections = [("", opening)] + [(rest[i] or rest[i + 1], rest[i + 2]) for i in range(0, len(rest), 3)]
    kept = [part for header, body in sections if not _CONTEXT.fullmatch(header) for part in _PARAGRAPH.split(body)]
    if any(part.strip() for part in kept):
        return kept
    return _PARAGRAPH.split(sections[-1][1].strip())[1:][-1:]
