"""An unread clause that is two statements in one, so that one of them may still be read."""

from functools import lru_cache

from ..lexicon import Lexicon
from .grammar import CACHED, Parse, parsed
from .idioms import with_idioms
from .patterns import pattern
from .scope import TABLE
from .terms import spelled, terms_of

_LONGEST = 300  # characters, so that time stays linear
_HALVES = [pattern(each, TABLE["pieces"]) for each in TABLE["halves"]]


@lru_cache(CACHED)
def pieces_of(clause: str, lexicon: Lexicon) -> list[tuple[int, int, Parse]]:
    """The whole clause, unless it has a piece that can be read by itself."""
    whole = parsed(clause, lexicon)
    if not whole.causes <= {"no observation", "scope"} and len(clause) <= _LONGEST:
        shape = spelled(terms := with_idioms(terms_of(clause, lexicon).terms))
        for found in filter(None, (each.fullmatch(shape) for each in _HALVES)):
            end, start = terms[found.start(1) - 1].end, terms[found.end(1)].start
            rest = [(start + first, start + last, parse) for first, last, parse in pieces_of(clause[start:], lexicon)]
            pieces = pieces_of(clause[:end], lexicon) + rest
            if any(parse.is_understood for _, _, parse in pieces):
                return pieces
    return [(0, len(clause), whole)]
