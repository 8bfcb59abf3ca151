"""A run's scores with all that is known of them, and the folder in which they are saved."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from .. import __version__
from ..core.errors import CxrAlignError
from ..files.earlier_output import own_folder
from ..files.reading import digest, read_bytes
from ..files.stored import read_json
from . import bootstrap
from .baselines import BLIND, with_wrong_image
from .meta import BY_MODEL, GENERATOR, Meta
from .results import summarise
from .sheets import SCORES, Results, Sheet, parse_sheets, sheets_csv
from .tasks import TASKS

FORMAT_VERSION = 2  # version 1 has no flip, and its answers are not repeated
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


class Run(NamedTuple):
    meta: Meta
    sheets: Mapping[str, Sheet]  # by task
    format_version: int = FORMAT_VERSION

    @property
    def models(self) -> list[str]:
        return list(self.meta.models)

    def renamed(self, names: Mapping[str, str]) -> "Run":
        """With just the models in `names`, each under its new name."""
        controls = {with_wrong_image(old): with_wrong_image(new) for old, new in names.items()}
        scorers = {**names, **controls, **{rule: rule for rule in BLIND}}
        sheets = {
            task: Sheet(rows, {scorers[name]: column for name, column in columns.items() if name in scorers})
            for task, (rows, columns) in self.sheets.items()
            if not names.keys().isdisjoint(columns)
        }
        by_model = {
            key: {names[name]: value for name, value in getattr(self.meta, key).items() if name in names}
            for key in BY_MODEL
        }
        return Run(replace(self.meta, **by_model), sheets)

    def only(self, tasks: Iterable[str]) -> "Run":
        return self._replace(sheets={task: self.sheets[task] for task in tasks if task in self.sheets})


def finished(run: Run) -> tuple[Results, dict[str, bytes]]:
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
