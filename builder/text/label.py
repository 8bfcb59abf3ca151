"""Step 2: label the report, and find the positive findings that can be chosen."""

from collections.abc import Sequence

from ..core.findings import CHOOSABLE, Labels, Status
from .clauses import is_abnormal
from .mentions import labels_of
from .reading import sentences_in
from .rulebook import Pattern, rules
from .sections import sections_of

_OTHER_ABNORMALITY = Pattern(rules("findings")["other_abnormalities"])


def label(report: str) -> Labels:
    """The rule labeler. An addendum has the last word on the findings that it names."""
    sections = sections_of(report)
    sentences, later = (sentences_in(report, paragraphs) for paragraphs in sections)
    labels = labels_of(sentences) | labels_of(later)
    if sentences and _is_normal(labels, sentences + later):
        labels["No Finding"] = Status.POSITIVE
    return labels


def _is_normal(labels: Labels, sentences: Sequence[str]) -> bool:
    """As in CheXpert, a device is no finding."""
    if any(labels.get(finding, Status.NEGATIVE) > Status.NEGATIVE for finding in CHOOSABLE):
        return False
    return not any(_OTHER_ABNORMALITY.search(sentence) and is_abnormal(sentence) for sentence in sentences)


def positive(labels: Labels) -> list[str]:
    return [finding for finding in CHOOSABLE if labels.get(finding) is Status.POSITIVE]
