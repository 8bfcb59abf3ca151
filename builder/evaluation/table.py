"""The score of every comparison by every scorer: what scores.csv holds, and all that results are made from."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..files.tables import csv_bytes, inert
from .tasks import About

Numbers = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]

CHANCE = "chance"

_SIDES = ("right", "wrong")


class Column(NamedTuple):
    """A row for each comparison: the right text, then the wrong one."""

    scores: Numbers
    cut: Flags | None = None  # None where the scorer doesn't say

    @property
    def wins(self) -> Flags:
        return self.scores[:, 0] > self.scores[:, 1]

    @property
    def ties(self) -> Flags:
        return np.asarray(self.scores[:, 0] == self.scores[:, 1])


@dataclass(frozen=True)
class Table:
    rows: list[About]
    models: dict[str, Column]
    baselines: dict[str, Column]

    def csv_bytes(self) -> bytes:
        columns: dict[str, list[Any]] = {
            field: list(map(inert, cells))
            for field, cells in zip(About._fields, zip(*self.rows, strict=True), strict=True)
        }
        for name, (scores, cut) in (self.models | self.baselines).items():
            columns |= {f"{side}:{name}": values.tolist() for side, values in zip(_SIDES, scores.T, strict=True)}
            if cut is not None:
                columns |= {
                    f"{side}_cut:{name}": (flags + 0).tolist() for side, flags in zip(_SIDES, cut.T, strict=True)
                }
        return csv_bytes([list(columns), *zip(*columns.values(), strict=True)])


def with_wrong_image(name: str) -> str:
    """The name of the baseline in which a model is shown another patient's image."""
    return f"{name}, wrong image"
