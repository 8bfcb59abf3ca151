"""The figures of a review as provenance.json keeps them, and the sentence that reports them. No id, no free text."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from ..core.errors import CxrAlignError, count
from .paths import PathLike

Interval = tuple[float, float]

_COUNTS = ("accepted", "mended", "rejected", "unreviewed")


@dataclass(frozen=True)
class Agreement:
    """How often two readers agree on whether a case is sound, among the cases that both judged."""

    cases: int
    agreed: int
    kappa: float | None  # Cohen's; None when both gave every case the same answer
    ci95: Interval | None  # of kappa; None also when they never differ, or one gave every case the same answer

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


@dataclass(frozen=True)
class ReviewRecord:
    """One review of a set. With two readers, the counts are those after their disagreements were settled."""

    accepted: int
    mended: int
    rejected: int
    unreviewed: int
    drawn_from: int  # cases
    covered: int  # those that the rate speaks for: all but the findings with no verdict
    error_rate: float  # of the set as it was before the review
    ci95: Interval
    passed_over: int = 0  # the unreviewed cases that come before a reviewed one, and so were not left out at random
    only_llm: bool = False  # drawn only from the cases in which a language model had a part
    agreement: Agreement | None = None

    @property
    def reviewed(self) -> int:
        return self.accepted + self.mended + self.rejected

    @property
    def readers(self) -> int:
        return 2 if self.agreement else 1

    @property
    def counts(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in _COUNTS}

    @property
    def sentence(self) -> str:
        """For a paper or a card: the sample, the readers, the error rate with its interval, and the agreement."""
        sample = sample_phrase(self.reviewed, self.drawn_from, self.only_llm)
        sample += f", passing over {self.passed_over:,} more" if self.passed_over else ""
        outcome = (
            f"mended {self.mended:,} and rejected {self.rejected:,}, "
            f"for an error rate before the review of {rate_phrase(self.error_rate, self.ci95)}"
        )
        if self.covered < self.drawn_from:
            outcome += f" in the {count(self.covered, 'case')} whose findings were reviewed"
        if not self.agreement:
            return f"One reader reviewed {sample}, and {outcome}."
        return f"Two readers reviewed {sample}; {self.agreement}, and the final verdicts {outcome}."

    def stored(self) -> dict[str, object]:
        """Its part of an entry of `reviews`."""
        figures = {name: value for name, value in asdict(self).items() if name not in _COUNTS}
        return {"counts": self.counts, "readers": self.readers, **figures}


def sample_phrase(reviewed: int, drawn_from: int, only_llm: bool) -> str:
    cases = count(drawn_from, "case") + (" in which a language model had a part" if only_llm else "")
    return f"all {cases}" if reviewed == drawn_from else f"a random {reviewed:,} of {cases}, stratified by finding"


def rate_phrase(rate: float, ci95: Interval) -> str:
    return "{:.1%} (95% CI {:.1%} to {:.1%})".format(rate, *ci95)


def review_records(provenance: Mapping[str, Any], path: PathLike) -> list[ReviewRecord]:
    """The reviews in the provenance read from `path`, the earliest first."""
    try:
        return [_record(entry) for entry in provenance.get("reviews", [])]
    except (KeyError, TypeError, ValueError):
        raise CxrAlignError(f"{path} is damaged: an entry of `reviews` lacks sound figures. Restore it.") from None


def _record(entry: Any) -> ReviewRecord:
    return ReviewRecord(
        **{name: _whole(entry["counts"][name]) for name in _COUNTS},
        drawn_from=_whole(entry.get("drawn_from", entry["covered"]), least=1),
        covered=_whole(entry["covered"], least=1),
        error_rate=_share(entry["error_rate"]),
        ci95=_interval(entry["ci95"]),
        passed_over=_whole(entry.get("passed_over", 0)),
        only_llm=entry.get("only_llm") is True,
        agreement=_agreement(entry["agreement"]) if entry.get("agreement") else None,
    )


def _agreement(entry: Any) -> Agreement:
    agreed, kappa, ci95 = _whole(entry["agreed"]), entry["kappa"], entry["ci95"]
    return Agreement(
        cases=_whole(entry["cases"], least=max(agreed, 1)),
        agreed=agreed,
        kappa=None if kappa is None else _share(kappa, least=-1),
        ci95=None if ci95 is None else _interval(ci95, least=-1),
    )


def _whole(value: object, least: int = 0) -> int:
    if type(value) is not int or value < least:
        raise ValueError
    return value


def _share(value: float, least: float = 0) -> float:
    if not least <= value <= 1:
        raise ValueError
    return float(value)


def _interval(ends: Any, least: float = 0) -> Interval:
    low, high = ends
    return _share(low, least), _share(high, low)
