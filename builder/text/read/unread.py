"""What a clause leaves in doubt, and `label`'s guess at one that is unread."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from ...files.packaged import packaged_toml
from ..implications import suggested_by
from ..lexicon import Definition, Lexicon
from ..observations import Observation
from .patterns import letters, pattern
from .places import SITE
from .scope import TABLE
from .terms import Term, only, spelled

SIGNALS = {name: pattern(text) for name, text in packaged_toml("text/read/signals.toml").items()}
_FINDING, _TAKES_BACK = letters("finding"), letters("unknown gone earlier history advice unreal")


class Doubts(NamedTuple):
    """Concepts, by how little can be said of them."""

    always: frozenset[str] = frozenset()  # the frontal image may not show them
    unless_restated: frozenset[str] = frozenset()  # only a later clause that affirms one settles it
    unless_affirmed: frozenset[str] = frozenset()  # they may be there, even if another clause denies them
    unless_mentioned: frozenset[str] = frozenset()  # they aren't absent just because no clause names them


NO_DOUBTS = Doubts()


def doubts_of(terms: list[Term], guesses: Sequence[Observation], left_open: frozenset[str], lexicon: Lexicon) -> Doubts:
    """Of an unread clause. Beside a limb, a word counts only if it was read as a finding of the chest."""
    shape, read = spelled(terms), {each.span[0] for each in guesses}
    is_of_the_chest = letters("limb").isdisjoint(shape)
    unplaced = [term for term in only(_FINDING, terms) if term.start not in read and is_of_the_chest]
    named = [each for each in guesses if not each.is_normality]
    plain = {each.concept for each in named if each.status == "present" and _TAKES_BACK.isdisjoint(shape)}
    unsure = concepts_of(unplaced, lexicon).union(
        each.concept for each in named if each.concept not in plain or each.status != "present"
    )
    described, mentioned = _parts(terms, shape) if is_of_the_chest else ([], [])
    return Doubts(
        frozenset() if letters("may_not_show").isdisjoint(shape) else unsure | plain,
        unsure,
        concepts_of(described, lexicon) | plain,
        concepts_of(mentioned, lexicon) | left_open,
    )


def _parts(terms: list[Term], shape: str) -> tuple[list[Term], list[Term]]:
    """The parts in which the clause may describe something for which we know no word, and all that it speaks of."""
    described: list[Term] = []
    mentioned: list[Term] = []
    has_device = not letters("device tip").isdisjoint(shape)
    is_all_unknown = _FINDING.isdisjoint(shape) and not letters("unknown").isdisjoint(shape)
    for stretch in SIGNALS["stretch"].finditer(shape):
        if not (has_device and SIGNALS["about_a_device"].match(stretch[0])):
            mentioned += (parts := only(SITE, terms[stretch.start() : stretch.end()]))
            described += parts if is_all_unknown or SIGNALS["describes"].match(stretch[0]) else []
    return described, mentioned


def concepts_of(terms: Iterable[Term], lexicon: Lexicon) -> frozenset[str]:
    """All that a finding's word may mean, and all that may be found in a part."""
    return frozenset[str]().union(*[_concepts_of(term.entry, lexicon) for term in terms])


@lru_cache(4096)
def _concepts_of(word: Definition, lexicon: Lexicon) -> frozenset[str]:
    if word.role == "site":
        regions = TABLE["parts"].get(word.region, [word.region])
        return frozenset(name for name, concept in lexicon.concepts.items() if concept.region in regions)
    word = lexicon.concepts[word.one("alone") or word.name]
    elsewhere = [names[0] for key, names in word.values.items() if key.startswith("in ")]
    return frozenset((word.name, *(word.all(f"in {word.region}") or elsewhere)))


def affects_findings(doubts: Doubts, lexicon: Lexicon) -> bool:
    """Whether one of the doubted concepts speaks for a finding that a case can deny."""
    doubted = doubts.unless_restated | doubts.unless_affirmed
    return any(suggested_by(lexicon.concepts[name]) - {"Support Devices"} for name in doubted)


def best_guess(found: list[Observation], terms: list[Term]) -> list[Observation]:
    """For labels alone. A word of doubt leaves nothing certain."""
    if only(letters("unreal"), terms):
        return [each._replace(status="uncertain") for each in found]
    reaches = SIGNALS["may_be_denied"].finditer(spelled(terms))
    reached = {term.start for reach in reaches for term in terms[reach.start() : reach.end()]}
    return [
        each._replace(status="uncertain") if each.status == "present" and each.span[0] in reached else each
        for each in found
    ]
