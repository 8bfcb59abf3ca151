"""Zero-shot AUC: how well the lead of "X" over "no X" ranks the images with a finding above those without it."""

from collections.abc import Iterator, Set

import numpy as np

from ..core.facts import Facts
from ..core.findings import CHOOSABLE, LUNG
from ..text.facts import facts_of, finding_of
from .auc import Estimate, couples_of, ranks_within, weighted_sum
from .comparisons import About, Comparison, Sample, about_case
from .intervals import FEW, whole_range
from .sheets import Layout, Results, Sheet, numbered

NAME = "zero_shot"
LAYOUT = Layout("zero_shot.csv", ("task", "id", "patient", "finding", "label", "fold"), ("affirmed", "denied"))
PROMPTS = {finding: finding.lower() for finding in CHOOSABLE} | {"Pleural Other": "pleural thickening"}
PRESENT, ABSENT = "present", "absent"


def comparisons(sample: Sample) -> Iterator[Comparison]:
    """For each finding that some images have and others lack. An image where it is unknown is not used for it."""
    shown = [(about_case(NAME, case), str(image), facts_of(case)) for case, image in sample.entries]
    kinds = {facts for _, _, facts in shown}
    findings = {subject: finding_of(subject) for subject in set[str]().union(*({*f.present, *f.absent} for f in kinds))}
    for finding, prompt in PROMPTS.items():
        own = {subject for subject, name in findings.items() if name == finding}
        signs = {subject for subject, name in findings.items() if name in LUNG and finding == "Lung Opacity"}
        labels, denial = {facts: _label(facts, own, signs) for facts in kinds}, f"no {prompt}"
        if {PRESENT, ABSENT} <= set(labels.values()):
            for about, image, facts in shown:
                if label := labels[facts]:
                    yield Comparison(About(*about[:3], finding=finding, label=label), image, None, prompt, denial)


def _label(facts: Facts, subjects: Set[str], signs: Set[str]) -> str | None:
    if not subjects.isdisjoint(facts.present):
        return PRESENT
    return ABSENT if subjects <= facts.absent and signs.isdisjoint(facts.present) else None


class ZeroShot:
    """The figures of a sheet. Images are ranked only within their fold, whose model has a scale of its own."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet, self._patients = sheet, numbered(sheet.patients)
        self._strata = numbered([(row.finding, row.fold) for row in sheet.rows])
        self._has_it = np.array([row.label == PRESENT for row in sheet.rows])
        findings = [row.finding for row in sheet.rows]
        numbers = numbered(findings)
        self._rows = {name: np.flatnonzero(numbers == number) for number, name in enumerate(sorted(set(findings)))}
        self._common = [
            finding
            for finding, rows in self._rows.items()
            if all(len(np.unique(self._patients[rows][self._has_it[rows] == side])) >= FEW for side in (True, False))
        ]
        self._macros: dict[str, Estimate] = {}

    def of(self, model: str) -> Results:
        """`macro` is the mean over the findings with enough patients on each side, or None if there is none."""
        ranks = ranks_within(self._strata, self._sheet.columns[model].leads)
        count, right, _ = couples_of(self._strata, self._has_it, ranks)
        aucs, by_finding = {}, {}
        for finding, rows in self._rows.items():
            aucs[finding] = auc = Estimate.of(self._patients[rows], count[rows], right[rows], self._patients.max() + 1)
            present = int(self._has_it[rows].sum())
            ends = auc.interval() if finding in self._common else whole_range()
            by_finding[finding] = {"auc": auc.value, "ci95": ends, PRESENT: present, ABSENT: len(rows) - present}
        if not (common := self._common):
            return {"macro": None, "by_finding": by_finding}
        self._macros[model] = macro = weighted_sum([aucs[name] for name in common], [1 / len(common)] * len(common))
        figures = {"auc": round(macro.value, 12), "ci95": macro.interval(), "findings": common}
        return {"macro": figures, "by_finding": by_finding}

    def differences(self, model: str, other: str) -> Results:
        """Of two models that `of` has been given."""
        return {NAME: self._macros[model].difference(self._macros[other])} if self._common else {}
