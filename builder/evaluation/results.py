"""From the table of scores to the figures in results.json."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core.blind import BLIND_RULES
from .bootstrap import Bootstrap, Mean, average
from .table import CHANCE, Column, Flags, Table, with_wrong_image
from .tasks import PAIRS, TASKS

Results = dict[str, Any]

BREAKDOWNS = {"by_finding": "finding", "by_location": "location", "by_template_family": "family"}
BLIND = (CHANCE, *BLIND_RULES)


def summarise(table: Table) -> Results:
    """`models`, `baselines` and `differences`, each by scorer and then by task."""
    results: Results = {"models": {}, "baselines": {}, "differences": {}}
    tasks = np.array([row.task for row in table.rows])
    for name in TASKS:
        if name not in tasks:
            continue
        task = _Task(table, tasks == name, name == PAIRS)
        for scorer in task.scorers:
            results["models" if scorer in table.models else "baselines"].setdefault(scorer, {})[name] = task.of(scorer)
        for model, other in _rivals(table):
            results["differences"].setdefault(model, {}).setdefault(other, {})[name] = task.difference(model, other)
    return results


def _rivals(table: Table) -> Iterator[tuple[str, str]]:
    for model in table.models:
        for other in (*table.models, *BLIND, with_wrong_image(model)):
            if other != model and (other in table.models or other in table.baselines or other == CHANCE):
                yield model, other


class _Task:
    def __init__(self, table: Table, own: Flags, is_of_pairs: bool) -> None:
        rows = [row for row, is_own in zip(table.rows, own, strict=True) if is_own]
        self._is_of_pairs = is_of_pairs
        self._bootstrap = Bootstrap([row.patient for row in rows], is_of_pairs)
        columns = {
            name: Column(scores[own], None if cut is None else cut[own])
            for name, (scores, cut) in (table.models | table.baselines).items()
        }
        self.scorers = [*table.models, CHANCE, *table.baselines]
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
        self._macro = average([mean for (kind, _), mean in self._means.items() if kind == "by_finding"])
        if is_of_pairs:
            [self._both_right] = self._bootstrap.means((wins[::2] * wins[1::2]).repeat(2, axis=0), [everything])

    def of(self, scorer: str) -> Results:
        figures: Results = self._counted(scorer, self._means["all", ""]) | {
            "macro": self._accuracy(scorer, self._macro)
        }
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
            means = {value: mean for (kind, value), mean in self._means.items() if kind == breakdown}
            figures[breakdown] = {value: self._counted(scorer, mean) for value, mean in means.items()}
        return figures

    def difference(self, scorer: str, other: str) -> Results:
        mean = self._means["all", ""].of(self.scorers.index(scorer), minus=self.scorers.index(other))
        return {"difference": float(mean.value), "ci95": self._bootstrap.interval(mean, lowest=-1)}

    def _accuracy(self, scorer: str, means: Mean) -> Results:
        mean = means.of(self.scorers.index(scorer))
        return {"accuracy": float(mean.value), "ci95": self._bootstrap.interval(mean)}

    def _counted(self, scorer: str, means: Mean) -> Results:
        ties = int(self._ties[scorer][means.rows].sum())
        counts = {"n": len(means.rows), "ties": ties, "resampled": self._bootstrap.resampled(means)}
        return self._accuracy(scorer, means) | counts
