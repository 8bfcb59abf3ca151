"""The negation index, `(denials - 0.5) / (sees - 0.5)`, and its intervals."""

from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from .auc import Estimate
from .intervals import student
from .sheets import Results

LIMIT = 2.0  # the ratio has no bounds as `sees` nears 50%, so it is cut here

_CANDIDATES = np.linspace(-LIMIT, LIMIT, 4001)


class NegationIndex(NamedTuple):
    sees: Estimate
    denials: Estimate

    @property
    def value(self) -> float | None:
        lead = self.sees.value - 0.5
        return float(np.clip((self.denials.value - 0.5) / lead, -LIMIT, LIMIT)) if lead > 0 else None

    def interval(self) -> list[float]:
        """There is none unless `sees` is clearly above 50%."""
        return self._fieller() if self.sees.value - self.sees.reach() > 0.5 else [-LIMIT, LIMIT]

    def _fieller(self) -> list[float]:
        """Fieller's interval: every index at which `denials` may keep just that share of the lead of `sees`."""
        sees, denials = self
        if (value := self.value) is None or not (freedom := min(sees.freedom, denials.freedom)):
            return [-LIMIT, LIMIT]
        gaps = denials.value - 0.5 - _CANDIDATES * (sees.value - 0.5)
        held = _CANDIDATES[gaps**2 <= student(freedom) ** 2 * self._variance(_CANDIDATES)].round(3)
        return [float(held.min(initial=value)), float(held.max(initial=value))]

    def difference(self, other: "NegationIndex") -> Results | None:
        """Paired by patient, from the two intervals and the correlation of the indexes (Zou and Donner, 2008)."""
        if self.value is None or other.value is None:
            return None
        own = self.denials.pulls - self.value * self.sees.pulls
        its = other.denials.pulls - other.value * other.sees.pulls
        sizes = sqrt(self._variance(self.value) * other._variance(other.value))
        correlation = float(own @ its) / sizes if sizes else 0
        lead, ends = self.value - other.value, []
        for sign, end, its_end in zip((-1, 1), self._fieller(), reversed(other._fieller()), strict=True):
            one, two = abs(end - self.value), abs(its_end - other.value)
            # An end at the limit is no end, so no correlation may draw it in.
            shared = -1 if LIMIT in (abs(end), abs(its_end)) else correlation
            ends.append(round(lead + sign * sqrt(max(0, one**2 + two**2 - 2 * shared * one * two)), 6))
        return {"difference": lead, "ci95": ends, "p_value": None}

    def _variance(self, share: Any) -> Any:
        """Of `denials` minus that share of `sees`."""
        sees, denials = self.sees.pulls, self.denials.pulls
        measured = denials @ denials - 2 * share * (sees @ denials) + share**2 * (sees @ sees)
        return np.maximum(measured, self.denials.floor + share**2 * self.sees.floor)
