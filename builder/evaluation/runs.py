"""A run: its sheets of scores, and what they rest on, which is the `meta` of results.json."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from .baselines import BLIND, with_wrong_image
from .sheets import Sheet

FORMAT_VERSION = 2  # version 1 has no flip, and its answers are not repeated
GENERATOR = "cxr_align evaluate"
BY_MODEL = ("models", "seen_patients", "left_out_patients")


class Meta(msgspec.Struct, frozen=True, kw_only=True):
    """A default is what a run of format 1 may not have recorded."""

    generator: str = GENERATOR
    package_version: str = ""
    sources: list[str]
    texts_from: Literal["reports", "labels"] = "reports"
    terms: str | None = None
    citation: str | None = None
    split: str
    split_recipe: str | None = None
    release: str | None
    resplit: list[float] | None
    image_size: int | list[int] | None
    limit: int | None = None
    cases: int
    patients: int
    skipped: dict[str, int] | None = None  # images, by the reason
    empty_tasks: list[str] = []  # asked for, but the split gave nothing for them
    worst: int = 0  # how many of each task's worst cases the page shows
    models: dict[str, dict[str, Any]] = {}
    seen_patients: dict[str, int] = {}  # that a model was trained on, and is scored on
    left_out_patients: dict[str, int] = {}  # that it was trained on, and no model is scored on
    data_digest: str | None = None
    cases_digest: str
    images_digest: str
    pairing_digest: str | None = None
    task_digests: dict[str, str] = {}
    flip_digest: str | None = None  # these four are of the CSV files
    scores_digest: str | None = None
    zero_shot_digest: str | None = None
    retrieval_digest: str | None = None
    folds: list["Meta"] = []  # of a pooled run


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


def digest_of_all(values: Iterable[object]) -> str:
    """That of their list in JSON, which is never held whole."""
    hashed, rest, separator = hashlib.sha256(b"["), iter(values), ""
    while some := list(islice(rest, 10_000)):
        hashed.update((separator + json.dumps(some)[1:-1]).encode())
        separator = ", "
    hashed.update(b"]")
    return f"sha256:{hashed.hexdigest()}"


def shares_text(shares: Sequence[float]) -> str:
    return "/".join(f"{100 * share:.4g}" for share in shares)
