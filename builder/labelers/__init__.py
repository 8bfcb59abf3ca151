"""Labelers. Each gives CheXpert's 14 labels for a run of reports.

A module here with a `NAME` and `named(place)` answers to `--labeler NAME` and `--labeler NAME:PLACE`.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol

from ..core.errors import CxrAlignError, not_one_of
from ..core.findings import Labels
from ..core.plugins import kinds_in
from ..core.reports import Report
from ..files.paths import PathLike, as_path
from .chexbert import SUFFIXES, ChexbertLabeler
from .rules import RuleLabeler
from .table import TableLabeler

__all__ = ["Labeler", "RuleLabeler", "labeler_named"]

_FORMS = "Or give chexbert:PATH, chexbert:org/name[@revision], or the path of a checkpoint or a label table."


class Labeler(Protocol):
    name: str  # for provenance, so never a path
    inputs: Mapping[str, str]  # a digest of each file used, by its name

    def __call__(self, reports: Sequence[Report]) -> Iterable[Labels | None]:
        """One result a report, in order; None where there are no labels for it. Pass all reports in one call."""


def labeler_named(value: PathLike) -> Labeler:
    """The labeler that `--labeler` names, with its files read and checked. A name wins over a file of that name."""
    word, colon, place = value.partition(":") if isinstance(value, str) else ("", "", "")
    makers: dict[str, Callable[[str | None], Labeler]] = {kind.NAME: kind.named for kind in kinds_in(__name__, "named")}
    if word.lower() in makers:
        return makers[word.lower()](place if colon else None)
    path = as_path("labeler", value)
    if path.is_dir():
        raise CxrAlignError(f"{path} is a folder. Name a label table or a CheXbert checkpoint in it.")
    if not path.exists() and re.fullmatch(r"[\w -]{2,}", word):  # one letter is a Windows drive
        raise CxrAlignError(f"{not_one_of('labeler', word + colon, makers)} {_FORMS}")
    return ChexbertLabeler(str(path)) if path.suffix.lower() in SUFFIXES else TableLabeler(path)
