"""The true and the false text for each image of a batch, and what they claim."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..core.errors import warn
from ..core.seeded import Draws
from ..text.lexicon import Lexicon
from ..text.write.templates import Templates
from .negatives import balanced_negatives
from .rows import Example
from .statements import Report, changeable, joined, ruled_out, statements_of


class Texts(NamedTuple):
    true: str
    false: str  # the true one again, where no false one can be made
    said: Report  # by the true text
    said_falsely: Report
    known: Report  # of the image, which is more than is said if the true text is an excerpt


@dataclass(frozen=True)
class TextMaker:
    templates: Templates | None
    lexicon: Lexicon
    max_statements: int | None

    def texts(self, examples: Sequence[Example], draws: Draws) -> list[Texts]:
        fresh = iter(self._drawn([example.true for example in examples if example.false is None], draws))
        return [next(fresh) if each.false is None else self._given(each.true, each.false) for each in examples]

    def _given(self, true: str, false: str) -> Texts:
        said, said_falsely = (statements_of(text, self.lexicon, self.templates) for text in (true, false))
        return Texts(true, false, said, said_falsely, said)

    def _drawn(self, texts: list[str], draws: Draws) -> list[Texts]:
        read = [changeable(text, self.lexicon, self.templates) for text in texts]
        if None in read:
            warn(
                "Some reports can't be read, so they get no hard negative. If the set was generated with a file of "
                "templates or a lexicon, give Collator the same: templates=FILE, lexicon=FILE."
            )
        reports = [report or [] for report in read]
        shown = [self._excerpt(report, draws) for report in reports]
        negatives = balanced_negatives(shown, reports, self.templates, self.lexicon, draws)
        return [
            Texts(joined(true), joined(false or true), true, false or true, report)
            if report
            else self._given(text, text)
            for text, report, true, false in zip(texts, reports, shown, negatives, strict=True)
        ]

    def _excerpt(self, report: Report, draws: Draws) -> Report:
        """It holds a finding if the report has one, or else a denial that can be turned."""
        if self.max_statements is None or not report:
            return report
        findings = [each for each in report if each.finding]
        first = draws.pick(findings or [each for each in report if ruled_out(each, self.lexicon)] or report)
        others = list(draws.in_turn(each for each in report if each is not first))
        return list(draws.in_turn([first, *others[: draws.pick(range(self.max_statements))]]))
