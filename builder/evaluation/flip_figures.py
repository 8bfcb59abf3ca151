"""One model's figures on `flip`, from its saved ranks."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..core.facts import Claim
from ..text.write.phrasings import FRAMES
from .auc import Estimate, couples_of
from .flip import DENIES_FIRST, FAMILIES, FIGURES, GROUPS
from .negation_index import LIMIT, NegationIndex
from .sheets import Indexes, Numbers, Results, Sheet, numbered

MAIN = FIGURES[:3]

_ALL = range(len(FRAMES))
_HELD_OUT = [number for number in _ALL if FRAMES[number].held_out]
_FAMILIES = {family: [number for number in _ALL if FRAMES[number].family == family] for family in FAMILIES}
_ORDERS = {
    "affirming first": [number for number in _ALL if not DENIES_FIRST[number]],
    "denying first": [number for number in _ALL if DENIES_FIRST[number]],
}


class Evidence(NamedTuple):
    """All that an answer rests on."""

    sees: Estimate
    denials: Estimate
    swaps: Estimate
    scope: Estimate
    families: Mapping[str, Estimate]  # their denials
    frames: Mapping[str, Estimate]  # theirs, by the denying sentence
    orders: Mapping[str, Estimate]  # their swaps
    findings: Mapping[str, NegationIndex]

    def grown(self, times: float) -> "Evidence":
        """If `times` as many patients gave the same figures. Findings are left as they are."""
        sees, denials, swaps, scope = (each.grown(times) for each in self[:4])
        families, frames, orders = ({name: own.grown(times) for name, own in each.items()} for each in self[4:7])
        return Evidence(sees, denials, swaps, scope, families, frames, orders, self.findings)

    def differences(self, other: "Evidence") -> Results:
        leads = {"sees": self.sees.difference(other.sees), "denials": self.denials.difference(other.denials)}
        index = NegationIndex(self.sees, self.denials).difference(NegationIndex(other.sees, other.denials))
        return leads | ({"index": index} if index else {})


class _Part(NamedTuple):
    rows: Indexes
    couples: Mapping[str, Numbers]  # by figure: frames x the three numbers of `couples_of` x rows
    counted: Indexes  # the rows whose images it is said to rest on


class FlipFigures:
    def __init__(self, sheet: Sheet, model: str) -> None:
        patients, ranks = numbered(sheet.patients), sheet.columns[model].scores
        met = np.flatnonzero(ranks.any(axis=1))
        self._size, self._patients = patients.max() + 1, patients[met]  # numbered alike for every model
        self._rows = rows = [sheet.rows[place] for place in met]
        by_figure = np.split(ranks[met].T, range(len(FRAMES), ranks.shape[1], len(FRAMES)))
        self._ranks = dict(zip((*FIGURES, "scope"), by_figure, strict=True))
        self._images = numbered([(row.fold, row.id) for row in rows])
        self._strata = numbered([(row.fold, row.pair) for row in rows])
        self._is_first = np.array([row.label == GROUPS[0] for row in rows])
        # Where each image is in one contrast, the largest would otherwise outweigh all the others.
        self._is_drawn = self._images.max() + 1 == len(rows)
        self._whole = self._part(np.arange(len(rows)), list(self._ranks))
        self._findings = dict(self._of_findings())

    def evidence(self) -> Evidence:
        whole = self._whole
        sees, denials, swaps = (self._estimate(whole, figure) for figure in MAIN)
        families = {family: self._estimate(whole, "denials", frames) for family, frames in _FAMILIES.items()}
        frames = {FRAMES[n].sentence(Claim("X", False))[:-1]: self._estimate(whole, "denials", [n]) for n in _ALL}
        orders = {order: self._estimate(whole, "swaps", own) for order, own in _ORDERS.items()}
        findings = {
            finding: NegationIndex(self._estimate(part, "sees"), self._estimate(part, "denials"))
            for finding, part in self._findings.items()
        }
        return Evidence(sees, denials, swaps, self._estimate(whole, "scope", [0]), families, frames, orders, findings)

    def results(self) -> Results:
        whole = self._whole
        totals = {figure: whole.couples[figure].sum(axis=(0, 2), dtype=float) for figure in MAIN}
        return self._figures(whole) | {
            "ties": {figure: round(float(ties / count), 6) for figure, (count, _, ties) in totals.items()},
            "scope": _figure(self._estimate(whole, "scope", [0])) if whole.couples["scope"].any() else None,
            "held_out": self._figures(whole, _HELD_OUT),
            "by_phrasing": self._by_phrasing(whole),
            "by_finding": {
                finding: self._figures(part) | {"by_phrasing": self._by_phrasing(part)}
                for finding, part in self._findings.items()
            },
            "by_group": self._by_group(),
        }

    def _part(self, rows: Indexes, figures: Sequence[str]) -> _Part:
        """Couples are made within `rows` alone."""
        strata, is_first = self._strata[rows], self._is_first[rows]
        couples = {
            figure: np.array(
                [couples_of(strata, is_first, ranks[rows], by_size=self._is_drawn) for ranks in self._ranks[figure]],
                np.float32,
            )
            for figure in figures
        }
        return _Part(rows, couples, rows[couples["sees"][:, 0].any(axis=0)])

    def _of_findings(self) -> Iterator[tuple[str, _Part]]:
        """Each in all its contrasts, by the margins that leave its partner out."""
        findings, whole = np.array([row.finding for row in self._rows]), self._whole.couples
        for finding in np.unique(findings):
            has_it = findings == finding
            rows = np.flatnonzero(np.isin(self._strata, self._strata[has_it]))
            is_first = (has_it == self._is_first)[rows]
            couples = {
                figure: np.where(is_first, *(whole[f"{figure} {group}"][:, :, rows] for group in GROUPS))
                for figure in MAIN[:2]
            }
            if len(counted := rows[has_it[rows] & couples["sees"][:, 0].any(axis=0)]):
                yield str(finding), _Part(rows, couples, counted)

    def _by_phrasing(self, part: _Part) -> Results:
        return {family: self._figures(part, frames) for family, frames in _FAMILIES.items()}

    def _by_group(self) -> Results:
        places: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for place, row in enumerate(self._rows):
            for column, value in json.loads(row.groups).items() if row.groups else ():
                places[column][value].append(place)
        return {
            column: {
                value: self._figures(part)
                for value in sorted(own)
                if len((part := self._part(np.array(own[value]), MAIN)).counted)
            }
            for column, own in places.items()
        }

    def _estimate(self, part: _Part, figure: str, frames: Sequence[int] = _ALL) -> Estimate:
        count, right, _ = part.couples[figure][frames].sum(axis=0, dtype=float)
        return Estimate.of(self._patients[part.rows], count, right, self._size)

    def _figures(self, part: _Part, frames: Sequence[int] = _ALL) -> Results:
        estimates = {figure: self._estimate(part, figure, frames) for figure in MAIN if figure in part.couples}
        index = NegationIndex(estimates["sees"], estimates["denials"])
        ends = index.interval()
        return {figure: _figure(own) for figure, own in estimates.items()} | {
            "index": {"value": None if ends == [-LIMIT, LIMIT] else index.value, "ci95": ends},
            "images": len(np.unique(self._images[part.counted])),
            "patients": len(np.unique(self._patients[part.counted])),
        }


def _figure(estimate: Estimate) -> Results:
    return {"value": estimate.value, "ci95": estimate.interval()}
