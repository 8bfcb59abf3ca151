"""Step 2: each run of terms that idioms.toml lists becomes one term, or none."""

from functools import lru_cache
from typing import NamedTuple

from ...files.packaged import packaged_toml
from ..lexicon import Entry
from .patterns import ROLE_OF, letters, pattern
from .terms import Term, only, spelled

_TABLE = packaged_toml("text/read/idioms.toml")
_IDIOMS = [(pattern(each["pattern"], _TABLE["pieces"]), each.get("becomes")) for each in _TABLE["idiom"]]
_WEAK = letters("possible exclude to_exclude consider any")
_JOINTS = {"x": "x", "-": "to", "or": "to"}  # between the two ends of a size


class _Run(NamedTuple):
    letter: str
    first: int
    last: int
    becomes: str | None = None


def with_idioms(terms: list[Term]) -> list[Term]:
    return [
        _joined(terms[first : last + 1], letter, becomes) if becomes else terms[first]
        for letter, first, last, becomes in _runs(spelled(terms))
    ]


@lru_cache(1 << 15)
def _runs(shape: str) -> list[_Run]:
    runs = [_Run(letter, at, at) for at, letter in enumerate(shape)]
    for idiom, becomes in _IDIOMS:
        if not idiom.search(shape):
            continue
        for found in reversed(list(idiom.finditer(shape))):
            start, end = found.span(found.lastindex or 0)
            letter = max(letters(becomes)) if becomes else ""
            runs[start:end] = [_Run(letter, runs[start].first, runs[end - 1].last, becomes)] if becomes else []
        shape = "".join([run.letter for run in runs])
    return runs


def _joined(run: list[Term], letter: str, kind: str) -> Term:
    entry = Entry(ROLE_OF.get(kind, kind), kind)
    if entry.role in ("size", "zone"):
        words = (_JOINTS.get(term.entry.name, term.entry.name) for term in run)
        entry.name = run[0].entry.name if run[0].entry is run[-1].entry else " ".join(words)
        entry.flags = frozenset({"measured"}) if kind == "measure" else run[0].entry.flags & run[-1].entry.flags
    elif entry.role in ("hedge", "means"):  # of several hedges, the weakest counts
        is_weak = only(_WEAK, run) or any(term.entry.one("hedge") == "possible" for term in run)
        entry.values = {"hedge": ("possible" if is_weak else "probable",)}
    return Term(letter, entry, run[-1].form, run[0].start, run[-1].end)
