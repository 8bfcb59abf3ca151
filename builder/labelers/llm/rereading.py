"""Reports' unread clauses, put to a model in three rounds, and replaced where every check holds."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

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


def reread(reports: Sequence[Report], lexicon: Lexicon, answers: Answers) -> tuple[dict[str, list[Clause]], LlmReading]:
    """The clauses of each report in which the model read one, by its id."""
    unread: Counter[str] = Counter()
    due = [each for report in bar("Reading", "reports", reports) for each in _passages(report, lexicon, unread)]
    total = len(due) + unread.total()
    verdicts = _verdicts(list(dict.fromkeys(passage for *_, passage in due)), lexicon, answers)
    changed: dict[str, list[Clause]] = {}
    for name, clauses, index, passage in due:
        verdict = verdicts[passage]
        found = () if passage.is_afterthought or isinstance(verdict, str) else verdict
        said = [each for clause in clauses if clause.parse.is_understood for each in clause.parse.observations]
        if isinstance(verdict, str):
            unread[verdict] += 1
        elif any(checks.clashes(each, other, lexicon) for each in found for other in (*said, *found)):
            unread[checks.OVERRULES] += 1
        else:
            parse = clauses[index].parse
            doubts = Doubts(unless_mentioned=frozenset[str]().union(*parse.doubts))
            parse = parse._replace(observations=found, causes=frozenset(), doubts=doubts, affects_findings=False)
            clauses[index], changed[name] = clauses[index]._replace(parse=parse, reader=READER), clauses
    recovered = sum(not any(clause.parse.affects_findings for clause in clauses) for clauses in changed.values())
    counts = (total, total - unread.total(), dict(unread.most_common()), recovered)
    return changed, LlmReading(*counts, answers.asked, answers.reused, answers.cache)


def _passages(
    report: Report, lexicon: Lexicon, unread: Counter[str]
) -> Iterator[tuple[str, list[Clause], int, Passage]]:
    """Each with its report's id and clauses, and its index among them. `unread` counts why a clause has none."""
    try:
        clauses = [] if report.unusable else clauses_of(report.text, lexicon)
    except Withheld:
        return
    for index, clause in enumerate([] if is_foreign(clauses) else clauses):
        try:
            if clause.parse.affects_findings:
                yield report.id, clauses, index, passage_of(unformatted(report.text), clauses, index, lexicon)
        except Unread as reason:
            unread[str(reason)] += 1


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
