"""What a clause leaves in doubt, and `label`'s guess at one that is unread."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from ...files.packaged import packaged_toml
from ..lexicon import Entry, Lexicon
from ..observations import Observation
from .patterns import letters, pattern
from .places import SITE
from .terms import Term, only, spelled

_FINDINGS_OF = packaged_toml("text/read/scope.toml")["parts"]
_FINDING, _UNKNOWN = letters("finding"), letters("unknown")
_TAKES_BACK = letters("unknown gone earlier history advice unreal")
_PIECE = pattern("[^link means]+")
_OF_A_DEVICE = pattern("[^finding]* [device tip] | [verb preposition it]")
_DESCRIBES = pattern("[unknown size look new hedge there shows seen state]")
_MAY_BE_DENIED = pattern(
    """^ unknown finding | [no normal for] [^link there]* finding | exam of finding | finding colon unknown
    | noun verb? hedge | noun of [^link]* device | device [^link]* verb adjectival"""
)


class Doubts(NamedTuple):
    """Concepts, by how little can be said of them."""

    always: frozenset[str] = frozenset()  # they may be seen only on another view
    unless_restated: frozenset[str] = frozenset()  # only a later clause that affirms one settles it
    unless_affirmed: frozenset[str] = frozenset()  # they may be there, even if another clause denies them
    unless_mentioned: frozenset[str] = frozenset()  # they aren't absent just because no clause names them


NO_DOUBTS = Doubts()


def doubts_of(terms: list[Term], guesses: Sequence[Observation], lexicon: Lexicon) -> Doubts:
    """Of an unread clause."""
    read = {each.span[0] for each in guesses}
    is_of_a_limb = any(term.entry.region == "limb" for term in terms)
    named = concepts_of(
        (term for term in only(_FINDING, terms) if term.start not in read and not is_of_a_limb), lexicon
    )
    found = [each for each in guesses if not each.is_normality]
    plain = {each.concept for each in found if each.status == "present"} if not only(_TAKES_BACK, terms) else set()
    unsure = named.union(each.concept for each in found if each.concept not in plain or each.status != "present")
    described, mentioned = ([], []) if is_of_a_limb else _parts(terms)
    return Doubts(
        unsure.union(plain) if only(letters("other_view"), terms) else frozenset(),
        unsure,
        concepts_of(described, lexicon).union(plain),
        concepts_of(mentioned, lexicon),
    )


def _parts(terms: list[Term]) -> tuple[list[Term], list[Term]]:
    """The parts in which the clause may describe something for which we know no word, and those that it only names."""
    described: list[Term] = []
    mentioned: list[Term] = []
    shape = spelled(terms)
    has_device = bool(only(letters("device tip"), terms))
    for piece in _PIECE.finditer(shape):
        words = terms[piece.start() : piece.end()]
        if not (has_device and _OF_A_DEVICE.match(piece[0])) and not only(letters("noun shadow"), words):
            (described if _DESCRIBES.search(piece[0]) else mentioned).extend(only(SITE, words))
    if only(_UNKNOWN, terms) and not has_device:  # "the heart and lungs are zyxed"
        return described + mentioned if not only(_FINDING, terms) else described, only(SITE, terms)
    return described, mentioned


def concepts_of(terms: Iterable[Term], lexicon: Lexicon) -> frozenset[str]:
    """All that a finding's word may mean, and all that may be found in a part."""
    return frozenset[str]().union(*(_concepts_of(term.entry, lexicon) for term in terms))


@lru_cache(4096)
def _concepts_of(entry: Entry, lexicon: Lexicon) -> frozenset[str]:
    if entry.role == "site":
        regions = _FINDINGS_OF.get(entry.region, [entry.region])
        return frozenset(name for name, concept in lexicon.concepts.items() if concept.region in regions)
    entry = lexicon.concepts[entry.one("alone") or entry.name]
    usual = entry.one(f"in {entry.region}")
    others = [usual] if usual else [names[0] for key, names in entry.values.items() if key.startswith("in ")]
    return frozenset((entry.name, *others))


def best_guess(found: list[Observation], terms: list[Term], words: int, unknown: int) -> list[Observation]:
    """For labels alone. A clause that is half unknown gives none, and a word of doubt leaves nothing certain."""
    if 2 * unknown >= words:
        return []
    if only(letters("unreal"), terms):
        return [each._replace(status="uncertain") for each in found]
    reached = {term.start for reach in _MAY_BE_DENIED.finditer(spelled(terms)) for term in terms[slice(*reach.span())]}
    return [
        each._replace(status="uncertain") if each.status == "present" and each.span[0] in reached else each
        for each in found
    ]
