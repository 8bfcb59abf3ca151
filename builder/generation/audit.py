"""Checks a finished case from its three texts alone, so it serves any set. Messages hold no report text."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.cases import Case, location_at
from ..core.findings import CHOOSABLE, family
from ..core.limits import LONGEST_REPORT, LONGEST_SENTENCE
from ..core.sentences import split_sentences
from ..text.implications import denied_by, implied_by, overstates, suggested_by
from ..text.lexicon import Lexicon, lexicon_named
from ..text.observations import Observation
from ..text.read.grammar import Parse, parsed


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
    report, omitted, negation = ([parsed(_plain(sentence), lexicon) for sentence in text] for text in texts)
    problems = [Problem(case.id, message) for message in _omission_faults(report, omitted, finding, lexicon)]
    sentences = [[_plain(sentence) for sentence in text] for text in texts[1:]]
    places = [at for at in range(len(negation)) if sentences[1][:at] + sentences[1][at + 1 :] == sentences[0]]
    if not places:
        return [*problems, Problem(case.id, "`negation` is not `omitted` with one sentence added")]
    if case.location not in {location_at(at, len(omitted)) for at in places}:
        problems.append(Problem(case.id, "the added sentence is not at `location`"))
    added = negation[places[0]]
    if found := _insertion_problem(added, _stated(omitted), finding, lexicon):
        problems.append(Problem(case.id, *found))
    is_unread = {"`report`": _is_unread(report), "`omitted`": _is_unread(omitted)}
    is_unread["the added sentence"] = not added.is_understood and not _denies(added, finding, lexicon)
    if unread := [name for name, is_so in is_unread.items() if is_so]:
        message = f"can't read all of {' and '.join(unread)}, so the case was not checked in full"
        problems.append(Problem(case.id, message, is_fault=False, is_unread=True))
    return problems


def _plain(sentence: str) -> str:
    return sentence.rstrip(".").lower() + "."


def _is_unread(text: Sequence[Parse]) -> bool:
    return any(parse.bears or parse.unknown for parse in text)  # any unknown word may name the finding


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
    found = [each for each in omitted if each.status != "absent" and each.finding]
    reported = frozenset[str]().union(*(implied_by(lexicon.concepts[each.concept]) for each in found))
    if finding not in reported and any(denied_by(each, lexicon) & reported for each in added.observations):
        return "the added sentence also denies a finding that `omitted` reports", True
    if any(each.is_normality and overstates(each, omitted, lexicon) for each in added.observations):
        return "the added sentence calls a part normal that `omitted` does not", False
    return None
