"""A clause as the lexicon's phrases. Words that it lacks stay in, so that the clause can't be read past them."""

from functools import lru_cache
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from .lexicon import Entry, Lexicon
from .lexicon.entries import TOKEN, spaced
from .roles import COMMA, FILLER, NUMBER, TIME, UNKNOWN

_SHORTEST_RESPELLED = 7  # letters; among shorter words, one slip often gives another word
_STOPS = frozenset(".!…")
_DASH = Entry(COMMA, "-")


class Term(NamedTuple):
    role: str
    entry: Entry
    form: str
    start: int
    end: int


class Terms(NamedTuple):
    terms: list[Term]  # without fillers
    words: int
    unknown: tuple[str, ...]  # as typed, so the misspelt ones too


def terms_of(clause: str, lexicon: Lexicon) -> Terms:
    tokens = [token for token in TOKEN.finditer(spaced(clause)) if token[0] not in _STOPS]
    words = [token[0] for token in tokens]
    tree = lexicon.tree
    unknown = []
    for index, word in enumerate(words):
        if word not in tree:
            if word[0] == "_":
                words[index] = "_"
            elif word.isalpha() and (meant := _respelled(word, lexicon)):
                words[index] = meant
                unknown.append(word)
    terms = []
    index, count = 0, len(words)
    while index < count:
        end, senses = lexicon.longest(words, index)
        start, stop = tokens[index].start(), tokens[end - 1].end()
        for entry, form in senses:
            if entry.role != FILLER:
                terms.append(Term(entry.role, entry, form, start, stop))
        if not senses:
            entry = _unlisted(words[index], is_inside=0 < index < count - 1)
            terms.append(Term(entry.role, entry, "", start, stop))
            if entry.role == UNKNOWN and words[index][0].isalpha():
                unknown.append(words[index])
        index = end
    return Terms(terms, sum(word[0].isalpha() for word in words), tuple(unknown))


def roles_of(terms: list[Term]) -> str:
    return "".join([term[0] for term in terms])


def _unlisted(word: str, is_inside: bool) -> Entry:
    """Zero may be a denial, and so may a dash at either end."""
    if word[0].isdigit() and word.isascii() and word.strip("0."):
        return Entry(TIME if len(word.partition(".")[0]) > 3 else NUMBER, word)
    return _DASH if word == "-" and is_inside else Entry(UNKNOWN, word)


@lru_cache(1 << 14)
def _respelled(word: str, lexicon: Lexicon) -> str | None:
    if len(word) < _SHORTEST_RESPELLED or not word.isascii():
        return None
    found = process.extractOne(word, lexicon.spelled, scorer=OSA.distance, score_cutoff=1)
    # "aconsolidation" and "apneumonia" could be denials.
    return found[0] if found and found[0] != word and found[0] != word[1:] else None
