"""Patterns over kinds of word. Each kind is a letter, so a clause is a short string and a pattern is a regex."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from itertools import count

from ...files.packaged import packaged_toml
from ..lexicon import Definition
from ..lexicon.entries import HEADINGS

_WORDS = packaged_toml("text/read/words.toml")
_KINDS: dict[str, dict[str, str]] = {
    role: _WORDS["kinds"].get(role) or {role: ""}
    for role in (*(each.replace(" ", "_") for each in HEADINGS if each != "device"), *_WORDS["other"]["names"].split())
}
ROLE_OF = {kind: role for role, kinds in _KINDS.items() for kind in kinds}
_LETTER = {kind: chr(0x80 + number) for number, kind in enumerate(ROLE_OF)}  # none is special in a regex
_PART = re.compile(r"\[(\^?)([a-z_ ]+)\]|<([a-z]+):|[a-z_]+|\((?!\?)|>|\s+")


@cache
def letters(names: str) -> frozenset[str]:
    """Those of the kinds, roles and classes that are named."""
    found: set[str] = set()
    for name in names.split():
        if name in _WORDS["classes"]:
            found |= letters(_WORDS["classes"][name])
        else:
            found.update(_LETTER[kind] for kind in _KINDS.get(name, (name,)))
    return frozenset(found)


@lru_cache(1 << 14)
def letter_of(entry: Definition, form: str) -> str:
    marks = {"", entry.name, form, *entry.flags, *entry.all("alone"), *(entry.values.keys() - {"adjective"})}
    marks.add(f"region: {entry.region}" if entry.name != "lung" else "")
    marks.add("region: lung" if entry.region == "angle" else "")
    return next(_LETTER[kind] for kind, mark in _KINDS[entry.role.replace(" ", "_")].items() if mark in marks)


def pattern(text: str, pieces: Mapping[str, str] | None = None) -> re.Pattern[str]:
    """words.toml explains the notation. A slot that occurs twice gets two groups: `head_0` and `head_1`."""
    known, numbers = {**_WORDS["pieces"], **(pieces or {})}, count()

    def regex(part: re.Match[str]) -> str:
        if part[3]:
            return f"(?P<{part[3]}_{next(numbers)}>"
        if part[0] in known:
            return f"(?:{_PART.sub(regex, known[part[0]])})"
        if part[2] or part[0][0].isalpha():
            return f"[{part[1] or ''}{''.join(sorted(letters(part[2] or part[0])))}]"
        return {"(": "(?:", ">": ")"}.get(part[0], "")

    return re.compile(_PART.sub(regex, text))
