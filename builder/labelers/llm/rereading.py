"""Reports' unread clauses, put to a model in three rounds, and replaced where every check holds."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...core.progress import bar
from ...core.reports import Report
from ...text.lexicon import Lexicon
from ...text.observations import Observation, Status
from ...text.read.markup import unformatted
from ...text.read.report import Clause, Withheld, clauses_of, is_foreign
from ...text.read.unread import Doubts
from . import checks
from .answers import Answers
from .passages import Passage, Unread, passage_of
from .questions import Question

READER = "llm"

Verdict = tuple[Observation, ...] | str  # what a passage says, or why it stays unread


@dataclass(frozen=True)
class LlmReading:
    """What a language model did with the `clauses` that left findings unknown. `read` plus `unread` makes those."""

    clauses: int
    read: int
    unread: dict[str, int]  # clauses by reason
    recovered: int  # reports that now have no such clause
    asked: int  # questions sent
    reused: int  # questions answered from `cache`
    cache: Path | None


class _Waiting(NamedTuple):
    id: str
    clauses: list[Clause]
    passages: dict[int, Passage | str]  # or why there is none, by the clause's index


def reread(reports: Sequence[Report], lexicon: Lexicon, answers: Answers) -> tuple[dict[str, list[Clause]], LlmReading]:
    """The clauses of each report in which the model read one, by its id."""
    waiting = [each for report in bar("Reading", "reports", reports) if (each := _waiting(report, lexicon))]
    passages = (passage for each in waiting for passage in each.passages.values() if isinstance(passage, Passage))
    verdicts = _verdicts(list(dict.fromkeys(passages)), lexicon, answers)
    changed: dict[str, list[Clause]] = {}
    unread: Counter[str] = Counter()
    for each in waiting:
        unread.update(_replace_clauses(each, verdicts, lexicon))
        if any(clause.reader for clause in each.clauses):
            changed[each.id] = each.clauses
    total = sum(len(each.passages) for each in waiting)
    recovered = sum(not any(clause.parse.affects_findings for clause in clauses) for clauses in changed.values())
    reasons = dict(unread.most_common())
    summary = LlmReading(
        total, total - unread.total(), reasons, recovered, answers.asked, answers.reused, answers.cache
    )
    return changed, summary


def _waiting(report: Report, lexicon: Lexicon) -> _Waiting | None:
    if report.unusable:
        return None
    try:
        clauses = clauses_of(report.text, lexicon)
    except Withheld:
        return None
    indices = [index for index, clause in enumerate(clauses) if clause.parse.affects_findings]
    if not indices or is_foreign(clauses):
        return None
    text = unformatted(report.text)
    passages: dict[int, Passage | str] = {}
    for index in indices:
        try:
            passages[index] = passage_of(text, clauses, index, lexicon)
        except Unread as reason:
            passages[index] = str(reason)
    return _Waiting(report.id, clauses, passages)


def _verdicts(passages: Sequence[Passage], lexicon: Lexicon, answers: Answers) -> dict[Passage, Verdict]:
    """A later round asks only about what has passed so far."""
    verdicts: dict[Passage, Verdict] = {}
    replies = answers.to(map(checks.first_question, passages), "Asking the model")
    for passage in passages:
        try:
            verdicts[passage] = checks.observations_in(replies[checks.first_question(passage)], passage, lexicon)
        except Unread as reason:
            verdicts[passage] = str(reason)

    def require(
        doing: str, fault: str, ask: Callable[[Sequence[Observation], Passage], Iterable[tuple[Question, Status]]]
    ) -> None:
        due = {each: list(ask(found, each)) for each, found in verdicts.items() if not isinstance(found, str)}
        replies = answers.to((question for pairs in due.values() for question, _ in pairs), doing)
        for passage, pairs in due.items():
            try:
                if not all(checks.says(replies[question], status) for question, status in pairs):
                    verdicts[passage] = fault
            except Unread as reason:
                verdicts[passage] = str(reason)

    require("Asking again", checks.DISAGREES, lambda found, passage: checks.second_questions(found, passage, lexicon))
    require("Testing the model", checks.FAILS_CONTROL, lambda found, _: checks.controls(found))
    return verdicts


def _replace_clauses(waiting: _Waiting, verdicts: Mapping[Passage, Verdict], lexicon: Lexicon) -> Iterator[str]:
    """Yields a reason for each clause that it leaves as it was."""
    for index, passage in waiting.passages.items():
        if isinstance(passage, str):
            yield passage
        elif isinstance(verdict := verdicts[passage], str):
            yield verdict
        else:
            found = () if passage.is_afterthought else verdict
            said = [each for other in waiting.clauses if other.parse.is_understood for each in other.parse.observations]
            if any(checks.clashes(each, other, lexicon) for each in found for other in (*said, *found)):
                yield checks.OVERRULES
                continue
            clause = waiting.clauses[index]
            doubts = Doubts(unless_mentioned=frozenset[str]().union(*clause.parse.doubts))
            parse = clause.parse._replace(observations=found, causes=frozenset(), doubts=doubts, affects_findings=False)
            waiting.clauses[index] = clause._replace(parse=parse, reader=READER)
