"""`evaluate`: scores models on one split."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from typing import Any

from msgspec.structs import replace

from ..core.chat_server import REQUESTS, TIMEOUT
from ..core.errors import CxrAlignError, whole_number
from ..files.paths import PathLike, optional_path
from ..loading.options import parse_options
from . import flip
from .baselines import blind_columns, require_distinct
from .data import Data, read_data
from .models import Settings, about, encodes, find_models, is_live
from .ranks import Team
from .report.worst import MOST_WORST
from .runs import Run
from .saved_runs import holds_results, save
from .saved_scores import Progress
from .scoring import Scoring
from .seen import Seen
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
    by: str | Iterable[str] | None = None,
    keep_seen: bool = False,
    batch_size: int = 32,
    device: str | None = None,
    dtype: object = None,
    worst: int = 0,
    trust_remote_code: bool = False,
    served_model: str | None = None,
    prompt: PathLike | None = None,
    allow_remote: bool = False,
    requests: int = REQUESTS,
    timeout: int = TIMEOUT,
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
        tasks: Such as `["flip"]`, which gives the answer. Default: all, but `retrieval` only for a model that encodes
            images and texts apart.
        limit: Score only so many images in each task, or so many pairs: the same ones every time.
        by: Give the figures of `flip` for each value of these: kept columns, `view` or `subtlety`.
        keep_seen: Whether to score the patients that a model recorded in training. Default: they are left out.
        batch_size: Images or texts encoded at once.
        device: For a model given by name; `auto` spreads it over the devices. Default: a GPU where there is one.
        dtype: `float32`, `bfloat16` or `float16`, for a model that is given by name or live.
        worst: How many of each task's worst cases the page shows, with their texts and images.
        trust_remote_code: Whether a model given by name may run code of its own.
        served_model: The model's name on a server. Default: the only one that it lists.
        prompt: A file with the question that a generative model is asked, with `{text}` for the statement.
        allow_remote: Whether images may be sent to a server on another host.
        requests: How many requests go to a server side by side.
        timeout: Seconds to wait for one reply of a server.
        distributed: Under `torchrun`, every process must make this call, and they share the work.
            Pass False where only one makes it.
        **arguments: `data_dir`, `image_dir` and the other arguments of `load_dataset`. `data_dir` may also be an
            export, a full release's folder, or `org/name@v1.0.0`.
    """
    options = parse_options(**arguments)
    batch_size, worst = whole_number("batch_size", batch_size, least=1), whole_number("worst", worst, least=0)
    limit = None if limit is None else whole_number("limit", limit, least=1)
    chosen = None if tasks is None else tasks_named(tasks)
    folder = optional_path("out", out)
    if worst > MOST_WORST or (worst and not folder):
        raise CxrAlignError(f"worst is at most {MOST_WORST}, and needs out, a folder for the page.")
    columns = [str(each) for each in (by if isinstance(by, Iterable) and not isinstance(by, str) else [by]) if each]
    if columns and chosen and flip.NAME not in chosen:
        raise CxrAlignError("by (--by) gives the figures of the task flip. Add that to tasks (--tasks).")
    team = Team(distributed)
    team.first(lambda: folder and holds_results(folder))
    settings = Settings(
        device,
        trust_remote_code is True,
        dtype,
        batch_size,
        served_model=served_model,
        prompt=prompt,
        allow_remote=allow_remote,
        requests=requests,
        timeout=timeout,
        distributed=distributed,
    )
    scorers = _named(scorer, name)
    loaders = find_models(scorers, settings)

    def read(own_tasks: Sequence[str] | None) -> Data:
        return read_data(split, options, own_tasks, limit, columns, Seen(scorers, are_kept=keep_seen is True))

    data = team.first(lambda: read(chosen))
    sheets = {
        task: Sheet([each.about for each in own], blind_columns(own) if TASKS[task].layout == SCORES else {})
        for task, own in data.tasks.items()
    } | ({flip.NAME: Sheet(data.flip.rows, {})} if data.flip else {})
    models: dict[str, Results] = {}
    spent: list[str] = []
    with closing(Progress(None if team.rank else folder)) as progress:
        for own, load in loaders.items():
            loaded = load()
            scoring = Scoring(own, loaded, data, batch_size, team, progress, may_rank=bool(chosen) or encodes(loaded))
            for task, scorer_name, column in scoring.columns():
                sheets[task].columns[scorer_name] = column
            models[own] = dict(about(loaded))
            spent += scoring.spent_shelves()
            del loaded, scoring  # before the next model takes its place on the GPU
        scored = {task: sheet for task, sheet in sheets.items() if sheet.columns}
        run = Run(replace(data.meta, models=models, worst=worst), scored)
        results = team.first(lambda: save(run, folder, lambda own: data if data.tasks.keys() >= {*own} else read(own)))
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
