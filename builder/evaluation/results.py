"""From the sheets of scores to the figures in results.json."""

from collections.abc import Mapping, Sequence
from itertools import permutations

import numpy as np

from . import flip, retrieval, zero_shot
from .accuracy import Accuracy
from .baselines import BLIND, with_wrong_image
from .bootstrap import Bootstrap
from .flip_figures import Evidence, FlipFigures
from .intervals import whole_range
from .sheets import SCORES, Results, Sheet
from .tasks import CONTROL, PAIRS, SWAPS, TASKS
from .verdict import verdict


def summarise(sheets: Mapping[str, Sheet], models: Sequence[str], empty_tasks: Sequence[str]) -> Results:
    """`sheets` are by task. A model may be missing from some of them."""
    results: Results = {flip.NAME: {}, "models": {model: {} for model in models}, "baselines": {}}
    leads: Results = {model: {} for model in models}
    evidence: dict[str, Evidence] = {}
    for model in models:
        if flip.NAME in sheets and model in sheets[flip.NAME].columns:
            flipped = FlipFigures(sheets[flip.NAME], model)
            evidence[model], results[flip.NAME][model] = flipped.evidence(), flipped.results()
    for model, other in permutations(evidence, 2):
        leads[model][other] = evidence[model].differences(evidence[other])

    for task in TASKS.values():
        if task.name not in sheets or task.layout != SCORES:
            continue
        accuracy = Accuracy(sheets[task.name], task.is_mirrored)
        for scorer in accuracy.scorers:
            group = results["models" if scorer in models else "baselines"]
            group.setdefault(scorer, {})[task.name] = accuracy.of(scorer)
        for model in models:
            for other in (*models, *BLIND, with_wrong_image(model)):
                if other != model and {model, other} <= set(accuracy.scorers):
                    leads[model].setdefault(other, {})[task.name] = accuracy.difference(model, other)

    for name, kind in ((zero_shot.NAME, zero_shot.ZeroShot), (retrieval.NAME, retrieval.Retrieval)):
        results[name] = {}
        if name in sheets:
            figures = kind(sheets[name])
            results[name] = {model: figures.of(model) for model in models if model in sheets[name].columns}
            for model, other in permutations(results[name], 2):
                leads[model].setdefault(other, {}).update(figures.differences(model, other))

    verdicts = {
        model: verdict(model, evidence.get(model), results[flip.NAME].get(model), was_run=flip.NAME in empty_tasks)
        | {
            "swaps_minus_control": _swaps_minus_control(sheets, model) if {SWAPS, CONTROL} <= tasks.keys() else None,
            "weakest_finding": _clearly_weakest(tasks[PAIRS]["by_finding"]) if PAIRS in tasks else None,
            # Whether the interval of its lead over chance, and over each blind rule, lies above zero.
            "beats_blind": {task: all(leads[model][rule][task]["ci95"][0] > 0 for rule in BLIND) for task in tasks},
        }
        for model, tasks in results["models"].items()
    }
    return results | {"differences": leads, "verdicts": verdicts}


def _swaps_minus_control(sheets: Mapping[str, Sheet], model: str) -> Results | None:
    """Paired, since the two tasks have the same patients."""
    if sheets[SWAPS].patients != sheets[CONTROL].patients:
        return None
    bootstrap = Bootstrap(sheets[SWAPS].patients, is_of_pairs=True)
    wins = np.column_stack([sheets[task].columns[model].wins for task in (SWAPS, CONTROL)]).astype(float)
    [mean] = bootstrap.means(wins, [np.ones(len(wins), bool)])
    return bootstrap.difference(mean.of(0, minus=1))


def _clearly_weakest(findings: Results) -> Results | None:
    """The one whose interval lies below that of every other finding that has one."""
    judged = [{"finding": name} | figures for name, figures in findings.items() if figures["ci95"] != whole_range()]
    judged.sort(key=lambda figures: figures["accuracy"])
    return judged[0] if judged[1:] and all(judged[0]["ci95"][1] < own["ci95"][0] for own in judged[1:]) else None
