"""Step 3: a clause as phrases, each wholly a form of forms.toml, joined by the links of scope.toml."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

from ...files.packaged import packaged_toml
from .patterns import letters, pattern
from .terms import Term, spelled

_LONGEST = 80  # terms; a longer clause is only guessed at, so that time stays linear


class Form(NamedTuple):
    needs: frozenset[str]
    regex: re.Pattern[str]
    slots: list[tuple[int, str]]  # of each group
    about: str
    name: str | None  # None for a guess


def _form(row: dict[str, Any], ending: str) -> Form:
    regex = pattern(f"({row['pattern']}) {ending}", _TABLE["pieces"])
    slots = [(number, group.partition("_")[0]) for group, number in regex.groupindex.items()]
    return Form(letters(row.get("needs", "")), regex, slots, row.get("about", ""), row.get("name"))


_TABLE, _SCOPE = packaged_toml("text/read/forms.toml"), packaged_toml("text/read/scope.toml")
_OPENERS = [_form(row, "end") for row in _TABLE["form"] if "about" in row]
_SEQUELS = [(row["continues"], _form(row, "stop")) for row in _TABLE["form"] if "continues" in row]
_CONTINUING = {opener.about: [form for abouts, form in _SEQUELS if opener.about in abouts] for opener in _OPENERS}
_GUESSES = [_form(row, "") for row in _TABLE["guess"]]
_NO_SLOTS: dict[str, list[Term]] = {slot: [] for form in _OPENERS for _, slot in form.slots}
_LINKS = [*_SCOPE["links"], "none"]
_LINK = pattern("|".join(f"<link: {text}>" for text in (*_SCOPE["links"].values(), "[link means]?")))
_CLOSING = "".join(letters("comma line semicolon"))


@dataclass(slots=True)
class Phrase:
    link: str  # "start", "none" or a link of scope.toml
    joint: list[Term]  # the link's words
    about: str
    terms: list[Term]
    slots: dict[str, list[Term]]
    kinds: set[str]
    forms: list[str | None]

    def has(self, kinds: frozenset[str]) -> bool:
        return not kinds.isdisjoint(self.kinds)

    def take(self, form: Form, match: re.Match[str], terms: list[Term]) -> None:
        self.terms += terms[match.start() : match.end()]
        self.kinds.update(match[0])
        self.forms.append(form.name)
        for group, slot in compress(form.slots, match.groups()):
            self.slots[slot] = self.slots[slot] + terms[match.start(group) : match.end(group)]


def phrases_of(terms: list[Term]) -> tuple[list[Phrase], bool]:
    """And whether they are all of declared forms."""
    shape, at = spelled(terms), 0
    phrases: list[Phrase] = []
    last, is_declared = len(shape.rstrip(_CLOSING)), True
    while at < last:
        if not phrases or not (found := _sequel(phrases[-1], shape, at)):
            link, start = _link_at(shape, at)
            found = _longest(_OPENERS, shape, start)
            is_declared &= bool(found) and link != "none" and (at > 0 or link in _SCOPE["opening"]["links"])
            found = found or next((form, match) for form in _GUESSES if (match := form.regex.match(shape, start)))
            phrases.append(Phrase(link, terms[at:start], found[0].about, [], _NO_SLOTS.copy(), set(), []))
        phrases[-1].take(*found, terms)
        at = found[1].end()
    return phrases, is_declared


def _link_at(shape: str, at: int) -> tuple[str, int]:
    match = _LINK.match(shape, at)
    assert match and match.lastindex  # the last link matches anything
    link = _LINKS[match.lastindex - 1]
    is_start = at == 0 and (not match[0] or link == "inside")
    return ("start", 0) if is_start else (link, match.end())


def _longest(forms: Iterable[Form], shape: str, at: int) -> tuple[Form, re.Match[str]] | None:
    best, end, ahead = None, at, set(shape[at:])
    for form in forms if len(shape) <= _LONGEST else ():
        if not form.needs.isdisjoint(ahead) and (match := form.regex.match(shape, at)) and match.end() > end:
            best, end = (form, match), match.end()
            if end == len(shape):
                break
    return best


def _sequel(phrase: Phrase, shape: str, at: int) -> tuple[Form, re.Match[str]] | None:
    """A phrase with a cue takes on no further claim, since the cue may or may not cover it."""
    found = _longest(_CONTINUING[phrase.about], shape, at)
    is_claim = found and any(slot in ("head", "late", "open") for _, slot in found[0].slots)
    return None if is_claim and (phrase.slots["cue"] or phrase.slots["late"]) else found
