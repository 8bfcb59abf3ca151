"""From a report's observations to its case: choose a finding, omit it, and insert its denial."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..core.cases import LOCATIONS, location_at
from ..core.seeded import Draws
from ..text.implications import ANY_OPACITY, can_meet, without
from ..text.lexicon import Lexicon
from ..text.observations import Observation
from ..text.read.report import Withheld
from ..text.write.statements import Statement, as_text, false_denial
from ..text.write.templates import Templates

_LAST_RESORT = "Lung Opacity"  # it says least, and omitting it takes all its kinds with it


class Texts(NamedTuple):
    """The five published fields, and the template of the inserted sentence."""

    report: str
    chosen: str
    location: str
    omitted: str
    negation: str
    template: str


def texts_of(
    statements: Sequence[Statement],
    findings: Sequence[str],
    templates: Templates,
    lexicon: Lexicon,
    *keys: str | int,
) -> Texts:
    """For one of `findings`, by preference one that leaves something. The choices depend on `keys` alone."""
    others = [finding for finding in findings if finding != _LAST_RESORT]
    for choices in (others, [finding for finding in findings if finding == _LAST_RESORT]):
        emptied = None
        for texts in _possible(statements, choices, templates, lexicon, keys):
            if texts.omitted:
                return texts
            emptied = emptied or texts
        if emptied:
            return emptied
    raise Withheld("no finding can be omitted and negated cleanly")


def _possible(
    statements: Sequence[Statement],
    findings: Sequence[str],
    templates: Templates,
    lexicon: Lexicon,
    keys: tuple[str | int, ...],
) -> Iterator[Texts]:
    account = [statement.observation for statement in statements]
    for finding in Draws(*keys, "finding").in_turn(findings) if len(findings) > 1 else findings:
        phrase = _phrase_of(finding, account, lexicon)
        remaining = without(account, finding, lexicon) if phrase else None
        if phrase is None or remaining is None:
            continue
        kept = [statement for statement in statements if statement.observation in remaining]
        draws = Draws(*keys, finding)
        location = draws.pick(LOCATIONS)
        at = draws.pick([at for at in range(len(kept) + 1) if location_at(at, len(kept)) == location] or [len(kept)])
        if denial := false_denial(finding, phrase, remaining, templates, draws, lexicon):
            sentence, template = denial
            negation = " ".join(filter(None, (as_text(kept[:at]), sentence, as_text(kept[at:]))))
            yield Texts(as_text(statements), finding, location_at(at, len(kept)), as_text(kept), negation, template)


def _phrase_of(finding: str, account: Sequence[Observation], lexicon: Lexicon) -> str | None:
    """What the report affirms, and doesn't go on to doubt. A mass is not denied by "no nodule"."""
    phrases = [
        phrase
        for index, each in enumerate(account)
        if each.finding == finding
        and each.status == "present"
        and (phrase := lexicon.concepts[each.concept].one("denied as"))
        and (each.concept != ANY_OPACITY or each.side or each.site or each.looks)  # a bare "density" may be anywhere
        and not any(_doubts(later, each) for later in account[index + 1 :])
    ]
    return min(phrases, key=len, default=None)


def _doubts(later: Observation, each: Observation) -> bool:
    is_another = later.side is not None and later.side != each.side
    return later.status == "uncertain" and later.concept == each.concept and can_meet(later, each) and not is_another
