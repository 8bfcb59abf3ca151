"""Writes a run into its folder, so that no earlier result there is lost."""

from pathlib import Path

from ..core.errors import CxrAlignError
from ..files.writing import replacing
from .data import Data
from .joining import holds_all, joined, same_model, why_different
from .report.page import report_html
from .saved_runs import FILES, REPORT_FILE, Run, finished, holds_results, read_run
from .sheets import Results


def save(run: Run, folder: Path | None, *, adding: bool, data: Data | None = None, worst: int = 0) -> Results:
    """With `adding`, the folder's other models on the same data stay in the results. `data` is for the worst cases."""
    if not folder:
        return finished(run)[0]
    loss = None
    if holds_results(folder):
        run, loss = _with_earlier(run, folder, adding)
    results, files = finished(run)
    files[REPORT_FILE] = report_html(results, run, data, worst)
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
    except CxrAlignError as error:
        return run, f"The earlier run in this folder can't be joined to this one. {error}"
    if holds_all(run, earlier):
        return run, None
    if replaced:
        return run, f"The earlier run in this folder had other scores under the name {replaced[0]!r}."
    return run, "The earlier run in this folder has scores that this one lacks."
