"""Image-to-report recall: how often an image's own report is among those that score highest."""

from collections.abc import Iterator

import numpy as np

from .comparisons import Comparison, Sample, about_case
from .intervals import FEW, Z, mcnemar, rounded, whole_range, wilson
from .sheets import Layout, Numbers, Results, Sheet, numbered

NAME = "retrieval"
# The rank counts every distinct report that scores as high as the image's own, so a tie is never a win.
LAYOUT = Layout("retrieval.csv", ("task", "id", "patient"), ("rank", "reports"))
RECALLS = {f"recall_at_{depth}": depth for depth in (1, 5, 10)}


def comparisons(sample: Sample) -> Iterator[Comparison]:
    """The wrong texts are the right ones of all the others."""
    for case, image in sample.entries:
        yield Comparison(about_case(NAME, case), str(image), None, case.report, case.report)


class Retrieval:
    """The figures of a sheet."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet, self._patients = sheet, numbered(sheet.patients)
        self._is_few = self._patients.max() + 1 < FEW

    def of(self, model: str) -> Results:
        reports = self._sheet.columns[model].scores[:, 1]
        figures: Results = {"n": len(reports), "reports": round(float(reports.mean()))}
        for name, depth in RECALLS.items():
            hits = self._hits(model, depth)
            recall = float(hits.mean())
            # A patient's images are found or missed together, which makes them worth fewer trials.
            clustering = max(1, self._error(hits) ** 2 * len(hits) / hits.var()) if hits.var() else 1
            figures[name] = {
                "recall": recall,
                "ci95": whole_range() if self._is_few else wilson(recall, len(hits) / clustering),
                "chance": float(np.minimum(depth / reports, 1).mean()),
            }
        return figures

    def differences(self, model: str, other: str) -> Results:
        figures = {}
        for name, depth in RECALLS.items():
            leads = self._hits(model, depth) - self._hits(other, depth)
            value, reach = float(leads.mean()), Z * self._error(leads)
            figures[name] = {
                "difference": value,
                "ci95": whole_range(-1) if self._is_few else rounded((value - reach, value + reach), lowest=-1),
                "p_value": None if self._is_few else mcnemar(np.bincount(self._patients, leads).astype(float)),
            }
        return figures

    def _hits(self, model: str, depth: int) -> Numbers:
        return (self._sheet.columns[model].scores[:, 0] <= depth).astype(float)

    def _error(self, outcomes: Numbers) -> float:
        return float(np.linalg.norm(np.bincount(self._patients, outcomes - outcomes.mean())) / len(outcomes))
