"""findings.toml as records, and where a text names a finding, whatever it says of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from operator import itemgetter
from typing import Any

from ..core.errors import not_one_of
from ..core.findings import FINDINGS
from .rulebook import CACHED, Pattern, Sieve, rules

# What joins two phrases. "Consistent with" does not.
CONNECTOR = re.compile(
    r"(,? (?:and|as well as|along with|plus) |(?<!consistent)(?<!compatible)(?<!keeping)(?<!associated),? with |, )",
)


@dataclass(frozen=True)
class Term:
    finding: str
    match: Pattern
    say: str | None
    unless: Pattern
    needs: Pattern | None


@dataclass(frozen=True)
class Entry:
    terms: tuple[Term, ...]
    structure: Pattern | None
    say: str | None  # with which to negate a structure that is enlarged
    signs: Pattern
    implied_by: frozenset[str]
    blocked_by: Pattern


def _entry(finding: str, table: dict[str, Any]) -> Entry:
    for name in (finding, *table.get("implied_by", ())):
        if name not in FINDINGS:
            raise not_one_of("finding in findings.toml", name, FINDINGS)
    terms = tuple(
        Term(
            finding,
            Pattern(term["match"]),
            term.get("say"),
            Pattern(term.get("unless", ())),
            Pattern(term["needs"]) if "needs" in term else None,
        )
        for term in table.get("terms", ())
    )
    return Entry(
        terms,
        Pattern(table["structure"]) if "structure" in table else None,
        table.get("say"),
        Pattern(table.get("signs", ())),
        frozenset(table.get("implied_by", ())),
        Pattern(table.get("blocked_by", ())),
    )


VOCABULARY = {name: _entry(name, table) for name, table in rules("findings").items() if name[0].isupper()}
DOUBTS = Pattern(rules("findings")["doubts"])

_TERMS = [term for entry in VOCABULARY.values() for term in entry.terms]
ANY_TERM = Pattern(term.match.entries[0] for term in _TERMS)
_TERM_SIEVE = Sieve([term.match for term in _TERMS])
_NOT_MENTIONS = Pattern(rules("findings")["not_mentions"])
# What a shadow is seen against or lies beside is not where it is: "a nodule overlying the fifth rib".
_PHRASE_END = Pattern(
    [CONNECTOR.pattern, "{alternative}|{explanation}|{hedge}|overl\\w+|project\\w+|over|near|adjacent|abut\\w+|behind"]
)


@cache
def phrases_of(finding: str) -> list[str]:
    """All that a negation may call the finding, in order of preference."""
    entry = VOCABULARY[finding]
    return list(dict.fromkeys(filter(None, [*(term.say for term in entry.terms), entry.say])))


def masked(text: str) -> str:
    """The text, at its own length, without the phrases that only look like mentions."""
    return _NOT_MENTIONS.sub(lambda match: "#" * len(match[0]), text)


def terms_in(text: str) -> Iterator[tuple[Term, int, int]]:
    """Each term with its start and end."""
    plain = masked(text)
    terms = [_TERMS[index] for index in _TERM_SIEVE(plain)]
    found = [(term, *match.span()) for term in terms for match in term.match.compiled.finditer(plain)]
    start = end = 0
    seen = set()
    for term, own_start, own_end in sorted(found, key=itemgetter(1)):
        if own_start >= end:  # of terms that overlap, the first decides the span
            start, end = own_start, own_end
        if own_start == start and (term.finding, start) not in seen and _fits(term, text, start, end):
            seen.add((term.finding, start))
            yield term, start, end


@lru_cache(CACHED)
def names_finding(text: str) -> bool:
    return next(terms_in(text), None) is not None


def _fits(term: Term, text: str, start: int, end: int) -> bool:
    if term.unless.entries and term.unless.may_match(text):
        opening = max((edge.end() for edge in _PHRASE_END.finditer(text, 0, start)), default=0)
        closing = _PHRASE_END.search(text, end)
        if term.unless.search(text, opening, closing.start() if closing else len(text)):
            return False
    return term.needs is None or term.needs.search(text) is not None
