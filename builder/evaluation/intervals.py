"""Intervals and p-values that need no resampling."""

from collections.abc import Iterable
from math import erfc, sqrt

import numpy as np

from .sheets import Numbers

FEW = 10  # patients or pairs, below which an interval says nothing
Z = 1.959964  # standard errors to each side of a 95% interval


def whole_range(lowest: float = 0) -> list[float]:
    """Stands where there is no interval, so that `ci95` is always two numbers."""
    return [float(lowest), 1.0]


def rounded(ends: Iterable[float], lowest: float = 0) -> list[float]:
    return [round(min(max(float(end), lowest), 1.0), 6) for end in ends]


def wilson(share: float, size: float) -> list[float]:
    """Wilson's interval for a share of so many independent trials. Unlike a bootstrap's, it has width at 0 and 1."""
    weight = Z * Z / size
    reach = sqrt(weight * share * (1 - share) + weight * weight / 4)
    return rounded((share + weight / 2 + sign * reach) / (1 + weight) for sign in (-1, 1))


def student(freedom: float, tests: int = 1) -> float:
    """What `Z` is for an error with so many degrees of freedom, with Bonferroni's correction for so many `tests`."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - 0.025 / tests))


def mcnemar(leads: Numbers, widening: float = 1) -> float:
    """McNemar's test for clustered outcomes, from how many more comparisons one scorer won in each cluster."""
    sizes = np.abs(leads[np.abs(leads) > 1e-9])
    distance = abs(leads.sum()) - sizes.min() if len(sizes) else 0  # corrected for continuity
    return 1.0 if distance <= 1e-12 else erfc(distance / (sqrt(sizes @ sizes) * widening) / sqrt(2))
