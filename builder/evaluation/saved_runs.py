"""The folder in which a run is saved: reading it, and writing it so that no earlier result there is lost."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from .. import __version__
from ..core.errors import CxrAlignError
from ..files.earlier_output import own_folder
from ..files.reading import digest, read_bytes
from ..files.stored import read_json
from ..files.writing import replacing
from . import bootstrap
from .baselines import BLIND, with_wrong_image
from .data import Data
from .joining import holds_all, joined, same_model, why_different
from .report.page import report_html
from .results import summarise
from .runs import FORMAT_VERSION, GENERATOR, Meta, Run
from .sheets import SCORES, Results, Sheet, parse_sheets, sheets_csv
from .tasks import TASKS

RESULTS_FILE = "results.json"
REPORT_FILE = "report.html"
LAYOUTS = tuple(dict.fromkeys(task.layout for task in TASKS.values()))
FILES = (RESULTS_FILE, REPORT_FILE, *(layout.file for layout in LAYOUTS))

_OURS = "a folder of cxr-align's results"
_REMEDY = "Bring back the original, or evaluate again."


class _Stored(msgspec.Struct):
    """What is read of results.json. Its figures are worked out afresh."""

    format_version: int
    meta: Meta


def save(run: Run, folder: Path | None, data_for: Callable[[Sequence[str]], Data] | None = None) -> Results:
    """`data_for` comes with a run that was just scored, and gives any tasks' texts and images for the worst cases.

    Such a run joins the folder's other models on the same data.
    """
    if not data_for:
        run = run._replace(meta=replace(run.meta, worst=0))
    if not folder:
        return _finished(run)[0]
    run, loss = _with_earlier(run, folder, bool(data_for)) if holds_results(folder) else (run, None)
    shown = [task for task in TASKS if task in run.sheets and TASKS[task].layout == SCORES]
    results, files = _finished(run)
    files[REPORT_FILE] = report_html(results, run, data_for(shown) if data_for and run.meta.worst and shown else None)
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
        is_lost = earlier.meta.worst and not run.meta.worst
        return run, "The earlier page in this folder has worst cases that this one lacks." if is_lost else None
    if replaced:
        return run, f"The earlier run in this folder had other scores under the name {replaced[0]!r}."
    return run, "The earlier run in this folder has scores that this one lacks."


def _finished(run: Run) -> tuple[Results, dict[str, bytes]]:
    """The results, and every file of the run but its page."""
    sheets = {task: run.sheets[task] for task in TASKS if task in run.sheets}
    figures = summarise(sheets, run.models, run.meta.empty_tasks)
    scorers = [*run.models, *BLIND, *map(with_wrong_image, run.models)]
    digests = {task: run.meta.task_digests[task] for task in sheets if task in run.meta.task_digests}
    meta = msgspec.to_builtins(replace(run.meta, package_version=__version__, task_digests=digests))
    mirrored = (task for task in TASKS.values() if task.is_mirrored)
    meta |= {task.name: len(sheets[task.name].rows) // 2 if task.name in sheets else 0 for task in mirrored}
    meta["bootstrap"] = {"draws": bootstrap.DRAWS, "seed": bootstrap.SEED}
    if not meta["folds"]:
        del meta["folds"]
    files = {}
    for layout in LAYOUTS:
        meta[layout.digest_key] = None
        if (own := [sheet for task, sheet in sheets.items() if TASKS[task].layout == layout]) or layout == SCORES:
            files[layout.file] = sheets_csv(layout, own, scorers)
            meta[layout.digest_key] = digest(files[layout.file])
    text = json.dumps({"format_version": FORMAT_VERSION, "meta": meta, **figures}, indent=1, allow_nan=False) + "\n"
    return json.loads(text), files | {RESULTS_FILE: text.encode()}


def holds_results(folder: Path) -> bool:
    """False if it is new or empty. Any other folder that isn't ours is refused."""
    return bool(
        own_folder(folder, _OURS, RESULTS_FILE, lambda data: json.loads(data)["meta"]["generator"] == GENERATOR)
    )


def read_run(folder: Path) -> Run:
    """From its files of scores, which must be as they were written."""
    stored = read_json(folder / RESULTS_FILE, _Stored, range(1, FORMAT_VERSION + 1), _REMEDY)
    sheets: dict[str, Sheet] = {}
    for layout in LAYOUTS:
        if written := getattr(stored.meta, layout.digest_key):
            data = read_bytes(folder / layout.file)
            as_written = (own for own in (data, data.replace(b"\r\n", b"\n")) if digest(own) == written)
            if (scores := next(as_written, None)) is None:
                raise CxrAlignError(
                    f"{folder / layout.file} was changed after {RESULTS_FILE} was written, as when a spreadsheet saves "
                    f"it. {_REMEDY}"
                )
            sheets |= parse_sheets(layout, scores.decode())
    if unknown := sheets.keys() - TASKS.keys():
        raise CxrAlignError(f"{folder} has tasks that this cxr-align lacks: {', '.join(sorted(unknown))}. Upgrade it.")
    scored = {name for sheet in sheets.values() for name in sheet.columns}
    if not scored or not stored.meta.models or not scored >= stored.meta.models.keys():
        raise CxrAlignError(f"{folder / RESULTS_FILE} names a model that has no scores. {_REMEDY}")
    return Run(stored.meta, sheets, stored.format_version)
