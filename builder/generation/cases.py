"""From a report's statements to its case: choose a finding, omit it, and insert its denial."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ..core.cases import LOCATIONS, location_at
from ..core.facts import OTHER_SIDE
from ..core.findings import LUNG
from ..core.seeded import Draws
from ..text.implications import implied_by
from ..text.lexicon import Lexicon
from ..text.observations import Observation, Observed
from ..text.read.report import Withheld
from ..text.write.statements import Statement, as_text, false_denial
from ..text.write.templates import Templates

_OPACITY = "Lung Opacity"  # the last resort: it says least, and omitting it takes all its kinds with it
_IN_THE_LUNG = (None, "lung", "airway", "volumes")


class Texts(NamedTuple):
    """The five published fields, the template of the inserted sentence, and how plain the finding is."""

    report: str
    chosen: str
    location: str
    omitted: str
    negation: str
    template: str
    subtlety: str


class _Choice(NamedTuple):
    is_last_resort: bool
    is_subtle: bool
    finding: str
    phrase: str  # that denies what the report affirms: a mass is not denied by "no nodule"


def texts_of(
    statements: Sequence[Statement],
    findings: Sequence[str],
    report: Observed,
    templates: Templates,
    lexicon: Lexicon,
    *keys: str | int,
) -> Texts:
    """For one of `findings`: by preference a plain one, and one that leaves something. Draws depend on `keys` alone."""
    causes = [each for each in report.observations if each.explains and each.status != "absent"]
    choices = sorted(filter(None, (_choice(finding, statements, causes, lexicon) for finding in findings)))
    for _, equals in groupby(choices, key=lambda choice: choice[:2]):
        emptied = None
        for texts in _possible(statements, list(equals), templates, lexicon, keys):
            if texts.omitted:
                return texts
            emptied = emptied or texts
        if emptied:
            return emptied
    raise Withheld("no finding can be omitted and negated cleanly")


def _choice(
    finding: str, statements: Sequence[Statement], causes: Sequence[Observation], lexicon: Lexicon
) -> _Choice | None:
    """`causes` are what the report puts its shadows down to."""
    for cause in causes:
        # A shadow that may be a hernia or an effusion is not surely in the lung, nor a nodule that may be a granuloma.
        is_elsewhere = cause.region not in _IN_THE_LUNG or cause.finding not in (None, *LUNG)
        is_granuloma = "Lung Lesion" in lexicon.concepts[cause.concept].all("blocks")
        is_other = is_granuloma and finding in ("Lung Lesion", _OPACITY)
        if cause.explains == finding and finding in LUNG and (is_elsewhere or is_other):
            return None
    choices = [
        _Choice(finding == _OPACITY, each.is_subtle, finding, phrase)
        for _, each in statements
        if each.finding == finding
        and each.status == "present"
        and (phrase := lexicon.concepts[each.concept].one("denied as"))
    ]
    return min(choices, key=lambda choice: (choice.is_subtle, len(choice.phrase)), default=None)


def _possible(
    statements: Sequence[Statement],
    choices: Sequence[_Choice],
    templates: Templates,
    lexicon: Lexicon,
    keys: tuple[str | int, ...],
) -> Iterator[Texts]:
    account = [statement.observation for statement in statements]
    for _, is_subtle, finding, phrase in Draws(*keys, "finding").in_turn(choices) if choices[1:] else choices:
        if (remaining := _without(account, finding, lexicon)) is None:
            continue
        kept = [statement for statement in statements if statement.observation in remaining]
        draws = Draws(*keys, finding)
        location = draws.pick(LOCATIONS)
        at = draws.pick([at for at in range(len(kept) + 1) if location_at(at, len(kept)) == location] or [len(kept)])
        if denial := false_denial(finding, phrase, remaining, templates, draws, lexicon):
            sentence, template = denial
            negation = " ".join(filter(None, (as_text(kept[:at]), sentence, as_text(kept[at:]))))
            texts = as_text(statements), finding, location_at(at, len(kept)), as_text(kept), negation
            yield Texts(*texts, template, "subtle" if is_subtle else "plain")


def _without(account: Sequence[Observation], finding: str, lexicon: Lexicon) -> list[Observation] | None:
    """What remains when all that is said of `finding` is gone, or None if something that must stay speaks for it."""
    sides = {each.side for each in account if each.finding == finding and each.status != "absent"}
    remaining = []
    for each in account:
        concept = lexicon.concepts[each.concept]
        # The opacity beside a consolidation may be that consolidation.
        is_its_shadow = (
            finding in LUNG
            and each.finding == _OPACITY
            and "shadow" in concept.flags
            and sides != {OTHER_SIDE.get(each.side or "", "")}
        )
        is_its_shadow |= finding == "Pleural Other" and concept.region == "angle"  # blunting may be that thickening
        is_its_cause = each.explains == finding and not each.finding
        is_of_it = each.status != "absent" and (finding in implied_by(concept) or is_its_shadow or is_its_cause)
        if each.finding == finding or is_of_it:
            continue
        may_be_the_shadow = finding == _OPACITY and each.finding == "Pleural Effusion"
        if each.status != "absent" and (finding in concept.all("blocks") or may_be_the_shadow):
            return None
        remaining.append(each)
    return remaining
