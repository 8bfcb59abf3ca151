"""An ending that wonders whether a finding is real: "..., which may be a nipple shadow", "accentuated by technique"."""

from ..lexicon import Lexicon
from ..lexicon import roles as r
from ..lexicon.roles import shape
from ..observations import Observation
from .idioms import ANOTHER_EXAM
from .terms import Term, roles_of
from .unread import label_of

_ENDING = shape(
    "([^doubt no gone unknown past]* (?:finding | site [^links]* course | course [^links]* site)"
    "[^doubt no gone unknown past links means]*?)"
    "([comma with means or hedge verb it] [^finding doubt no gone unknown normal]*"
    "doubt [^no gone unknown normal there]*)"
)
_CAN_SEEM = frozenset(
    {"Cardiomegaly", "Enlarged Cardiomediastinum", "Lung Lesion", "Lung Opacity", "Support Devices", None}
)


def without_misgiving(terms: list[Term], lexicon: Lexicon) -> tuple[list[Term], bool]:
    """The clause before such an ending, and whether it had one. An ending that is sure of itself stays."""
    roles = roles_of(terms)
    found = _ENDING.fullmatch(roles) if r.DOUBT in roles else None
    if found is None:
        return terms, False
    said, ending = terms[: found.end(1)], terms[found.end(1) :]
    doubts = [term.entry for term in ending if term.role == r.DOUBT]
    is_open = any(
        term.role in (r.HEDGE, r.OR) or "hedge" in term.entry.values for term in ending[: found[2].index(r.DOUBT)]
    )
    is_mild = all("technical" in doubt.flags for doubt in doubts) and r.MEANS not in found[2].partition(r.DOUBT)[0]
    is_plain = _labels(said, lexicon) <= _CAN_SEEM and _labels(ending, lexicon) <= {None} and ANOTHER_EXAM not in doubts
    return (said, True) if is_plain and (is_open or is_mild) else (terms, False)


def _labels(terms: list[Term], lexicon: Lexicon) -> set[str | None]:
    return {label_of(term.entry, lexicon) for term in terms if term.role == r.FINDING}


def questioned(observations: list[Observation]) -> list[Observation]:
    """The ending is about the last thing named, and may be about any finding before it."""
    return [
        each._replace(status="uncertain", hedge="possible")
        if each.status != "absent" and each.finding != "Support Devices" and (each.finding or each is observations[-1])
        else each
        for each in observations
    ]
