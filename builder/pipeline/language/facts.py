"""What a sentence reports that no rewording may lose: findings of any kind, devices, sides and measurements."""

import re
from functools import lru_cache, reduce
from operator import or_

from ...findings import Status
from .clauses import clauses, is_abnormal
from .mentions import mentions
from .rulebook import CACHED, Pattern, rules

Facts = frozenset[str]

_MEASUREMENT = re.compile(r"(\d+(?:\.\d+)?) ?[cm]m\b")
_FINDING = Pattern(rules("wording")["must_survive"])
_TOO_GENERAL = Pattern(rules("wording")["need_not_survive"])
_NOT_OF_THIS_IMAGE = Pattern(rules("wording")["not_of_this_image"])
_PLACE = Pattern("{preposition}")
_SIDES: dict[str, tuple[str, ...]] = {"left": ("left",), "right": ("right",)}
_SIDES |= dict.fromkeys(("bilateral", "bilaterally", "both", "bibasilar", "bibasal", "biapical"), ("left", "right"))
_STEM = 5


def owed(sentence: str, statements: tuple[str, ...]) -> list[tuple[Facts, Facts]]:
    """For each clause that the statements don't cover: its findings, and the facts that they lack."""
    if facts(sentence) <= (covered := reduce(or_, map(facts, statements), Facts())):
        return []
    debts = []
    opening = Facts()  # "At the left base, ..., there is": a place that stands apart from its finding
    for clause in clauses(_NOT_OF_THIS_IMAGE.sub("", sentence)):
        named = findings(clause)
        if named and is_abnormal(clause) and (lacking := (facts(clause) | opening) - covered):
            debts.append((named, lacking))
        opening = facts(clause) if not named and _PLACE.match(clause) else Facts()
    return debts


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
