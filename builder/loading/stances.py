"""Which findings a case's report affirms beyond doubt, and which it denies outright."""

# ruff: noqa: E501
import re
from functools import lru_cache
from typing import NamedTuple

from ..core.cases import Case
from ..core.findings import CHOOSABLE, family
from ..core.limits import LONGEST_REPORT, LONGEST_SENTENCE
from ..core.sentences import split_sentences
from ..text.implications import denied_by, suggested_by
from ..text.lexicon import Lexicon, lexicon_named
from ..text.observations import Observation
from ..text.read.grammar import CACHED, parsed

Subject = tuple[str, str]  # a finding, and a phrase for it: a mass is not denied by "no nodule"
Sided = tuple[Subject, str]

_PLAIN = frozenset(
    [
        *[
            "a",
            "absence",
            "absent",
            "airspace",
            "air",
            "also",
            "alveolar",
            "an",
            "and",
            "any",
            "appear",
            "appears",
            "appreciated",
            "are",
            "area",
            "areas",
            "atelectasis",
            "bilaterally",
            "bones",
            "bony",
            "cardiac",
            "cardiomediastinal",
            "cardiomegaly",
            "chest",
            "clear",
            "configuration",
            "consolidation",
            "consolidations",
            "contour",
            "contours",
            "demonstrated",
            "detected",
            "does",
            "edema",
            "effusion",
            "effusions",
            "enlarged",
            "enlargement",
            "evidence",
            "evident",
            "examination",
            "features",
            "findings",
            "fluid",
            "focal",
            "for",
            "fracture",
            "fractures",
            "free",
            "heart",
            "identified",
            "in",
            "intact",
            "is",
            "limits",
            "lung",
            "lungs",
            "mass",
            "masses",
            "mediastinal",
            "mediastinum",
            "negative",
            "neither",
            "no",
            "nodule",
            "nodules",
            "nor",
            "normal",
            "not",
            "noted",
            "observed",
            "oedema",
            "of",
            "opacities",
            "opacity",
            "or",
            "osseous",
            "pleura",
            "pleural",
            "pneumonia",
            "pneumothoraces",
            "pneumothorax",
            "present",
            "pulmonary",
            "radiograph",
            "radiographic",
            "remain",
            "remains",
            "seen",
            "shape",
            "show",
            "shows",
            "sign",
            "signs",
            "silhouette",
            "silhouettes",
            "size",
            "skeletal",
            "space",
            "spaces",
            "structures",
            "suggest",
            "surfaces",
            "the",
            "there",
            "thickening",
            "thorax",
            "to",
            "unremarkable",
            "visible",
            "visualized",
            "widening",
            "within",
            "without",
        ],
        "left",
        "right",
        "on",
    ]
)
_OTHER_SIDE = {"left": "right", "right": "left"}


class Stance(NamedTuple):
    affirmed: frozenset[Subject]
    denied: frozenset[Subject]
    positive: frozenset[str]  # every finding that is reported, by any phrase
    one_sided: frozenset[Sided] = frozenset()  # affirmed on this side, and denied outright on the other
    possible: frozenset[str] = frozenset()  # reported, hedged, implied or hinted at; all, if the report is unread


class _Statement(NamedTuple):
    affirmed: frozenset[Subject]
    denied: frozenset[Subject]  # by name
    normal: frozenset[Subject]  # denied by calling a part normal, as in "the lungs are clear"
    positive: frozenset[str]
    uncertain: frozenset[str]
    suggested: frozenset[tuple[str, str | None]]  # each finding that is spoken for, with its side
    affirmed_on: frozenset[Sided]
    denied_on: frozenset[Sided]
    unread: frozenset[str]


def stance_of(case: Case) -> Stance:
    """A report that hedges a finding anywhere, or contradicts itself, neither affirms nor denies it."""
    sentences = split_sentences(case.report) if len(case.report) <= 2 * LONGEST_REPORT else []
    if not sentences or max(map(len, sentences)) > LONGEST_SENTENCE:
        return Stance(frozenset(), frozenset(), frozenset(), possible=frozenset(CHOOSABLE))
    said = _Statement(*(frozenset().union(*column) for column in zip(*map(_read, sentences), strict=True)))
    reported = said.positive | said.uncertain | {case.finding}
    possible = {finding for finding, _ in said.suggested} | {case.finding or ""} - {""}
    # Lungs that are clear beside an opacity are only otherwise clear.
    outright = said.denied | {subject for subject in said.normal if reported.isdisjoint(family(subject[0]))}
    affirmed = frozenset(each for each in said.affirmed - said.denied - said.normal if each[0] not in said.uncertain)
    one_sided = frozenset(
        (subject, side)
        for subject, side in said.affirmed_on
        if subject in affirmed
        and (subject, _OTHER_SIDE[side]) in said.denied_on
        and all(other == side for finding, other in said.suggested if finding == subject[0])
    )
    denied = frozenset(subject for subject in outright if subject[0] not in possible)
    return Stance(affirmed, denied, said.positive, one_sided, frozenset(possible) | said.unread)


@lru_cache(CACHED)
def _read(sentence: str) -> _Statement:
    """By its best reading, since sets that others made have words that we don't know."""
    lexicon = lexicon_named()
    parse = parsed(sentence, lexicon)
    found = [each for each in parse.observations if each.status != "absent"]
    certain = [each for each in found if each.status == "present"]
    is_plain = parse.is_understood and (bool(found) or _is_worded_plainly(sentence))
    denials = [each for each in parse.observations if is_plain and _is_plain_denial(each, sentence)]
    return _Statement(
        frozenset(subject for each in certain for subject in _named(each, lexicon)),
        frozenset(one for each in denials if not (each.side or each.is_normality) for one in _denied(each, lexicon)),
        frozenset(one for each in denials if each.is_normality and not each.side for one in _denied(each, lexicon)),
        frozenset(finding for each in certain for finding in _labels(each, lexicon)),
        frozenset(finding for each in found if each.status == "uncertain" for finding in _labels(each, lexicon)),
        frozenset((name, each.side) for each in found for name in suggested_by(lexicon.concepts[each.concept])),
        frozenset((one, each.side) for each in certain if each.side in _OTHER_SIDE for one in _named(each, lexicon)),
        frozenset((one, each.side) for each in denials if each.side for one in _denied(each, lexicon)),
        frozenset(CHOOSABLE if parse.bears else ()),
    )


def _is_worded_plainly(sentence: str) -> bool:
    words = re.findall("[a-z]+", sentence.lower())
    return _PLAIN.issuperset(words) and ("for" not in words or "negative" in words or "evidence" in words)


def _is_plain_denial(each: Observation, sentence: str) -> bool:
    if each.region == "bone" and each.is_normality and "intact" not in sentence.lower():
        return False  # bones are called normal at a glance
    return each.status == "absent" and not (each.site or each.size or each.looks or each.scope)


def _labels(each: Observation, lexicon: Lexicon) -> tuple[str, ...]:
    return (each.finding, *lexicon.concepts[each.concept].all("also")) if each.finding else ()


def _named(each: Observation, lexicon: Lexicon) -> list[Subject]:
    phrase = lexicon.concepts[each.concept].one("denied as")
    return [(each.finding, phrase)] if each.finding and phrase else []


def _denied(denial: Observation, lexicon: Lexicon) -> list[Subject]:
    """A denial of one kind of opacity, such as "no infiltrate", doesn't deny them all."""
    if not denial.finding:
        return [(name, phrase) for name in denied_by(denial, lexicon) for phrase in lexicon.denials_of(name)]
    if denial.region in ("heart", "mediastinum"):
        return [(name, phrase) for name in denied_by(denial, lexicon) for phrase in lexicon.denials_of(name)]
    return [subject for subject in _named(denial, lexicon) if subject[1] == denial.concept]
