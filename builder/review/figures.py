"""The figures of a review: the error rate that a sample gives for the whole set, and how far two readers agree."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from ..core.cases import Case
from ..core.errors import count, some, warn
from ..files.review_record import Agreement, Interval, ReviewRecord, VerdictCounts
from .verdicts import CaseVerdict, VerdictsFile, stratum

Z95 = NormalDist().inv_cdf(0.975)
_FEW = 10  # of the rarer answer; below that, the large-sample interval of kappa is too narrow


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


def error_rate(errors: Mapping[str, Sequence[bool]], population: Mapping[str, int]) -> tuple[float, Interval]:
    """The rate over the findings in `errors`, each weighted by its share of `population`, and its 95% interval.

    The interval is Wilson's at Kish's effective sample size, so it keeps a width when no error was seen.
    """
    total = sum(population[name] for name in errors)
    rate = sum(population[name] * sum(seen) / len(seen) for name, seen in errors.items()) / total
    size = total**2 / sum(population[name] ** 2 / len(seen) for name, seen in errors.items())
    centre = (rate * size + Z95**2 / 2) / (size + Z95**2)
    half = Z95 * math.sqrt(size * rate * (1 - rate) + Z95**2 / 4) / (size + Z95**2)
    return rate, (centre - half if rate > 0 else 0.0, centre + half if rate < 1 else 1.0)


def answers(verdicts: Sequence[CaseVerdict]) -> list[list[int]]:
    """Counts of sound and faulty, with the first reader's as rows and the second's as columns."""
    cells = Counter(tuple(kind == "accept" for kind in verdict.readers) for verdict in verdicts if verdict.readers)
    return [[cells[first, second] for second in (True, False)] for first in (True, False)]


def agreement_of(table: list[list[int]]) -> Agreement:
    """Of what `answers` gives."""
    kappa, interval = cohens_kappa(table)
    is_few = min(map(sum, [*table, *zip(*table, strict=True)])) < _FEW
    if interval and is_few and (padded := cohens_kappa(np.add(table, 1))[1]):  # with one more case in each cell
        interval = min(interval[0], padded[0]), max(interval[1], padded[1])
    return Agreement(sum(map(sum, table)), table[0][0] + table[1][1], kappa, interval)


def cohens_kappa(table: ArrayLike) -> tuple[float | None, Interval | None]:
    """Kappa and its 95% interval, from counts with one reader's answers as rows and the other's as columns.

    Kappa is None where chance alone would give full agreement. The interval is None where the sample shows no
    variance, since one of no width would claim certainty.
    """
    counts = np.asarray(table, dtype=float)
    shares = counts / counts.sum()
    rows, columns = shares.sum(axis=1), shares.sum(axis=0)
    if (chance := rows @ columns) == 1:
        return None, None
    kappa = float(np.clip((shares.trace() - chance) / (1 - chance), -1, 1).round(12)) + 0.0
    # The delta method: how much a case in each cell moves kappa.
    influence = (np.eye(len(rows)) - (1 - kappa) * np.add.outer(columns, rows)) / (1 - chance)
    spread = float(np.sqrt((shares * (influence - (shares * influence).sum()) ** 2).sum() / counts.sum()))
    return kappa, (max(kappa - Z95 * spread, -1.0), min(kappa + Z95 * spread, 1.0)) if spread > 1e-9 else None
