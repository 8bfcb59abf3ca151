"""Observations as statements. A true denial is drawn from the same templates, in the same way, as an inserted one."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...core.findings import CHOOSABLE
from ...core.seeded import Draws
from ..implications import denied_by, overstates, suggested_by
from ..lexicon import Lexicon
from ..observations import Observation
from ..read.grammar import parsed
from ..read.report import Withheld
from .noun_phrases import named, sentence
from .templates import SLOT, Families, Templates, filled

_BY_SIZE = ("heart", "mediastinum")  # regions with one finding, which any denial of theirs denies whole


class Statement(NamedTuple):
    text: str
    observation: Observation
    template: str | None = None


def written(account: Sequence[Observation], templates: Templates, draws: Draws, lexicon: Lexicon) -> list[Statement]:
    """One statement for each observation. Only "the cardiomediastinal silhouette is normal" says two."""
    unsaid = {each.concept for each in account if each.status == "absent" and not each.is_narrowed}
    statements: list[Statement | None] = [None] * len(account)
    # The heart's templates may speak for the mediastinum too, so it goes last.
    for index in sorted(range(len(account)), key=lambda index: account[index].region == "mediastinum"):
        each = account[index]
        if each.status != "absent":
            phrase = named(_plain(each), lexicon)
            statements[index] = Statement(sentence(phrase), each) if phrase else None
        elif each.is_narrowed or each.concept in unsaid:
            statements[index] = _true_denial(each, account, unsaid, templates, draws, lexicon)
        else:
            continue
        if statements[index] is None and each.finding in CHOOSABLE:
            raise Withheld("a finding can't be restated faithfully")
    return list({each.text: each for each in statements if each}.values())


def false_denial(
    finding: str, phrase: str, beside: Sequence[Observation], templates: Templates, draws: Draws, lexicon: Lexicon
) -> tuple[str, str] | None:
    """A sentence that denies `finding` and nothing that stands `beside` it, and its template."""
    found = [each for each in beside if each.status != "absent"]
    suggested = frozenset[str]().union(*(suggested_by(lexicon.concepts[each.concept]) for each in found))
    for template in _in_turn(templates.families[finding], draws):
        text = filled(template, phrase)
        if SLOT in template or not any(
            denied_by(said, lexicon) & suggested or (said.is_normality and overstates(said, found, lexicon))
            for said in parsed(text, lexicon).observations
        ):
            return text, template
    return None


def _true_denial(
    denial: Observation,
    account: Sequence[Observation],
    unsaid: set[str],
    templates: Templates,
    draws: Draws,
    lexicon: Lexicon,
) -> Statement | None:
    concept = lexicon.concepts[denial.concept]
    normal = concept.one("one side" if denial.side else "normal") if denial.is_normality else None
    phrase = None if normal and denial.region != "mediastinum" else named(_plain(denial), lexicon)
    for template in _in_turn(templates.families.get(denial.finding or "", ()), draws) if phrase else ():
        said = () if SLOT in template else parsed(template, lexicon).observations
        covered = {each.concept for each in account if _is_said(each, said, lexicon)}
        if SLOT in template or (covered <= unsaid and _says_no_more(said, denial, account, lexicon)):
            unsaid.difference_update(covered)
            return Statement(filled(template, phrase or ""), denial, template)
    if normal:
        alike = () if denial.side else templates.calling_normal.get(denial.concept, ())
        return Statement(draws.pick(alike) if alike else sentence(normal.format(side=denial.side)), denial)
    if phrase is None:
        return None
    template = next(_in_turn(templates.general, draws))
    return Statement(filled(template, phrase), denial, template)


def _says_no_more(
    said: Sequence[Observation], denial: Observation, account: Sequence[Observation], lexicon: Lexicon
) -> bool:
    """Whether a whole sentence among the templates makes this denial, and none that the report doesn't make."""
    outright = [each for each in account if each.status == "absent" and not each.is_narrowed]
    outright = [each for each in outright if each.region != "heart" or not lexicon.concepts[each.concept].one("normal")]
    return (
        not denial.is_narrowed
        and (denial.region in _BY_SIZE or denial.concept in lexicon.denials_of(denial.finding or ""))
        and denial.finding in _denied(said, lexicon)
        and _denied(said, lexicon) <= _denied(outright, lexicon)
        and all(each.finding or each.concept in [other.concept for other in outright] for each in said)
        and not any(overstates(each, account, lexicon) for each in said)
    )


def _is_said(denial: Observation, said: Sequence[Observation], lexicon: Lexicon) -> bool:
    return denial.region in _BY_SIZE and denial.finding in _denied(said, lexicon)


def _denied(denials: Sequence[Observation], lexicon: Lexicon) -> frozenset[str]:
    return frozenset[str]().union(*(denied_by(each, lexicon) for each in denials))


def _in_turn(families: Families, draws: Draws) -> Iterator[str]:
    for family in draws.in_turn(families):
        yield from draws.in_turn(family)


def _plain(observation: Observation) -> Observation:
    """Without what the wording doesn't depend on, so that it is worked out once."""
    concept, finding, status, side, site, size, _, looks, hedge, relation, is_plural, *_ = observation
    return Observation(concept, finding, status, side, site, size, (0, 0), looks, hedge, relation, is_plural)


def as_text(statements: Sequence[Statement]) -> str:
    return " ".join([statement.text for statement in statements])
