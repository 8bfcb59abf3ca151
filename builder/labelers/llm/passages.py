"""What a model is asked about an unread clause, and which answers the clause leaves room for.

The reader says why the clause is unread, and what it would mean without its unknown words. The model says what those
words do. It can't set aside a word that the lexicon knows: no answer makes a finding present beside a loose "not".
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...text.implications import suggested_by
from ...text.lexicon import Lexicon
from ...text.observations import Observation, Status
from ...text.read.grammar import Parse, parsed
from ...text.read.patterns import letters
from ...text.read.report import Clause
from ...text.read.terms import Term, only, spelled, terms_of
from ...text.read.unread import SIGNALS

NAMES_NOTHING = "the lexicon can't name all that it speaks of"
NO_ROOM = "its known words leave no safe reading"

_MOST_FINDINGS = 8
_FEW_UNKNOWN = 3  # words; with more, they must be under half of the clause for it to affirm anything
_CUES = letters("cue doubt normal advice history")


class Unread(Exception):
    """Why a clause stays unread. It is counted and printed, so it holds no report text."""


class Candidate(NamedTuple):
    """`guess` is the reader's, with the unknown words left out. Its span counts from the passage's start."""

    guess: Observation
    statuses: frozenset[Status]


class Passage(NamedTuple):
    text: str
    candidates: tuple[Candidate, ...]
    sides: tuple[str, ...]
    sizes: tuple[str, ...]
    is_afterthought: bool = False  # the findings are those of the clause before, and must come out the same

    @property
    def spaced(self) -> str:
        return " ".join(self.text.split())


def passage_of(report: str, clauses: Sequence[Clause], index: int, lexicon: Lexicon) -> Passage:
    """For the unread clause at `index`. Raises `Unread` where no answer could be checked."""
    clause = clauses[index]
    text = known = report[clause.start : clause.end]
    terms = terms_of(text, lexicon).terms
    unknown = only(letters("unknown"), terms)
    for term in unknown:
        known = known[: term.start] + " " * (term.end - term.start) + known[term.end :]
    plain = parsed(known, lexicon)
    has_mark = any(not term.entry.name[0].isalpha() for term in unknown)  # "(-)" and "0" may be denials
    if clause.is_addendum or has_mark or not (plain.causes <= {"form"} or clause.parse.refers_back):
        raise Unread(NO_ROOM if plain.observations or clause.parse.refers_back else NAMES_NOTHING)
    if clause.parse.refers_back:
        before = clauses[index - 1]
        if not before.parse.is_understood or only(_CUES, terms) or plain.observations or plain.doubts.always:
            raise Unread(NO_ROOM)
        said = [Candidate(each, frozenset({each.status})) for each in _distinct(before.parse.observations, lexicon)]
        return _passage(f"{report[before.start : before.end]} {text}", said, lexicon)._replace(is_afterthought=True)
    wanted = _distinct(plain.observations, lexicon)
    named = {each.concept for each in plain.observations}
    has_more = not plain.doubts.unless_restated | plain.doubts.unless_affirmed <= named
    if has_more or any(_may_lie_elsewhere(each, terms) for each in wanted):
        raise Unread(NAMES_NOTHING)
    is_doubted = any(each.parse.refers_back for each in clauses[index + 1 : index + 2])
    if is_doubted or plain.doubts.always or clause.parse.is_item or known.rstrip(". ").endswith("_"):
        raise Unread(NO_ROOM)
    return _passage(text, [Candidate(each, _statuses(each, plain, terms, len(unknown))) for each in wanted], lexicon)


def _statuses(guess: Observation, plain: Parse, terms: list[Term], unknown: int) -> frozenset[Status]:
    """A status other than the guess's needs an unknown word that could give it."""
    if (not plain.is_understood and only(_CUES, terms)) or (unknown > _FEW_UNKNOWN and unknown >= plain.words):
        return frozenset()
    if guess.status == "uncertain" and not (guess.hedge or plain.is_understood):  # only named: "a search for edema"
        return frozenset({"absent"} if unknown else ())
    return frozenset({"present", "uncertain", "absent"} if unknown and guess.status == "present" else {guess.status})


def _may_lie_elsewhere(guess: Observation, terms: list[Term]) -> bool:
    """A mass or a fracture with no place is taken to be the chest's, but an unknown word may be its place."""
    stretches = (terms[each.start() : each.end()] for each in SIGNALS["stretch"].finditer(spelled(terms)))
    words = next((each for each in stretches if each[-1].end > guess.span[0]), terms)
    needs_a_place = guess.region == "bone" or guess.concept not in [term.entry.name for term in words]
    is_placed = only(letters("site"), words) or not only(letters("unknown"), words)
    return needs_a_place and guess.status != "absent" and not is_placed


def _distinct(observations: Iterable[Observation], lexicon: Lexicon) -> list[Observation]:
    """Those that matter. A word that stands for several places on one side is asked about once, without them."""
    found: dict[object, Observation] = {}
    for each in observations:
        key = (each.concept, each.span, each.side, each.status)
        if suggested_by(concept := lexicon.concepts[each.concept]) or "notable" in concept.flags or each.explains:
            found[key] = found[key]._replace(site=None, relation="in", size=None) if key in found else each
    return list(found.values())


def _passage(text: str, candidates: Sequence[Candidate], lexicon: Lexicon) -> Passage:
    """With the sides and the sizes in the text. Some are no word of their own: the lingula is on the left."""
    if not 0 < len(candidates) <= _MOST_FINDINGS or not all(each.statuses for each in candidates):
        raise Unread(NO_ROOM if candidates else NAMES_NOTHING)
    terms = terms_of(text, lexicon).terms
    sides = {term.entry.name for term in only(letters("named_side"), terms)} | {each.guess.side for each in candidates}
    sizes = {term.entry.name for term in only(letters("size"), terms)} | {each.guess.size for each in candidates}
    return Passage(text, tuple(candidates), tuple(sorted(filter(None, sides))), tuple(sorted(filter(None, sizes))))
