"""The two changes that make a true report false: a finding denied, and a denied one affirmed."""

from collections.abc import Iterator, Sequence

from ..core.findings import CHOOSABLE
from ..core.seeded import Draws
from ..text.lexicon import Lexicon
from ..text.observations import Observation
from ..text.write.noun_phrases import named, sentence
from ..text.write.statements import false_denial
from ..text.write.templates import Templates
from .statements import Report, Statement, ruled_out, statement, voice_of

# A true finding mostly has a size or a side, so a bare one would give the false text away.
_SIZES = {"Atelectasis": "mild", "Cardiomegaly": "mild", "Edema": "mild"}
_SIZES |= dict.fromkeys(("Lung Lesion", "Pleural Effusion", "Pneumothorax"), "small")
_SIDES = ("left", "right", "left", "right", "bilateral", None)
_UNSIDED = ("Cardiomegaly", "Edema", "Enlarged Cardiomediastinum")
_ANYWHERE = (None, "chest")


class Changer:
    """It words what it adds as `reports` do, with their own statements where it can."""

    def __init__(self, reports: Sequence[Report], templates: Templates | None, lexicon: Lexicon, draws: Draws) -> None:
        said = [each for report in reports for each in report]
        self._findings = [each for each in said if each.finding]
        self._denials = [each for each in said if each.is_denial and each.denies]
        self._templates = templates or voice_of(self._denials)
        self._lexicon, self._draws = lexicon, draws

    def denying(self, report: Report) -> Iterator[Report]:
        """Each way to deny a finding, in random order. All that implies it goes. Lung Opacity comes last."""
        found = self._draws.in_turn(each for each in report if each.finding)
        for old in sorted(found, key=lambda each: each.finding == "Lung Opacity"):
            finding = str(old.finding)
            rest = [each for each in report if finding not in each.implies]
            phrase = self._lexicon.concepts[old.observations[0].concept].one("denied as")
            if phrase and (new := self._denial(finding, phrase, rest)):
                yield [new if each is old else each for each in report if each is old or each in rest]

    def affirming(self, report: Report, truth: Report, keep: Report = ()) -> Iterator[Report]:
        """Each way to affirm what `truth` denies outright, in random order. All that contradicts it goes."""
        suggested = frozenset[str]().union(*(each.suggests for each in truth))
        denials = {
            concept: each
            for each in report
            if each.is_denial and each in truth
            for concept, finding in ruled_out(each, self._lexicon).items()
            if finding not in suggested
        }
        for new in self._affirmations(denials):
            old = denials[new.observations[0].concept]
            rest = [each for each in report if not _contradicts(each, new, self._lexicon)]
            if all(each in rest for each in keep):
                yield [new if each is old else each for each in report if each is old or each in rest]

    def with_a_denial(self, report: Report) -> Report | None:
        """With one more, of a finding that the report is silent on."""
        taken = frozenset[str]().union(*(each.denies | each.suggests for each in report))
        found = [each for each in report if not each.is_denial]
        borrowed = (
            each
            for each in self._draws.in_turn(self._denials)
            if each.denies.isdisjoint(taken) and not any(_contradicts(each, other, self._lexicon) for other in found)
        )
        written = (
            self._denial(finding, self._lexicon.denials_of(finding)[0], report)
            for finding in self._draws.in_turn(finding for finding in CHOOSABLE if finding not in taken)
        )
        if (new := next(borrowed, None) or next(filter(None, written), None)) is None:
            return None
        place = self._draws.pick(range(len(report) + 1))
        return [*report[:place], new, *report[place:]]

    def _denial(self, finding: str, phrase: str, rest: Report) -> Statement | None:
        if any(finding in each.suggests for each in rest):
            return None
        beside = [observation for each in rest if not each.is_denial for observation in each.observations]
        written = false_denial(finding, phrase, beside, self._templates, self._draws, self._lexicon)
        return statement(written[0], self._lexicon) if written else None

    def _affirmations(self, concepts: dict[str, Statement]) -> Iterator[Statement]:
        """Mostly the other reports' findings first, so that false findings are as common as true ones."""
        if self._draws.pick((True, True, True, False)):
            yield from self._draws.in_turn(each for each in self._findings if each.observations[0].concept in concepts)
        for concept in self._draws.in_turn(concepts):
            finding = str(self._lexicon.concepts[concept].label)
            side = None if finding in _UNSIDED else self._draws.pick(_SIDES)
            size = self._draws.pick((_SIZES.get(finding), None))
            is_plural = side == "bilateral"
            observation = Observation(concept, finding, "present", side, size=size, is_plural=is_plural)
            if phrase := named(observation, self._lexicon):
                yield statement(sentence(phrase), self._lexicon)


def _contradicts(denial: Statement, finding: Statement, lexicon: Lexicon) -> bool:
    """A denial may name no finding. "No acute abnormality" can stand beside cardiomegaly, but not a pneumothorax."""
    if not denial.is_denial or not finding.observations:
        return False
    first, found = denial.observations[0], finding.observations[0]
    is_sweeping = not first.finding and (first.is_normality or "vague" in lexicon.concepts[first.concept].flags)
    is_excepted = "acute" in first.looks and "acute" not in lexicon.concepts[found.concept].flags
    if is_sweeping and not is_excepted and first.region in (*_ANYWHERE, found.region):
        return True
    return not denial.denies.isdisjoint(finding.implies)
