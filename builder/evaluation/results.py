"""From the sheets of scores to the figures in results.json."""

from collections.abc import Mapping, Sequence
from itertools import permutations

from . import retrieval, zero_shot
from .accuracy import Accuracy
from .baselines import BLIND, with_wrong_image
from .sheets import SCORES, Results, Sheet
from .tasks import TASKS
from .verdict import verdict


def summarise(sheets: Mapping[str, Sheet], models: Sequence[str]) -> Results:
    """`sheets` are by task. A model may be missing from some of them."""
    results: Results = {"models": {model: {} for model in models}, "baselines": {}}
    leads: Results = {model: {} for model in models}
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

    results["differences"] = leads
    return results | {"verdicts": {model: verdict(model, results, sheets) for model in models}}
