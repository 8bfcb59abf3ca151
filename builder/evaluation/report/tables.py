"""Results as tables that are narrow enough for a phone, a printed page and a terminal."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from ...core.cases import LOCATIONS
from ...core.errors import count
from .. import retrieval, zero_shot
from ..baselines import BLIND, CHANCE, label, with_wrong_image
from ..intervals import whole_range
from ..sheets import Results
from .wording import tasks_in, title

_MOST_COLUMNS = 4
_NOTABLE_TIES = 0.05
_USUAL = {zero_shot.NAME: "zero-shot AUC"} | {name: title(name) for name in retrieval.RECALLS}


class Cell(NamedTuple):
    main: str = ""
    interval: str = ""
    note: str = ""


class Table(NamedTuple):
    corner: str
    columns: list[str]
    rows: list[tuple[str, list[Cell]]]


def share_in(figures: Results) -> float:
    return float(next(figures[key] for key in ("accuracy", "auc", "recall", "value") if key in figures))


def interval_in(figures: Results) -> list[float] | None:
    """None where there are too few patients for one."""
    ends: list[float] | None = figures.get("ci95")
    return None if ends == whole_range(-1 if "difference" in figures else 0) else ends


def side_of(figures: Results) -> int:
    """1 if the share is clearly above guessing, -1 if it is clearly below, and else 0."""
    low, high = figures["ci95"]
    return int(low > 0.5) - int(high < 0.5)


def cell(figures: Results | None, note: str = "") -> Cell:
    """In percent, or for a difference in points. Ties are named where they make up much of the figure."""
    if not figures:
        return Cell()
    is_lead = "difference" in figures
    value, *ends = (
        f"{round(100 * number, 1) + 0:{'+' * is_lead}.1f}"
        for number in (figures["difference"] if is_lead else share_in(figures), *(interval_in(figures) or ()))
    )
    if (p_value := figures.get("p_value")) is not None:
        note = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.{3 if p_value < 0.1 else 2}f}"
    if figures.get("ties"):
        note = ", ".join(filter(None, (_tied(figures["ties"] / figures["n"]), note)))
    return Cell(value, " to ".join(ends) if len(set(ends)) > 1 else "", note)


def index_cell(figures: Results | None) -> Cell:
    """Of an index, or a difference of two."""
    if not figures:
        return Cell()
    is_lead = "difference" in figures
    if (value := figures["difference" if is_lead else "value"]) is None:
        return Cell("n/a")
    main, *ends = (f"{round(number, 2) + 0:{'+' * is_lead}.2f}" for number in (value, *figures["ci95"]))
    return Cell(main, " to ".join(ends))


def flip(results: Results) -> list[Table]:
    """The models side by side, and then each by wording and by group."""
    parts = (table for model in results["flip"] for own in (phrasings, groups) for table in own(results, model))
    return [*flip_overall(results), *parts]


def flip_overall(results: Results) -> list[Table]:
    return _tables("flip", [(model, _flip_cells(own)) for model, own in results["flip"].items()])


def phrasings(results: Results, model: str) -> list[Table]:
    own = results["flip"][model]
    rows = [(f"“{name}”", _flip_cells(part)) for name, part in own["by_phrasing"].items()]
    rows += [("held-out sentences", _flip_cells(own["held_out"])), ("“no Y or X”", {"denials, %": cell(own["scope"])})]
    return _tables(f"{model}, by wording", rows)


def groups(results: Results, model: str) -> Iterator[Table]:
    for column, parts in results["flip"][model]["by_group"].items():
        names = {value: f"{value or '(empty)'} ({count(own['patients'], 'patient')})" for value, own in parts.items()}
        yield from _tables(f"{model}, by {column}", [(names[value], _flip_cells(own)) for value, own in parts.items()])


def flip_differences(results: Results) -> list[Table]:
    rows = []
    for model, other in combinations(results["flip"], 2):
        lead = results["differences"][model][other]
        has_indexes = all(index_cell(results["flip"][name]["index"]).interval for name in (model, other))
        cells = {f"{name}, points": cell(lead[name]) for name in ("sees", "denials")}
        rows.append((f"{model} minus {other}", cells | {"index": index_cell(lead["index"] if has_indexes else None)}))
    return _tables("difference on flip", rows)


def scorers_in(results: Results, *, mirrored: bool) -> dict[str, Results]:
    """Each model above its wrong-image control, then the blind rules where they can win, and chance."""
    scorers = results["models"] | results["baselines"]
    names = [name for model in results["models"] for name in (model, with_wrong_image(model))]
    return {name: scorers[name] for name in (*names, *(() if mirrored else BLIND[1:]), CHANCE) if name in scorers}


def accuracies(results: Results, *, mirrored: bool) -> list[Table]:
    tasks = tasks_in(results, mirrored=mirrored)
    rows = {
        label(name): {title(task): cell(own.get(task)) for task in tasks}
        for name, own in scorers_in(results, mirrored=mirrored).items()
    }
    sizes = {title(task): Cell(f"{results['baselines'][CHANCE][task]['n'] // (1 + mirrored):,}") for task in tasks}
    return _tables("accuracy, %", [*rows.items(), ("number of pairs" if mirrored else "number of cases", sizes)])


def usual_figures(results: Results) -> list[Table]:
    """Zero-shot AUC and recall."""
    rows = []
    chance: dict[str, Cell] = {}
    for model in results["models"]:
        macro = results[zero_shot.NAME].get(model, {}).get("macro")
        own = {zero_shot.NAME: macro, **results[retrieval.NAME].get(model, {})}
        tasks = results["models"][model].values()  # these figures keep no count of ties
        note = _tied(1) if tasks and all(task["ties"] == task["n"] for task in tasks) else ""
        rows.append((model, {column: cell(own.get(name), note) for name, column in _USUAL.items()}))
        chance |= {
            column: cell({"recall": own[name].get("chance", 0.5)}) for name, column in _USUAL.items() if own.get(name)
        }
    return _tables("%", [*rows, (CHANCE, chance)])


def differences(results: Results, *, with_controls: bool, with_flip: bool = True) -> Iterator[Table]:
    """Between models, and `with_controls`, between each model and itself with the wrong image."""
    rivals = {f"{model} minus {other}": (model, other) for model, other in combinations(results["models"], 2)}
    if with_controls:
        rivals |= {f"{model} minus its wrong image": (model, with_wrong_image(model)) for model in results["models"]}
    leads = {name: results["differences"][model].get(other, {}) for name, (model, other) in rivals.items()}
    yield from flip_differences(results) if with_flip else ()
    tasks = ({task: title(task) for task in tasks_in(results, mirrored=mirrored)} for mirrored in (True, False))
    for columns in (*tasks, _USUAL):
        rows = [(name, {column: cell(own.get(key)) for key, column in columns.items()}) for name, own in leads.items()]
        yield from _tables("difference, points", rows)


def details(results: Results, model: str) -> Iterator[Table]:
    def cells(task: Results) -> dict[str, Cell]:
        cut = task["truncated"]
        return {
            "macro accuracy, %": cell(task["macro"]),
            "both images right, %": cell(task.get("both_right")),
            "ties": Cell(f"{task['ties']:,} of {task['n']:,}"),
            "texts cut": Cell(f"{cut['texts']:,} of {2 * task['n']:,}" if cut else ""),
            "accuracy where none was cut, %": _counted(cut["uncut"] if cut and cut["texts"] else None),
        }

    return _by_task(results, model, cells)


def breakdown(results: Results, model: str, key: str) -> Iterator[Table]:
    values = {value for task in results["models"][model].values() for value in task.get(key, ())}
    ordered = [*(value for value in LOCATIONS if value in values), *sorted(values.difference(LOCATIONS))]
    return _by_task(results, model, lambda task: {value: _counted(task[key].get(value)) for value in ordered})


def aucs(results: Results, model: str) -> list[Table]:
    rows = []
    for finding, own in results[zero_shot.NAME].get(model, {}).get("by_finding", {}).items():
        sizes = {"images with it": Cell(f"{own['present']:,}"), "without": Cell(f"{own['absent']:,}")}
        rows.append((finding, {"AUC, %": cell(own), **sizes}))
    return _tables(model, rows)


def _tied(share: float) -> str:
    return "all tie" if share == 1 else f"{min(share, 0.99):.0%} tie" if share >= _NOTABLE_TIES else ""


def _flip_cells(part: Results) -> dict[str, Cell]:
    ties = part.get("ties", {})
    shares = {f"{name}, %": cell(part[name], _tied(ties.get(name, 0))) for name in ("sees", "denials", "swaps")}
    return shares | {"index": index_cell(part["index"])}


def _counted(figures: Results | None) -> Cell:
    return cell(figures, f"n = {figures['n']:,}") if figures else Cell()


def _by_task(results: Results, model: str, cells: Callable[[Results], Mapping[str, Cell]]) -> Iterator[Table]:
    """A column for each task. `cells` gives every task the same rows."""
    own = results["models"][model]
    for mirrored in (True, False):
        columns = {title(task): cells(own[task]) for task in tasks_in(results, mirrored=mirrored) if task in own}
        names = next(iter(columns.values()), {})
        yield from _tables(model, [(name, {task: each[name] for task, each in columns.items()}) for name in names])


def _tables(corner: str, rows: Sequence[tuple[str, Mapping[str, Cell]]]) -> list[Table]:
    """As many as the columns need, with no empty row or column."""
    names = dict.fromkeys(column for _, cells in rows for column in cells)
    filled = [column for column in names if any(cells.get(column, Cell()).main for _, cells in rows)]
    tables = []
    for start in range(0, len(filled), _MOST_COLUMNS):
        columns = filled[start : start + _MOST_COLUMNS]
        lines = ((name, [cells.get(column, Cell()) for column in columns]) for name, cells in rows)
        tables.append(Table(corner, columns, [line for line in lines if any(each.main for each in line[1])]))
    return tables
