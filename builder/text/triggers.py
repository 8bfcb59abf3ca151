"""Tells from a text's words alone that a pattern can't match it, which spares nearly all searches.

A pattern *needs* some sets of fragments: a match holds at least one fragment of each set. In a fragment, a space
marks the edge of a word. Each set gets a bit, and a text's bits are those of its words, which are worked out once.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache, reduce
from operator import or_
from re import _parser  # type: ignore[attr-defined]  # the standard library has no public parser of patterns
from typing import Any

Needs = list[frozenset[str]]

_PIECE = re.compile(r"(?=((?: |^)\w+ ?| [^\w ] ))")
_MOST_SPELLINGS = 32
_KEPT = 1 << 13

_bit_of: dict[frozenset[str], int] = {}
_bits_of_fragment: dict[str, int] = {}


def needs_of(pattern: str, needs_of_list: Callable[[str], Needs | None]) -> Needs:
    """What a pattern that matches whole words needs. `needs_of_list` knows the characters that stand for lists."""
    return _sequence(_parser.parse(pattern), {" "}, " ", needs_of_list)


def either(choices: Iterable[Needs]) -> Needs:
    """What is needed where any one of the choices will do."""
    options = list(choices)
    if len(options) == 1:
        return options[0]
    return [frozenset().union(*(max(needs, key=_rarity) for needs in options))] if all(options) else []


def register(needs: Needs) -> int:
    """The bits that a text must have."""
    for fragments in needs:
        if fragments not in _bit_of:
            bit = _bit_of[fragments] = 1 << len(_bit_of)
            for fragment in fragments:
                _bits_of_fragment[fragment] = _bits_of_fragment.get(fragment, 0) | bit
            bits.cache_clear()
            _bits_of_word.cache_clear()
    return reduce(or_, map(_bit_of.__getitem__, needs), 0)


def rarest(need: int) -> int:
    """Of a need's bits, the one that the fewest texts are likely to have."""
    own = [fragments for fragments, bit in _bit_of.items() if need & bit]
    return _bit_of[max(own, key=_rarity)] if own else 0


@lru_cache(_KEPT)
def bits(text: str) -> int:
    return reduce(or_, map(_bits_of_word, text.split()), 0)


@lru_cache(_KEPT)
def _bits_of_word(word: str) -> int:
    found = 0
    for piece in re.findall(r"\w+|\W", word):
        padded = f" {piece} "
        for start in range(len(padded) - 1):
            for end in range(start + 1, min(start + 32, len(padded)) + 1):
                found |= _bits_of_fragment.get(padded[start:end], 0)
    return found


def _sequence(items: Any, spellings: set[str], following: str, lists: Callable[[str], Needs | None]) -> Needs:
    """`spellings` are the ways in which the literal text just before the items can read."""
    needs: Needs = []
    for index, (operation, value) in enumerate(items):
        own = _spellings(operation, value, lists)
        if own is not None and len(own) * len(spellings) <= _MOST_SPELLINGS:
            spellings = {before + after for before in spellings for after in own}
            continue
        listed = lists(chr(value)) if operation is _parser.LITERAL else None
        edge = "" if listed is None else " "
        needs += _fragments({spelling + edge for spelling in spellings})
        before = {" " if all(spelling.endswith(" ") for spelling in spellings) else ""}
        after = following if index == len(items) - 1 else ""
        needs += _inner(operation, value, before, after, lists) if listed is None else listed
        spellings = {edge}
    return needs + _fragments({spelling + following for spelling in spellings})


def _inner(operation: Any, value: Any, before: set[str], after: str, lists: Callable[[str], Needs | None]) -> Needs:
    if operation is _parser.BRANCH:
        return either(_sequence(choice, before, after, lists) for choice in value[1])
    if operation is _parser.SUBPATTERN:
        return _sequence(value[3], before, after, lists)
    if operation is _parser.ATOMIC_GROUP:
        return _sequence(value, before, after, lists)
    if operation in (_parser.MAX_REPEAT, _parser.MIN_REPEAT) and value[0] > 0:
        return _sequence(value[2], before, "", lists)
    if operation is _parser.ASSERT:
        return _sequence(value[1], before if value[0] > 0 else {""}, "", lists)
    return []


def _spellings(operation: Any, value: Any, lists: Callable[[str], Needs | None]) -> set[str] | None:
    """Every way in which an item can read, or None where it is not plain text."""
    if operation is _parser.LITERAL:
        return (
            None if lists(chr(value)) is not None else {re.sub(r"[^\w\s]", r" \g<0> ", re.sub(r"\s", " ", chr(value)))}
        )
    if operation is _parser.AT:
        return {"" if value is _parser.AT_NON_BOUNDARY else " "}
    if operation is _parser.ASSERT_NOT:
        return {""}
    if operation is _parser.IN:
        choices = [[item] for item in value]
    elif operation is _parser.BRANCH:
        choices = value[1]
    elif operation is _parser.SUBPATTERN:
        choices = [value[3]]
    elif operation is _parser.MAX_REPEAT and value[:2] == (0, 1):
        choices = [[], value[2]]
    else:
        return None
    found: set[str] = set()
    for choice in choices:
        spellings = {""}
        for item in choice:
            own = _spellings(item[0], item[1], lists)
            if own is None or len(own) * len(spellings) > _MOST_SPELLINGS:
                return None
            spellings = {before + after for before in spellings for after in own}
        found |= spellings
    return found


def _fragments(spellings: set[str]) -> Needs:
    pieces = [[piece[:30] for piece in _PIECE.findall(spelling)] for spelling in spellings]
    return either([frozenset([piece]) for piece in each] for each in pieces)


def _rarity(fragments: frozenset[str]) -> tuple[int, int]:
    return min(map(len, fragments), default=0), -len(fragments)
