"""Results in words and short tables, as the terminal and the page both show them."""

from collections.abc import Sequence

from ..core.errors import count
from .bootstrap import FEW
from .results import BLIND, Results
from .table import CHANCE, with_wrong_image
from .tasks import PAIRS, TASKS

_LABELS = {
    CHANCE: "chance",
    "shorter": "blind: shorter text",
    "longer": "blind: longer text",
    "fewer_negations": "blind: fewer negations",
}


def tasks_in(results: Results) -> list[str]:
    return [task for task in TASKS if task in results["baselines"][CHANCE]]


def heading(results: Results) -> str:
    meta = results["meta"]
    sizes = ", ".join(count(meta[f"{noun}s"], noun) for noun in ("case", "patient", "pair"))
    return f"{', '.join(meta['sources'])}, {meta['split']} split: {sizes}"


def title(task: str) -> str:
    return task.replace("_", " ")


def scorers_in(results: Results) -> dict[str, Results]:
    """By name: each model above its wrong-image control, then the blind rules and chance."""
    scorers = results["models"] | results["baselines"]
    names = [name for model in results["models"] for name in (model, with_wrong_image(model))]
    return {name: scorers[name] for name in (*names, *BLIND[1:], CHANCE) if name in scorers}


def label(name: str) -> str:
    return _LABELS.get(name, name)


def percent(figures: Results) -> str:
    """Such as "62.0 (58.7 to 65.1)"."""
    low, high = figures["ci95"]
    if "difference" in figures:
        return f"{figures['difference'] * 100:+.1f} ({low * 100:+.1f} to {high * 100:+.1f})"
    return f"{figures['accuracy'] * 100:.1f}" + (f" ({low * 100:.1f} to {high * 100:.1f})" if low < high else "")


def main_table(results: Results) -> list[list[str]]:
    tasks = tasks_in(results)
    rows = [[label(name), *(percent(own[task]) for task in tasks)] for name, own in scorers_in(results).items()]
    return [["accuracy, % (95% interval)", *map(title, tasks)], *rows]


def model_differences(results: Results) -> list[list[str]]:
    """Rows that go under the header of `main_table`."""
    models = list(results["models"])
    return [
        [f"{model} minus {other}", *map(percent, results["differences"][model][other].values())]
        for index, model in enumerate(models)
        for other in models[index + 1 :]
    ]


def beats_blind(results: Results, model: str) -> dict[str, bool]:
    """By task: whether the interval of the model's lead over chance, and over each blind rule, lies above zero."""
    leads = results["differences"][model]
    return {
        task: own["resampled"] >= FEW and all(leads[rule][task]["ci95"][0] > 0 for rule in BLIND)
        for task, own in results["models"][model].items()
    }


def verdict(results: Results, model: str) -> str:
    beaten = beats_blind(results, model)
    won, lost = (_listed([title(task) for task in beaten if beaten[task] is outcome]) for outcome in (True, False))
    if won and lost:
        sentence = f"{model} beat the blind rules on {won}, but not on {lost}."
    else:
        sentence = f"{model} {'beat the blind rules on every' if won else 'did not beat the blind rules on any'} task."
    if not (pairs := results["models"][model].get(PAIRS)):
        return f"{sentence} This split has no pairs, the one task that can't be won without the image."
    if pairs["resampled"] < FEW:
        return f"{sentence} With {count(pairs['resampled'], 'pair')}, this split is too small to judge it by."
    low, high = pairs["ci95"]
    return (
        f"{sentence} On pairs, where a scorer that ignores the image gets 50% at most, it got "
        f"{pairs['accuracy']:.1%} (95% interval {low:.1%} to {high:.1%})."
    )


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
