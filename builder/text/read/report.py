"""A report as clauses, each read in the light of its neighbours."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...core.findings import CHOOSABLE, Label, Labels
from ...core.limits import LONGEST_REPORT, LONGEST_SENTENCE
from ..lexicon import Lexicon
from ..observations import Observation
from .clauses import clauses_in
from .containing import divided, is_restated
from .grammar import Parse, parsed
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
    clauses = _excused(list(_read(text, findings, lexicon)))
    return clauses + [clause._replace(is_addendum=True) for clause in _read(text, addenda, lexicon)]


def _read(text: str, paragraphs: list[Stretch], lexicon: Lexicon) -> Iterator[Clause]:
    lead = before = None  # the lead-in whose items these are; the last clause that named a finding
    is_lead_last = False
    for paragraph in paragraphs:
        lead = lead if is_lead_last else None
        for start, end, own in _parses(text, paragraph, lexicon):
            parse = own
            if lead and lead[1] and not text[start].islower():
                lead = None  # after a stray full stop, only the rest of that sentence is in its reach
            if lead and own.observations:
                items = tuple(each._replace(status=lead[0]) for each in own.observations)
                parse = own._replace(
                    observations=items, is_understood=False, bears=_names_a_finding(own), casts_doubt=True
                )
            elif own.refers_back and before is not None and _names_a_finding(before):
                parse = own._replace(bears=True)
            is_lead_last = own.governs is not None
            if own.governs:
                lead = (own.governs, text[end - 1] == "." and not own.is_heading and ":" not in text[start:end])
            if own.observations or (own.is_understood and not own.is_bare):
                before = own
            yield Clause(start, end, parse)


def _parses(text: str, paragraph: Stretch, lexicon: Lexicon) -> Iterator[tuple[int, int, Parse]]:
    for start, end in clauses_in(text, paragraph):
        if end - start > LONGEST_SENTENCE:
            raise Withheld(f"sentence longer than {LONGEST_SENTENCE} characters")
        if (parse := parsed(text[start:end], lexicon)).bears:
            yield from ((*part, parsed(text[slice(*part)], lexicon)) for part in divided(text, start, end, lexicon))
        else:
            yield start, end, parse


def _excused(clauses: list[Clause]) -> list[Clause]:
    """It stops at the first clause that still withholds the report."""
    for index, clause in enumerate(clauses):
        if clause.parse.bears:
            if not is_restated(index, [each.parse for each in clauses]):
                break
            clauses[index] = clause._replace(parse=clause.parse._replace(bears=False))
    return clauses


def _names_a_finding(parse: Parse) -> bool:
    return any(each.finding in CHOOSABLE for each in parse.observations)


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
    is_normal = any(clause.parse.is_understood and clause.parse.words for clause in clauses)
    for clause in clauses:
        own = later if clause.is_addendum else labels
        is_normal = is_normal and not clause.parse.bears
        for each in clause.parse.observations:
            concept, status = lexicon.concepts[each.concept], LABEL_OF[each.status]
            is_normal = is_normal and not (status > Label.NEGATIVE and "notable" in concept.flags)
            for finding in (each.finding, *concept.all("also")) if status > Label.NEGATIVE else (each.finding,):
                if finding and status > own.get(finding, 0):
                    own[finding] = status
    for clause in clauses:
        labels |= {finding: Label.POSITIVE for finding in clause.parse.presupposes if finding not in labels}
    labels |= later
    if is_normal and all(labels.get(finding, 0) <= Label.NEGATIVE for finding in CHOOSABLE):
        labels["No Finding"] = Label.POSITIVE  # as in CheXpert, a device is no finding
    return labels
