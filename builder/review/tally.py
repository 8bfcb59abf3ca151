"""From verdicts to the figures of a review."""

from collections import Counter
from collections.abc import Mapping

from ..core.cases import Case
from ..core.errors import count, some, warn
from ..files.review_record import ReviewRecord, VerdictCounts
from .readers import agreement_of, answers
from .sample import error_rate, stratum
from .verdicts import VerdictsFile


def errors_by_finding(given: VerdictsFile, cases: Mapping[str, Case]) -> dict[str, list[bool]]:
    """For each case with a verdict, whether it was mended or rejected."""
    errors: dict[str, list[bool]] = {}
    for verdict in given.cases:
        if verdict.kind:
            errors.setdefault(stratum(cases[verdict.id]), []).append(verdict.kind != "accept")
    return errors


def tally(given: VerdictsFile, cases: Mapping[str, Case]) -> ReviewRecord:
    errors = errors_by_finding(given, cases)
    kinds = Counter(verdict.kind for verdict in given.cases)
    rate, interval = error_rate(errors, given.population)
    return ReviewRecord(
        set=given.set,
        seed=given.seed,
        counts=VerdictCounts(kinds["accept"], kinds["mend"], kinds["reject"], kinds[None]),
        readers=2 if given.has_two_readers else 1,
        drawn_from=sum(given.population.values()),
        covered=sum(given.population[name] for name in errors),
        error_rate=rate,
        ci95=interval,
        passed_over=len(_passed_over(given)),
        only_llm=given.only_llm,
        agreement=agreement_of(answers(given.cases)) if given.has_two_readers else None,
    )


def warn_of_gaps(given: VerdictsFile, cases: Mapping[str, Case]) -> None:
    if skipped := _passed_over(given):
        warn(
            f"The reviewer passed over {count(len(skipped), 'case')} ({some(skipped)}). "
            "If those were the doubtful ones, the error rate is too low."
        )
    seen = errors_by_finding(given, cases)
    if unseen := [name for name in given.population if name not in seen]:
        warn(f"The error rate leaves out the findings with no verdict: {some(unseen, limit=15)}.")
    if drafts := [verdict.id for verdict in given.cases if verdict.draft]:
        warn(f"Not applied: {count(len(drafts), 'unfinished mend')} ({some(drafts)}).")


def _passed_over(given: VerdictsFile) -> list[str]:
    last = max(index for index, verdict in enumerate(given.cases) if verdict.kind)
    return [verdict.id for verdict in given.cases[:last] if not verdict.kind]
