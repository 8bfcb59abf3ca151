"""What a report's clauses come to: the observations that stand, and the findings that are in doubt."""

from collections.abc import Iterable, Sequence, Set

from ..implications import meanings
from ..lexicon import Lexicon
from ..observations import Observation, Observed
from .report import Clause, Withheld, is_foreign
from .unread import NO_DOUBTS

FOREIGN = "too few known words for an English chest X-ray report"
UNREAD = "a clause that may bear on a finding can't be read"


def observed(clauses: Sequence[Clause], lexicon: Lexicon) -> Observed:
    """Spans count from the start of their own clauses. Raises `Withheld` if every finding is in doubt."""
    _require_read(clauses)
    parses = [clause.parse for clause in clauses]
    stated = [each for parse in parses if not parse.causes for each in parse.observations]
    in_doubt: set[str] = set()
    left_open: set[str] = set()
    for index, parse in enumerate(parses):
        if (doubts := parse.doubts) is NO_DOUBTS:
            continue
        in_doubt |= doubts.always
        left_open.update(*doubts)
        if doubts.unless_restated or doubts.unless_affirmed:
            later = [each for after in parses[index + 1 :] if not after.causes for each in after.observations]
            doubted = _unaffirmed(doubts.unless_restated, later, lexicon)
            doubted |= _unaffirmed(doubts.unless_affirmed, stated, lexicon)
            if not (parse.refers_back or "word of doubt" in parse.causes):
                # What is only possible stays so, unless this clause may say that it is there.
                possible = {each.concept for each in stated if each.status == "uncertain"}
                possible -= {each.concept for each in parse.observations if each.status == "present"}
                doubted -= _unaffirmed(possible, stated, lexicon)
            in_doubt |= doubted
    if any(parse.is_of_a_limb for parse in parses):  # a fracture or an effusion with no place could be the knee's
        homeless = [each for each in stated if each.region in ("bone", "spine", "joint") and not each.site]
        in_doubt.update(each.concept for each in homeless)
    is_complete = not any(parse.leaves_all_open for parse in parses)
    return Observed(stated, frozenset(in_doubt), is_complete, frozenset(left_open))


def _unaffirmed(concepts: Set[str], observations: Iterable[Observation], lexicon: Lexicon) -> set[str]:
    """Those of whose finding no observation says that it is there."""
    known = meanings(lexicon)
    found = {each.concept for each in observations if each.status == "present"}
    settled = set[str]().union(*(known[concept].names for concept in found))
    return {concept for concept in concepts - found if settled.isdisjoint(known[concept].names)}


def _require_read(clauses: Sequence[Clause]) -> None:
    if not any(clause.parse.words and clause.end - clause.start >= len("mass") for clause in clauses):
        raise Withheld("too short to label")
    if is_foreign(clauses):
        raise Withheld(FOREIGN)
    # We can't tell what "left should read right" does to the report. A note of who was told changes nothing.
    if any(clause.is_addendum and (clause.parse.observations or not clause.parse.is_understood) for clause in clauses):
        raise Withheld("an addendum speaks of findings")
