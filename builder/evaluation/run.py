"""`evaluate`: scores models on one split."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import Any

from ..core.errors import CxrAlignError, whole_number
from ..files.paths import PathLike, optional_path
from ..loading.options import parse_options
from .baselines import blind_columns, require_distinct
from .data import read_data
from .models import Settings, about, encodes, find, is_live
from .output import save
from .ranks import Team
from .report.worst import MOST_WORST
from .saved_runs import Run, holds_results
from .saved_scores import Progress
from .scoring import Scoring
from .seen import seen_count
from .sheets import SCORES, Results, Sheet
from .tasks import TASKS, tasks_named


def evaluate(
    scorer: Any,
    split: str = "test",
    name: str = "model",
    *,
    out: PathLike | None = None,
    tasks: str | Iterable[str] | None = None,
    limit: int | None = None,
    batch_size: int = 32,
    device: str | None = None,
    dtype: object = None,
    worst: int = 0,
    trust_remote_code: bool = False,
    distributed: bool = True,
    **arguments: Any,
) -> Results:
    """Ask whether a model understands "no", and return what results.json holds. See `["verdicts"][name]["answer"]`.

    Args:
        scorer: A model's name as `--model` takes it; a live `transformers` model as `(model, processor)`; an object
            with `score(image, texts)`, or with `encode_images` and `encode_texts`; or a dict of several of these by
            the names that the results should use.
        split: `train`, `validation` or `test`.
        name: What the results call a single scorer.
        out: A folder for the results, in which an interrupted run resumes. Models that were scored there on the same
            data stay in the results. Default: nothing is written.
        tasks: Such as `["swaps", "swaps_control"]`, the two that the verdict needs. Default: all, but `retrieval`
            only for a model that encodes images and texts apart.
        limit: Score only so many cases, and so many pairs of each kind: the same ones every time.
        batch_size: Images or texts encoded at once.
        device: For a model given by name. Default: a GPU where there is one.
        dtype: `float32`, `bfloat16` or `float16`, for a model that is given by name or live.
        worst: How many of each task's worst cases the page shows, with their texts and images.
        trust_remote_code: Whether a model given by name may run code of its own.
        distributed: Under `torchrun`, every process must make this call, and they share the work.
            Pass False where only one makes it.
        **arguments: `data_dir`, `image_dir` and the other arguments of `load_dataset`.
    """
    options = parse_options(**arguments)
    batch_size, worst = whole_number("batch_size", batch_size, least=1), whole_number("worst", worst, least=0)
    limit = None if limit is None else whole_number("limit", limit, least=1)
    chosen = None if tasks is None else tasks_named(tasks)
    folder = optional_path("out", out)
    if worst > MOST_WORST or (worst and not folder):
        raise CxrAlignError(f"worst is at most {MOST_WORST}, and needs out, a folder for the page.")
    team = Team(distributed)
    team.first(lambda: folder and holds_results(folder))
    settings = Settings(device, trust_remote_code is True, dtype, batch_size)
    scorers = _named(scorer, name)
    loaders = {own: find(given, settings) for own, given in scorers.items()}
    data = team.first(lambda: read_data(split, options, chosen, limit))
    seen = team.first(lambda: {own: seen_count(own, given, data.patients) for own, given in scorers.items()})

    sheets = {
        task: Sheet([each.about for each in own], blind_columns(own) if TASKS[task].layout == SCORES else {})
        for task, own in data.tasks.items()
    }
    models: dict[str, Mapping[str, object]] = {}
    spent: list[str] = []
    with closing(Progress(None if team.rank else folder)) as progress:
        for own, load in loaders.items():
            loaded = load()
            scoring = Scoring(own, loaded, data, batch_size, team, progress, may_rank=bool(chosen) or encodes(loaded))
            for task, columns in scoring.columns().items():
                sheets[task].columns.update(columns)
            models[own] = about(loaded)
            spent += scoring.spent_shelves()
            del loaded, scoring  # before the next model takes its place on the GPU
        known = {own: number for own, number in seen.items() if number is not None}
        meta = {**data.meta, "models": models, "seen_patients": known}
        run = Run(meta, {task: sheet for task, sheet in sheets.items() if sheet.columns})
        results = team.first(lambda: save(run, folder, adding=True, data=data, worst=worst))
        for shelf in spent:
            progress.forget(shelf)
    return results


def _named(scorer: Any, name: str) -> Mapping[str, Any]:
    if isinstance(scorer, list | tuple) and not is_live(scorer):
        raise CxrAlignError(
            'Give several scorers as a dict by name, such as {"before": one, "after": other}, '
            "and a transformers model as (model, processor)."
        )
    scorers = scorer if isinstance(scorer, Mapping) else {name: scorer}
    if not scorers:
        raise CxrAlignError("The dict of scorers is empty. Give at least one.")
    require_distinct(scorers)
    return scorers
