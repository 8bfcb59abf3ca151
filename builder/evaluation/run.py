"""`evaluate`: scores models on one split, and writes results.json, scores.csv and report.html."""

import json
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..core.blind import BLIND_RULES
from ..core.errors import CxrAlignError, whole_number
from ..files.paths import PathLike, optional_path
from ..files.reading import digest
from ..files.writing import write_files
from ..loading.options import parse_options
from . import bootstrap
from .data import Data, read_data
from .models import Settings, about, find
from .page import MOST_WORST, report_html
from .ranks import Team
from .results import BLIND, Results, summarise
from .saved_scores import Progress
from .scoring import Scoring
from .table import Column, Table, with_wrong_image
from .wording import beats_blind, verdict

FORMAT_VERSION = 1
RESULTS_FILE = "results.json"
SCORES_FILE = "scores.csv"
REPORT_FILE = "report.html"

_GENERATOR = "cxr_align evaluate"


def evaluate(
    scorer: Any,
    split: str = "test",
    name: str = "model",
    *,
    out: PathLike | None = None,
    batch_size: int = 32,
    device: str | None = None,
    worst: int = 0,
    trust_remote_code: bool = False,
    distributed: bool = True,
    **arguments: Any,
) -> Results:
    """Score a model on the four tasks, beside the baselines, and return what results.json holds.

    Args:
        scorer: An object with `score(image, texts)`, or with `encode_images` and `encode_texts`; a model's name as
            `--model` takes it; or a dict of several of these by the names that the results should use.
        split: `train`, `validation` or `test`.
        name: What the results call a single scorer.
        out: A folder for the three files, in which an interrupted run resumes. Default: nothing is written.
        batch_size: Images or texts encoded at once.
        device: For a model given by name. Default: a GPU where there is one.
        worst: How many of each task's worst cases the page shows, with their texts and images.
        trust_remote_code: Whether a model given by name may run code of its own.
        distributed: Under `torchrun`, every process must make this call, and they share the work.
            Pass False where only one makes it.
        **arguments: `data_dir`, `image_dir` and the other arguments of `load_dataset`.
    """
    options = parse_options(**arguments)
    batch_size, worst = whole_number("batch_size", batch_size, least=1), whole_number("worst", worst, least=0)
    folder = optional_path("out", out)
    if worst > MOST_WORST or (worst and not folder):
        raise CxrAlignError(f"worst is at most {MOST_WORST}, and needs out, a folder for the page.")
    team = Team(distributed)
    team.first(lambda: _require_ours(folder))
    settings = Settings(device, trust_remote_code is True)
    loaders = {own: find(given, settings) for own, given in _named(scorer, name).items()}
    data = team.first(lambda: read_data(split, options))

    with closing(Progress(None if team.rank else folder)) as progress:
        table = Table([comparison.about for comparison in data.comparisons], {}, _blind_columns(data))
        models: dict[str, Mapping[str, object]] = {}
        spent: list[str] = []
        for own, load in loaders.items():
            loaded = load()
            scoring = Scoring(own, loaded, data, batch_size, team, progress)
            table.models[own], control = scoring.columns()
            if control:
                table.baselines[with_wrong_image(own)] = control
            models[own] = about(loaded)
            spent += scoring.spent_shelves()
            del loaded, scoring  # before the next model takes its place on the GPU
        results = team.first(lambda: _finish(table, data, models, folder, worst))
        for shelf in spent:
            progress.forget(shelf)
    return results


def _named(scorer: Any, name: str) -> Mapping[str, Any]:
    if isinstance(scorer, list | tuple):
        raise CxrAlignError('Give several scorers as a dict by name, such as {"before": one, "after": other}.')
    scorers = scorer if isinstance(scorer, Mapping) else {name: scorer}
    if not scorers:
        raise CxrAlignError("The dict of scorers is empty. Give at least one.")
    taken = {*BLIND, *map(with_wrong_image, scorers)}
    for own in scorers:
        if not isinstance(own, str) or not own.strip() or not own.isprintable() or own in taken:
            raise CxrAlignError(f"A model can't be called {own!r}. Give it a name of one line that no baseline has.")
    return scorers


def _require_ours(folder: Path | None) -> None:
    if not folder or not folder.exists():
        return
    if folder.is_dir() and all(path.name.startswith(".") for path in folder.iterdir()):
        return
    try:
        is_ours = json.loads((folder / RESULTS_FILE).read_bytes())["meta"]["generator"] == _GENERATOR
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        is_ours = False
    if not is_ours:
        raise CxrAlignError(f"{folder} exists and holds no results of cxr-align. Name a new or empty folder.")


def _blind_columns(data: Data) -> dict[str, Column]:
    return {
        name: Column(np.array([(rule(each.right), rule(each.wrong)) for each in data.comparisons]))
        for name, rule in BLIND_RULES.items()
    }


def _finish(table: Table, data: Data, models: Mapping[str, object], folder: Path | None, worst: int) -> Results:
    scores = table.csv_bytes()
    meta = {
        "generator": _GENERATOR,
        "package_version": __version__,
        **data.meta,
        "models": models,
        "bootstrap": {"draws": bootstrap.DRAWS, "seed": bootstrap.SEED},
        "scores_digest": digest(scores),
    }
    results: Results = {"format_version": FORMAT_VERSION, "meta": meta, **summarise(table)}
    results["verdicts"] = {
        name: {"beats_blind": beats_blind(results, name), "sentence": verdict(results, name)} for name in models
    }
    text = json.dumps(results, indent=1, allow_nan=False) + "\n"
    if folder:
        # results.json goes first, since it is what marks the folder as ours.
        page = report_html(results, table, data, worst)
        write_files(folder, {RESULTS_FILE: text.encode(), SCORES_FILE: scores, REPORT_FILE: page})
    return dict(json.loads(text))
