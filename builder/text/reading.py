"""From a report as typed to its sentences, in lower case and with slips repaired."""

import html
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from ..core.sentences import split_sentences
from .markup import unformatted
from .rulebook import CACHED, Rewrites
from .sections import Stretch, sections_of
from .spelling import respelled

PLACEHOLDER = "xxxx"

# A line break ends a sentence before a list item or a capitalised word; other breaks are wrapping.
_LINE_END = re.compile(
    r"\n(?:(?=[ \t]*+(?:[-*•] |\(?\d{1,2}(?:[.)] ?[A-Z]|\) | ?- [A-Za-z])|[-*•][A-Za-z]|[A-Z][A-Z /]{3,30}:))"
    r"|(?<![,-]\n)(?=[ \t]*+[A-Z][a-z]))"
)
_NOT_LAST = frozenset({"no", "not", "suggest", "of", "or", "and", "for", "the", "with", "without", "a", "in", "is"})
_BROKEN_WORD = re.compile(r"-(?<=[a-z]{2}-)\n[ \t]*(?=[a-z])")
_QUESTION = re.compile(r"\? (?=(?:yes|no)(?:[.,;]|$))", re.IGNORECASE | re.MULTILINE)  # "Pneumothorax? No."
_REMOVED = re.compile(r"X{4,}|(?<![a-zA-Z])x{4,}|_{2,}|\[\*\*[^\]]{0,80}\*\*\]")
_TIGHT_COMMA = re.compile(r",(?<=[a-z],)(?=[a-z])| ,")
_repair = Rewrites("repairs")


def sentences_of(report: str) -> list[str]:
    """Those that describe the image, without headers, numbering and closing full stops."""
    return sentences_in(report, sections_of(report).findings)


def sentences_in(report: str, paragraphs: Iterable[Stretch]) -> list[str]:
    report = unformatted(report)
    sentences: list[str] = []
    for start, end in paragraphs:
        sentences += filter(None, map(repair, _typed_sentences(report[start:end])))
    return sentences


def _typed_sentences(text: str) -> list[str]:
    if "&" in text:
        text = unformatted(html.unescape(text))
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
    if "?" in text:
        text = _QUESTION.sub(": ", text)
    lines = _LINE_END.split(_BROKEN_WORD.sub("-", "\n".join(text.splitlines())))
    sentences: list[str] = []
    for line in lines:
        for number, sentence in enumerate(split_sentences(line)):
            if sentences and (number == 0 or sentence[0].islower()) and _runs_on(sentences[-1], number == 0):
                sentences[-1] = f"{sentences[-1].removesuffix('.')} {sentence}"
            else:
                sentences.append(sentence)
    return sentences


def _runs_on(sentence: str, at_line_end: bool) -> bool:
    """A stray full stop or a wrapped line must not part a denial from its finding: "no cavity to suggest. TB"."""
    head, _, last = sentence.rpartition(" ")
    if head.endswith((":", " -", " =")):  # an answer in a checklist
        return False
    return (last if at_line_end else last.removesuffix(".")).lower() in _NOT_LAST


@lru_cache(CACHED)
def repair(sentence: str) -> str:
    """Every removed word becomes PLACEHOLDER."""
    if "XXXX" in sentence or "__" in sentence or "xxxx" in sentence or "[*" in sentence:
        sentence = _REMOVED.sub(PLACEHOLDER, sentence)
    sentence = respelled(sentence.lower().lstrip(" .,;:[<>])").rstrip(" .,;:!"))
    return _repair(_TIGHT_COMMA.sub(", ", sentence) if "," in sentence else sentence).rstrip(" .,;:")
