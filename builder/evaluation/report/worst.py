"""The comparisons that a model lost by most. They alone bring report text and images onto the page."""

import io
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.sentences import split_sentences
from ...loading.images import opened
from ..comparisons import About, Comparison
from ..data import Data
from ..runs import Run
from ..sheets import SCORES
from ..tasks import TASKS
from .rendering import data_url

MOST_WORST = 100

_THUMBNAIL = 320  # pixels


class Loss(NamedTuple):
    about: About
    image: str  # a URL
    true: list[str]  # sentences
    other: list[str]
    scores: list[float]


def worst_cases(run: Run, data: Data) -> Iterator[tuple[str, str, list[Loss]]]:
    """For each model and task."""
    for model in run.models:
        for task, comparisons in data.tasks.items():
            if TASKS[task].layout == SCORES and (column := run.sheets[task].columns.get(model)):
                order = np.argsort(column.leads, kind="stable")
                lost = order[~column.wins[order]][: run.meta.worst]
                yield model, task, [_loss(comparisons[index], column.scores[index].tolist()) for index in lost]


def _loss(comparison: Comparison, scores: list[float]) -> Loss:
    image = io.BytesIO()
    opened(comparison.image, _THUMBNAIL, enlarge=False).save(image, "JPEG", quality=85)
    true, other = split_sentences(comparison.right), split_sentences(comparison.wrong)
    return Loss(comparison.about, data_url("image/jpeg", image.getvalue()), true, other, scores)
