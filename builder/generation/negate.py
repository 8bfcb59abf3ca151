"""Step 5: insert a sentence that denies the chosen finding, and is false of the image."""

from collections.abc import Sequence
from typing import NamedTuple

from ..core.cases import LOCATIONS, location_at
from ..core.findings import Status
from ..core.seeded import Draws
from ..text.denial import contradicts, overstates
from ..text.mentions import mentions
from ..text.reading import repair
from ..text.templates import Templates, filled
from ..text.vocabulary import DOUBTS, phrases_of


class Negation(NamedTuple):
    sentence: str
    place: int  # how many statements stand before it
    location: str
    template: str


def negate(
    report: Sequence[str], omitted: Sequence[str], finding: str, templates: Templates, draws: Draws
) -> Negation | None:
    """None where no template is both false of the image and at peace with what remains."""
    if (phrase := _phrase(report, finding)) is None:
        return None
    location = draws.pick(LOCATIONS)
    places = [index for index in range(len(omitted) + 1) if location_at(index, len(omitted)) == location]
    place = draws.pick(places or [len(omitted)])
    for family in draws.in_turn(templates.families[finding]):
        for template in draws.in_turn(family):
            sentence = filled(template, phrase)
            if not (contradicts(repair(sentence), omitted) or overstates(repair(sentence), omitted)):
                return Negation(sentence, place, location_at(place, len(omitted)), template)
    return None


def _phrase(report: Sequence[str], finding: str) -> str | None:
    """What the report affirms beyond doubt: a mass is not denied by "no nodule"."""
    affirmed = {
        mention.say
        for statement in report
        for mention in mentions(statement)
        if mention.finding == finding and mention.status is Status.POSITIVE and not DOUBTS.search(statement)
    }
    return next((phrase for phrase in phrases_of(finding) if phrase in affirmed), None)
