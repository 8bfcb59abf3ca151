"""`compare`: one page and one set of figures from saved runs, with no model loaded."""

import os
from collections.abc import Iterable, Mapping
from itertools import combinations
from pathlib import Path

from ..core.errors import CxrAlignError, warn
from ..files.paths import PathLike, as_path, optional_path
from .joining import differing_tasks, joined, pooled, same_model, why_different
from .runs import Run
from .saved_runs import RESULTS_FILE, holds_results, read_run, save
from .sheets import Results
from .tasks import tasks_named


def compare(
    runs: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    *,
    tasks: str | Iterable[str] | None = None,
    pool: bool = False,
) -> Results:
    """Put the models of saved runs side by side, with their paired differences, and return the joint results.

    Args:
        runs: Folders that `evaluate` wrote, or their `results.json`. Runs on different data are refused. Different
            models of one name get their folder's name added.
        out: A folder for the joint results and their page. Default: nothing is written.
        tasks: Only these tasks. Default: all that any run has.
        pool: Whether the runs are the folds of a cross-validation, with the same model names and no patient in common.
            Each figure is then taken over all folds.
    """
    folder, wanted = optional_path("out", out), tasks_named(tasks)
    if folder:
        holds_results(folder)
    read = {place: read_run(place).only(wanted) for place in _folders(runs)}
    for place, run in read.items():
        if not run.sheets:
            raise CxrAlignError(f"{place} has none of the tasks {', '.join(wanted)}. Leave it out, or name others.")
    if not pool:
        return save(_side_by_side(read), folder)
    folds: dict[str, dict[Path, Run]] = {}
    for place, run in read.items():
        folds.setdefault(run.meta.cases_digest, {})[place] = run
    if len(folds) < 2:
        raise CxrAlignError("These runs have the same cases, so there are no folds to pool. Leave out pool (--pool).")
    return save(pooled({str(next(iter(own))): _side_by_side(own) for own in folds.values()}), folder)


def _folders(runs: PathLike | Iterable[PathLike]) -> list[Path]:
    listed = runs if isinstance(runs, Iterable) and not isinstance(runs, str | Mapping) else [runs]
    if any(isinstance(run, Mapping) for run in listed if isinstance(listed, list | tuple)):
        raise CxrAlignError("compare reads the scores that a run saved. Give evaluate an out folder, and name that.")
    if not (paths := [as_path("A run", run) for run in listed]):
        raise CxrAlignError("No run was given. Name the folders that evaluate wrote.")
    folders = [path.parent if path.is_file() and path.name == RESULTS_FILE else path for path in paths]
    for folder in folders:
        if not (folder / RESULTS_FILE).is_file():
            raise CxrAlignError(f"{folder} is not a folder with a {RESULTS_FILE}. Name one that evaluate wrote.")
    return folders


def _comparable(place: Path, run: Run, runs: Iterable[Run]) -> Run:
    """An older version paired patients otherwise, which need not keep its run from being shown."""
    newer = [each for each in runs if each.format_version > run.format_version]
    same_cases = [each for each in newer if each.meta.cases_digest == run.meta.cases_digest]
    lost = sorted({task for each in same_cases for task in differing_tasks(run, each)})
    if not lost or len(lost) == len(run.sheets):
        return run
    warn(f"Left out {', '.join(lost)} of {place}: an older version made other comparisons. Evaluate it again.")
    return run.only(task for task in run.sheets if task not in lost)


def _side_by_side(runs: Mapping[Path, Run]) -> Run:
    clashing, runs = set(), {place: _comparable(place, run, runs.values()) for place, run in runs.items()}
    for (place, one), (other_place, other) in combinations(runs.items(), 2):
        if reason := why_different(one, other):
            raise CxrAlignError(
                f"{place} and {other_place} can't be compared: {reason}. Evaluate both on the same data, or "
                "compare the tasks that they share (--tasks), or pool them if they are folds (--pool)."
            )
        clashing |= {name for name in one.models if name in other.models and not same_model(name, one, other)}

    def name_in(place: Path, model: str) -> str:
        return f"{model} ({os.path.relpath(place, os.path.commonpath(list(runs)))})" if model in clashing else model

    return joined([run.renamed({name: name_in(place, name) for name in run.models}) for place, run in runs.items()])
