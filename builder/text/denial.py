"""What a sentence denies, outright or by calling a part normal, and what it would contradict."""

from collections.abc import Sequence
from functools import lru_cache

from ..core.findings import Status
from .clauses import is_abnormal
from .mentions import labels_of, mentions
from .rulebook import CACHED, Pattern, rules

_NORMALITY = [
    (Pattern(entry["says"]), frozenset(entry.get("denies", ())), Pattern(entry["contradicts"]))
    for entry in rules("findings")["normality"]
]


@lru_cache(CACHED)
def denied_by(sentence: str) -> frozenset[str]:
    outright = {mention.finding for mention in mentions(sentence) if mention.status is Status.NEGATIVE}
    return frozenset(outright.union(*(denies for says, denies, _ in _NORMALITY if says.search(sentence))))


def contradicts(sentence: str, statements: Sequence[str]) -> bool:
    """Whether the sentence denies a finding that the statements report."""
    labels = labels_of(statements)
    return any(labels.get(finding, Status.NEGATIVE) > Status.NEGATIVE for finding in denied_by(sentence))


def overstates(sentence: str, statements: Sequence[str]) -> bool:
    """Whether the sentence calls a part normal where the statements report something outside CheXpert's findings."""
    return any(wrong.search(text) and is_abnormal(text) for wrong in _contradicted(sentence) for text in statements)


@lru_cache(CACHED)
def _contradicted(sentence: str) -> list[Pattern]:
    return [contradicted for says, _, contradicted in _NORMALITY if says.search(sentence)]
