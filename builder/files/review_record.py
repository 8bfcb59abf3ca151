"""An entry of `reviews` in provenance.json, and the sentence that reports it."""

from dataclasses import dataclass
from typing import Annotated

import msgspec

from ..core.errors import count

Whole = Annotated[int, msgspec.Meta(ge=0)]
Ratio = Annotated[float, msgspec.Meta(ge=-1, le=1)]
Interval = tuple[Ratio, Ratio]


@dataclass(frozen=True)
class Agreement:
    """How often two readers agree on whether a case is sound, among the cases that both judged."""

    cases: int
    agreed: int
    kappa: float | None  # Cohen's; None when both gave every case the same answer
    ci95: Interval | None  # of kappa; None also when they never differ, or one gave every case the same answer

    def __post_init__(self) -> None:
        if not (0 <= self.agreed <= self.cases > 0 and abs(self.kappa or 0) <= 1):
            raise ValueError("impossible figures")

    @property
    def raw(self) -> float:
        return self.agreed / self.cases

    def __str__(self) -> str:
        kappa = "undefined" if self.kappa is None else f"{self.kappa:.2f}"
        interval = ", 95% CI {:.2f} to {:.2f}".format(*self.ci95) if self.ci95 else ""
        return (
            f"they agreed on whether a case was sound in {self.agreed:,} of the {self.cases:,} that both judged "
            f"({self.raw:.1%}; Cohen's kappa {kappa}{interval})"
        )


class VerdictCounts(msgspec.Struct, frozen=True):
    accepted: Whole
    mended: Whole
    rejected: Whole
    unreviewed: Whole


class ReviewRecord(msgspec.Struct, frozen=True, kw_only=True):
    """With two readers, the counts are those after their disagreements were settled. It holds no report text."""

    set: str = ""  # the digest of the cases before the review
    verdicts: str = ""  # that of the file of verdicts
    seed: int = 0
    counts: VerdictCounts
    readers: int = 1
    drawn_from: Whole = 0  # cases; 0 where it was not recorded
    covered: Annotated[int, msgspec.Meta(ge=1)]  # the cases that the rate speaks for: not the findings with no verdict
    error_rate: Ratio  # of the set as it was before the review
    ci95: Interval
    passed_over: Whole = 0  # the unreviewed cases that come before a reviewed one, and so were not left out at random
    only_llm: bool = False  # drawn only from the cases in which a language model had a part
    agreement: Agreement | None = None
    mended: list[str] = []  # ids, as are the next two
    unchecked: list[str] = []
    failed_audit: list[str] = []
    failed_mends: str = "error"

    def __post_init__(self) -> None:
        if not (self.error_rate >= 0 and 0 <= self.ci95[0] <= self.ci95[1]):
            raise ValueError("impossible figures")

    @property
    def sentence(self) -> str:
        """For a paper or a card: the sample, the readers, the error rate with its interval, and the agreement."""
        reviewed = self.counts.accepted + self.counts.mended + self.counts.rejected
        sample = sample_phrase(reviewed, self.drawn_from or self.covered, self.only_llm)
        sample += f", passing over {self.passed_over:,} more" if self.passed_over else ""
        outcome = (
            f"mended {self.counts.mended:,} and rejected {self.counts.rejected:,}, for an error rate before the "
            f"review, weighted by each finding's share of the cases, of {rate_phrase(self.error_rate, self.ci95)}"
        )
        if self.covered < self.drawn_from:
            outcome += f" in the {count(self.covered, 'case')} whose findings were reviewed"
        if not self.agreement:
            return f"One reader reviewed {sample}, and {outcome}."
        return f"Two readers reviewed {sample}; {self.agreement}, and the final verdicts {outcome}."


def sample_phrase(reviewed: int, drawn_from: int, only_llm: bool) -> str:
    cases = count(drawn_from, "case") + (" in which a language model had a part" if only_llm else "")
    return f"all {cases}" if reviewed == drawn_from else f"a random {reviewed:,} of {cases}, stratified by finding"


def rate_phrase(rate: float, ci95: Interval) -> str:
    return "{:.1%} (95% CI {:.1%} to {:.1%})".format(rate, *ci95)


def review_record(entry: object) -> ReviewRecord | None:
    """None if its figures can't be read."""
    try:
        return msgspec.convert(entry, ReviewRecord)
    except ValueError:
        return None
