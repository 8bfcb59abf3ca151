"""Gives lower-case statements their capitals back."""

import re
from collections.abc import Sequence
from functools import lru_cache

from .rulebook import CACHED, entries_of, rules

_NAMES = {name.lower(): name for name in entries_of(rules("wording")["capitalised"])}
_WORD = re.compile(r"[a-z][\w-]*")
_VERTEBRA = re.compile(r"[ctls]\d{1,2}(?:-[ctls]?\d{1,2})?")
# Among words in lower case, one in capitals is an abbreviation.
_ABBREVIATION = re.compile(
    r" ([A-Z]{2,5})(?<!XXXX)(?:(?<=[a-z] ..)|(?<=[a-z] ...)|(?<=[a-z] ....)|(?<=[a-z] .....)|(?= [a-z]))\b(?!:)"
)
_EMPHASIS = frozenset([*entries_of(rules("wording")["never_capitalised"]), *_NAMES])


def abbreviations_in(report: str) -> frozenset[str]:
    return frozenset(map(str.lower, _ABBREVIATION.findall(report))) - _EMPHASIS


def as_text(statements: Sequence[str], abbreviations: frozenset[str]) -> str:
    return " ".join([_sentence(statement, abbreviations) for statement in statements])


@lru_cache(CACHED)
def _sentence(statement: str, abbreviations: frozenset[str]) -> str:
    if abbreviations:
        statement = _WORD.sub(lambda word: word[0].upper() if word[0] in abbreviations else word[0], statement)
    text = " ".join(map(_capitalised, statement.split()))
    return f"{text[0].upper()}{text[1:]}."


@lru_cache(CACHED)
def _capitalised(chunk: str) -> str:
    return _WORD.sub(
        lambda word: word[0].upper() if _VERTEBRA.fullmatch(word[0]) else _NAMES.get(word[0], word[0]), chunk
    )
