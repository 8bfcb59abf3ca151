"""The default labeler: the reader's best reading."""

from collections.abc import Iterator, Mapping, Sequence

from ..core.errors import CxrAlignError
from ..core.findings import Labels
from ..core.progress import bar
from ..core.reports import Report
from ..text.lexicon import Lexicon, lexicon_named
from ..text.read.report import Withheld, clauses_of, labels_in

NAME = "rules"


class RuleLabeler:
    name = NAME

    def __init__(self, lexicon: Lexicon | None = None) -> None:
        self.inputs: Mapping[str, str] = {}
        self._lexicon = lexicon_named(lexicon)

    def __call__(self, reports: Sequence[Report]) -> Iterator[Labels]:
        return (self.labels_of(report.text) for report in bar("Labelling", "reports", reports))

    def labels_of(self, text: str) -> Labels:
        try:
            return labels_in(clauses_of(text, self._lexicon), self._lexicon)
        except Withheld:
            return {}


def named(place: str | None) -> RuleLabeler:
    if place is not None:
        raise CxrAlignError("The rules labeler takes nothing after its name. Give just `rules`.")
    return RuleLabeler()
