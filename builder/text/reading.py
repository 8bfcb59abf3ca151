"""`read`: what one report says."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.errors import CxrAlignError
from ..core.findings import FINDINGS, Label, Labels
from ..core.seeded import Draws
from ..files.paths import PathLike
from .lexicon import Lexicon, lexicon_named
from .observations import Observation
from .read.observed import observed
from .read.report import Clause, Withheld, clauses_of, labels_in
from .reconcile import reconciled
from .write.statements import as_text, written
from .write.templates import templates_named

_VALUES = {Label.POSITIVE: 1, Label.NEGATIVE: 0, Label.UNCERTAIN: -1, None: None}


@dataclass(frozen=True)
class Reading:
    """What `read` made of a report.

    `observations` come from the clauses that were understood, and `unread` are the others, as typed. `labels` has
    CheXpert's 14 names, each 1, 0, -1 (uncertain) or None, and is a best reading of all clauses. `text` is the
    standardised report, or None, and then `withheld` says why.
    """

    observations: list[Observation]
    labels: dict[str, int | None]
    unread: list[str]
    text: str | None
    withheld: str | None = None


def read(text: str, lexicon: PathLike | None = None) -> Reading:
    """Read a report into observations, labels and a standardised text. `lexicon` is a file of further phrases."""
    known = lexicon_named(lexicon)
    try:
        return reading_of(text, clauses_of(as_report(text), known), known)
    except Withheld as reason:
        return unreadable(text, reason)


def unreadable(text: str, reason: Withheld) -> Reading:
    return Reading([], label_values({}), [text], None, str(reason))


def reading_of(text: str, clauses: Sequence[Clause], lexicon: Lexicon) -> Reading:
    observations = [each for clause in clauses if clause.parse.is_understood for each in clause.observations]
    unread = [text[clause.start : clause.end] for clause in clauses if not clause.parse.is_understood]
    labels = label_values(labels_in(clauses, lexicon))
    try:
        draws = Draws(0, " ".join(each.concept for each in observations))  # so that layout changes no wording
        account = reconciled(observed(clauses, lexicon), lexicon)
        if not (statements := written(account, templates_named("standard"), draws, lexicon)):
            raise Withheld("no clause could be read" if unread and not observations else "nothing is said of the image")
    except Withheld as reason:
        return Reading(observations, labels, unread, None, str(reason))
    return Reading(observations, labels, unread, as_text(statements))


def label_values(labels: Labels) -> dict[str, int | None]:
    return {finding: _VALUES[labels.get(finding)] for finding in FINDINGS}


def as_report(text: object) -> str:
    if not isinstance(text, str):
        raise CxrAlignError(f"text must be one report as a string, not {type(text).__name__}.")
    return text
