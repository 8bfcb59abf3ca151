"""Means and their 95% intervals, from resampling whole patients or whole pairs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .table import Flags, Numbers

DRAWS = 2000
SEED = 0
FEW = 10  # patients or pairs, below which an interval says nothing

_WEIGHTS_AT_ONCE = 1 << 23

Indexes = NDArray[np.intp]


class Mean(NamedTuple):
    """A mean of each scorer's outcomes, which can be averaged with others, and differenced, draw by draw."""

    value: Numbers  # scorers
    draws: Numbers  # DRAWS x scorers; NaN where a draw has none of the rows
    rows: Indexes
    residuals: Numbers  # rows x scorers: how far each row pulls the mean

    def of(self, scorer: int, minus: int | None = None) -> "Mean":
        def pick(numbers: Numbers) -> Numbers:
            return numbers[..., scorer] - (0 if minus is None else numbers[..., minus])

        return Mean(pick(self.value), pick(self.draws), self.rows, pick(self.residuals))


class Bootstrap:
    """Of one task. Every mean sees the same draws, so differences are paired."""

    def __init__(self, patients: Sequence[str], is_of_pairs: bool) -> None:
        """`patients` has one for each row. A pair's two rows are neighbours."""
        self._patients = np.unique(patients, return_inverse=True)[1]
        self._is_of_pairs = is_of_pairs
        self._units = np.arange(len(patients)) // 2 if is_of_pairs else self._patients

    def means(self, outcomes: Numbers, groups: Sequence[Flags]) -> list[Mean]:
        """Of `outcomes` (rows x scorers) within each group of rows. No group is empty."""
        size = int(self._units.max()) + 1
        counted = np.column_stack([outcomes, np.ones(len(outcomes))])
        sums = np.zeros((size, len(groups), counted.shape[1]), np.float32)  # exact, for these small multiples of 1/4
        for index, group in enumerate(groups):
            np.add.at(sums[:, index], self._units[group], counted[group].astype(np.float32))
        random, totals = np.random.default_rng(SEED), []
        step = max(1, _WEIGHTS_AT_ONCE // size)
        for start in range(0, DRAWS, step):
            drawn = (random.integers(size, size=size) for _ in range(min(step, DRAWS - start)))
            weights = np.array([np.bincount(units, minlength=size) for units in drawn], np.float32)
            totals.append(weights @ sums.reshape(size, -1))
        by_group = np.concatenate(totals).astype(float).reshape(DRAWS, len(groups), -1).swapaxes(0, 1)
        means = []
        for group, total in zip(groups, by_group, strict=True):
            own = outcomes[group]
            with np.errstate(invalid="ignore"):
                draws = total[:, :-1] / total[:, -1:]
            means.append(Mean(own.mean(axis=0), draws, np.flatnonzero(group), (own - own.mean(axis=0)) / len(own)))
        return means

    def resampled(self, mean: Mean) -> int:
        """How many patients or pairs the mean rests on."""
        return int(np.count_nonzero(np.bincount(self._units[mean.rows])))

    def interval(self, mean: Mean, lowest: float = 0) -> list[float]:
        """For the mean of one scorer."""
        ends = mean.value + (np.nanpercentile(mean.draws, [2.5, 97.5]) - mean.value) * self._widening(mean)
        return [round(float(end), 6) for end in ends.clip(lowest, 1)]

    def _widening(self, mean: Mean) -> float:
        """Pairs of different findings can share a patient, so they vary more than resampling them shows.

        This is the root of the ratio between the variance that counts every two pairs with a patient in common
        (the cluster-robust variance for dyads) and the variance of independent pairs. It never narrows.
        """
        if not self._is_of_pairs:
            return 1
        pairs = mean.residuals.reshape(-1, 2).sum(axis=1)
        patients = np.sort(self._patients[mean.rows].reshape(-1, 2), axis=1)
        by_patient = np.bincount(patients.ravel(), pairs.repeat(2))
        by_couple = np.bincount(np.unique(patients @ [len(self._patients), 1], return_inverse=True)[1], pairs)
        independent = pairs @ pairs
        if independent < 1e-18:
            return 1
        return float(max(1, (by_patient @ by_patient - by_couple @ by_couple) / independent) ** 0.5)


def average(means: Sequence[Mean]) -> Mean:
    """Each counts alike. A draw that lacks some of them averages the rest."""
    draws = np.nanmean([mean.draws for mean in means], axis=0)
    rows = np.concatenate([mean.rows for mean in means])
    residuals = np.concatenate([mean.residuals for mean in means]) / len(means)
    return Mean(np.mean([mean.value for mean in means], axis=0), draws, rows, residuals)
