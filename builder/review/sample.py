"""A sample stratified by finding, and the error rate that it gives for the whole set."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import NormalDist

from ..core.cases import Case
from ..core.seeded import shuffled
from ..files.review_record import Interval

Z95 = NormalDist().inv_cdf(0.975)


def stratum(case: Case) -> str:
    return case.finding or "unknown"


def draw(cases: Iterable[Case], size: int, seed: int) -> list[str]:
    """The ids to review, in order: one of each finding, then the findings in proportion.

    Every start of the order is itself such a sample, so a reviewer may stop early, and a larger size only adds cases.
    """
    strata: dict[str, list[str]] = {}
    for case in cases:
        strata.setdefault(stratum(case), []).append(case.id)
    turns = [
        (rank > 0, (rank + 0.5) / len(ids), name, case_id)
        for name, ids in strata.items()
        for rank, case_id in enumerate(shuffled(ids, seed, "review"))
    ]
    return [case_id for *_, case_id in sorted(turns)[:size]]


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
