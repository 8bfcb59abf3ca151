"""An unread clause that is two statements in one, so that one of them may still be read."""

from functools import lru_cache

from ...files.packaged import packaged_toml
from ..lexicon import Lexicon
from .grammar import CACHED, parsed
from .idioms import with_idioms
from .patterns import pattern
from .terms import spelled, terms_of

_HALVES = [pattern(each) for each in packaged_toml("text/read/scope.toml")["halves"]]


@lru_cache(CACHED)
def halves_of(clause: str, lexicon: Lexicon) -> list[tuple[int, int]]:
    terms = with_idioms(terms_of(clause, lexicon).terms)
    for found in filter(None, (each.fullmatch(spelled(terms)) for each in _HALVES)):
        halves = [(0, terms[found.start(1) - 1].end), (terms[found.end(1)].start, len(clause))]
        if any(parsed(clause[start:end], lexicon).is_understood for start, end in halves):
            return halves
    return []
