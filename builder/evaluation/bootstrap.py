"""Means and their 95% intervals, from resampling whole patients or whole pairs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .intervals import FEW, mcnemar, rounded, whole_range, wilson
from .sheets import Flags, Indexes, Numbers, Results, numbered

DRAWS = 2000
SEED = 0

_WEIGHTS_AT_ONCE = 1 << 22


class Mean(NamedTuple):
    """A mean of each scorer's outcomes, which can be differenced draw by draw."""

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
        self._patients = numbered(patients)
        self._is_of_pairs = is_of_pairs
        self._units = np.arange(len(patients)) // 2 if is_of_pairs else self._patients

    def means(self, outcomes: Numbers, groups: Sequence[Flags]) -> list[Mean]:
        """Of `outcomes` (rows x scorers) within each group of rows. No group is empty."""
        size = int(self._units.max()) + 1
        counted = np.column_stack([outcomes, np.ones(len(outcomes))])
        sums = np.zeros((size, len(groups), counted.shape[1]), np.float32)  # exact, for these small multiples of 1/4
        for index, group in enumerate(groups):
            np.add.at(sums[:, index], self._units[group], counted[group].astype(np.float32))
        totals = [weights @ sums.reshape(size, -1) for weights in _weights(size)]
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
        """For the mean of one scorer, or with `lowest=-1` for a difference."""
        if self._is_few(mean.rows):
            return whole_range(lowest)
        if lowest == 0 and mean.value in (0, 1):  # every draw is the same
            return wilson(float(mean.value), self.resampled(mean))
        percentiles = np.percentile(mean.draws[~np.isnan(mean.draws)], [2.5, 97.5])
        ends = mean.value + (percentiles - mean.value) * self._widening(mean)
        return rounded(ends, lowest)

    def difference(self, mean: Mean) -> Results:
        """Of a mean of one scorer minus another."""
        leads = np.bincount(self._units[mean.rows], mean.residuals * len(mean.rows) + mean.value).astype(float)
        p_value = None if self._is_few(mean.rows) else mcnemar(leads, self._widening(mean))
        return {"difference": float(mean.value), "ci95": self.interval(mean, lowest=-1), "p_value": p_value}

    def macro(self, means: Sequence[Mean]) -> Results:
        """The average of one scorer's means, each counting alike.

        Resampling can't show how much a group of one or two varies, and such groups weigh most here. So this is
        Wilson's interval, on as many trials as the unequal weights of the patients or pairs are worth (Kish's rule).
        """
        value = float(np.mean([mean.value for mean in means]))
        rows = np.concatenate([mean.rows for mean in means])
        weights = np.concatenate([np.full(len(mean.rows), 1 / len(mean.rows) / len(means)) for mean in means])
        # A pair's two outcomes vary no more than one does, and a patient's many no more than one.
        worth = 1 / max(np.square(np.bincount(groups[rows], weights)).sum() for groups in (self._units, self._patients))
        return {"accuracy": value, "ci95": whole_range() if self._is_few(rows) else wilson(value, worth)}

    def _is_few(self, rows: Indexes) -> bool:
        return any(np.count_nonzero(np.bincount(groups[rows])) < FEW for groups in (self._units, self._patients))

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


def _weights(size: int) -> Iterator[Numbers]:
    """How often each of `size` units comes up in each draw, some draws at a time."""
    random, step = np.random.default_rng(SEED), max(1, _WEIGHTS_AT_ONCE // size)
    for start in range(0, DRAWS, step):
        drawn = random.integers(size, size=(min(step, DRAWS - start), size))
        drawn += size * np.arange(len(drawn))[:, None]  # so that one count serves all the draws
        yield np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(np.float32)
