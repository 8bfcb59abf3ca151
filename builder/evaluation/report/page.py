"""report.html: one file, with no script and nothing to fetch."""

import json
from collections.abc import Iterator

from ...core.errors import count
from ...core.sentences import split_sentences
from .. import retrieval, zero_shot
from ..accuracy import BREAKDOWNS
from ..baselines import CHANCE, label
from ..data import Data
from ..intervals import FEW
from ..saved_runs import Run
from ..sheets import Results
from ..tasks import TASKS
from ..verdict import ANSWERS, PAIRS
from . import tables, wording
from .charts import Chart, dot_charts, flip_chart
from .rendering import data_url, rendered
from .worst import worst_cases


def report_html(results: Results, run: Run, data: Data | None, worst: int) -> bytes:
    shared = {"results": results, "tables": tables, "wording": wording}
    latex = rendered("tables.tex", **shared)
    page = rendered(
        "report.html",
        **shared,
        count=count,
        flip_chart=flip_chart,
        task_charts=_task_charts,
        finding_charts=_finding_charts,
        latex=latex,
        latex_url=data_url("application/x-tex", latex.encode()),
        worst=list(worst_cases(run, data, worst)) if data and worst else [],
        meta_json=json.dumps(results["meta"], indent=1, ensure_ascii=False),
        ANSWERS=ANSWERS,
        BREAKDOWNS=BREAKDOWNS,
        FEW=FEW,
        RETRIEVAL=retrieval.NAME,
        TASKS=TASKS,
        ZERO_SHOT=zero_shot.NAME,
    )
    return page.encode()


def _task_charts(results: Results, *, mirrored: bool) -> Iterator[Chart]:
    """Where a task can be won blind, the baselines stand beside the models."""
    scorers = results["models"] if mirrored else tables.scorers_in(results, mirrored=False)
    for task in wording.tasks_in(results, mirrored=mirrored):
        title, chance = wording.title(task), results["baselines"][CHANCE][task]
        if mirrored:  # a mark with no interval would otherwise look like the surest of all
            few = "" if tables.interval_in(chance) else f", only {count(chance['resampled'], 'pair')}"
            title = f"{split_sentences(TASKS[task].asks)[0]} ({title}{few})"
        figures = {label(name): own[task] for name, own in scorers.items() if task in own and name != CHANCE}
        yield from dot_charts(task, title, figures, list(results["models"]))


def _finding_charts(results: Results) -> Iterator[Chart]:
    """Of the findings that have enough pairs for an interval."""
    for model, tasks in results["models"].items():
        findings = tasks[PAIRS]["by_finding"] if PAIRS in tasks else {}
        figures = {finding: own for finding, own in findings.items() if tables.interval_in(own)}
        yield from dot_charts("findings", f"{model}: pairs, by finding", figures)
