"""Loads the rule files and compiles their entries, so that a slip in one is named at once."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from ...errors import CxrAlignError

_FOLDER = Path(__file__).parents[1] / "rules"
_NAME = re.compile(r"\{([a-z_]+)\}")
# An entry that starts or ends with a letter does so at the edge of a word.
_EDGE = r"(?:(?<!\w)|(?!\w))"


@cache
def rules(name: str) -> dict[str, Any]:
    path = _FOLDER / f"{name}.toml"
    try:
        return tomllib.loads(path.read_text(encoding="utf-8"))
    except tomllib.TOMLDecodeError as error:
        raise CxrAlignError(f"{path} is not valid TOML: {error}. Mend it there.") from None


@cache
def _lists() -> dict[str, list[str]]:
    strings = dict(rules("words"))
    for name in ("findings", "wording", "templates"):
        strings |= rules(name)["lists"]
    return {name: re.split(r",\s+", text.strip()) for name, text in strings.items()} | rules("cues")


def expand(entry: str) -> str:
    """The entry with each {name} replaced by a group of that list's entries."""

    def group(match: re.Match[str]) -> str:
        if match[1] not in _lists():
            raise CxrAlignError(f"A rule uses {match[0]}, but no file in {_FOLDER} has a list of that name.")
        return f"(?:(?:{'|'.join(map(expand, _lists()[match[1]]))}){_EDGE})"

    return _NAME.sub(group, entry)


def pattern(entries: str | Iterable[str]) -> re.Pattern[str]:
    """Matches any of the entries, as whole words, in any letter case. With no entries it never matches."""
    listed = [entries] if isinstance(entries, str) else list(entries)
    try:
        return re.compile(f"{_EDGE}(?:{'|'.join(map(expand, listed)) or '(?!)'}){_EDGE}", re.IGNORECASE)
    except re.error as error:
        raise CxrAlignError(f"A rule in {_FOLDER} is not a regular expression ({error.msg}): {listed}") from None


class Rewrites:
    """One list of rewrites in wording.toml."""

    def __init__(self, name: str) -> None:
        self._rules = [(pattern(old), new) for old, new in rules("wording")[name]]

    def __call__(self, text: str) -> str:
        for old, new in self._rules:
            text = old.sub(new, text)
        return " ".join(text.split()).strip(" ,")
