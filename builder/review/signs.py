"""The words by which the page knows that a sentence speaks of a finding."""

from ..core.findings import finding_named


def signs_of(chosen: str) -> list[str]:
    return [(finding_named(chosen) or chosen).lower().removeprefix("pleural ").removeprefix("lung ")]
