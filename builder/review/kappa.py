"""Cohen's kappa, with its large-sample interval."""

import numpy as np
from numpy.typing import ArrayLike

from ..files.review_record import Interval
from .sample import Z95


def cohens_kappa(table: ArrayLike) -> tuple[float | None, Interval | None]:
    """Kappa and its 95% interval, from counts with one reader's answers as rows and the other's as columns.

    Kappa is None where chance alone would give full agreement. The interval is None where the sample shows no
    variance, since one of no width would claim certainty.
    """
    counts = np.asarray(table, dtype=float)
    shares = counts / counts.sum()
    rows, columns = shares.sum(axis=1), shares.sum(axis=0)
    if (chance := rows @ columns) == 1:
        return None, None
    kappa = float(np.clip((shares.trace() - chance) / (1 - chance), -1, 1).round(12)) + 0.0
    # The delta method: how much a case in each cell moves kappa.
    influence = (np.eye(len(rows)) - (1 - kappa) * np.add.outer(columns, rows)) / (1 - chance)
    spread = float(np.sqrt((shares * (influence - (shares * influence).sum()) ** 2).sum() / counts.sum()))
    return kappa, (max(kappa - Z95 * spread, -1.0), min(kappa + Z95 * spread, 1.0)) if spread > 1e-9 else None
