"""The words by which the page knows that a sentence speaks of a finding."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from ..core.findings import HEART, finding_named
from ..text.implications import implied_by
from ..text.lexicon import Entry, Lexicon, Sense, lexicon_named
from ..text.lexicon.roles import FINDING, SITE

_OF_THE_HEART = ("heart", "cardiomediastinum", "mediastinum")  # "The heart is large" names no finding


@cache
def signs_of(chosen: str) -> list[str]:
    """The lexicon's phrases for all that is omitted with the finding, but for those that hold a shorter one."""
    finding, lexicon = finding_named(chosen), lexicon_named()
    if finding is None:
        return [chosen.lower()]
    found = {
        phrase
        for phrase, senses in _phrases(lexicon.tree)
        if any(_speaks_of(sense.entry, finding, lexicon) for sense in senses)
    }
    return sorted(phrase for phrase in found if not any(f" {other} " in f" {phrase} " for other in found - {phrase}))


def _phrases(node: Mapping[str, Any], words: tuple[str, ...] = ()) -> Iterator[tuple[str, tuple[Sense, ...]]]:
    for word, below in node.items():
        yield from _phrases(below, (*words, word)) if word else [(" ".join(words), below)]


def _speaks_of(entry: Entry, finding: str, lexicon: Lexicon) -> bool:
    if entry.role == SITE:
        return finding in HEART and entry.region in _OF_THE_HEART
    meanings = [entry, *(lexicon.concepts[name] for name in entry.concepts_named())]
    return entry.role == FINDING and any(finding in implied_by(meaning) for meaning in meanings)
