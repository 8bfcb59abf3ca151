"""Which findings a case's report affirms beyond doubt, and which it denies outright."""

import re
from functools import lru_cache
from typing import NamedTuple

from ..core.cases import Case
from ..core.findings import Status, family
from ..core.limits import LONGEST_REPORT, LONGEST_SENTENCE
from ..core.sentences import split_sentences
from ..text.clauses import clauses, is_abnormal
from ..text.denial import denied_by
from ..text.mentions import mentions
from ..text.reading import repair
from ..text.rulebook import CACHED, Pattern, rules
from ..text.vocabulary import DOUBTS, VOCABULARY, phrases_of

Subject = tuple[str, str]  # a finding, and a phrase for it: a mass is not denied by "no nodule"

_PLAIN = Pattern(rules("plain")["plain"])


class Stance(NamedTuple):
    affirmed: frozenset[Subject]
    denied: frozenset[Subject]
    positive: frozenset[str]  # every finding that is reported, by any phrase
    one_sided: frozenset[tuple[Subject, str]] = frozenset()  # affirmed on this side, and denied outright on the other


class _Statement(NamedTuple):
    text: str
    affirmed: frozenset[Subject]
    denied: frozenset[Subject]  # by name
    normal: frozenset[Subject]  # denied by calling a part normal, as in "the lungs are clear"
    positive: frozenset[str]
    uncertain: frozenset[str]


def stance_of(case: Case) -> Stance:
    """A report that hedges a finding anywhere, or contradicts itself, neither affirms nor denies it."""
    sentences = split_sentences(case.report) if len(case.report) <= 2 * LONGEST_REPORT else []
    if not sentences or max(map(len, sentences)) > LONGEST_SENTENCE:
        return Stance(frozenset(), frozenset(), frozenset())
    texts, *columns = zip(*map(_read, sentences), strict=True)
    affirmed, denied, normal, positive, uncertain = (frozenset().union(*column) for column in columns)
    possible = positive | uncertain | {case.finding}
    # Lungs that are clear beside an opacity are only otherwise clear.
    outright = denied | {subject for subject in normal if possible.isdisjoint(family(subject[0]))}
    return Stance(
        frozenset(subject for subject in affirmed - denied - normal if subject[0] not in uncertain),
        frozenset(
            (finding, phrase)
            for finding, phrase in outright
            if possible.isdisjoint((finding, *VOCABULARY[finding].implied_by))
            and not any(_hints_at(text, finding) for text in texts)
        ),
        positive,
    )


@lru_cache(CACHED)
def _read(sentence: str) -> _Statement:
    text = repair(sentence)
    positive = [mention for mention in mentions(text) if mention.status is Status.POSITIVE]
    certain = positive if positive and not DOUBTS.search(text) else []
    denied: set[Subject] = set()
    normal: set[Subject] = set()
    for clause in clauses(text):
        if (findings := denied_by(clause)) and not re.search(r"\w", _PLAIN.sub("", clause)):
            named = {(each.finding, each.say) for each in mentions(clause) if each.say and each.finding in findings}
            denied |= named
            normal |= {(other, phrase) for other in findings - dict(named).keys() for phrase in phrases_of(other)}
    return _Statement(
        text,
        frozenset((mention.finding, mention.say) for mention in certain if mention.say),
        frozenset(denied),
        frozenset(normal),
        frozenset(mention.finding for mention in positive),
        frozenset(mention.finding for mention in mentions(text) if mention.status is Status.UNCERTAIN),
    )


@lru_cache(CACHED)
def _hints_at(statement: str, finding: str) -> bool:
    """Whether the statement reports a sign of the finding, as a blunted angle is of an effusion."""
    return is_abnormal(statement) and (
        VOCABULARY[finding].blocked_by.search(statement) is not None
        or VOCABULARY[finding].signs.search(statement) is not None
    )
