"""Loads the rule files and compiles their entries, so that a slip in one is named.

All text that rules see is in lower case, which makes searching several times faster.
"""

import re
import sys
import tomllib
from collections.abc import Callable, Iterable
from functools import cache, cached_property, lru_cache, reduce
from itertools import groupby
from operator import or_
from pathlib import Path
from typing import Any

from ..core.errors import CxrAlignError
from .triggers import Needs, bits, either, needs_of, rarest, register

CACHED = 1 << 14  # results that each cache keeps: reports repeat their sentences, and memory stays bounded

_KEY_SETS = 1 << 12
_FOLDER = Path(__file__).parent / "rules"
_NAME = re.compile(r"\{([a-z_]+)\}")
_CAPITALS = re.compile(r"(\\.|\(\?P)|[A-Z]")
# An entry that starts or ends with a letter does so at the edge of a word.
_EDGE = r"(?!\B\w)"
_FIRST_LIST = 0xE000  # while a pattern is analysed, a private-use character stands for each list


@cache
def rules(name: str) -> dict[str, Any]:
    path = _FOLDER / f"{name}.toml"
    try:
        return tomllib.loads(path.read_text(encoding="utf-8"))
    except tomllib.TOMLDecodeError as error:
        raise CxrAlignError(f"{path} is not valid TOML: {error}. Mend it there.") from None


@cache
def lists() -> dict[str, list[str]]:
    strings = dict(rules("words"))
    for name in ("findings", "wording"):
        strings |= rules(name)["lists"]
    return {name: entries_of(text) for name, text in strings.items()} | rules("cues")


def entries_of(text: str) -> list[str]:
    """Of a list written as one string, with commas between them."""
    return re.split(r",\s+", text.strip().replace("|\n", "|"))


def expand(entry: str) -> str:
    """The entry in lower case, with each {name} replaced by a group of that list's entries."""
    return _NAME.sub(lambda name: _expanded_list(name[1]), _lower(entry))


@cache
def _expanded_list(name: str) -> str:
    if name not in lists():
        raise CxrAlignError(f"A rule uses {{{name}}}, but no file in {_FOLDER} has a list of that name.")
    return f"(?:{_EDGE}{_choice(lists()[name])}{_EDGE})"


def _choice(entries: Iterable[str]) -> str:
    """Any of the entries. Those that start with the same letter share it, so that few are tried at each word."""
    choices: list[str] = []
    for are_plain, run in groupby(map(expand, entries), lambda entry: bool(re.match(r"[a-z][a-z ]", entry))):
        if not are_plain:
            choices += run
            continue
        by_letter: dict[str, list[str]] = {}
        for entry in run:
            is_one = _is_one(entry)
            by_letter.setdefault(entry[0] if is_one else "", []).append(entry[1:] if is_one else entry)
        choices += [f"{letter}(?:{'|'.join(rests)})" for letter, rests in by_letter.items()]
    return f"(?:{'|'.join(choices) or '(?!)'})"


def _is_one(entry: str) -> bool:
    """Whether the entry has no `|` outside its groups."""
    depth = 0
    for mark in re.findall(r"\\.|\[[^\]]*\]|[()|]", entry):
        depth += (mark == "(") - (mark == ")")
        if mark == "|" and depth == 0:
            return False
    return True


def _lower(entry: str) -> str:
    return _CAPITALS.sub(lambda found: found[1] or found[0].lower(), entry)


def _needs(entries: Iterable[str]) -> Needs:
    names = list(lists())
    marked = (_NAME.sub(lambda name: chr(_FIRST_LIST + names.index(name[1])), _lower(entry)) for entry in entries)
    return either(needs_of(entry, _needs_of_list) for entry in marked)


@cache
def _needs_of_list(character: str) -> Needs | None:
    index = ord(character) - _FIRST_LIST
    return _needs(list(lists().values())[index]) if 0 <= index < len(lists()) else None


class Pattern:
    """Matches any of the entries, as whole words, in lower-case text. With no entries it never matches.

    It is compiled on first use, so that merely loading a set doesn't pay for it.
    """

    every: list["Pattern"] = []  # noqa: RUF012

    def __init__(self, entries: str | Iterable[str]) -> None:
        self.entries = [entries] if isinstance(entries, str) else list(entries)
        self.every.append(self)

    @property
    def source(self) -> str:
        return _choice(self.entries)

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        is_anchored = len(self.entries) == 1 and self.entries[0].startswith("^") and _is_one(self.entries[0])
        try:
            return re.compile(f"{'' if is_anchored else _EDGE}{self.source}{_EDGE}")
        except re.error as error:
            message = f"A rule in {_FOLDER} is not a regular expression ({error.msg}): {self.entries}"
            raise CxrAlignError(message) from None

    @cached_property
    def need(self) -> int:
        # All at once, since each new need voids the bits of the words met so far.
        for each in self.every:
            if "need" not in vars(each):
                try:
                    each.need = register(_needs(each.entries))
                except (re.error, ValueError):
                    each.compiled  # noqa: B018  (names the slip)
                    raise
        return self.need

    def may_match(self, text: str) -> bool:
        """False only where a search would find nothing."""
        return bits(text) & self.need == self.need

    def search(self, text: str, start: int = 0, end: int = sys.maxsize) -> re.Match[str] | None:
        need = self.need
        return self.compiled.search(text, start, end) if bits(text) & need == need else None

    def match(self, text: str, start: int = 0) -> re.Match[str] | None:
        return self.compiled.match(text, start)

    def fullmatch(self, text: str) -> re.Match[str] | None:
        return self.compiled.fullmatch(text)

    def finditer(self, text: str, start: int = 0, end: int = sys.maxsize) -> Iterable[re.Match[str]]:
        need = self.need
        return self.compiled.finditer(text, start, end) if bits(text) & need == need else ()

    def findall(self, text: str) -> list[str]:
        need = self.need
        return self.compiled.findall(text) if bits(text) & need == need else []

    def split(self, text: str) -> list[str]:
        need = self.need
        return self.compiled.split(text) if bits(text) & need == need else [text]

    def sub(self, new: str | Callable[[re.Match[str]], str], text: str) -> str:
        need = self.need
        return self.compiled.sub(new, text) if bits(text) & need == need else text


class Sieve:
    """Which of many patterns may match a text, by their place in the list."""

    def __init__(self, patterns: list[Pattern]) -> None:
        self._patterns = patterns
        self._with_keys = lru_cache(_KEY_SETS)(self._having)

    @cached_property
    def _keys(self) -> int:
        return reduce(or_, self._by_key, 0)

    def _having(self, keys: int) -> list[tuple[int, int]]:
        found = list(self._by_key[0])
        while keys:
            key = 1 << keys.bit_length() - 1
            found += self._by_key[key]
            keys ^= key
        return sorted(found)

    @cached_property
    def _by_key(self) -> dict[int, list[tuple[int, int]]]:
        """Each pattern's place and need, under the rarest bit of that need."""
        by_key: dict[int, list[tuple[int, int]]] = {0: []}
        for index, pattern in enumerate(self._patterns):
            by_key.setdefault(rarest(pattern.need), []).append((index, pattern.need))
        return by_key

    def __call__(self, text: str) -> list[int]:
        keys = self._keys
        present = bits(text)
        return [index for index, need in self._with_keys(present & keys) if present & need == need]


class Rewrites:
    """One list of rewrites in wording.toml."""

    def __init__(self, name: str) -> None:
        self._entries = [(Pattern(old), new.lower()) for old, new in rules("wording")[name]]
        self._sieve = Sieve([old for old, _ in self._entries])

    def __call__(self, text: str) -> str:
        done = -1
        while True:
            for index in self._sieve(text):
                old, new = self._entries[index]
                if index > done and old.compiled.search(text):
                    text, done = old.compiled.sub(new, text), index
                    break
            else:
                return " ".join(text.split()).strip(" ,")
