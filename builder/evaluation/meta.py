"""What a run rests on: the `meta` of results.json."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec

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


def shares_text(shares: Sequence[float]) -> str:
    return "/".join(f"{100 * share:.4g}" for share in shares)
