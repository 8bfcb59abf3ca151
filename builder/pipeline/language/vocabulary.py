"""findings.toml as records, and where a text names a finding, whatever it says of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ...errors import not_one_of
from ...findings import FINDINGS
from .rulebook import pattern, rules

# What joins two phrases. "Consistent with" does not.
CONNECTOR = re.compile(
    r"(,? (?:and|as well as|along with|plus) |(?<!consistent)(?<!compatible)(?<!keeping)(?<!associated),? with |, )",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Term:
    finding: str
    match: re.Pattern[str]
    say: str | None
    unless: re.Pattern[str]
    needs: re.Pattern[str] | None


@dataclass(frozen=True)
class Entry:
    terms: tuple[Term, ...]
    structure: re.Pattern[str] | None
    signs: re.Pattern[str]
    implied_by: frozenset[str]
    blocked_by: re.Pattern[str]


def _entry(finding: str, table: dict[str, Any]) -> Entry:
    for name in (finding, *table.get("implied_by", ())):
        if name not in FINDINGS:
            raise not_one_of("finding in findings.toml", name, FINDINGS)
    terms = tuple(
        Term(
            finding,
            pattern(term["match"]),
            term.get("say"),
            pattern(term.get("unless", ())),
            pattern(term["needs"]) if "needs" in term else None,
        )
        for term in table.get("terms", ())
    )
    return Entry(
        terms,
        pattern(table["structure"]) if "structure" in table else None,
        pattern(table.get("signs", ())),
        frozenset(table.get("implied_by", ())),
        pattern(table.get("blocked_by", ())),
    )


VOCABULARY = {name: _entry(name, table) for name, table in rules("findings").items() if name[0].isupper()}
DOUBTS = pattern(rules("findings")["doubts"])

_TERMS = [term for entry in VOCABULARY.values() for term in entry.terms]
_ANY_TERM = re.compile("|".join(term.match.pattern for term in _TERMS), re.IGNORECASE)
_NOT_MENTIONS = pattern(rules("findings")["not_mentions"])
# What a shadow is seen against or lies beside is not where it is: "a nodule overlying the fifth rib".
_PHRASE_END = pattern(
    [CONNECTOR.pattern, "{alternative}|{explanation}|{hedge}|overl\\w+|project\\w+|over|near|adjacent|abut\\w+|behind"]
)


def masked(text: str) -> str:
    """The text, at its own length, without the phrases that only look like mentions."""
    return _NOT_MENTIONS.sub(lambda match: "#" * len(match[0]), text)


def terms_in(text: str) -> Iterator[tuple[Term, int, int]]:
    """Each term with its start and end."""
    plain = masked(text)
    for found in _ANY_TERM.finditer(plain):
        start, end = found.span()
        seen = set()
        for term in _TERMS:
            if term.finding not in seen and term.match.match(plain, start) and _fits(term, text, start, end):
                seen.add(term.finding)
                yield term, start, end


@lru_cache(maxsize=16384)
def names_finding(text: str) -> bool:
    return next(terms_in(text), None) is not None


def _fits(term: Term, text: str, start: int, end: int) -> bool:
    opening = max((edge.end() for edge in _PHRASE_END.finditer(text, 0, start)), default=0)
    closing = _PHRASE_END.search(text, end)
    if term.unless.search(text, opening, closing.start() if closing else len(text)):
        return False
    return term.needs is None or term.needs.search(text) is not None
