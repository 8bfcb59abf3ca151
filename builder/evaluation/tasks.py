"""Every task, one record each. A new one is scored, saved and shown, given its line in report/wording.toml."""

from collections.abc import Callable, Iterable
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from ..core.blind import TEXT_TASKS
from ..core.errors import CxrAlignError, not_one_of
from . import flip, retrieval, zero_shot
from .comparisons import Comparison, Sample
from .sheets import SCORES, Layout

PAIRS, SWAPS, CONTROL = "pairs", "swaps", "swaps_control"


class Task(NamedTuple):
    name: str
    comparisons: Callable[[Sample], Iterable[Comparison]]  # each an image, its right text and its wrong one
    is_mirrored: bool = False  # its rows come from the config of its name, two to a pair
    layout: Layout = SCORES  # the file that its rows are saved in


TASKS = {
    task.name: task
    for task in (
        Task(flip.NAME, lambda _: (), layout=flip.LAYOUT),  # its rows have many texts, and `flip_of` makes them
        *(Task(name, partial(Sample.of_cases, task=name, texts=attrgetter(*own))) for name, own in TEXT_TASKS.items()),
        *(Task(name, partial(Sample.of_pairs, task=name), True) for name in (PAIRS, SWAPS, CONTROL, "sides")),
        Task(zero_shot.NAME, zero_shot.comparisons, layout=zero_shot.LAYOUT),
        Task(retrieval.NAME, retrieval.comparisons, layout=retrieval.LAYOUT),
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
