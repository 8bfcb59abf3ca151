"""Runs of terms with one meaning: a measurement, a comparison, "cannot be excluded". Each becomes one term or none."""

from collections.abc import Callable
from re import Match, Pattern

from ..lexicon import Entry
from ..lexicon import roles as r
from ..lexicon.roles import shape
from .terms import Term, roles_of

Rule = Callable[[list[Term], Match[str]], list[Term]]

COMPARISON, NO_CHANGE = Entry(r.COURSE, "compared"), Entry(r.COURSE, "no change")
FORMER, OF_ANOTHER_DAY = Entry(r.PAST, "former"), Entry(r.PAST, "of another day")
_POSSIBLE, _PROBABLE, _DOUBT = Entry(r.HEDGE, "possible"), Entry(r.HEDGE, "probable"), Entry(r.DOUBT, "doubt")
ANOTHER_EXAM = Entry(r.DOUBT, "another exam", frozenset({"technical"}))
_THIS_EXAM, _NEW = Entry(r.EXAM, "exam"), Entry(r.NEW, "new")
LATE = "late"  # the form of a hedge that is about the finding before it: "cannot be excluded"
_NEW_SINCE = r.REMOVED + r.PREPOSITION  # "___ from the prior study"
_JOINTS = {"x": "x", "by": "x", "-": "to", "\u2013": "to", "to": "to"}  # between the numbers of a size

_RULES: list[tuple[frozenset[str], Pattern[str], Rule]] = []  # in the order in which they apply
_AFTER_A_SUBJECT = shape("[finding it] (?:.* comma | [^links means]* (?<![preposition article size look hedge])) $")
_READING = shape("preposition? [verb article size look zone side site course]* finding")
_ONLY_A_LOOK = shape("look+ (?:[links] | $)")
_FINDING_NEXT = shape("preposition [article size look zone side site past]* finding")
_GOES_LATER = shape("[^links]* gone")
_FINDING_LATER = shape(". [^links]* finding")
_FINDING_LAST = shape("finding [^links]* $")


def joined(terms: list[Term]) -> list[Term]:
    roles = roles_of(terms)
    present = set(roles)
    for needed, pattern, rule in _RULES:
        if needed.isdisjoint(present) or not pattern.search(roles):
            continue
        result: list[Term] = []
        done = 0
        for found in pattern.finditer(roles):
            result += terms[done : found.start()] + rule(terms, found)
            done = found.end()
        if done:
            terms = result + terms[done:]
            roles = roles_of(terms)
            present = set(roles)
    return terms


def _idiom(needed: str, pattern: str) -> Callable[[Rule], Rule]:
    """The pattern is tried only on a clause that has one of the roles in `needed`."""

    def add(rule: Rule) -> Rule:
        _RULES.append((frozenset(needed), shape(pattern), rule))
        return rule

    return add


def _one(entry: Entry, run: list[Term], form: str = "") -> list[Term]:
    return [Term(entry.role, entry, form, run[0].start, run[-1].end)]


def _run(terms: list[Term], found: Match[str], group: int = 0) -> list[Term]:
    return terms[found.start(group) : found.end(group)]


@_idiom(r.UNIT, "(number (?:unit? [comma preposition] number){0,2} unit) (preposition?)")
def _measurement(terms: list[Term], found: Match[str]) -> list[Term]:
    """Before "above the carina" it is a distance, and no size."""
    run, after = _run(terms, found, 1), _run(terms, found, 2)
    words = [term.entry.name if term.role in (r.NUMBER, r.UNIT) else _JOINTS.get(term.entry.name) for term in run]
    if None in words:
        return run + after
    if after and after[0].entry.name in ("above", "below", "to"):
        return after
    return _one(Entry(r.SIZE, " ".join(filter(None, words)), frozenset({"measured"})), run) + after


@_idiom(r.SIZE, "(?:course compared | preposition) size")
def _bound(terms: list[Term], found: Match[str]) -> list[Term]:
    """What is "less than 5 mm" is not 5 mm."""
    run = _run(terms, found)
    is_bound = run[0].role == r.COURSE or run[0].entry.name in ("over", "above", "below")
    return [] if is_bound and "measured" in run[-1].entry.flags else run


@_idiom(r.SIZE + r.ZONE, "size [preposition or comma] size | zone preposition zone")
def _range(terms: list[Term], found: Match[str]) -> list[Term]:
    first, joint, last = run = _run(terms, found)
    if joint.entry.name not in (*_JOINTS, "or") or "measured" in first.entry.flags | last.entry.flags:
        return run
    name = " to ".join(dict.fromkeys((first.entry.name, last.entry.name)))
    return _one(Entry(first.role, name, first.entry.flags & last.entry.flags), run, last.form)


@_idiom(r.OR, "[zone site]+ or [zone site]+")
def _either_place(terms: list[Term], found: Match[str]) -> list[Term]:
    """A "hilar/midlung opacity" is surely there, in the one place or the other."""
    run = _run(terms, found)
    is_lung = {term.entry.region for term in run if term.role == r.SITE} == {"lung"}
    is_affirmed = {r.NO, r.GONE, r.NORMAL}.isdisjoint(found.string) and found.string.count(r.FINDING) == 1
    return [] if is_lung and is_affirmed else run


@_idiom(r.LOOK, "(?<!verb) look and (?=look+ [zone side site]* finding)")
def _two_looks(terms: list[Term], found: Match[str]) -> list[Term]:
    """As in "alveolar and interstitial opacities"."""
    run = _run(terms, found)
    return run if "alone" in run[0].entry.values else run[:1]


@_idiom(r.EXCLUDE, "(no [verb look partly size]{0,4})? exclude")
def _exclusion(terms: list[Term], found: Match[str]) -> list[Term]:
    """It is denied if it "is ruled out", and hedged if it can't be. A bare "rule out" is a request."""
    run = _run(terms, found)
    if found[1]:
        return _one(_POSSIBLE, run, LATE if "verbal" in run[-1].entry.flags else "")
    is_passive = found.string[: found.start()].endswith(r.VERB)
    return _one(Entry(r.NO, "no") if is_passive else Entry(r.ADVICE, "exclude", frozenset({"condition"})), run)


@_idiom(r.COMPARED, "course compared (?:preposition? article)? side (?=[links] | $)")
def _than_the_other_side(terms: list[Term], found: Match[str]) -> list[Term]:
    """A finding that is "larger than the left" is on the left too."""
    return _one(_DOUBT, _run(terms, found))


@_idiom(r.NORMAL, "(?:preposition | compared article?) normal")
def _against_normal(terms: list[Term], found: Match[str]) -> list[Term]:
    """What is "above normal" is not."""
    run = _run(terms, found)
    return (
        run
        if run[0].entry.name in ("in", "of")
        or ({"silent", "limit"} & run[-1].entry.flags and run[0].entry.name != "above")
        else _one(_DOUBT, run)
    )


@_idiom(r.EXAM + r.TIME, "finding (?=[exam time])")
def _occasion(terms: list[Term], found: Match[str]) -> list[Term]:
    """A "postoperative film" need not show the operation."""
    run = _run(terms, found)
    return [] if {"vague", "lasting"} <= run[0].entry.flags else run


@_idiom(r.PRIOR, "no prior+ exam+ (?![finding site look size]) (?:verb? exam)? | no prior (?:verb? exam | $)")
def _no_earlier_exam(terms: list[Term], found: Match[str]) -> list[Term]:
    return _one(_THIS_EXAM, _run(terms, found))


@_idiom(
    r.EXAM + r.VIEW + r.PRIOR + r.OTHER_EXAM + r.TIME + r.COMPARED,
    "((?:no [verb look]{0,2} | doubt) seen)?"
    "([preposition article number removed]{0,6} [exam view prior other_exam time compared]"
    "(?:[preposition article or and it]{0,3} [exam view prior other_exam time compared]"
    "| [preposition article or]{0,3} [number removed]+ (?![means removed]))*)",
)
def _reference(terms: list[Term], found: Match[str]) -> list[Term]:
    """A mention of an exam or a time says whether a finding is on this image, or was on another."""
    denial, run, roles = _run(terms, found, 1), _run(terms, found, 2), found[2]
    is_earlier = r.PRIOR in roles or r.TIME in roles
    follows_a_change = found.string[: found.start()].rstrip(r.SIZE + r.VERB + r.SEEN).endswith((r.COURSE, r.NEW))
    if r.COMPARED in roles or (not denial and roles.startswith(r.PREPOSITION if follows_a_change else _NEW_SINCE)):
        return denial + _one(COMPARISON, run)
    is_lateral = any(term.role == r.VIEW and "lateral" in term.entry.name for term in run)
    if denial and is_lateral and r.FINDING not in found.string:  # of the clause before: the frontal image still has it
        return _one(COMPARISON, denial + run)
    if r.OTHER_EXAM in roles or (denial and r.VIEW in roles):
        return _one(ANOTHER_EXAM, denial + run)
    named = terms[found.start() - 1] if found.start() else None
    if (
        not (is_earlier or denial)
        and roles[0] == r.EXAM
        and named
        and named.role == r.FINDING
        and named.entry.region not in (None, "volumes")
    ):
        return _one(_DOUBT, run)  # "pneumothorax study"
    if not is_earlier:
        return denial + _one(_THIS_EXAM, run)
    if denial:
        return _one(_NEW, denial + run)
    return _one(FORMER if {r.EXAM, r.VIEW, r.TIME}.isdisjoint(roles) else OF_ANOTHER_DAY, run)


@_idiom(r.PREPOSITION, "preposition (?=[article size look zone side site]* finding)")
def _purpose(terms: list[Term], found: Match[str]) -> list[Term]:
    """What a tube or a film is "for" need not be there."""
    run = _run(terms, found)
    is_cued = found.string[: found.start()].endswith((r.NO, r.HEDGE, r.MEANS, r.ADVICE))
    return (
        _one(_DOUBT, run)
        if run[0].entry.name == "for" and not is_cued and r.ADVICE not in found.string[: found.start()]
        else run
    )


@_idiom(r.REMOVED, "removed+")
def _removed(terms: list[Term], found: Match[str]) -> list[Term]:
    """De-identifying takes "likely" for a name. So a removed word between a shadow and its reading is a hedge.

    It stays in a denial, which it may narrow, and where it is all that is said of a finding.
    """
    run, before, after = _run(terms, found), found.string[: found.start()], found.string[found.end() :]
    if after.lstrip(r.PREPOSITION).startswith(r.MEANS) or (after.startswith(r.SEEN) and before.endswith(r.VERB)):
        return _one(_PROBABLE, run)
    if before.rstrip(r.LOOK + r.SIZE).endswith(r.NO) or (before.endswith((r.VERB, r.COLON)) and not after):
        return run[:1]
    if before.endswith(r.COMMA) and _ONLY_A_LOOK.match(after):
        return _one(_PROBABLE, run)
    reading = _READING.match(after) if before.endswith(r.COMMA) or not after.startswith(r.PREPOSITION) else None
    is_shadow = reading and not terms[found.end() + reading.end() - 1].entry.flags.isdisjoint(("shadow", "hardware"))
    return _one(_PROBABLE, run) if reading and not is_shadow and _AFTER_A_SUBJECT.search(before) else []


@_idiom(r.DOUBT, "^ [^finding site it doubt]* doubt [^finding site it]*? (?=comma | with | $)")
def _technical_note(terms: list[Term], found: Match[str]) -> list[Term]:
    """As in "rotated film, with", which opens a clause and doubts nothing in it."""
    run = _run(terms, found)
    doubts = [term.entry for term in run if term.role == r.DOUBT]
    is_note = all("technical" in doubt.flags and doubt is not ANOTHER_EXAM for doubt in doubts)
    return _one(_THIS_EXAM, run) if is_note and {r.UNKNOWN, r.NO, r.HEDGE, r.MEANS}.isdisjoint(found[0]) else run


@_idiom(r.DOUBT, "(?<=normal) (?:comma? with | preposition) [^links]* doubt [^comma but]*")
def _allowance(terms: list[Term], found: Match[str]) -> list[Term]:
    """As in "normal, given the rotation"."""
    run = _run(terms, found)
    doubts = [term.entry for term in run if term.role == r.DOUBT]
    others = [term.entry for term in run if term.role == r.FINDING and term.entry.region != "volumes"]
    is_plain = not others and {r.UNKNOWN, r.NO, r.VERB}.isdisjoint(found[0])
    return [] if is_plain and all("technical" in each.flags and each is not ANOTHER_EXAM for each in doubts) else run


@_idiom(r.ANY, "any")
def _any(terms: list[Term], found: Match[str]) -> list[Term]:
    """ "Any effusion is small" doesn't say that there is one."""
    return [] if r.NO in found.string[: found.start()] else _one(_POSSIBLE, _run(terms, found))


@_idiom(r.NUMBER, "(?<![colon number]) number (?:[or comma preposition] number)*")
def _count(terms: list[Term], found: Match[str]) -> list[Term]:
    """After a colon, a number could be a form's code for anything."""
    return []


@_idiom(
    r.GONE, "(?:[partly size no] [verb partly look]{0,4} | [look course]) gone | gone [partly size] (?=[links] | $)"
)
def _not_gone(terms: list[Term], found: Match[str]) -> list[Term]:
    """What has nearly gone, or has not gone, is still there. "Substantial clearing" could be either."""
    run = _run(terms, found)
    if run[0].entry is COMPARISON or run[0].entry.name == "complete":
        return run
    is_plain = all(term.role != r.SIZE or term.form == "adverb" for term in run)
    return ([] if is_plain else _one(_DOUBT, run)) + _one(Entry(r.COURSE, "partly gone"), run)


@_idiom(r.PARTLY, "partly+ (?:verb? look+ (?=[links] | $))?")
def _degree(terms: list[Term], found: Match[str]) -> list[Term]:
    """In "some nodules have gone", the rest have not. In "nodules, some calcified", the look is left out."""
    return _one(_DOUBT, _run(terms, found)) if _GOES_LATER.match(found.string, found.end()) else []


@_idiom(r.COURSE, "finding (?=course)")
def _abnormal_state(terms: list[Term], found: Match[str]) -> list[Term]:
    """ "Abnormal widening" is just widening."""
    word, state = terms[found.start() : found.end() + 1]
    is_opening = r.SITE not in found.string[: found.start()] and r.FINDING not in found.string[found.end() :]
    return [] if is_opening and "vague" in word.entry.flags and "alone" in state.entry.values else [word]


@_idiom(r.COURSE, "no [verb size look partly]{0,4} course+ (?=[preposition links verb seen exam line] | $)")
def _no_change(terms: list[Term], found: Match[str]) -> list[Term]:
    """This denies a change, and no finding. "No enlargement of the heart" has the same shape, and does deny one."""
    run, roles = _run(terms, found), found.string
    changes = [term.entry for term in run if term.role == r.COURSE and term.entry is not COMPARISON]
    has_finding = _FINDING_NEXT.match(roles, found.end()) or _FINDING_LAST.search(roles, 0, found.start())
    is_change = changes and (has_finding or "alone" not in changes[0].values)
    after = terms[found.end() : found.end() + 1]
    goes_on = any(term.role == r.OR or term.entry.name == "to" for term in after) and _FINDING_LATER.match(
        roles, found.end()
    )
    return _one(NO_CHANGE, run) if is_change and not goes_on else run  # "no change or pneumothorax"


@_idiom(r.MEANS, "no [verb preposition]{0,2} means")
def _no_sign(terms: list[Term], found: Match[str]) -> list[Term]:
    """ "Nothing to suggest" denies. A shadow that "is not typical of" a finding leaves it open."""
    run = _run(terms, found)
    return run[:1] + (_one(_DOUBT, run) if "verbal" in run[0].entry.flags else [])


@_idiom(r.HEDGE, "hedge [hedge verb]* (?:preposition? means+ | hedge) | means hedge+")
def _hedged_reading(terms: list[Term], found: Match[str]) -> list[Term]:
    """Of several hedges, the weakest counts."""
    run = _run(terms, found)
    if any("alone" in term.entry.values for term in run):
        return run
    hedges = {term.entry.name if term.role == r.HEDGE else term.entry.one("hedge") for term in run}
    hedge = _POSSIBLE if _POSSIBLE.name in hedges else _PROBABLE
    return _one(Entry(r.MEANS, "means", values={"hedge": (hedge.name,)}) if r.MEANS in found[0] else hedge, run)
