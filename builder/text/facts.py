"""The facts that a report's observations give, and those of a stored case or report."""

from collections.abc import Sequence
from functools import lru_cache

from ..core.cases import Case, Exam
from ..core.facts import OTHER_SIDE, Facts, Presence
from ..core.findings import family
from .implications import Meaning, can_meet, meanings
from .lexicon import Lexicon, lexicon_named
from .observations import Observation, Observed
from .read.observed import observed
from .read.report import Withheld, clauses_of

Said = Sequence[tuple[Observation, Meaning]]


def facts_of(exam: Exam, lexicon: Lexicon | None = None) -> Facts:
    """Those that the set stores. Texts that came without facts, or were changed since, are read."""
    if exam.facts is not None and exam.facts_for == exam.digest:
        return exam.facts
    known = lexicon_named(lexicon)
    if isinstance(exam, Case):
        facts, reported = facts_in_text(exam.report, known), {exam.finding}
    else:
        facts, reported = facts_in_text(exam.text, known), {name for name, value in exam.labels.items() if value}
    suspected = {subject for subject in facts.absent if finding_of(subject) in reported}
    unmentioned = facts.unmentioned - suspected
    if exam.facts is not None:  # what was unknown when the text was written, or has been struck out, stays so
        unmentioned &= exam.facts.unmentioned
    return _shared(frozenset(facts.present.items()), facts.denied - suspected, unmentioned)


@lru_cache(1 << 12)
def facts_in_text(text: str, lexicon: Lexicon) -> Facts:
    try:
        return facts_in(observed(clauses_of(text, lexicon), lexicon), lexicon)
    except Withheld:
        return Facts()


def finding_of(subject: str) -> str:
    """CheXpert's name for it, or else its own: Lung Lesion for "lung mass", and Emphysema for "emphysema"."""
    return meanings(lexicon_named()).findings.get(subject) or subject[0].upper() + subject[1:]


def family_of(subject: str) -> frozenset[str]:
    """The findings that may imply it, or that it may imply."""
    return family(finding_of(subject))


def facts_in(report: Observed, lexicon: Lexicon) -> Facts:
    """A hedge, a sign or an unread clause leaves a subject unknown. Raises `Withheld` at a contradiction."""
    known = meanings(lexicon)
    found = [(each, known[each.concept]) for each in report.observations if each.status != "absent"]
    denials = [(each, known[each.concept]) for each in report.observations if each.status == "absent"]
    if any(_contradicts(denial, each, lexicon) for denial, _ in denials if not denial.scope for each, _ in found):
        raise Withheld("the report contradicts itself")
    doubted = [known[concept] for concept in report.in_doubt]
    unsettled = set[str]().union(*[known[concept].bears_on for concept in report.in_doubt | report.left_open])
    there = doubted + [meaning for _, meaning in found]
    suggested = set[str]().union(*[each.suggests for each in there])
    # A shadow may be any of its kinds, unless that is denied by name. Lungs that are clear beside it are otherwise so.
    possible = set[str]().union(*[each.may_be for each in there])
    is_explained = any(each.explains and each.status == "present" for each, _ in found)
    denied, left_open = set[str](), unsettled.union(() if is_explained else possible)
    for each, meaning in denials:
        if not (each.scope or each.is_narrowed):
            denied |= meaning.denies if each.finding else meaning.denies - possible
        if each.size or (each.is_normality and not meaning.denies):
            left_open |= meaning.names  # "no large effusion" leaves room for a small one, as "top normal" does
    affirmed = {subject for each, meaning in found if each.status == "present" for subject in meaning.affirms}
    present = {
        subject: presence
        for subject in affirmed.difference(*[each.names for each in doubted])
        if (presence := _presence(subject, found, denials, subject in unsettled, report.is_complete))
    }
    unmentioned = known.subjects.difference(denied, suggested, left_open) if report.is_complete else frozenset()
    return _shared(frozenset(present.items()), frozenset(denied - suggested), unmentioned)


@lru_cache(1 << 14)
def _shared(present: frozenset[tuple[str, Presence]], denied: frozenset[str], unmentioned: frozenset[str]) -> Facts:
    """One object for all the images that have these facts."""
    return Facts(dict(sorted(present)), denied, unmentioned)


def _contradicts(denial: Observation, found: Observation, lexicon: Lexicon) -> bool:
    if not denial.finding:  # "There is pneumothorax. No acute disease.": a dictated "no" was probably lost
        is_all_clear = denial.region in (None, "chest") and "vague" in lexicon.concepts[denial.concept].flags
        return is_all_clear and found.status == "present" and "acute" in lexicon.concepts[found.concept].flags
    if denial.region == "heart":
        return found.finding == denial.finding and found.status == "present" and not (denial.size or denial.looks)
    is_narrower = denial.size or denial.looks or (denial.site and not found.site) or (denial.side and not found.side)
    return found.concept == denial.concept and can_meet(denial, found) and not is_narrower


def _presence(subject: str, found: Said, denials: Said, is_unsettled: bool, is_complete: bool) -> Presence | None:
    """None if the report goes on to doubt it, or denies it by another name."""
    named = [each for each, meaning in found if subject in meaning.affirms]
    certain = [each for at, each in enumerate(named) if each.status == "present" and not is_doubted(each, named[at:])]
    against = [
        each
        for each, meaning in denials
        if subject in meaning.denies and not (each.site or each.size or each.looks or each.scope)
    ]
    # Lungs that are called clear beside a nodule are only otherwise clear.
    if not certain or any(each.finding and can_meet(each, other) for each in against for other in certain):
        return None
    sides = {each.side for each in certain} - {None}
    side = "bilateral" if len(sides) > 1 else next(iter(sides), None)
    is_subtle = all(each.is_subtle for each in certain)
    signs = {each.side for each, meaning in found if subject in meaning.bears_on}
    if side not in OTHER_SIDE or signs != {side} or is_unsettled:
        return Presence(side, is_subtle)
    if any(each.side == OTHER_SIDE[side] for each in against):
        return Presence(side, is_subtle, "denied")
    return Presence(side, is_subtle, "unmentioned" if is_complete else None)


def is_doubted(found: Observation, later: Sequence[Observation]) -> bool:
    """As by an impression of "possible effusion" after findings of an effusion, in what may be the same place."""
    return any(
        each.status == "uncertain"
        and not each.scope  # not "additional fractures are possible"
        and (each.explains != each.finding or not each.finding)  # not "enlarged heart, possibly cardiomegaly"
        and each.concept == found.concept
        and (each.side in (None, found.side) or found.side == "bilateral")
        and can_meet(each, found)
        for each in later
    )
