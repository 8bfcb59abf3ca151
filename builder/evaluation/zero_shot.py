"""Zero-shot AUC: how well the lead of "X" over "no X" ranks the images with a finding above those without it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..core.findings import CHOOSABLE
from ..loading.stances import Stance, stance_of
from .bootstrap import Indexes
from .comparisons import Comparison, Sample, about_case
from .intervals import FEW, Z, rounded, two_sided, whole_range, wilson
from .sheets import Layout, Numbers, Results, Sheet

NAME = "zero_shot"
LAYOUT = Layout("zero_shot.csv", ("task", "id", "patient", "finding", "label", "fold"), ("affirmed", "denied"))
PROMPTS = {finding: finding.lower() for finding in CHOOSABLE} | {"Pleural Other": "pleural thickening"}
PRESENT, ABSENT = "present", "absent"


def comparisons(sample: Sample) -> Iterator[Comparison]:
    """For each finding that some images have and others lack. A report that leaves it open is not used for it."""
    stances = [stance_of(case) for case, _ in sample.entries]
    for finding, prompt in PROMPTS.items():
        labels = [_label(stance, finding) for stance in stances]
        if PRESENT in labels and ABSENT in labels:
            for (case, image), label in zip(sample.entries, labels, strict=True):
                if label:
                    about = about_case(NAME, case, finding=finding, label=label)
                    yield Comparison(about, str(image), None, prompt, f"no {prompt}")


def _label(stance: Stance, finding: str) -> str | None:
    if any(finding == affirmed for affirmed, _ in stance.affirmed):
        return PRESENT
    return None if finding in stance.possible else ABSENT


class _Auc(NamedTuple):
    value: float
    pulls: Numbers  # how far each row of the sheet pulls it: DeLong's components


class ZeroShot:
    """The figures of a sheet. Errors are DeLong's, summed by patient (Obuchowski, 1997)."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._patients = np.unique(sheet.patients, return_inverse=True)[1]
        findings, labels, self._folds = np.array([(row.finding, row.label, row.fold) for row in sheet.rows]).T
        self._groups = {
            str(finding): [np.flatnonzero((findings == finding) & (labels == label)) for label in (PRESENT, ABSENT)]
            for finding in np.unique(findings)
        }
        self._fewer = {
            finding: min(len(set(self._patients[rows])) for rows in groups) for finding, groups in self._groups.items()
        }
        self._common = [finding for finding, patients in self._fewer.items() if patients >= FEW]
        self._macros: dict[str, _Auc] = {}

    def of(self, model: str) -> Results:
        """`macro` is the mean over the findings with enough patients on each side, or None if there is none."""
        leads = self._sheet.columns[model].leads
        aucs = {finding: self._auc(leads, *groups) for finding, groups in self._groups.items()}
        by_finding = {
            finding: self._figures(aucs[finding], [self._fewer[finding]]) | {PRESENT: len(one), ABSENT: len(other)}
            for finding, (one, other) in self._groups.items()
        }
        if not self._common:
            return {"macro": None, "by_finding": by_finding}
        values, pulls = zip(*(aucs[finding] for finding in self._common), strict=True)
        self._macros[model] = _Auc(float(np.mean(values)), np.mean(pulls, axis=0))
        macro = self._figures(self._macros[model], [self._fewer[finding] for finding in self._common])
        return {"macro": macro | {"findings": self._common}, "by_finding": by_finding}

    def differences(self, model: str, other: str) -> Results:
        """Of two models that `of` has been given."""
        if not self._common:
            return {}
        one, two = self._macros[model], self._macros[other]
        value, error = one.value - two.value, self._error(one.pulls - two.pulls)
        ends = rounded((value - Z * error, value + Z * error), lowest=-1)
        return {NAME: {"difference": value, "ci95": ends, "p_value": two_sided(abs(value), error)}}

    def _auc(self, leads: Numbers, present: Indexes, absent: Indexes) -> _Auc:
        """Images are ranked only within their fold, since each fold's model has a scale of its own."""
        outranked, rivals = np.zeros(len(leads)), np.zeros(len(leads))
        for fold in np.unique(self._folds[present]):
            with_it, without = (rows[self._folds[rows] == fold] for rows in (present, absent))
            for sign, own, others in ((1, with_it, without), (-1, without, with_it)):
                ladder = np.sort(sign * leads[others])
                below, up_to = (ladder.searchsorted(sign * leads[own], side) for side in ("left", "right"))
                outranked[own], rivals[own] = (below + up_to) / 2, len(others)
        couples = rivals[present].sum()
        value = float(outranked[present].sum() / couples)
        return _Auc(value, (outranked - value * rivals) / couples)

    def _error(self, pulls: Numbers) -> float:
        return float(np.linalg.norm(np.bincount(self._patients, pulls)))

    def _figures(self, auc: _Auc, patients: Sequence[int]) -> Results:
        """`patients` has the count of the rarer side for each finding that the AUC rests on."""
        if min(patients) < FEW:
            return {"auc": auc.value, "ci95": whole_range()}
        spread, variance = auc.value * (1 - auc.value), self._error(auc.pulls) ** 2
        if not spread or not variance:
            return {"auc": auc.value, "ci95": wilson(auc.value, sum(patients))}
        # Student's t, since the error rests on few patients; Wilson's shape, since an AUC near 1 errs downwards.
        from scipy.special import stdtrit

        return {
            "auc": auc.value,
            "ci95": wilson(auc.value, spread / variance * (Z / stdtrit(sum(patients) - 1, 0.975)) ** 2),
        }
