"""The default labeler: our own vocabulary and cues."""

from collections.abc import Iterator, Mapping, Sequence

from ..core.errors import CxrAlignError
from ..core.findings import Labels
from ..core.progress import bar
from ..core.reports import Report
from ..text.label import label

NAME = "rules"


class RuleLabeler:
    name = NAME

    def __init__(self) -> None:
        self.inputs: Mapping[str, str] = {}

    def __call__(self, reports: Sequence[Report]) -> Iterator[Labels]:
        return (label(report.text) for report in bar("Labelling", "reports", reports))


def named(place: str | None) -> RuleLabeler:
    if place is not None:
        raise CxrAlignError("The rules labeler takes nothing after its name. Give just `rules`.")
    return RuleLabeler()
