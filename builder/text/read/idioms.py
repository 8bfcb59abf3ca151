"""Step 2: each run of terms that idioms.toml lists becomes one term, or none."""

from ...files.packaged import packaged_toml
from ..lexicon import Definition
from .patterns import ROLE_OF, letters, pattern
from .terms import Term, only, spelled

_TABLE = packaged_toml("text/read/idioms.toml")
_IDIOMS = [
    (letters(each["needs"]), pattern(each["pattern"], _TABLE["pieces"]), each.get("becomes"))
    for each in _TABLE["idiom"]
]
_WEAK = letters("possible exclude to_exclude consider any")
_JOINTS = {"-": "to", "or": "to"}  # between the two ends of a size


def with_idioms(typed: list[Term]) -> list[Term]:
    terms, shape = typed[:], spelled(typed)
    present = set(shape)
    for needs, idiom, becomes in _IDIOMS:
        if not needs.isdisjoint(present) and idiom.search(shape):
            for found in list(idiom.finditer(shape))[::-1]:
                run = slice(*found.span(found.lastindex or 0))
                terms[run] = [_joined(terms[run], becomes)] if becomes else []
            present = set(shape := spelled(terms))
    return terms


def _joined(run: list[Term], kind: str) -> Term:
    first, last, entry = run[0].entry, run[-1].entry, Definition(ROLE_OF.get(kind, kind), kind)
    if entry.role in ("size", "zone"):
        words = [_JOINTS.get(term.entry.name, term.entry.name) for term in run]
        entry.name = first.name if first is last else " ".join(words)
        entry.flags = frozenset({"measured"}) if kind == "measure" else first.flags & last.flags
    elif entry.role in ("hedge", "means"):  # of several hedges, the weakest counts
        is_weak = only(_WEAK, run) or any(term.entry.one("hedge") == "possible" for term in run)
        entry.values = {"hedge": ("possible" if is_weak else "probable",)}
    return Term(max(letters(kind)), entry, run[-1].form, run[0].start, run[-1].end)
