"""The default labeler: our own vocabulary and cues."""

from collections.abc import Iterator, Mapping, Sequence

from ..findings import Labels
from ..pipeline.label import label
from ..pipeline.language.sections import sentences_of
from ..sources.report import Report


class RuleLabeler:
    name = "rules"

    def __init__(self) -> None:
        self.inputs: Mapping[str, str] = {}

    def __call__(self, reports: Sequence[Report]) -> Iterator[Labels]:
        return (label(sentences_of(report.text)) for report in reports)
