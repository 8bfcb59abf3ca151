"""Step 3: a clause as phrases, each wholly a form of forms.toml, joined by the links of scope.toml."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from ...files.packaged import packaged_toml
from .patterns import letters, pattern
from .terms import Term, spelled

_LONGEST = 80  # terms; a longer clause is only guessed at, so that time stays linear


class Form(NamedTuple):
    name: str | None  # None for a guess
    about: str
    continues: list[str]
    regex: re.Pattern[str]


def _form(row: dict[str, Any]) -> Form:
    text = f"({row['pattern']}) {'stop' if 'continues' in row else 'end'}" if "name" in row else row["pattern"]
    return Form(row.get("name"), row.get("about", ""), row.get("continues", []), pattern(text, _TABLE["pieces"]))


_TABLE, _SCOPE = packaged_toml("text/read/forms.toml"), packaged_toml("text/read/scope.toml")
FORMS = [_form(row) for row in _TABLE["form"]]
_GUESSES = [_form(row) for row in _TABLE["guess"]]
_OPENERS = [form for form in FORMS if not form.continues]
_LINKS = {name: pattern(text) for name, text in _SCOPE["links"].items()}
_CLOSING = pattern("[comma line semicolon]* $")
_ANY_LINK = letters("link means")


@dataclass(slots=True)
class Phrase:
    link: str  # "start", "none" or a link of scope.toml
    joint: list[Term]  # the link's words
    about: str
    terms: list[Term]
    slots: defaultdict[str, list[Term]]
    shape: str

    def has(self, kinds: frozenset[str]) -> bool:
        return not kinds.isdisjoint(self.shape)


class Matched(NamedTuple):
    """A phrase, as offsets into any clause of the same shape."""

    link: str
    joint: int
    start: int
    end: int
    forms: tuple[Form, ...]
    slots: tuple[tuple[str, int, int], ...]


def phrases_of(terms: list[Term]) -> tuple[list[Phrase], bool]:
    """And whether they are all of declared forms."""
    shape = spelled(terms)
    matches, is_declared = matched(shape)
    phrases = []
    for link, joint, start, end, forms, spans in matches:
        slots = defaultdict[str, list[Term]](list)
        for name, first, last in spans:
            slots[name] += terms[first:last]
        phrases.append(Phrase(link, terms[joint:start], forms[0].about, terms[start:end], slots, shape[start:end]))
    return phrases, is_declared


@lru_cache(1 << 15)
def matched(shape: str) -> tuple[list[Matched], bool]:
    found: list[Matched] = []
    at, is_short = 0, len(shape) <= _LONGEST
    is_declared = is_short
    while not _CLOSING.match(shape, at):
        if found and is_short and (longer := _continued(found[-1], shape)):
            found[-1], at = longer, longer.end
            continue
        link, start = _link_at(shape, at)
        if not found and link in ("inside", "none") and shape[0] not in _ANY_LINK:
            start = 0
        form, match = _longest(_OPENERS if is_short else (), shape, start)
        is_declared &= bool(match) and (link != "none" if found else start == 0 or link in _SCOPE["opening"]["links"])
        for guess in _GUESSES if not match else ():
            if match := guess.regex.match(shape, start):
                form = guess
                break
        assert form and match  # the last guess matches anything
        found.append(Matched(link if found or start else "start", at, start, match.end(), (form,), _slots(match)))
        at = match.end()
    return found, is_declared


def _link_at(shape: str, at: int) -> tuple[str, int]:
    for name, regex in _LINKS.items():
        if match := regex.match(shape, at):
            return name, match.end()
    return "none", at + (shape[at] in _ANY_LINK)


def _longest(forms: Iterable[Form], shape: str, at: int) -> tuple[Form | None, re.Match[str] | None]:
    best: tuple[Form | None, re.Match[str] | None] = None, None
    for form in forms:
        if (match := form.regex.match(shape, at)) and match.end() > (best[1].end() if best[1] else at):
            best = form, match
            if match.end() == len(shape):
                break
    return best


def _continued(phrase: Matched, shape: str) -> Matched | None:
    """A phrase with a cue takes on no further claim, since the cue may or may not cover it."""
    forms = (form for form in FORMS if phrase.forms[0].about in form.continues)
    form, match = _longest(forms, shape, phrase.end)
    if form is None or match is None:
        return None
    slots = _slots(match)
    has_cue = any(name in ("cue", "late") for name, _, _ in phrase.slots)
    if has_cue and any(name in ("head", "late", "open") for name, _, _ in slots):
        return None
    return phrase._replace(end=match.end(), forms=(*phrase.forms, form), slots=phrase.slots + slots)


def _slots(match: re.Match[str]) -> tuple[tuple[str, int, int], ...]:
    return tuple((name.partition("_")[0], *match.span(name)) for name, text in match.groupdict().items() if text)
