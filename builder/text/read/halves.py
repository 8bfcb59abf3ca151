"""An unread clause that is two statements in one, so that one of them may still be read."""

from functools import lru_cache

from ..lexicon import Lexicon
from .grammar import CACHED, parsed
from .idioms import with_idioms
from .patterns import pattern
from .scope import TABLE
from .terms import spelled, terms_of

_LONGEST = 300  # characters, so that time stays linear
_HALVES = [pattern(each, TABLE["pieces"]) for each in TABLE["halves"]]


@lru_cache(CACHED)
def pieces_of(clause: str, lexicon: Lexicon) -> list[tuple[int, int]]:
    """The whole clause, unless it has a piece that can be read by itself."""
    if parsed(clause, lexicon).causes <= {"no observation", "scope"} or len(clause) > _LONGEST:
        return [(0, len(clause))]
    shape = spelled(terms := with_idioms(terms_of(clause, lexicon).terms))
    for found in filter(None, (each.fullmatch(shape) for each in _HALVES)):
        halves = [(0, terms[found.start(1) - 1].end), (terms[found.end(1)].start, len(clause))]
        pieces = [
            (start + first, start + last)
            for start, end in halves
            for first, last in pieces_of(clause[start:end], lexicon)
        ]
        if any(parsed(clause[start:end], lexicon).is_understood for start, end in pieces):
            return pieces
    return [(0, len(clause))]
