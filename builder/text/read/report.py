"""A report as clauses, each read in the light of its neighbours."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...core.findings import CHOOSABLE, LUNG, Label, Labels
from ...core.limits import LONGEST_REPORT, LONGEST_SENTENCE
from ..lexicon import Lexicon
from ..observations import Observation, Status
from .clauses import clauses_in
from .grammar import Parse
from .halves import pieces_of
from .markup import unformatted
from .sections import Stretch, sections_of

LABEL_OF = {"present": Label.POSITIVE, "uncertain": Label.UNCERTAIN, "absent": Label.NEGATIVE}
_SHORTEST_PROOF = 3  # words in a clause that shows a report to be English; "Edema pulmonar" and "No edema" don't


class Withheld(Exception):
    """Why a report gives no text. It is written to excluded.csv, so it holds no report text."""


class Clause(NamedTuple):
    """The spans in `parse` count from `start`."""

    start: int
    end: int
    parse: Parse
    is_addendum: bool = False
    reader: str | None = None  # who read it, if not the rules

    @property
    def observations(self) -> list[Observation]:
        return [
            each._replace(span=(self.start + each.span[0], self.start + each.span[1]))
            for each in self.parse.observations
        ]


def clauses_of(report: str, lexicon: Lexicon) -> list[Clause]:
    """Those that describe the image, and then those of addenda."""
    if len(report) > LONGEST_REPORT:
        raise Withheld(f"report longer than {LONGEST_REPORT} characters")
    text = unformatted(report)
    findings, addenda = sections_of(text)
    clauses = list(_read(text, findings, lexicon))
    return clauses + [clause._replace(is_addendum=True) for clause in _read(text, addenda, lexicon)]


def _read(text: str, paragraphs: list[Stretch], lexicon: Lexicon) -> Iterator[Clause]:
    lead: tuple[Status, bool] | None = None  # what a lead-in says of these items, and whether a stray stop ended it
    before: Parse | None = None  # the last clause with a subject
    is_lead_last = False
    for paragraph in paragraphs:
        lead = lead if is_lead_last else None
        for start, end, own in _parses(text, paragraph, lexicon):
            parse = own
            if lead and lead[1] and not text[start].islower():
                lead = None  # only the rest of that sentence is in its reach
            if lead and own.observations:
                items = tuple(each._replace(status=lead[0]) for each in own.observations)
                parse = _doubting(own._replace(observations=items, is_item=True), own)
            elif own.refers_back and before:
                parse = _doubting(own, before)
            is_lead_last = own.governs is not None
            if own.governs:
                lead = (own.governs, text[end - 1] == "." and ":" not in text[start:end])
            if own.observations or own.has_subject:
                before = own
            yield Clause(start, end, parse)


def _parses(text: str, paragraph: Stretch, lexicon: Lexicon) -> Iterator[tuple[int, int, Parse]]:
    for start, end in clauses_in(text, paragraph):
        if end - start > LONGEST_SENTENCE:
            raise Withheld(f"sentence longer than {LONGEST_SENTENCE} characters")
        for first, last, parse in pieces_of(text[start:end], lexicon):
            yield start + first, start + last, parse


def _doubting(parse: Parse, other: Parse) -> Parse:
    """It is unread, and puts all that the other clause says in doubt."""
    level = "always" if parse.may_not_show or "word of doubt" in parse.causes else "unless_restated"
    said = {each.concept for each in other.observations}
    doubts = parse.doubts._replace(**{level: getattr(parse.doubts, level) | said})
    affects = parse.affects_findings or any(each.finding in CHOOSABLE for each in other.observations)
    return parse._replace(causes=parse.causes | {"scope"}, doubts=doubts, affects_findings=affects)


def is_foreign(clauses: Sequence[Clause]) -> bool:
    """Half its words are unknown, and no clause is understood. So is a report in another language, or a garbled one."""
    unknown = sum(len(clause.parse.unknown) for clause in clauses)
    if not unknown or 2 * unknown < sum(clause.parse.words for clause in clauses):
        return False
    return not any(
        parse.is_understood and parse.observations and parse.words - len(parse.unknown) >= _SHORTEST_PROOF
        for _, _, parse, _, _ in clauses
    )


def labels_in(clauses: Sequence[Clause], lexicon: Lexicon) -> Labels:
    """The best reading, also of clauses that aren't understood. An addendum has the last word."""
    if is_foreign(clauses):
        return {}
    labels: Labels = {}
    later: Labels = {}
    is_normal = any(clause.parse.causes <= {"no observation"} and clause.parse.words for clause in clauses)
    for clause in clauses:
        own = later if clause.is_addendum else labels
        is_normal = is_normal and not clause.parse.affects_findings
        for each in clause.parse.observations:
            concept, status = lexicon.concepts[each.concept], LABEL_OF[each.status]
            is_normal = is_normal and not (status > Label.NEGATIVE and "notable" in concept.flags)
            for finding in (each.finding, *concept.all("also")) if status > Label.NEGATIVE else (each.finding,):
                if finding and status > own.get(finding, 0):
                    own[finding] = status
    if labels.get("Lung Opacity") is Label.NEGATIVE:  # "no opacity" can't stand beside one of its kinds
        labels["Lung Opacity"] = max(labels.get(kind, Label.NEGATIVE) for kind in LUNG)
    labels |= later
    if is_normal and all(labels.get(finding, 0) <= Label.NEGATIVE for finding in CHOOSABLE):
        labels["No Finding"] = Label.POSITIVE  # as in CheXpert, a device is no finding
    return labels
