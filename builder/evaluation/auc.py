"""AUCs pooled over strata, with errors that count a patient once.

A couple is two rows of one stratum, one from each of its two groups. An AUC is the share of couples that are in the
right order, a tie being half.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf, sqrt

import numpy as np

from .intervals import FEW, Z, rounded, student, whole_range, wilson
from .sheets import Flags, Indexes, Numbers, Results


def ranks_within(strata: Indexes, values: Numbers, rounding: Numbers | float = 0) -> Indexes:
    """Each value's rank in its stratum, from 1, and 0 for NaN. Values that differ only by `rounding` tie."""
    known = np.flatnonzero(~np.isnan(values))
    order = known[np.lexsort((values[known], strata[known]))]
    ladder, slack = values[order], np.broadcast_to(rounding, values.shape)[order]
    is_higher = np.diff(ladder) > np.maximum(slack[1:], slack[:-1])
    if widest := slack.max(initial=0):  # or else a long chain of close values would be one tie
        is_higher |= np.diff(np.round(ladder / widest / 64)) > 0
    steps = np.append(0, np.cumsum(is_higher))[: len(order)]
    ranks = np.zeros(len(values), np.intp)
    ranks[order] = 1 + steps - steps[np.searchsorted(strata[order], strata[order])]
    return ranks


def couples_of(strata: Indexes, is_first: Flags, ranks: Indexes, *, by_size: bool = False) -> Numbers:
    """Three numbers for each row: how many couples it is in, how many are in the right order, and how many tie.

    The first group should rank higher. `by_size` weighs a stratum by its rows, and not by its couples.
    """
    tops = np.zeros(strata.max() + 1, np.intp)
    np.maximum.at(tops, strata, ranks)
    ends = np.cumsum(tops + 1)
    start, end = (ends - tops - 1)[strata], ends[strata] - 1
    is_ranked, place, own = ranks > 0, start + ranks, is_first.astype(np.intp)
    # By group: how many of its rows stand at each place of one long ladder, and how many up to it.
    at = np.bincount((own * ends[-1] + place)[is_ranked], minlength=2 * ends[-1]).reshape(2, -1)
    up_to = at.cumsum(axis=1)
    rivals, ties = up_to[1 - own, end] - up_to[1 - own, start], at[1 - own, place]
    below = up_to[1 - own, place] - up_to[1 - own, start] - ties / 2
    weight = is_ranked / (np.maximum(rivals + up_to[own, end] - up_to[own, start], 1) if by_size else 1)
    return np.asarray(weight * [rivals, np.where(is_first, below, rivals - below), ties], float)


@dataclass(frozen=True)
class Estimate:
    """An AUC, or a weighted sum of AUCs on the same patients, whose error then counts what they share."""

    value: float
    pulls: Numbers  # how far it moves when each patient is left out: the jackknife
    floor: float  # its least variance: patients who all agree don't show that the next one will
    freedom: float  # Student's degrees; 0 where there are too few patients for an interval

    @classmethod
    def of(cls, patients: Indexes, count: Numbers, right: Numbers, size: int) -> "Estimate":
        """From rows of `couples_of`, each with the number of its patient, which is below `size`."""
        count, right = (np.bincount(patients, numbers, size).astype(float) for numbers in (count, right))
        if not (total := count.sum() / 2):
            return cls(0.5, count, 0, 0)
        value, shares = float(right.sum() / 2 / total), count / total
        if np.count_nonzero(shares) < FEW or shares.max() > 1 - 1e-6:
            return cls(round(value, 12), 0 * count, 0, 0)
        # A group of one or two has a large share, so it widens the error and leaves few degrees of freedom.
        weights = np.square(shares)
        freedom = 2 * weights.sum() ** 2 / (weights @ weights)  # Kish's count, doubled since the jackknife errs wide
        return cls(round(value, 12), (right - value * count) / (total - count), weights.sum() ** 2 / 32, freedom)

    @cached_property
    def error(self) -> float:
        return sqrt(max(float(self.pulls @ self.pulls), self.floor))

    def reach(self, tests: int = 1) -> float:
        """Half the width of a 95% interval, with Bonferroni's correction for so many `tests`."""
        return student(self.freedom, tests) * self.error if self.freedom else inf

    def interval(self) -> list[float]:
        """Of one AUC: Student's, stretched to hold Wilson's, since an AUC near 1 errs downwards."""
        if not self.freedom:
            return whole_range()
        ends = rounded((self.value - self.reach(), self.value + self.reach()))
        if spread := self.value * (1 - self.value):
            ends += wilson(self.value, spread * (Z / self.reach()) ** 2)
        return [min(ends), max(ends)]

    def difference(self, other: "Estimate") -> Results:
        from scipy.special import stdtr

        lead = weighted_sum([self, other], [1, -1])
        return {
            "difference": lead.value,
            "ci95": rounded((lead.value - lead.reach(), lead.value + lead.reach()), lowest=-1),
            "p_value": float(2 * stdtr(lead.freedom, -abs(lead.value) / lead.error)) if lead.freedom else None,
        }

    def grown(self, times: float) -> "Estimate":
        """What it would be if `times` as many patients gave the same value."""
        return Estimate(self.value, self.pulls / sqrt(times), self.floor / times**2, self.freedom * times)


def weighted_sum(estimates: Sequence[Estimate], weights: Sequence[float], plus: float = 0) -> Estimate:
    return Estimate(
        plus + float(np.dot(weights, [each.value for each in estimates])),
        np.dot(weights, [each.pulls for each in estimates]),
        float(np.square(weights) @ [each.floor for each in estimates]),
        min(each.freedom for each in estimates),
    )
