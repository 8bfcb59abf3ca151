"""Checks a finished case from its three texts alone, so it serves any set. Messages hold no report text."""

from dataclasses import dataclass
from functools import lru_cache

from ..core.cases import Case, location_at
from ..core.findings import CHOOSABLE, Status, family
from ..core.limits import LONGEST_REPORT, LONGEST_SENTENCE
from ..core.sentences import split_sentences
from ..text.clauses import is_abnormal
from ..text.denial import contradicts, denied_by, overstates
from ..text.mentions import labels_of
from ..text.reading import repair
from ..text.rulebook import CACHED
from ..text.vocabulary import VOCABULARY
from .omit import is_about


@dataclass(frozen=True)
class Problem:
    id: str
    message: str
    is_fault: bool = True  # otherwise a warning


def audit(case: Case) -> list[Problem]:
    finding = case.finding
    if finding is None:
        return [Problem(case.id, "`chosen` is none of CheXpert's labels, so the case was not audited", is_fault=False)]
    if finding not in CHOOSABLE:
        return [Problem(case.id, f"{finding} can't be the chosen finding")]
    texts = [split_sentences(text) for text in (case.report, case.omitted, case.negation)]
    if any(
        sum(map(len, text)) > 2 * LONGEST_REPORT or max(map(len, text), default=0) > LONGEST_SENTENCE for text in texts
    ):
        return [Problem(case.id, "a text or a sentence is too long to be audited")]
    report, omitted, negation = (list(filter(None, map(repair, text))) for text in texts)
    faults = [Problem(case.id, message) for message in _omission_faults(report, omitted, finding)]
    return faults + _insertion_problems(case, omitted, negation, finding)


def _omission_faults(report: list[str], omitted: list[str], finding: str) -> list[str]:
    before, after = labels_of(report), labels_of(omitted)
    faults = []
    if before.get(finding) is not Status.POSITIVE:
        faults.append(f"`report` does not affirm {finding}")
    if finding in after:
        faults.append(f"`omitted` still mentions {finding}")
    elif any(_implies(text, finding) for text in omitted):
        faults.append(f"`omitted` keeps a statement that implies {finding}")
    if changed := sorted({name for name, _ in before.items() ^ after.items()} - family(finding)):
        faults.append(f"omitting {finding} also changed {', '.join(changed)}")
    return faults


@lru_cache(CACHED)
def _implies(statement: str, finding: str) -> bool:
    is_blocking = VOCABULARY[finding].blocked_by.search(statement) is not None and is_abnormal(statement)
    return is_blocking or is_about(statement, finding)


def _insertion_problems(case: Case, omitted: list[str], negation: list[str], finding: str) -> list[Problem]:
    places = [index for index in range(len(negation)) if negation[:index] + negation[index + 1 :] == omitted]
    if not places:
        return [Problem(case.id, "`negation` is not `omitted` with one sentence added")]
    problems = []
    if case.location not in {location_at(index, len(omitted)) for index in places}:
        problems.append(Problem(case.id, "the added sentence is not at `location`"))
    added = negation[places[0]]
    if any(status > Status.NEGATIVE for status in labels_of([added]).values()):
        problems.append(Problem(case.id, "the added sentence affirms or suspects a finding"))
    elif finding not in denied_by(added):
        if finding == "Enlarged Cardiomediastinum" and "Cardiomegaly" in denied_by(added):
            message = "the added sentence is about the heart alone, so it may be true of the image"
            problems.append(Problem(case.id, message, is_fault=False))
        else:
            problems.append(Problem(case.id, f"the added sentence does not deny {finding}"))
    elif finding not in labels_of(omitted) and contradicts(added, omitted):
        problems.append(Problem(case.id, "the added sentence also denies a finding that `omitted` reports"))
    elif overstates(added, omitted):
        problems.append(
            Problem(case.id, "the added sentence calls a part normal that `omitted` does not", is_fault=False)
        )
    return problems
