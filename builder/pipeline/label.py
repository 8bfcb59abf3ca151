"""Step 2: label the report, and put its positive findings in the order in which to try them."""

from collections.abc import Sequence

from ..chance import shuffled
from ..findings import CHOOSABLE, Labels, Status
from .language.mentions import labels_of


def label(sentences: Sequence[str]) -> Labels:
    """The rule labeler. A finding that the report doesn't mention is absent."""
    return labels_of(sentences)


def candidates(labels: Labels, seed: int, case_id: str) -> list[str]:
    positive = [finding for finding in CHOOSABLE if labels.get(finding) is Status.POSITIVE]
    return shuffled(positive, seed, case_id, "finding")
