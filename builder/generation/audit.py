"""Checks a finished case against its facts, or by reading it where it has none. Messages hold no report text."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.cases import Case, location_at
from ..core.facts import Claim
from ..core.findings import CHOOSABLE, family
from ..core.limits import LONGEST_REPORT, LONGEST_SENTENCE
from ..core.sentences import split_sentences
from ..text.facts import facts_in, finding_of
from ..text.implications import denied_by, meanings, suggested_by
from ..text.lexicon import Lexicon, lexicon_named
from ..text.observations import Observation, Observed
from ..text.read.grammar import Parse, parsed
from ..text.reconcile import overstates


@dataclass(frozen=True)
class Problem:
    """With a case. It is a fault, or a warning, or says that a statement can't be read and so wasn't checked."""

    id: str
    message: str
    is_fault: bool = True
    is_unread: bool = False


def audit(case: Case, lexicon: Lexicon | None = None) -> list[Problem]:
    """Only statements that are understood can show a fault. The others make the case unread, and never wrong."""
    finding, lexicon = case.finding, lexicon_named(lexicon)
    if finding is None:
        return [Problem(case.id, "`chosen` is none of CheXpert's labels, so the case was not audited", is_fault=False)]
    if finding not in CHOOSABLE:
        return [Problem(case.id, f"{finding} can't be the chosen finding")]
    texts = [split_sentences(text) for text in (case.report, case.omitted, case.negation)]
    if any(
        sum(map(len, text)) > 2 * LONGEST_REPORT or max(map(len, text), default=0) > LONGEST_SENTENCE for text in texts
    ):
        return [Problem(case.id, "a text or a sentence is too long to be audited")]
    report, omitted, negation = ([_plain(sentence) for sentence in text] for text in texts)
    places = [at for at in range(len(negation)) if negation[:at] + negation[at + 1 :] == omitted]
    if case.facts is not None and case.facts_for == case.digest:
        # A subject of the set's own lexicon may be of any finding.
        ours = meanings(lexicon_named()).subjects
        is_present = any(finding_of(each) == finding or each not in ours for each in case.facts.present)
        problems = [] if is_present else [Problem(case.id, f"the facts don't have {finding} as present")]
    else:
        added = negation[places[0]] if places else None
        problems = _read_problems(case.id, finding, report, omitted, added, lexicon)
    if not places:
        problems.append(Problem(case.id, "`negation` is not `omitted` with one sentence added"))
    elif case.location not in {location_at(at, len(omitted)) for at in places}:
        problems.append(Problem(case.id, "the added sentence is not at `location`"))
    return sorted(problems, key=lambda problem: problem.is_unread)


def _read_problems(
    name: str, finding: str, report: Sequence[str], omitted: Sequence[str], added: str | None, lexicon: Lexicon
) -> list[Problem]:
    before, after = ([parsed(sentence, lexicon) for sentence in text] for text in (report, omitted))
    problems = [Problem(name, message) for message in _omission_faults(before, after, finding, lexicon)]
    if added is None:
        return problems
    denial = parsed(added, lexicon)
    if found := _insertion_problem(denial, _stated(after), finding, lexicon):
        problems.append(Problem(name, *found))
    is_unread = {"`report`": _is_unread(before), "`omitted`": _is_unread(after)}
    is_unread["the added sentence"] = not denial.is_understood and not _denies(denial, finding, lexicon)
    if unread := [part for part, is_so in is_unread.items() if is_so]:
        message = f"can't read all of {' and '.join(unread)}, so the case was not checked in full"
        problems.append(Problem(name, message, is_fault=False, is_unread=True))
    return problems


def _plain(sentence: str) -> str:
    return sentence.rstrip(".").lower() + "."


def _is_unread(text: Sequence[Parse]) -> bool:
    return any(parse.affects_findings or parse.unknown for parse in text)  # any unknown word may name the finding


def _stated(text: Sequence[Parse]) -> list[Observation]:
    return [each for parse in text if parse.is_understood for each in parse.observations]


def _omission_faults(report: Sequence[Parse], omitted: Sequence[Parse], finding: str, lexicon: Lexicon) -> list[str]:
    before, after = _stated(report), _stated(omitted)
    faults = []
    if not _is_unread(report) and not any(_affirms(each, finding, lexicon) for each in before):
        faults.append(f"`report` does not affirm {finding}")
    if any(each.finding == finding for each in after):
        faults.append(f"`omitted` still mentions {finding}")
    elif any(each.status != "absent" and finding in suggested_by(lexicon.concepts[each.concept]) for each in after):
        faults.append(f"`omitted` keeps a statement that implies {finding}")
    said, kept = ({(each.finding, each.status) for each in text if each.finding} for text in (before, after))
    changed = (set() if _is_unread(omitted) else said - kept) | (set() if _is_unread(report) else kept - said)
    if others := sorted({name for name, _ in changed} - family(finding)):
        faults.append(f"omitting {finding} also changed {', '.join(others)}")
    return faults


def _affirms(each: Observation, finding: str, lexicon: Lexicon) -> bool:
    return each.status == "present" and finding in (each.finding, *lexicon.concepts[each.concept].all("also"))


def _denies(added: Parse, finding: str, lexicon: Lexicon) -> bool:
    return any(each.status == "absent" and finding in denied_by(each, lexicon) for each in added.observations)


def _insertion_problem(
    added: Parse, omitted: Sequence[Observation], finding: str, lexicon: Lexicon
) -> tuple[str, bool] | None:
    """Its message, and whether it is a fault."""
    if not added.is_understood:
        return None
    if any(each.finding and each.status != "absent" for each in added.observations):
        return "the added sentence affirms or suspects a finding", True
    if not _denies(added, finding, lexicon):
        if finding == "Enlarged Cardiomediastinum" and _denies(added, "Cardiomegaly", lexicon):
            return "the added sentence is about the heart alone, so it may be true of the image", False
        return f"the added sentence does not deny {finding}", True
    facts = facts_in(Observed([each for each in omitted if each.status != "absent" and each.finding]), lexicon)
    denied = {subject for each in added.observations for subject in meanings(lexicon)[each.concept].denies}
    if facts.truth_of_all(Claim(subject, False) for subject in denied if finding_of(subject) != finding) is False:
        return "the added sentence also denies a finding that `omitted` reports", True
    if any(each.is_normality and overstates(each, omitted, lexicon) for each in added.observations):
        return "the added sentence calls a part normal that `omitted` does not", False
    return None
