"""What a label's name means, as the lexicon reads it, and what an image's labels say together."""

import re
from functools import lru_cache
from typing import NamedTuple

from ..core.findings import Label, Labels
from ..files.packaged import packaged_toml
from ..files.tables.header import key
from ..text.facts import facts_in
from ..text.lexicon import Lexicon
from ..text.observations import Observation, Observed
from ..text.reading import read

_NORMAL = {key(name) for name in ("No Finding", "No Findings", "Normal", "Healthy")}
_SPECIAL = {key(name): words for name, words in packaged_toml("sources/label_tables.toml")["names"].items()}


class LabelMeaning(NamedTuple):
    finding: str | None  # CheXpert's name for it
    says: tuple[Observation, ...] = ()  # where it is positive: "A or B" leaves both uncertain
    denies: tuple[Observation, ...] = ()  # where it is negative: "A and B" then denies neither


ImageLabels = frozenset[tuple[LabelMeaning, Label]]
NO_FINDING = LabelMeaning("No Finding")


@lru_cache(1024)
def label_meaning(name: str, lexicon: Lexicon) -> LabelMeaning | None:
    """None for a name that the lexicon lacks."""
    phrase = " ".join(re.sub(r"_|(?<=[a-z])(?=[A-Z][a-z])", " ", name).replace("/", " or ").split()).rstrip(".")
    if key(phrase) in _NORMAL:
        return NO_FINDING
    words = _SPECIAL.get(key(phrase), {"says": phrase})
    if not (says := _observations(words["says"], lexicon)):
        return None
    denied = _observations(words["denies"], lexicon) if "denies" in words else says
    is_deniable = {each.status for each in denied} == {"uncertain" if len(denied) > 1 else "present"}
    findings = {each.finding for each in says}
    return LabelMeaning(
        findings.pop() if len(findings) == 1 and (is_deniable or says[0].status == "present") else None,
        says,
        tuple(each._replace(status="absent", hedge=None) for each in denied if is_deniable),
    )


def _observations(phrase: str, lexicon: Lexicon) -> tuple[Observation, ...]:
    reading = read(f"{phrase}.", lexicon)  # type: ignore[arg-type]
    if reading.unread or any(each.status == "absent" for each in reading.observations):
        return ()
    return tuple(each._replace(span=(0, 0)) for each in reading.observations)


def observed_in(labels: ImageLabels, lexicon: Lexicon) -> tuple[Observed, Labels]:
    """What is certain, and CheXpert's labels. A 0 stands only if no other label implies it or leaves it in doubt."""
    said = [
        each if label is Label.POSITIVE else each._replace(status="uncertain")
        for meaning, label in labels
        if label is not Label.NEGATIVE
        for each in meaning.says
    ]
    denials = [each for meaning, label in labels if label is Label.NEGATIVE for each in meaning.denies]
    absent = facts_in(Observed(denials, frozenset(each.concept for each in said), is_complete=False), lexicon).absent
    standing = [each for each in denials if (own := _denied_by(each, lexicon)) and own <= absent]
    stored: Labels = {}
    for meaning, label in labels:
        stands = label is not Label.NEGATIVE or all(
            each in standing or not (each.is_narrowed or _denied_by(each, lexicon)) for each in meaning.denies
        )
        if meaning.finding and stands:
            stored[meaning.finding] = max(label, stored.get(meaning.finding, label))
    if any(each.finding != "Support Devices" for each in said):
        stored.pop("No Finding", None)
    certain = {*(each for each in said if each.status == "present"), *standing}
    return Observed(sorted(certain, key=repr), is_complete=False), stored


@lru_cache(1024)
def _denied_by(denial: Observation, lexicon: Lexicon) -> frozenset[str]:
    return facts_in(Observed([denial], is_complete=False), lexicon).absent
