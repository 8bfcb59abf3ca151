"""Every task, one record each. A new record here is scored, saved, summed up and shown with no other change."""

from collections.abc import Callable, Iterable
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from ..core.blind import TEXT_TASKS
from ..core.cases import Case
from ..core.errors import CxrAlignError, not_one_of
from . import flip, retrieval, zero_shot
from .comparisons import Comparison, Sample
from .sheets import SCORES, Layout
from .verdict import CONTROL, SWAPS


class Task(NamedTuple):
    name: str
    asks: str  # in plain words, for the results page
    comparisons: Callable[[Sample], Iterable[Comparison]]  # each an image, its right text and its wrong one
    is_mirrored: bool = False  # its rows come from the config of its name, two to a pair
    layout: Layout = SCORES  # the file that its rows are saved in


def _of_cases(name: str, asks: str, texts: Callable[[Case], tuple[str, str]] | None = None) -> Task:
    """`texts` gives a case's right text and its wrong one. Only the three in `TEXT_TASKS` may leave it out."""
    return Task(name, asks, partial(Sample.of_cases, task=name, texts=texts or attrgetter(*TEXT_TASKS[name])))


def _mirrored(config: str, asks: str) -> Task:
    return Task(config, asks, partial(Sample.of_pairs, task=config), is_mirrored=True)


TASKS = {
    task.name: task
    for task in (
        Task(
            flip.NAME,
            "Put “no” into both texts, and the right answer flips. Does the model's?",
            lambda _: (),  # its rows have many texts, and `flip_of` makes them
            layout=flip.LAYOUT,
        ),
        _of_cases("original_vs_negation", "The report, against the same with one true finding denied."),
        _of_cases("omitted_vs_negation", "The report without one finding, against the same with that finding denied."),
        _of_cases("original_vs_omitted", "The report, against the same with one finding left out."),
        _mirrored("pairs", "Can it tell yes from no? “There is cardiomegaly” against “There is no cardiomegaly”."),
        _mirrored(
            "swaps",
            "Does it know what “no” belongs to? “There is cardiomegaly. There is no effusion” against "
            "“There is no cardiomegaly. There is effusion”: the same words in another order.",
        ),
        _mirrored(
            "swaps_control",
            "Does it see the findings at all? “There is cardiomegaly” against “There is effusion”, "
            "on the patients of the swaps.",
        ),
        _mirrored(
            "sides",
            "Does it tie “no” to a place? “There is a left effusion. There is no right effusion” against the same "
            "with the “no” moved to the left.",
        ),
        Task(
            zero_shot.NAME,
            "Zero-shot AUC is the chance that “X” leads “no X” by more for an image with the finding than for one "
            "without it. Guessing gets 50%.",
            zero_shot.comparisons,
            layout=zero_shot.LAYOUT,
        ),
        Task(
            retrieval.NAME,
            "Recall at k is the share of images whose own report is among the k that score highest, of all the "
            "distinct reports.",
            retrieval.comparisons,
            layout=retrieval.LAYOUT,
        ),
    )
}


def tasks_named(names: object) -> list[str]:
    """In the registry's order. A string may list several, with commas or spaces between them. None is all."""
    if names is None:
        return list(TASKS)
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    given = [word.lower().replace("-", "_") for name in listed for word in str(name).replace(",", " ").split()]
    if not given:
        raise CxrAlignError(f"tasks is empty. Leave it out, or choose from: {', '.join(TASKS)}.")
    for name in given:
        if name not in TASKS:
            raise not_one_of("task", name, TASKS)
    if {SWAPS, CONTROL} <= set(given):  # whoever names these two is after the answer
        given.append(flip.NAME)
    return [name for name in TASKS if name in given]
