"""Whether a statement is whole, judged by the kinds of its words."""

import re
from functools import cache, lru_cache

from .rulebook import CACHED, Pattern, entries_of, rules

_TOKEN = re.compile(r"and/or|\w+(?:(?:[-']|(?<=\d)[./](?=\d))\w+)*%?|[^\s\"“”]")
_KINDS = [(letter, Pattern(entries_of(words))) for letter, words in rules("grammar")["kinds"].items()]
_FAULT = re.compile("|".join(rules("grammar")["faults"]))
_PLURAL = re.compile(r"(?:[^isu']s|ae|hila|mata|foci|bronchi|sulci)$")


@lru_cache(CACHED)
def is_whole(statement: str) -> bool:
    is_closed = statement.count("(") == statement.count(")") and len(re.findall('["“”]', statement)) % 2 == 0
    return is_closed and not _FAULT.search(kinds_of(statement))


def kinds_of(text: str) -> str:
    """A letter for each word, as in grammar.toml."""
    return "".join(map(_kinds_in_chunk, text.split()))


def is_plural(noun: str) -> bool:
    return _PLURAL.search(noun) is not None


@lru_cache(CACHED)
def _kinds_in_chunk(chunk: str) -> str:
    return "".join(map(_kind, _TOKEN.findall(chunk)))


def _kind(token: str) -> str:
    if token == "and/or":
        return "C"
    if not token[0].isalnum():
        return token
    found = _any_kind().fullmatch(token)
    kind = _KINDS[found.lastindex - 1][0] if found and found.lastindex else "N"
    return kind.lower() if kind in "NH" and is_plural(token) else kind


@cache
def _any_kind() -> re.Pattern[str]:
    return re.compile("|".join(f"({words.source})" for _, words in _KINDS))
