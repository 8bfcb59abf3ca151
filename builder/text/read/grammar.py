"""One clause, read in six steps: terms, idioms, phrases, scope, mentions and observations. Each has its module."""

from functools import lru_cache
from typing import Literal, NamedTuple

from ...core.findings import LUNG
from ..lexicon import Lexicon
from ..observations import Observation, Status
from .idioms import with_idioms
from .mentions import mentions_in
from .observing import Said, said_in
from .patterns import letters
from .phrases import phrases_of
from .scope import TABLE, stances_of
from .terms import Term, only, spelled, terms_of
from .unread import NO_DOUBTS, SIGNALS, Doubts, affects_findings, best_guess, concepts_of, doubts_of

CACHED = 1 << 15  # clauses; reports repeat theirs
Cause = Literal["unknown word", "word of doubt", "another day", "form", "scope", "no observation"]

_STRAYS: dict[str, Cause] = {"unknown": "unknown word", "doubt": "word of doubt", "number": "form", "unit": "form"}
_STRAY, _SUBJECT, _MAY_NOT_SHOW = letters(" ".join(_STRAYS)), letters("finding site"), letters("may_not_show")
_ADVICE, _HEDGED_NORMALITY, _LIMB = letters("advice history"), letters("grossly"), letters("limb")
_ZONE = letters("zone")


class Parse(NamedTuple):
    observations: tuple[Observation, ...]  # the best reading, also of a clause that is not understood
    causes: frozenset[Cause]  # why it is not
    doubts: Doubts
    affects_findings: bool  # not understood, and it may be about one of the findings that a case can deny
    refers_back: bool  # not understood, and it may take back the clause before it
    governs: Status | None  # it is a lead-in, such as "Negative for:", and says this of the items that follow
    has_subject: bool
    leaves_all_open: bool  # it may stand for any finding, as "otherwise no change" does
    is_of_a_limb: bool
    may_not_show: bool  # on the frontal image: what it finds is on another view, or nearly gone
    words: int
    unknown: tuple[str, ...]
    is_item: bool = False  # of a lead-in

    @property
    def is_understood(self) -> bool:
        return not self.causes


@lru_cache(CACHED)
def parsed(clause: str, lexicon: Lexicon) -> Parse:
    """In prose a line break is a wrap. Elsewhere it ends a phrase, if each line can then be read."""
    if "\n" not in clause:
        return _parsed(clause, lexicon)
    joined = parsed(clause.replace("\n", " "), lexicon)
    has_capitals = not clause.isupper() and any(line.strip()[:1].isupper() for line in clause.split("\n")[1:])
    if clause.endswith(".") and not has_capitals:
        return joined
    apart = _parsed(clause, lexicon)
    return joined if "form" in apart.causes and joined.is_understood else apart


def _parsed(clause: str, lexicon: Lexicon) -> Parse:
    typed, words, unknown = terms_of(clause, lexicon)
    if clause.endswith("?") and typed:  # it doubts all that it asks about
        typed = [typed[-1], *typed[:-1]]
    terms = with_idioms(typed)
    kinds = set(shape := spelled(terms))
    described, said, causes = _read(terms, lexicon) if _ADVICE.isdisjoint(kinds) else _advised(terms, shape, lexicon)
    found = [] if clause.endswith(":") else said.observations  # an empty field is no finding
    if not _HEDGED_NORMALITY.isdisjoint(spelled(typed)):
        found = [each._replace(scope="unstated") if each.is_normality else each for each in found]
    has_subject = bool(SIGNALS["has_subject"].match(shape))
    # "This may be pneumonia" leaves a shadow in the lung, however it is worded.
    is_of_the_lung = causes and not unknown and 0 < _subjects(terms) == sum(each.finding in LUNG for each in found)
    signals = ("takes_back", "explains") if causes and not is_of_the_lung else ("takes_back",)
    if refers_back := not has_subject and any(SIGNALS[name].match(spelled(described)) for name in signals):
        causes.add("scope")
    may_not_show = not _MAY_NOT_SHOW.isdisjoint(kinds) and bool(only(_MAY_NOT_SHOW, described))
    doubts = Doubts(unless_mentioned=concepts_of(said.unsettled, lexicon)) if said.unsettled else NO_DOUBTS
    if causes:
        doubts = doubts_of(described, found, doubts.unless_mentioned, lexicon)
        found = best_guess(found, described) if 2 * len(unknown) < words else []
    elif not found and _subjects(terms):
        causes.add("no observation")
    elif may_not_show or _is_lateral_only(found, terms):
        doubts = doubts._replace(always=frozenset(each.concept for each in found))
    is_relevant = bool(causes) and affects_findings(doubts, lexicon)
    may_name_any = "unknown word" in causes and (is_relevant or not has_subject)
    return Parse(
        tuple(found),
        frozenset(causes),
        doubts,
        is_relevant,
        refers_back,
        _governs(clause, shape, causes) if causes else None,
        has_subject,
        bool(SIGNALS["all_as_before"].match(shape) or (may_name_any and SIGNALS["unknown_subject"].search(shape))),
        not _LIMB.isdisjoint(kinds),
        may_not_show,
        words,
        unknown,
    )


def _subjects(terms: list[Term]) -> int:
    """How many findings and parts they name."""
    return sum("silent" not in term.entry.flags for term in only(_SUBJECT, terms))


def _is_lateral_only(found: list[Observation], terms: list[Term]) -> bool:
    """A frontal view gives a shadow's side and not its depth, so one with only a depth was seen on the lateral."""
    depths = [zone for zone in only(_ZONE, terms) if zone.entry.name in ("anterior", "posterior")]
    return any(
        each.site in TABLE["lateral_only"] or (depths and not each.side and each.region in ("lung", "pleura", "angle"))
        for each in found
    )


def _advised(terms: list[Term], shape: str, lexicon: Lexicon) -> tuple[list[Term], Said, set[Cause]]:
    """Of a clause that ends in advice or history, only what comes before that describes the image."""
    cut = min(found.start() for found in SIGNALS["advice"].finditer(shape))
    described, said, causes = _read(terms[:cut], lexicon)
    if cut and not SIGNALS["harmless_advice"].match(shape, cut):
        return terms, said, causes | {"scope"}
    if not said.observations and (known := SIGNALS["taken_for_granted"].search(shape, cut)):
        described, said, causes = _read(terms[known.start() : known.end()], lexicon)
        causes.add("form")
    said.unsettled += only(_SUBJECT, terms[cut:])
    return described, said, causes


def _read(terms: list[Term], lexicon: Lexicon) -> tuple[list[Term], Said, set[Cause]]:
    """Stray words are left out, so that there is a guess."""
    causes = {_STRAYS[term.entry.role] for term in terms if term.letter in _STRAY}
    phrases, is_declared = phrases_of([term for term in terms if term.letter not in _STRAY] if causes else terms)
    stances = stances_of(phrases)
    said = said_in(phrases, stances, mentions_in(phrases, stances), lexicon)
    faults: dict[Cause, bool] = {"another day": said.is_past, "form": not is_declared, "scope": not said.is_clear}
    causes.update(filter(faults.get, faults))
    return terms, said, causes


def _governs(clause: str, shape: str, causes: set[Cause]) -> Status | None:
    """A heading that we can't read may say anything of its items, so it leaves them uncertain."""
    found = SIGNALS["list_heading"].match(shape) or SIGNALS["cut_off"].match(shape)
    if found and (":" in clause or causes - {"no observation", "scope"} or len(shape) < 3):
        return "uncertain" if letters("no").isdisjoint(found[0]) else "absent"
    return "uncertain" if clause.endswith(":") and "unknown word" in causes else None
