"""Does the model understand "no"? The answer, and the sentence that gives it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..core.errors import count
from .baselines import BLIND
from .bootstrap import Bootstrap
from .intervals import whole_range
from .sheets import Results, Sheet

SWAPS, CONTROL, PAIRS = "swaps", "swaps_control", "pairs"
FEWEST_SWAPS = 20


class Answer(NamedTuple):
    word: str
    sentence: str


ANSWERS = {
    "yes": Answer(
        "Yes",
        "{model} understands “no”. It picks the true text {swaps} of the time when only the place of “no” tells two "
        "texts apart, and {swaps_control} when they simply name different findings. Guessing gets 50%.",
    ),
    "partly": Answer(
        "Partly",
        "{model} partly understands “no”. It picks the true text {swaps} of the time when only the place of “no” "
        "tells two texts apart. That beats guessing, but falls short of its {swaps_control} when they simply name "
        "different findings.",
    ),
    "no": Answer(
        "No",
        "{model} sees the findings, but shows no understanding of “no”. It picks the true text {swaps_control} of "
        "the time when two texts name different findings, but {swaps} when only the place of “no” tells them apart. "
        "Guessing gets 50%.",
    ),
    "does_not_see": Answer(
        "Can't tell",
        "{model} does not clearly see the findings, so nothing can be said about “no”. It picks the true text "
        "{swaps_control} of the time when two texts name different findings, and {swaps} when only the place of “no” "
        "tells them apart. Neither is clearly above the 50% of guessing.",
    ),
    "too_few": Answer(
        "No answer",
        f"To judge {{model}} takes the tasks swaps and swaps_control, on {FEWEST_SWAPS} or more "
        "swaps: two patients, each with a finding that the other lacks. With {ran}, this run is too small to judge by.",
    ),
}
_CLOSE = " The two figures are close, so more patients could change this answer."


def judged(swaps: Sheet, control: Sheet, model: str) -> tuple[str, Results]:
    """The answer, and the difference between the two tasks, which is paired since they have the same patients."""
    bootstrap = Bootstrap(swaps.patients, is_of_pairs=True)
    wins = np.column_stack([sheet.columns[model].wins for sheet in (swaps, control)]).astype(float)
    [mean] = bootstrap.means(wins, [np.ones(len(wins), bool)])
    gap = bootstrap.difference(mean.of(0, minus=1))
    reads, sees = (bootstrap.interval(mean.of(task))[0] > 0.5 for task in (0, 1))
    if bootstrap.resampled(mean) < FEWEST_SWAPS:
        return "too_few", gap
    if reads:
        return "partly" if _is_behind(gap) else "yes", gap
    return "no" if sees else "does_not_see", gap


def verdict(model: str, results: Results, sheets: Mapping[str, Sheet]) -> Results:
    tasks = results["models"][model]
    answer, gap, blanks = "too_few", None, {"ran": "none"}
    if SWAPS in tasks and CONTROL in tasks and sheets[SWAPS].patients == sheets[CONTROL].patients:
        answer, gap = judged(sheets[SWAPS], sheets[CONTROL], model)
        blanks = {task: f"{tasks[task]['accuracy']:.0%}" for task in (SWAPS, CONTROL)}
        blanks["ran"] = count(tasks[SWAPS]["resampled"], "swap")
    is_close = answer == "no" and gap is not None and not _is_behind(gap)
    return {
        "answer": answer,
        "sentence": ANSWERS[answer].sentence.format(model=model, **blanks) + _CLOSE * is_close,
        "swaps_minus_control": gap,
        "weakest_finding": _weakest(tasks[PAIRS]["by_finding"]) if PAIRS in tasks else None,
        # Whether the interval of its lead over chance, and over each blind rule, lies above zero.
        "beats_blind": {
            task: all(results["differences"][model][rule][task]["ci95"][0] > 0 for rule in BLIND) for task in tasks
        },
    }


def _is_behind(gap: Results) -> bool:
    return bool(gap["ci95"][1] < 0)


def _weakest(findings: Results) -> Results | None:
    """Among those with enough pairs for an interval."""
    judged = [{"finding": name} | figures for name, figures in findings.items() if figures["ci95"] != whole_range()]
    return min(judged, key=lambda figures: figures["accuracy"], default=None)
