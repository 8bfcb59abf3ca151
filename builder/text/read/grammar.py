"""One clause, read in six steps: terms, idioms, phrases, scope, mentions and observations. Each has its module."""

from functools import lru_cache
from typing import Literal, NamedTuple

from ..implications import suggested_by
from ..lexicon import Lexicon
from ..observations import Observation, Status
from .idioms import with_idioms
from .mentions import mentions_in
from .observing import Said, said_in
from .patterns import letters, pattern
from .phrases import phrases_of
from .scope import TABLE, stances_of
from .terms import Term, only, spelled, terms_of
from .unread import NO_DOUBTS, Doubts, best_guess, concepts_of, doubts_of

CACHED = 1 << 15  # clauses; reports repeat theirs
Cause = Literal["unknown word", "word of doubt", "another day", "form", "scope", "no observation"]

_STRAYS = letters("unknown doubt number unit")
_SUBJECTS, _FINDING, _OTHER_VIEW = letters("finding site"), letters("finding"), letters("other_view")
_ADVICE = pattern("(^ | [link means]) [^link means]*? [advice history]")
_OWN_ADVICE = pattern(
    "[link means]* [^finding doubt colon no if]* (if [^finding]*)? [recommend to_exclude consider] [^unreal]* $ | [link means] history [^doubt]* $"
)
_KNOWN = pattern("(the | side) [size look place]* [noun shadow]")
_NAMES_ITS_SUBJECT = pattern("other_view | [^finding site it]* (exam [^it gone]* $ | [finding site])")
_TAKES_BACK = pattern(
    "[^means]* [no gone hedge unreal unknown removed other_view] | it .* [normal technical] | .* [means hedge] .* doubt | [^emphasis]* side | .* calcified"
)
_ONLY_ADDS = pattern("[^no gone normal doubt unknown other_view]* finding [^gone normal doubt unknown other_view]* $")
_LIST_HEADING = pattern("[^finding site]* [no hedge advice excluded] [^finding site]* colon")
_LEFT_OPEN = pattern("[^finding]* (no | hedge) [^finding site normal course]* $ | .* means $")
_ALL_AS_BEFORE = pattern(
    "[^finding site it]* (same | no [^link]* new) [^finding site]* $ | [^finding]* otherwise [^finding site normal]* same"
)


class Parse(NamedTuple):
    observations: tuple[Observation, ...]  # the best reading, also of a clause that is not understood
    causes: frozenset[Cause]  # why it is not
    doubts: Doubts
    affects_findings: bool  # not understood, and it may be about one of the findings that a case can deny
    refers_back: bool  # not understood, and it may take back the clause before it
    governs: Status | None  # it is a lead-in, such as "Negative for:", and says this of the items that follow
    is_bare: bool  # it has no subject of its own
    leaves_all_open: bool  # it may stand for any finding, as "otherwise no change" does
    is_of_a_limb: bool
    is_on_another_view: bool
    words: int
    unknown: tuple[str, ...]
    is_item: bool = False  # of a lead-in

    @property
    def is_understood(self) -> bool:
        return not self.causes

    @property
    def bears(self) -> bool:
        return self.affects_findings

    def read_as(self, observations: tuple[Observation, ...]) -> "Parse":
        """As another reader has understood it."""
        doubts = Doubts(unless_mentioned=frozenset[str]().union(*self.doubts[1:]))
        return self._replace(observations=observations, causes=frozenset(), doubts=doubts, affects_findings=False)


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
    shape = spelled(terms)
    described, advice = _without_advice(terms, shape)
    said, causes = _read(described, lexicon)
    observations = [] if clause.endswith(":") else said.observations  # an empty field is no finding
    if any("hedged" in term.entry.flags for term in only(letters("filler"), typed)):  # "grossly clear"
        observations = [each._replace(scope="unstated") if each.is_normality else each for each in observations]
    is_bare = not _NAMES_ITS_SUBJECT.match(shape)
    refers_back = is_bare and bool(described and _TAKES_BACK.match(spelled(described))) and not _ONLY_ADDS.match(shape)
    if advice and described and not _OWN_ADVICE.match(spelled(advice)):
        described, advice, causes = terms, [], causes | {"scope"}
    elif advice and not observations and (known := _KNOWN.search(shape, len(described))):
        described, causes = terms[known.start() : known.end()], causes | {"form"}  # "follow-up of the left effusion"
        observations = _read(described, lexicon)[0].observations
    if refers_back:
        causes.add("scope")
    unsettled = said.unsettled + only(_SUBJECTS, advice)
    doubts = Doubts(unless_mentioned=concepts_of(unsettled, lexicon)) if unsettled else NO_DOUBTS
    if causes:
        own = doubts_of(described, observations, lexicon)
        doubts = own._replace(unless_mentioned=own.unless_mentioned | doubts.unless_mentioned)
        observations = best_guess(observations, described, words, len(unknown))
    elif not observations and any("silent" not in term.entry.flags for term in only(_SUBJECTS, terms)):
        causes.add("no observation")
    elif only(_OTHER_VIEW, described) or any(each.site in TABLE["lateral_only"] for each in observations):
        doubts = doubts._replace(always=frozenset(each.concept for each in observations))
    doubted = doubts.unless_restated | doubts.unless_affirmed
    return Parse(
        tuple(observations),
        frozenset(causes),
        doubts,
        any(suggested_by(lexicon.concepts[name]) - {"Support Devices"} for name in doubted),
        refers_back,
        _governs(clause, shape, causes),
        is_bare,
        bool(_ALL_AS_BEFORE.match(shape)) or (is_bare and "unknown word" in causes),
        any(term.entry.region == "limb" for term in terms),
        bool(only(_OTHER_VIEW, described)),
        words,
        unknown,
    )


def _without_advice(terms: list[Term], shape: str) -> tuple[list[Term], list[Term]]:
    """Advice or history runs to the end of its clause. Its words need not be known, since none is written."""
    found = _ADVICE.search(shape)
    return (terms[: found.start()], terms[found.start() :]) if found else (terms, [])


def _read(terms: list[Term], lexicon: Lexicon) -> tuple[Said, set[Cause]]:
    """Stray words are left out, so that there is a guess."""
    strays = {term.entry.role for term in only(_STRAYS, terms)}
    phrases, is_declared = phrases_of([term for term in terms if term.letter not in _STRAYS] if strays else terms)
    stances = stances_of(phrases)
    said = said_in(phrases, stances, mentions_in(phrases, stances), lexicon)
    causes: dict[Cause, object] = {
        "unknown word": "unknown" in strays,
        "word of doubt": "doubt" in strays,
        "another day": said.is_past,
        "form": not is_declared or strays - {"unknown", "doubt"},
        "scope": not said.is_clear,
    }
    return said, {cause for cause, is_so in causes.items() if is_so}


def _governs(clause: str, shape: str, causes: set[Cause]) -> Status | None:
    """A heading that we can't read may say anything of its items, so it leaves them uncertain."""
    found = _LIST_HEADING.match(shape) or (causes and _LEFT_OPEN.match(shape))
    if found and (":" in clause or causes - {"no observation", "scope"} or len(shape) < 3):
        return "absent" if not letters("no").isdisjoint(found[0]) else "uncertain"
    return "uncertain" if clause.endswith(":") and "unknown word" in causes else None
