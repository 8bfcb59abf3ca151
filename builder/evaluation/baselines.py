"""The scorers that stand beside every model, and the names that a model therefore can't have."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..core.blind import BLIND_RULES
from ..core.errors import CxrAlignError
from .comparisons import Comparison
from .sheets import Column

CHANCE = "chance"
BLIND = (CHANCE, *BLIND_RULES)

_LABELS = {
    "shorter": "blind: shorter text",
    "longer": "blind: longer text",
    "fewer_negations": "blind: fewer negations",
}


def with_wrong_image(name: str) -> str:
    """The name of the baseline in which a model is shown another patient's image."""
    return f"{name}, wrong image"


def label(name: str) -> str:
    """What tables and charts call a scorer."""
    return _LABELS.get(name, name)


def blind_columns(comparisons: Sequence[Comparison]) -> dict[str, Column]:
    return {
        name: Column(np.array([(rule(each.right), rule(each.wrong)) for each in comparisons]))
        for name, rule in BLIND_RULES.items()
    }


def require_distinct(models: Iterable[str]) -> None:
    """No two rows of a table may read the same."""
    names = list(models)
    taken = {*BLIND, *map(label, BLIND), *(with_wrong_image(" ".join(str(name).split())) for name in names)}
    for name in names:
        shown = " ".join(name.split()) if isinstance(name, str) and name.isprintable() else ""
        if not shown or shown in taken:
            raise CxrAlignError(
                f"A model can't be called {name!r}. Give it a name of one line that no baseline or other model has."
            )
        taken.add(shown)
