"""Writes a run into its folder, so that no earlier result there is lost."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ..core.errors import CxrAlignError
from ..files.writing import replacing
from .data import Data
from .joining import holds_all, joined, same_model, why_different
from .report.page import report_html
from .saved_runs import FILES, REPORT_FILE, Run, finished, holds_results, read_run
from .sheets import SCORES, Results
from .tasks import TASKS


class Scored(NamedTuple):
    """What a fresh run has, and a saved one lacks: the texts and images for the page's worst cases."""

    data: Data
    data_for: Callable[[Sequence[str]], Data]  # the same split, for other tasks
    worst: int


def save(run: Run, folder: Path | None, scored: Scored | None = None) -> Results:
    """A run that was just `scored` joins the folder's other models on the same data, and keeps their worst cases."""
    run = run._replace(meta=replace(run.meta, worst=scored.worst if scored else 0))
    if not folder:
        return finished(run)[0]
    run, loss = _with_earlier(run, folder, bool(scored)) if holds_results(folder) else (run, None)
    data = scored.data if scored else None
    shown = [task for task in TASKS if task in run.sheets and TASKS[task].layout == SCORES]
    if scored and run.meta.worst and not scored.data.tasks.keys() >= set(shown):
        data = scored.data_for(shown)
    results, files = finished(run)
    files[REPORT_FILE] = report_html(results, run, data, run.meta.worst)
    with replacing(folder) as draft:
        if loss:
            draft.keep(FILES, loss)
        draft.remove(FILES)
        draft.write(files)
    return results


def _with_earlier(run: Run, folder: Path, adding: bool) -> tuple[Run, str | None]:
    """Also why the earlier run must be set aside, if any of it would be lost."""
    try:
        earlier = read_run(folder)
        if reason := why_different(earlier, run):
            return run, f"The earlier run in this folder can't be compared with this one: {reason}."
        replaced = [name for name in earlier.models if name in run.models and not same_model(name, run, earlier)]
        if adding:
            run = joined([run, earlier.renamed({name: name for name in earlier.models if name not in replaced})])
            run = run._replace(meta=replace(run.meta, worst=run.meta.worst or earlier.meta.worst))
    except CxrAlignError as error:
        return run, f"The earlier run in this folder can't be joined to this one. {error}"
    if holds_all(run, earlier):
        is_lost = earlier.meta.worst and not run.meta.worst
        return run, "The earlier page in this folder has worst cases that this one lacks." if is_lost else None
    if replaced:
        return run, f"The earlier run in this folder had other scores under the name {replaced[0]!r}."
    return run, "The earlier run in this folder has scores that this one lacks."
