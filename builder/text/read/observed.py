"""What a report's clauses come to: the observations that stand, and the findings that are in doubt."""

from collections.abc import Sequence

from ..lexicon import Lexicon
from ..observations import Observation, Observed
from .report import Clause, Withheld, is_foreign

FOREIGN = "too few known words for an English chest X-ray report"
UNREAD = "a clause that may bear on a finding can't be read"


def observed(clauses: Sequence[Clause], lexicon: Lexicon) -> Observed:
    """Spans count from the start of their own clauses. Raises `Withheld` if every finding is in doubt."""
    _require_read(clauses)
    stated = [each for clause in clauses if clause.parse.is_understood for each in clause.parse.observations]
    if any(clause.parse.is_of_a_limb for clause in clauses):
        stated = _of_the_chest(stated)
    found = {each.finding for each in stated if each.status != "absent"}
    if any(not clause.parse.presupposes <= found for clause in clauses):
        raise Withheld(UNREAD)
    return Observed(stated)


def _require_read(clauses: Sequence[Clause]) -> None:
    if not any(clause.parse.words and clause.end - clause.start >= len("mass") for clause in clauses):
        raise Withheld("too short to label")
    if is_foreign(clauses):
        raise Withheld(FOREIGN)
    for clause in clauses:
        parse = clause.parse
        # We can't tell what "left should read right" does to the report. A note of who was told changes nothing.
        if clause.is_addendum and (parse.observations or parse.bears or not parse.is_understood):
            raise Withheld("an addendum speaks of findings")
        if parse.bears:
            raise Withheld(UNREAD)


def _of_the_chest(stated: list[Observation]) -> list[Observation]:
    """In a report that covers a knee too, a fracture or an effusion with no place could be the knee's."""
    homeless = [each for each in stated if each.region in ("bone", "spine", "joint") and not each.site]
    if any(each.finding and each.status != "absent" for each in homeless):
        raise Withheld("a finding may be of another part of the body")
    return [each for each in stated if each not in homeless]
