"""What a model is asked about an unread clause, and which answers the clause leaves room for.

The lexicon names the findings. The model says what the unknown words and the unclear grammar do to them. It can't
set aside a word that the lexicon knows: no answer makes a finding present beside a loose "not", or on another exam.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...text.implications import suggested_by
from ...text.lexicon import Entry, Lexicon
from ...text.lexicon import roles as r
from ...text.lexicon.roles import shape
from ...text.observations import Observation, Status
from ...text.read.grammar import parsed
from ...text.read.report import Clause
from ...text.read.terms import Term, roles_of, terms_of

NAMES_NOTHING = "the lexicon can't name all that it speaks of"
NO_ROOM = "its known words leave no safe reading"

_MOST_MENTIONS = 8
_FEW_UNKNOWN = 3  # words; with more, they must be under half of the clause for it to affirm anything
_DENIALS, _HEDGES = r.NO + r.GONE, r.HEDGE + r.EXCLUDE
_ANOTHER_TIME = shape("^ [^compared]* [prior other_exam] | [advice history] .* finding")
_DOUBTING_DENIAL = shape("no [^finding links]* doubt [^links]* $")  # "I am not convinced of"
_IN_REACH_OF_DENIAL = shape("[no normal] [^but there with shows]* $")
_PART = shape("[^links means]+")


class Unread(Exception):
    """Why a clause stays unread. It is counted and printed, so it holds no report text."""


class Mention(NamedTuple):
    """`guess` is the grammar's reading with the unknown words left out. Its span counts from the passage's start."""

    guess: Observation
    statuses: frozenset[Status]


class Passage(NamedTuple):
    text: str  # the clause, after the context that it needs
    start: int  # of the clause, in `text`
    mentions: tuple[Mention, ...]
    sides: tuple[str, ...]
    sizes: tuple[str, ...]
    is_afterthought: bool = False  # the mentions are the context's, which the rules read, and must come out the same


def passage_of(report: str, clauses: Sequence[Clause], index: int, lexicon: Lexicon) -> Passage:
    """For the unread clause at `index`. Raises `Unread` where no answer could be checked."""
    clause = clauses[index]
    text = report[clause.start : clause.end]
    terms = terms_of(text, lexicon).terms
    plain = _blanked(text, (term for term in terms if term.role in (r.UNKNOWN, r.DOUBT)))
    guesses = parsed(plain, lexicon).observations
    _require_all_named(text, terms, guesses, lexicon)
    wanted = _distinct(each for each in guesses if _matters(lexicon.concepts[each.concept]) or each.explains)
    if clause.is_addendum or len(wanted) > _MOST_MENTIONS or (clause.parse.refers_back and wanted):
        raise Unread(NO_ROOM)
    if clause.parse.refers_back:
        return _afterthought(report, clauses, index, terms, lexicon)
    if not wanted:
        raise Unread(NAMES_NOTHING)
    mentions = [
        Mention(each, _statuses(each, lexicon.concepts[each.concept], guesses, terms, clause.parse.words))
        for each in wanted
    ]
    context = ""
    if lead := _lead_in(clauses, index):  # an item of "Negative for:" is denied, or it is unread
        context = report[lead.start : lead.end] + " "
        denied: frozenset[Status] = frozenset({"absent"} if lead.parse.governs == "absent" else ())
        mentions = [Mention(moved(each, len(context)), denied) for each in wanted]
    if _may_be_taken_back(clauses[index + 1 :]) or not all(mention.statuses for mention in mentions):
        raise Unread(NO_ROOM)
    return Passage(context + text, len(context), tuple(mentions), *_details(context + text, mentions, lexicon))


def _afterthought(report: str, clauses: Sequence[Clause], index: int, terms: list[Term], lexicon: Lexicon) -> Passage:
    """A clause with no subject, whose unknown words may take back the finding before it."""
    before = next((each for each in reversed(clauses[:index]) if each.parse.observations), None)
    if before is None or not before.parse.is_understood or _has(terms, _DENIALS + _HEDGES + r.DOUBT + r.NORMAL):
        raise Unread(NO_ROOM)
    context = report[before.start : before.end] + " "
    said = _distinct(each for each in before.parse.observations if each.finding)
    mentions = tuple(Mention(each, frozenset({each.status})) for each in said)
    if not 0 < len(mentions) <= _MOST_MENTIONS:
        raise Unread(NO_ROOM)
    text = context + report[clauses[index].start : clauses[index].end]
    return Passage(text, len(context), mentions, *_details(text, mentions, lexicon), is_afterthought=True)


def _statuses(
    guess: Observation, concept: Entry, guesses: Sequence[Observation], terms: list[Term], words: int
) -> frozenset[Status]:
    """A status other than the guess's needs a word that could give it: a cue of the lexicon's, or an unknown word."""
    roles, lead = roles_of(terms), roles_of([term for term in terms if term.start < guess.span[0]])
    if guess.status == "absent":
        return frozenset({"absent", "uncertain"} if _DOUBTING_DENIAL.search(lead) else {"absent"})
    unknown = [term for term in terms if term.role == r.UNKNOWN]
    loose = _loose_cues(guesses, terms)
    has_mark = any(not term.entry.name[0].isalpha() for term in unknown)  # "(-)" and "0" may be denials
    if has_mark or (_has(loose, _DENIALS) and r.EXCLUDE not in roles):
        return frozenset({"absent"} if len(guesses) == 1 or guess.status == "uncertain" else ())
    if (
        _ANOTHER_TIME.search(roles)
        or (_IN_REACH_OF_DENIAL.search(lead) and r.EXCLUDE not in lead)  # a dictated "or" or "of" may be lost
        or roles.endswith(r.REMOVED)  # nobody can know that it wasn't "resolved"
        or (len(unknown) > _FEW_UNKNOWN and 2 * len(unknown) >= words)
        or any(each.explains and _is_hardware(each, terms) for each in guesses)
    ):
        return frozenset()
    if guess.status == "uncertain" and not guess.hedge and "hedged" not in concept.flags:
        return frozenset({"absent"} if unknown else ())  # only named, as in "a search for a fracture"
    doubts = [term for term in terms if term.role == r.DOUBT]
    if guess.status == "uncertain" or any("technical" not in term.entry.flags for term in doubts):
        return frozenset({"uncertain"})
    if doubts or loose:
        return frozenset()
    return frozenset({"present", "uncertain", "absent"} if unknown else {"present"})


def _is_hardware(observation: Observation, terms: list[Term]) -> bool:
    return any(term.start == observation.span[0] and "hardware" in term.entry.flags for term in terms)


def _loose_cues(guesses: Sequence[Observation], terms: list[Term]) -> list[Term]:
    """Denials and hedges that the next finding doesn't account for, so that they may belong to any."""
    loose = []
    for cue in (term for term in terms if term.role in _DENIALS + _HEDGES):
        after = min((each for each in guesses if each.span[1] > cue.start), key=lambda each: each.span, default=None)
        if after is None or after.status != ("absent" if cue.role in _DENIALS else "uncertain"):
            loose.append(cue)
    return loose


def _require_all_named(text: str, terms: list[Term], guesses: Sequence[Observation], lexicon: Lexicon) -> None:
    """What is left beside the findings must be such that the rules would drop it, if it were a clause by itself."""
    starts = {each.span[0] for each in guesses}
    parts = [terms[found.start() : found.end()] for found in _PART.finditer(roles_of(terms))]
    rests = [
        part for part in parts if starts.isdisjoint(term.start for term in part) and _has(part, r.UNKNOWN + r.SITE)
    ]
    if any(term.role == r.FINDING and term.start not in starts and _may_matter(term.entry, lexicon) for term in terms):
        raise Unread(NAMES_NOTHING)
    if any(parsed(text[part[0].start : part[-1].end], lexicon).bears for part in rests):
        raise Unread(NAMES_NOTHING)
    if any(_may_lie_elsewhere(each, part) for each in guesses if each.finding for part in parts):
        raise Unread(NAMES_NOTHING)


def _may_lie_elsewhere(guess: Observation, part: list[Term]) -> bool:
    """A mass or a fracture with no place is taken to be the chest's, but an unknown word may be its place."""
    heads = (term.entry for term in part if term.role == r.FINDING and term.start == guess.span[0])
    needs_a_place = any(head.name != guess.concept or head.region == "bone" for head in heads)
    return needs_a_place and guess.status != "absent" and _has(part, r.UNKNOWN) and not _has(part, r.SITE)


def _matters(concept: Entry) -> bool:
    return bool(suggested_by(concept)) or "notable" in concept.flags


def _may_matter(named: Entry, lexicon: Lexicon) -> bool:
    """In some place. A vague word, such as "disease", leans on the finding beside it."""
    concepts = (named, *(lexicon.concepts[name] for name in named.concepts_named()))
    return any(map(_matters, concepts)) and named.flags.isdisjoint(("vague", "hardware"))


def _distinct(observations: Iterable[Observation]) -> list[Observation]:
    """A word that stands for several places on one side is asked about once, and written without them."""
    found: dict[object, Observation] = {}
    for each in observations:
        key = (each.concept, each.span, each.side, each.status)
        found[key] = found[key]._replace(site=None, relation="in", size=None) if key in found else each
    return list(found.values())


def _lead_in(clauses: Sequence[Clause], index: int) -> Clause | None:
    """The reader gives an item the status of its lead-in. A clause that it made nothing of may be an item too."""
    lead = next((each for each in reversed(clauses[:index]) if each.parse.governs), None)
    statuses = {each.status for each in clauses[index].parse.observations}
    if lead and not statuses:
        raise Unread(NO_ROOM)
    return lead if lead and statuses == {lead.parse.governs} else None


def _may_be_taken_back(later: Sequence[Clause]) -> bool:
    for parse in (clause.parse for clause in later):
        if parse.refers_back:
            return True
        if parse.observations or (parse.is_understood and not parse.is_bare):
            break
    return False


def _details(text: str, mentions: Sequence[Mention], lexicon: Lexicon) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The sides and the sizes in the text. Some are no word of their own: the lingula is on the left."""
    terms = terms_of(text, lexicon).terms
    sides = [term.entry.name for term in terms if term.role == r.SIDE] + [each.guess.side or "" for each in mentions]
    sizes = [term.entry.name for term in terms if term.role == r.SIZE] + [each.guess.size or "" for each in mentions]
    return tuple(sorted(set(sides) - {""})), tuple(sorted(set(sizes) - {""}))


def moved(observation: Observation, by: int) -> Observation:
    return observation._replace(span=(observation.span[0] + by, observation.span[1] + by))


def _blanked(text: str, terms: Iterable[Term]) -> str:
    for term in terms:
        text = text[: term.start] + " " * (term.end - term.start) + text[term.end :]
    return text


def _has(terms: Iterable[Term], roles: str) -> bool:
    return any(term.role in roles for term in terms)
