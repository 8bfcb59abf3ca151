"""`label`: the labels alone, as a CSV, and where the rule labeler found them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import CxrAlignError, count, some, warn
from ..core.findings import FINDINGS, Status
from ..core.limits import LONGEST_REPORT, LONGEST_SENTENCE
from ..core.reports import Report
from ..files.ours import require_own_file
from ..files.paths import PathLike, as_path, optional_path
from ..files.tables import csv_bytes
from ..files.writing import write_file
from ..labelers import RuleLabeler, labeler_named
from ..sources import Columns, Reports, read_source
from ..text.spans import spans_of
from .filter import is_too_long

_CELLS = {Status.POSITIVE: "1", Status.NEGATIVE: "0", Status.UNCERTAIN: "-1", None: ""}
_LABELS_HEADER = ("id", *FINDINGS)
_MENTIONS_HEADER = ("id", "finding", "label", "start", "end")


@dataclass(frozen=True)
class Labelled:
    """What `label` wrote."""

    file: Path
    read: int
    rows: int  # fewer than were read only when one split is kept
    positive: dict[str, int]  # reports by finding


def label(
    reports: Reports,
    out: PathLike,
    *,
    labeler: PathLike = "rules",
    mentions: PathLike | None = None,
    id_column: str | None = None,
    text_column: str | None = None,
    image_column: str | None = None,
    patient_column: str | None = None,
    split_table: PathLike | None = None,
    split: str | None = None,
) -> Labelled:
    """Write a CSV of `id` and CheXpert's 14 labels to `out`: 1, 0, -1 (uncertain) or empty (unmentioned).

    `mentions` names a second CSV, with the span of each mention that the rule labeler found.
    The other arguments are those of `generate`.
    """
    file, spans_file = as_path("out", out), optional_path("mentions", mentions)
    _require_replaceable(file, _LABELS_HEADER)
    labelling = labeler_named(labeler)
    if spans_file:
        _require_replaceable(spans_file, _MENTIONS_HEADER)
        if spans_file == file or not isinstance(labelling, RuleLabeler):
            raise CxrAlignError("--mentions needs the rules labeler, and a file other than --out.")
    columns = Columns(id_column, text_column, image_column, patient_column)
    split_table = optional_path("split_table", split_table)
    found = read_source(reports, columns, split_table=split_table, split=split, need_images=False)
    kept = [report for report in found.reports if not report.unusable]
    if not kept:
        raise CxrAlignError(f"{found.path} has no report in the split {split!r}. Name another, or leave out --split.")
    readable = _readable(kept)
    cells: dict[str, tuple[str, ...]] = dict.fromkeys((report.id for report in kept), ("",) * len(FINDINGS))
    positive: Counter[str] = Counter()
    for report, labels in zip(readable, labelling(readable), strict=True):
        if labels:
            cells[report.id] = tuple(_CELLS[labels.get(finding)] for finding in FINDINGS)
            positive.update(finding for finding, status in labels.items() if status is Status.POSITIVE)
    contents = {spans_file: csv_bytes(_mention_rows(readable))} if spans_file else {}
    contents[file] = csv_bytes([_LABELS_HEADER, *((name, *row) for name, row in cells.items())])
    for target, data in contents.items():
        write_file(target, data, may_be_edited=True)
    return Labelled(file, len(found.reports), len(kept), dict(positive.most_common()))


def _readable(reports: Sequence[Report]) -> list[Report]:
    too_long = dict.fromkeys(report.id for report in reports if is_too_long(report.text))
    if too_long:
        warn(
            f"The row is empty for {count(len(too_long), 'report')} with more than {LONGEST_REPORT:,} characters, or "
            f"{LONGEST_SENTENCE:,} in a sentence: {some(list(too_long))}."
        )
    return [report for report in reports if report.id not in too_long]


def _mention_rows(reports: Sequence[Report]) -> Iterator[Sequence[str]]:
    yield _MENTIONS_HEADER
    for report in reports:
        for finding, status, start, end in spans_of(report.text):
            yield report.id, finding, _CELLS[status], str(start), str(end)


def _require_replaceable(file: Path, header: Sequence[str]) -> None:
    if file.suffix.lower() != ".csv" and file.suffix:
        raise CxrAlignError(f"{file} would be a plain CSV. Give it a name that ends in .csv.")
    require_own_file(file, "a table that `label` wrote", lambda opening: opening.startswith(csv_bytes([header])))
