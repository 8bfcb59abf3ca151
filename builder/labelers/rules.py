"""The default labeler: our own vocabulary and cues."""

from collections.abc import Iterator, Mapping, Sequence

from tqdm import tqdm

from ..findings import Labels
from ..pipeline.label import label
from ..reports import Report


class RuleLabeler:
    name = "rules"

    def __init__(self) -> None:
        self.inputs: Mapping[str, str] = {}

    def __call__(self, reports: Sequence[Report]) -> Iterator[Labels]:
        return (label(report.text) for report in tqdm(reports, unit=" reports", delay=1, leave=False, disable=None))
