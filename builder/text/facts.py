"""The facts that a report's observations give, and those of a stored case or report."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from ..core.cases import Case, Exam
from ..core.facts import OTHER_SIDE, Facts, Presence, parse_facts
from ..core.findings import family
from .implications import Meaning, meanings
from .lexicon import Lexicon, lexicon_named
from .observations import Observation, Observed
from .read.observed import observed
from .read.report import Withheld, clauses_of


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
    if exam.facts is not None:  # a text says nothing of what was unknown when it was written
        unmentioned &= exam.facts.absent
    return parse_facts(str(replace(facts, denied=facts.denied - suspected, unmentioned=unmentioned)))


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
    """A hedge, a sign, a contradiction or an unread clause leaves a subject unknown."""
    known = meanings(lexicon)
    found = [(each, known[each.concept]) for each in report.observations if each.status != "absent"]
    denials = [(each, known[each.concept]) for each in report.observations if each.status == "absent"]
    doubted = [known[concept] for concept in report.in_doubt]

    suggested = set[str]().union(*(each.suggests for each in doubted), *(each.suggests for _, each in found))
    denied = set[str]().union(*(meaning.denies for each, meaning in denials if _is_outright(each)))
    # A shadow may be any of its kinds, and "no large effusion" leaves room for a small one.
    open_questions = set[str]().union(
        *(each.may_be for each in doubted),
        *(meaning.may_be for each, meaning in found if not _is_explained(each, found)),
        *(meaning.denies for each, meaning in denials if each.size),
    )
    unsure = set[str]().union(*(each.names for each in doubted))
    present = {
        subject: presence
        for subject in set[str]().union(*(meaning.affirms for each, meaning in found if each.status == "present"))
        if subject not in unsure and (presence := _presence(subject, found, denials, doubted, report.is_complete))
    }
    unmentioned = known.subjects - denied - suggested - open_questions if report.is_complete else frozenset()
    return parse_facts(str(Facts(present, frozenset(denied - suggested), unmentioned)))


Said = Sequence[tuple[Observation, Meaning]]


def _is_outright(denial: Observation) -> bool:
    return not (denial.is_narrowed or denial.scope)


def _is_explained(shadow: Observation, found: Said) -> bool:
    return any(each.explains == shadow.finding and each.status == "present" for each, _ in found if each.explains)


def _presence(subject: str, found: Said, denials: Said, doubted: list[Meaning], is_complete: bool) -> Presence | None:
    """None if the report goes on to doubt it, or denies it too."""
    named = [each for each, meaning in found if subject in meaning.affirms]
    certain = [each for at, each in enumerate(named) if each.status == "present" and not _doubted(each, named[at:])]
    against = [
        each
        for each, meaning in denials
        if subject in meaning.denies and not (each.site or each.size or each.looks or each.scope)
    ]
    if not certain or any(not each.is_normality and _meet(each, other) for each in against for other in certain):
        return None
    sides = {each.side for each in certain} - {None}
    side = "bilateral" if len(sides) > 1 else next(iter(sides), None)
    is_subtle = all(each.is_subtle for each in certain)
    signs = {each.side for each, meaning in found if subject in meaning.suggests | meaning.may_be}
    if side not in OTHER_SIDE or signs != {side} or any(subject in each.suggests | each.may_be for each in doubted):
        return Presence(side, is_subtle)
    if any(each.side == OTHER_SIDE[side] for each in against):
        return Presence(side, is_subtle, "denied")
    return Presence(side, is_subtle, "unmentioned" if is_complete else None)


def _meet(denial: Observation, found: Observation) -> bool:
    return denial.side in (None, "bilateral") or found.side in (denial.side, "bilateral")


def _doubted(found: Observation, later: Sequence[Observation]) -> bool:
    """As by an impression of "possible effusion" after findings of an effusion, in what may be the same place."""
    return any(
        each.status == "uncertain"
        and (each.explains != each.finding or not each.finding)  # not "enlarged heart, possibly cardiomegaly"
        and each.concept == found.concept
        and each.side in (None, found.side)
        and (each.site == found.site or not (each.site and found.site))
        for each in later
    )
