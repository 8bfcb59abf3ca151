"""What a sentence reports that no rewording may lose: findings of any kind, devices, sides and measurements."""

import re
from functools import lru_cache, reduce
from operator import or_

from ..core.findings import Status
from .clauses import clauses, is_abnormal
from .mentions import mentions
from .reading import PLACEHOLDER
from .rulebook import CACHED, Pattern, rules
from .vocabulary import DOUBTS

Facts = frozenset[str]

_MEASUREMENT = re.compile(r"(\d+(?:\.\d+)?) ?[cm]m\b")
_FINDING = Pattern(rules("wording")["must_survive"])
_TOO_GENERAL = Pattern(rules("wording")["need_not_survive"])
_NOT_OF_THIS_IMAGE = Pattern(rules("wording")["not_of_this_image"])
_PLACE = Pattern("{preposition}")
_SIDES: dict[str, tuple[str, ...]] = {"left": ("left",), "right": ("right",)}
_SIDES |= dict.fromkeys(("bilateral", "bilaterally", "both", "bibasilar", "bibasal", "biapical"), ("left", "right"))
_STEM = 5
_IRRELEVANT = Pattern(rules("wording")["irrelevant"])
_SAYS_NOTHING = Pattern(rules("wording")["says_nothing"])
_SOMEWHERE = Pattern("{anatomy}|{of_anatomy}|{side}|{zone}|{standalone}|{device}")
_OF_THE_IMAGE = Pattern(
    "{anatomy}|{of_anatomy}|{side}|{zone}|{look}|{standalone}|{observation}|{explanation}|{hedge}|^(?:this|these)"
)


def owed(sentence: str, statements: tuple[str, ...]) -> list[tuple[Facts, Facts]]:
    """For each clause that the statements don't cover: its findings, and the facts that they lack."""
    if facts(sentence) <= (covered := reduce(or_, map(facts, statements), Facts())):
        return []
    debts = []
    opening = Facts()  # "At the left base, ..., there is": a place that stands apart from its finding
    for clause in clauses(_NOT_OF_THIS_IMAGE.sub("", sentence)):
        named = findings(clause)
        lacking = (facts(clause) | opening) - covered
        if named and lacking and is_abnormal(clause) and not _is_history(clause):
            debts.append((named, lacking))
        opening = facts(clause) if not named and _PLACE.match(clause) else Facts()
    return debts


def _is_history(clause: str) -> bool:
    """ "Fever and elevated C-reactive protein" reports no elevation in the image."""
    return bool(_IRRELEVANT.search(clause) and not (mentions(clause) or _SOMEWHERE.search(clause)))


def unsaid(dropped: str) -> Facts:
    """The stems of the words that other statements must have, if this one is not to be missed.

    Where a word was removed, all that can be told is whether it doubts or measures a finding.
    """
    text = _NOT_OF_THIS_IMAGE.sub("", dropped)
    if DOUBTS.search(text) and is_abnormal(text) and not _IRRELEVANT.search(text):
        return stems(" ".join(DOUBTS.findall(text)))
    if _IRRELEVANT.search(text) or not is_abnormal(text):
        return Facts()
    if PLACEHOLDER in text or not _OF_THE_IMAGE.search(text):
        return stems(" ".join(_MEASUREMENT.findall(text)))
    return stems(_SAYS_NOTHING.sub("", text))


def stems(text: str) -> Facts:
    return Facts(word[:_STEM] for word in re.findall(r"\d[\d.]*|[a-z]{3,}", text))


@lru_cache(CACHED)
def facts(text: str) -> Facts:
    found = {fact for chunk in text.split() for fact in _facts_in_chunk(chunk)}
    return Facts(found.union(_MEASUREMENT.findall(text)) if "cm" in text or "mm" in text else found)


def findings(text: str) -> Facts:
    labelled = {mention.finding for mention in mentions(text) if mention.status > Status.NEGATIVE}
    return Facts(labelled | {fact for fact in facts(text) if fact.isalpha() and fact not in _SIDES})


@lru_cache(CACHED)
def _facts_in_chunk(chunk: str) -> tuple[str, ...]:
    words = re.findall(r"[a-z]+", chunk)
    stems = [
        word.removesuffix("s")[:_STEM]
        for word in words
        if _FINDING.fullmatch(word) and not _TOO_GENERAL.fullmatch(word)
    ]
    return (*stems, *(side for word in words for side in _SIDES.get(word, ())))
