"""One spelling for each word: abbreviations written out, and slips in the words that matter mended."""

import re
from collections.abc import Iterable
from functools import lru_cache

from .rulebook import CACHED, rules

_WORD = re.compile(r"[a-z]+")
_SHORTEST, _LONG, _LONGEST = 5, 11, 20


class Speller:
    """Finds the known word that a slip was meant to be."""

    def __init__(self, words: Iterable[str]) -> None:
        self._letters = {word: frozenset(word) for word in sorted(words)}

    def meant(self, word: str) -> str:
        if word in self._letters or not _SHORTEST <= len(word) <= _LONGEST:
            return word
        letters = frozenset(word)
        near = [known for known, theirs in self._letters.items() if len(letters ^ theirs) <= 4]  # two a slip at most
        for slips in (1, 2):
            for known in near:
                if (slips == 1 or len(known) >= _LONG) and _is_within(word, known, slips):
                    return known
        return word


def _is_within(word: str, known: str, slips: int) -> bool:
    """Whether so many letters added, lost, changed or swapped turn one into the other."""
    if word == known or slips == 0 or abs(len(word) - len(known)) > slips:
        return word == known
    while word and known and word[0] == known[0]:
        word, known = word[1:], known[1:]
    rests = [(word[1:], known), (word, known[1:]), (word[1:], known[1:])]
    if word[:2] == known[1::-1]:
        rests.append((word[2:], known[2:]))
    return any(_is_within(*rest, slips - 1) for rest in rests)


_SAME: dict[str, str] = rules("spelling")["same"] | {word: word for word in rules("spelling")["others"].split()}
_FORGIVEN = rules("spelling")["forgiven"].split()
# A slip seldom hits the first letter, and many real words differ only there.
_SPELLERS = {word[0]: Speller(other for other in _FORGIVEN if other[0] == word[0]) for word in _FORGIVEN}


def respelled(text: str) -> str:
    """`text` is in lower case."""
    return " ".join(map(_respelled_chunk, text.split()))


@lru_cache(CACHED)
def _respelled_chunk(chunk: str) -> str:
    return _WORD.sub(lambda word: _respelled_word(word[0]), chunk)


def _respelled_word(word: str) -> str:
    return _SAME.get(word) or (_SPELLERS[word[0]].meant(word) if word[0] in _SPELLERS else word)
