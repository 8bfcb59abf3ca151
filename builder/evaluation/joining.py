"""Several runs as one: models side by side on the same data, or the folds of a cross-validation end to end."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from msgspec.structs import replace

from ..core.errors import CxrAlignError, count
from .baselines import require_distinct
from .comparisons import About
from .runs import BY_MODEL, Meta, Run, digest_of_all, shares_text
from .sheets import Column, Numbers, Results, Sheet
from .tasks import PAIRS

_SETTINGS = ("sources", "split", "resplit", "release", "limit", "cases")  # which explain other cases
_DIGESTS = ("data_digest", "cases_digest", "images_digest", "pairing_digest")


def why_different(one: Run, other: Run) -> str | None:
    """How the data of two runs differ, if they do."""

    def differing(*keys: str) -> str:
        pairs = ((key, getattr(one.meta, key), getattr(other.meta, key)) for key in keys)
        return "; ".join(f"{key}: {_shown(own)} and {_shown(its)}" for key, own, its in pairs if own != its)

    if differing("cases_digest"):
        if one.meta.left_out_patients or other.meta.left_out_patients:
            return "the patients that a model was trained on were left out. Name both models in one `evaluate`"
        return f"their cases differ ({differing(*_SETTINGS) or 'other ids or texts'})"
    if differing("images_digest"):
        return "their image files differ"
    if settings := differing("image_size", "limit"):
        return f"their settings differ ({settings})"
    if tasks := differing_tasks(one, other):
        return f"their comparisons differ in {', '.join(tasks)}"
    return None


def differing_tasks(one: Run, other: Run) -> list[str]:
    return [task for task in one.sheets if task in other.sheets and not _same_task(task, one, other)]


def same_model(name: str, one: Run, other: Run) -> bool:
    """Whether two runs on the same data mean one model by `name`: it gave the same scores, or has the same revision."""
    shared = [task for task in _tasks_of(name, one) if task in _tasks_of(name, other)]
    if not shared:
        about = one.meta.models[name]
        return bool(about.get("revision")) and about == other.meta.models[name]
    columns = ((one.sheets[task].columns[name], other.sheets[task].columns[name]) for task in shared)
    return all(_close(own.scores, its.scores) and _close(own.leads, its.leads) for own, its in columns)


def holds_all(run: Run, earlier: Run) -> bool:
    """Whether nothing is lost if `run` takes the place of `earlier`."""
    return not why_different(run, earlier) and all(
        name in run.models and _tasks_of(name, earlier) <= _tasks_of(name, run) and same_model(name, run, earlier)
        for name in earlier.models
    )


def joined(runs: Sequence[Run]) -> Run:
    """Of runs on the same data, in which one name means one model. The first to have something gives it."""
    sheets: dict[str, Sheet] = {}
    for run in runs:
        for task, (rows, columns) in run.sheets.items():
            first = sheets.get(task, Sheet(rows, {}))
            added = {name: column for name, column in columns.items() if name not in first.columns}
            sheets[task] = Sheet(list(map(_with_groups, first.rows, rows)), first.columns | added)
    meta = replace(
        runs[0].meta,
        **{key: _merged(getattr(run.meta, key) for run in runs) for key in (*BY_MODEL, "task_digests")},
        worst=next((run.meta.worst for run in runs if run.meta.worst), 0),
        pairing_digest=next((run for run in runs if PAIRS in run.sheets), runs[0]).meta.pairing_digest,
    )
    require_distinct(meta.models)
    return Run(meta, sheets)


def _with_groups(row: About, same: About) -> About:
    """Figures stay given by every column that either run asked for."""
    if row.groups == same.groups:
        return row
    return row._replace(groups=json.dumps(_merged(json.loads(each.groups or "{}") for each in (row, same))))


def pooled(folds: Mapping[str, Run]) -> Run:
    """Of runs of the same models on different patients. `folds` are by what a message calls each."""
    patients = {name: {p for sheet in run.sheets.values() for p in sheet.patients} for name, run in folds.items()}
    for (name, one), (other_name, other) in combinations(folds.items(), 2):
        start = f"{name} and {other_name} can't be pooled:"
        if set(one.models) != set(other.models):
            raise CxrAlignError(f"{start} their models differ. Give the models the same names in every fold.")
        if shared := patients[name] & patients[other_name]:
            raise CxrAlignError(f"{start} they share {count(len(shared), 'patient')}. Pool only folds that share none.")
        if one.meta.image_size != other.meta.image_size:
            raise CxrAlignError(f"{start} their image_size differs. Evaluate every fold alike.")
    runs = list(folds.values())
    tasks = dict.fromkeys(task for run in runs for task in run.sheets)
    sheets = {task: _end_to_end(task, [run.sheets[task] for run in runs if task in run.sheets], runs) for task in tasks}
    return Run(_pooled_meta([run.meta for run in runs], tasks), sheets)


def _end_to_end(task: str, sheets: Sequence[Sheet], runs: Sequence[Run]) -> Sheet:
    for model in runs[0].models:
        if len({model in sheet.columns for sheet in sheets}) > 1:
            raise CxrAlignError(f"{model} was run on {task} in only some folds. Leave that out with tasks (--tasks).")
    rows = [
        row._replace(fold=f"{fold}.{row.fold}".rstrip("."))
        for fold, sheet in enumerate(sheets, 1)
        for row in sheet.rows
    ]
    columns = {}
    for name in sheets[0].columns:
        if all(name in sheet.columns for sheet in sheets):  # a fold of one patient has no wrong image
            scores, cuts = zip(*(sheet.columns[name] for sheet in sheets), strict=True)
            is_known = all(cut is not None for cut in cuts)
            columns[name] = Column(np.concatenate(scores), np.concatenate(cuts) if is_known else None)
    return Sheet(rows, columns)


def _pooled_meta(metas: Sequence[Meta], tasks: Iterable[str]) -> Meta:
    def each(key: str) -> list[Any]:
        return [getattr(meta, key) for meta in metas]

    def total(key: str) -> Results:
        return {part: sum(own.get(part, 0) for own in each(key)) for part in _merged(each(key))}

    return replace(
        metas[0],
        sources=sorted({source for meta in metas for source in meta.sources}),
        split="+".join(dict.fromkeys(each("split"))),
        split_recipe=f"pooled from {len(metas)} folds that share no patient",
        release=None,
        resplit=None,
        limit=max(filter(None, each("limit")), default=None),
        skipped=total("skipped") if all(each("skipped")) else None,
        **{key: sum(each(key)) for key in ("cases", "patients")},
        **{key: total(key) for key in ("seen_patients", "left_out_patients")},
        **{key: digest_of_all(each(key)) for key in _DIGESTS},
        task_digests={task: digest_of_all(meta.task_digests.get(task) for meta in metas) for task in tasks},
        # What a model's folds have in common. The rest is in `folds`.
        models={
            name: {key: own if all(m.models[name].get(key) == own for m in metas) else None for key, own in its.items()}
            for name, its in metas[0].models.items()
        },
        folds=list(metas),
    )


def _same_task(task: str, one: Run, other: Run) -> bool:
    digests = [run.meta.task_digests.get(task) for run in (one, other)]
    if all(digests):
        return bool(digests[0] == digests[1])
    same_texts = task != PAIRS or one.meta.pairing_digest == other.meta.pairing_digest
    whose = ([(row.id, row.patient) for row in run.sheets[task].rows] for run in (one, other))
    return same_texts and next(whose) == next(whose)


def _tasks_of(model: str, run: Run) -> set[str]:
    return {task for task, sheet in run.sheets.items() if model in sheet.columns}


def _close(one: Numbers, other: Numbers) -> bool:
    """As close as one model's numbers are in batches of another size."""
    return bool(np.allclose(one, other, rtol=0, atol=1e-4 * np.abs(one).max()))


def _merged(dicts: Iterable[Results]) -> Results:
    merged: Results = {}
    for each in dicts:
        merged |= {key: value for key, value in each.items() if key not in merged}
    return merged


def _shown(value: object) -> str:
    if isinstance(value, list):
        return shares_text(value) if isinstance(value[0], float) else ", ".join(map(str, value))
    return "none" if value is None else str(value)
