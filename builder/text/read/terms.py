"""Step 1: a clause as the lexicon's phrases. Words that it lacks stay in, so that nothing is read past them."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate
from operator import itemgetter
from typing import Any, NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from ..lexicon import Definition, Lexicon, Sense
from ..lexicon.entries import TOKEN, spaced
from .patterns import letter_of

_SHORTEST_RESPELLED = 7  # letters; among shorter words, one slip often gives another word
_FIRST = itemgetter(0)
_NOTHING: dict[str, Any] = {}
_new = tuple.__new__  # thrice as fast as a call of the class
_DASH = Definition("comma", "-")


class Term(NamedTuple):
    letter: str  # of its kind
    entry: Definition
    form: str
    start: int
    end: int


class Terms(NamedTuple):
    terms: list[Term]
    words: int
    unknown: tuple[str, ...]  # as typed, so the misspelt ones too


@lru_cache(16)  # an unread clause is looked at again
def terms_of(clause: str, lexicon: Lexicon) -> Terms:
    """Much of all reading time is spent here, so the loop looks up one-word phrases itself."""
    pieces = TOKEN.split(spaced(clause))  # gaps and words in turn
    words, edges, tree = pieces[1::2], list(accumulate(map(len, pieces))), lexicon.tree
    unknown = [] if all(map(tree.__contains__, words)) else _respell(words, lexicon)
    terms = []
    index, count = 0, len(words)
    while index < count:
        node, end = tree.get(words[index], _NOTHING), index + 1
        if end < count and words[end] in node:
            end, senses = lexicon.longest(words, index)
        else:
            senses = node.get("", ())
        if not senses:
            senses = (Sense(_unlisted(words[index], 0 < index < count - 1)),)
            if senses[0].entry.role == "unknown" and words[index][0].isalpha():
                unknown.append(words[index])
        for entry, form in senses:
            terms.append(_new(Term, (letter_of(entry, form), entry, form, edges[2 * index], edges[2 * end - 1])))
        index = end
    return Terms(terms, sum(map(str.isalpha, map(_FIRST, words))), tuple(unknown))


def spelled(terms: Iterable[Term]) -> str:
    """What patterns are matched against."""
    return "".join(map(_FIRST, terms))


def only(kinds: frozenset[str], terms: Sequence[Term]) -> list[Term]:
    return [term for term in terms if term.letter in kinds] if terms else []


def _respell(words: list[str], lexicon: Lexicon) -> list[str]:
    """Mends them in place, and gives those that were misspelt."""
    misspelt = []
    for index, word in enumerate(words):
        if word[0] == "_":
            words[index] = "_"
        elif word not in lexicon.tree and word.isalpha() and (meant := _respelled(word, lexicon)):
            words[index] = meant
            misspelt.append(word)
    return misspelt


@lru_cache(1 << 12)
def _unlisted(word: str, is_inside: bool) -> Definition:
    """Zero may be a denial, and so may a dash at either end. "1 . 5" and "1,5" are 1.5, and ".8" is 0.8."""
    if word[-1].isdigit() and not word[0].isalpha() and word.isascii() and word.strip("0."):
        number = word.replace(" ", "").replace(",", ".")
        return Definition("time" if len(number.partition(".")[0]) > 3 else "number", "0" * (word[0] == ".") + number)
    return _DASH if word == "-" and is_inside else Definition("unknown", word)


@lru_cache(1 << 14)
def _respelled(word: str, lexicon: Lexicon) -> str | None:
    if len(word) < _SHORTEST_RESPELLED or not word.isascii():
        return None
    found = process.extractOne(word, lexicon.spelled, scorer=OSA.distance, score_cutoff=1)
    # "aconsolidation" and "apneumonia" could be denials.
    return found[0] if found and found[0] != word and found[0] != word[1:] else None
