"""The accuracy of each scorer on one task, as a whole and broken down."""

import numpy as np

from .baselines import CHANCE
from .bootstrap import Bootstrap, Mean
from .sheets import Flags, Results, Sheet

BREAKDOWNS = {"by_finding": "finding", "by_location": "location", "by_template_family": "family"}


class Accuracy:
    """The figures of a sheet."""

    def __init__(self, sheet: Sheet, is_of_pairs: bool) -> None:
        rows, columns = sheet
        self._is_of_pairs = is_of_pairs
        self._bootstrap = Bootstrap(sheet.patients, is_of_pairs)
        self.scorers = [CHANCE, *columns]
        self._cut = {name: column.cut for name, column in columns.items() if column.cut is not None}
        self._ties = {name: column.ties for name, column in columns.items()} | {CHANCE: np.zeros(len(rows), bool)}
        wins = np.column_stack(
            [np.full(len(rows), 0.5) if name == CHANCE else columns[name].wins for name in self.scorers]
        )

        everything = np.ones(len(rows), bool)
        groups: dict[tuple[str, str], Flags] = {("all", ""): everything}
        for breakdown, field in BREAKDOWNS.items():
            values = np.array([getattr(row, field) for row in rows])
            groups |= {(breakdown, str(value)): values == value for value in np.unique(values) if value}
        groups |= {
            ("uncut", name): whole for name, cut in self._cut.items() if (whole := ~(cut[:, 0] | cut[:, 1])).any()
        }
        self._means = dict(zip(groups, self._bootstrap.means(wins, list(groups.values())), strict=True))
        if is_of_pairs:
            [self._both_right] = self._bootstrap.means((wins[::2] * wins[1::2]).repeat(2, axis=0), [everything])

    def of(self, scorer: str) -> Results:
        figures = self._counted(scorer, self._means["all", ""])
        own = self.scorers.index(scorer)
        figures["macro"] = self._bootstrap.macro([mean.of(own) for mean in self._by("by_finding").values()])
        if self._is_of_pairs:
            figures["both_right"] = self._accuracy(scorer, self._both_right) | {"n": figures["n"] // 2}
        figures["truncated"] = None
        if (cut := self._cut.get(scorer)) is not None:
            uncut = self._means.get(("uncut", scorer))
            figures["truncated"] = {
                "texts": int(cut.sum()),
                "comparisons": int(cut.any(axis=1).sum()),
                "uncut": self._counted(scorer, uncut) if uncut else None,
            }
        for breakdown in BREAKDOWNS:
            figures[breakdown] = {value: self._counted(scorer, mean) for value, mean in self._by(breakdown).items()}
        return figures

    def difference(self, scorer: str, other: str) -> Results:
        mean = self._means["all", ""].of(self.scorers.index(scorer), minus=self.scorers.index(other))
        return self._bootstrap.difference(mean)

    def _by(self, breakdown: str) -> dict[str, Mean]:
        return {value: mean for (kind, value), mean in self._means.items() if kind == breakdown}

    def _accuracy(self, scorer: str, means: Mean) -> Results:
        mean = means.of(self.scorers.index(scorer))
        return {"accuracy": float(mean.value), "ci95": self._bootstrap.interval(mean)}

    def _counted(self, scorer: str, means: Mean) -> Results:
        ties = int(self._ties[scorer][means.rows].sum())
        counts = {"n": len(means.rows), "ties": ties, "resampled": self._bootstrap.resampled(means)}
        return self._accuracy(scorer, means) | counts
