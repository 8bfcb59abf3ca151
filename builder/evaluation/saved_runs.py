"""A run's scores with all that is known of them, and the folder in which they are saved."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from .. import __version__
from ..core.errors import CxrAlignError
from ..files.ours import own_folder
from ..files.reading import digest, read_bytes
from . import bootstrap
from .baselines import BLIND, with_wrong_image
from .results import summarise
from .sheets import SCORES, Results, Sheet, parse_sheets, sheets_csv
from .tasks import TASKS

FORMAT_VERSION = 1
RESULTS_FILE = "results.json"
REPORT_FILE = "report.html"
LAYOUTS = tuple(dict.fromkeys(task.layout for task in TASKS.values()))
FILES = (RESULTS_FILE, REPORT_FILE, *(layout.file for layout in LAYOUTS))

_GENERATOR = "cxr_align evaluate"
_OURS = "a folder of cxr-align's results"
# What the first runs of this format didn't record.
_UNRECORDED: Results = {"limit": None, "split_recipe": None, "skipped": None, "task_digests": {}, "seen_patients": {}}
_NEEDED = ("sources", "split", "resplit", "release", "image_size", "cases", "patients", "cases_digest", "images_digest")


class Run(NamedTuple):
    meta: Results  # its `models` and `seen_patients` are by the model's name
    sheets: Mapping[str, Sheet]  # by task

    @property
    def models(self) -> list[str]:
        return list(self.meta["models"])

    def renamed(self, names: Mapping[str, str]) -> "Run":
        """With just the models in `names`, each under its new name."""
        controls = {with_wrong_image(old): with_wrong_image(new) for old, new in names.items()}
        scorers = {**names, **controls, **{rule: rule for rule in BLIND}}
        sheets = {
            task: Sheet(rows, {scorers[name]: column for name, column in columns.items() if name in scorers})
            for task, (rows, columns) in self.sheets.items()
            if not names.keys().isdisjoint(columns)
        }
        meta = dict(self.meta)
        for key in ("models", "seen_patients"):
            meta[key] = {names[name]: value for name, value in meta[key].items() if name in names}
        return Run(meta, sheets)

    def only(self, tasks: Iterable[str]) -> "Run":
        return Run(self.meta, {task: self.sheets[task] for task in tasks if task in self.sheets})


def finished(run: Run) -> tuple[Results, dict[str, bytes]]:
    """The results, and every file of the run but its page."""
    sheets = {task: run.sheets[task] for task in TASKS if task in run.sheets}
    scorers = [*run.models, *BLIND, *map(with_wrong_image, run.models)]
    meta: Results = {"generator": _GENERATOR} | run.meta | {"package_version": __version__}
    mirrored = (task for task in TASKS.values() if task.is_mirrored)
    meta |= {task.name: len(sheets[task.name].rows) // 2 if task.name in sheets else 0 for task in mirrored}
    meta["task_digests"] = {task: meta["task_digests"][task] for task in sheets if task in meta["task_digests"]}
    meta["bootstrap"] = {"draws": bootstrap.DRAWS, "seed": bootstrap.SEED}
    files = {}
    for layout in LAYOUTS:
        meta.pop(layout.digest_key, None)
        if (own := [sheet for task, sheet in sheets.items() if TASKS[task].layout == layout]) or layout == SCORES:
            files[layout.file] = sheets_csv(layout, own, scorers)
            meta[layout.digest_key] = digest(files[layout.file])
    results = {"format_version": FORMAT_VERSION, "meta": meta, **summarise(sheets, run.models)}
    text = json.dumps(results, indent=1, allow_nan=False) + "\n"
    return json.loads(text), files | {RESULTS_FILE: text.encode()}


def holds_results(folder: Path) -> bool:
    """False if it is new or empty. Any other folder that isn't ours is refused."""
    return bool(
        own_folder(folder, _OURS, RESULTS_FILE, lambda data: json.loads(data)["meta"]["generator"] == _GENERATOR)
    )


def read_run(folder: Path) -> Run:
    """From its files of scores, which must be as they were written."""
    meta = _read_meta(folder / RESULTS_FILE)
    sheets: dict[str, Sheet] = {}
    for layout in LAYOUTS:
        if layout.digest_key in meta:
            data = read_bytes(folder / layout.file)
            as_written = (own for own in (data, data.replace(b"\r\n", b"\n")) if digest(own) == meta[layout.digest_key])
            if (scores := next(as_written, None)) is None:
                raise CxrAlignError(
                    f"{folder / layout.file} was changed after {RESULTS_FILE} was written, as when a spreadsheet saves "
                    "it. Bring back the original, or evaluate again."
                )
            sheets |= parse_sheets(layout, scores.decode())
    if unknown := sheets.keys() - TASKS.keys():
        raise CxrAlignError(f"{folder} has tasks that this cxr-align lacks: {', '.join(sorted(unknown))}. Upgrade it.")
    scored = {name for sheet in sheets.values() for name in sheet.columns}
    if not scored or not scored >= meta["models"].keys():
        raise CxrAlignError(
            f"{folder / RESULTS_FILE} names a model that has no scores. Bring back the original, or evaluate again."
        )
    return Run(meta, sheets)


def _read_meta(file: Path) -> Results:
    data = read_bytes(file)
    try:
        stored = json.loads(data)
        meta: Results = stored["meta"] | _UNRECORDED | stored["meta"]  # in its own order
        is_newer = stored["format_version"] > FORMAT_VERSION
        is_whole = meta["generator"] == _GENERATOR and meta.keys() >= {*_NEEDED, SCORES.digest_key}
        is_whole = is_whole and bool(meta["models"].keys())
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        is_newer = is_whole = False
    if is_newer:
        raise CxrAlignError(f"{file} has a newer format than this cxr-align reads. Upgrade cxr-align.")
    if not is_whole:
        raise CxrAlignError(f"{file} is damaged, or was not written by `cxr-align evaluate`. Evaluate again.")
    return meta
