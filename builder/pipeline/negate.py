"""Step 5: insert a sentence that denies the chosen finding, and is false of the image."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..cases import LOCATIONS, location_at
from ..chance import shuffled
from ..findings import Status
from .language.clauses import is_abnormal
from .language.mentions import mentions
from .language.rulebook import pattern, rules
from .language.vocabulary import DOUBTS, VOCABULARY


@dataclass(frozen=True)
class Template:
    text: str
    findings: frozenset[str]
    unless: re.Pattern[str]


@dataclass(frozen=True)
class Negation:
    statements: list[str]
    location: str
    template: str


TEMPLATES = [
    Template(entry["text"], frozenset(entry.get("findings", ())), pattern(entry.get("unless", ())))
    for entry in rules("templates")["template"]
]


def negate(report: Sequence[str], omitted: Sequence[str], finding: str, seed: int, case_id: str) -> Negation | None:
    """None where no template is both false of the image and at peace with what remains."""
    phrase, templates = _phrase(report, finding), _templates(omitted, finding)
    if phrase is None or not templates:
        return None
    template = shuffled(templates, seed, case_id, "template")[0]
    location = shuffled(LOCATIONS, seed, case_id, "location")[0]
    places = [index for index in range(len(omitted) + 1) if location_at(index, len(omitted)) == location]
    index = shuffled(places or [len(omitted)], seed, case_id, "place")[0]
    sentence = template.replace("{finding}", phrase).removesuffix(".")
    return Negation([*omitted[:index], sentence, *omitted[index:]], location_at(index, len(omitted)), template)


def _phrase(report: Sequence[str], finding: str) -> str | None:
    """What the report affirms beyond doubt: a mass is not denied by "no nodule"."""
    affirmed = {
        mention.say
        for statement in report
        for mention in mentions(statement)
        if mention.finding == finding and mention.status is Status.POSITIVE and not DOUBTS.search(statement)
    }
    phrases = [*(term.say for term in VOCABULARY[finding].terms), finding.lower()]
    return next((phrase for phrase in phrases if phrase and phrase in affirmed), None)


def _templates(omitted: Sequence[str], finding: str) -> list[str]:
    own = [template for template in TEMPLATES if finding in template.findings]
    affirmed = [statement for statement in omitted if is_abnormal(statement)]
    return [
        template.text
        for template in own or [template for template in TEMPLATES if not template.findings]
        if not any(map(template.unless.search, affirmed))
    ]
