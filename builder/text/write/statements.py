"""Observations as statements. A true denial is drawn from the same templates, in the same way, as an inserted one."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...core.seeded import Draws
from ..facts import facts_in
from ..implications import meanings
from ..lexicon import Lexicon
from ..observations import Observation, Observed
from ..read.grammar import parsed
from ..reconcile import Account, can_be_said, overstates
from .noun_phrases import named, sentence
from .templates import SLOT, Families, Templates, filled


class Statement(NamedTuple):
    text: str
    observation: Observation


def written(account: Account, templates: Templates, draws: Draws, lexicon: Lexicon) -> list[Statement]:
    """At most one for each observation: one that can't be put faithfully is left out."""
    texts: dict[Observation, str | None] = {}
    covered: set[str] = set()  # by whole sentences: "the cardiomediastinal silhouette is normal" denies two subjects
    for each in sorted(account.observations, key=lambda each: each.region == "mediastinum"):
        if each.status != "absent":
            texts[each] = (phrase := named(_plain(each), lexicon)) and sentence(phrase)
        elif each.region != "mediastinum" or covered.isdisjoint(meanings(lexicon)[each.concept].affirms):
            texts[each] = _true_denial(each, account, covered, templates, draws, lexicon)
    return list({text: Statement(text, each) for each in account.observations if (text := texts.get(each))}.values())


def false_denial(
    finding: str, phrase: str, beside: Sequence[Observation], templates: Templates, draws: Draws, lexicon: Lexicon
) -> tuple[str, str] | None:
    """A sentence that denies `finding` and nothing that stands `beside` it, and its template."""
    found = [each for each in beside if each.status != "absent"]
    for template in _in_turn(templates.families[finding], draws):
        text = filled(template, phrase)
        if SLOT in template or all(
            can_be_said(said, facts_in(Observed(found), lexicon), found, lexicon)
            and not (said.is_normality and overstates(said, found, lexicon))
            for said in parsed(text, lexicon).observations
        ):
            return text, template
    return None


def _true_denial(
    denial: Observation, account: Account, covered: set[str], templates: Templates, draws: Draws, lexicon: Lexicon
) -> str | None:
    known = meanings(lexicon)
    concept, own = lexicon.concepts[denial.concept], known[denial.concept].denies
    normal = concept.one("one side" if denial.side else "normal") if denial.is_normality else None
    phrase = None if normal and denial.region != "mediastinum" else named(_plain(denial), lexicon)
    for template in _in_turn(templates.families.get(denial.finding or "", ()), draws) if phrase else ():
        said = () if SLOT in template else parsed(template, lexicon).observations
        denied = own.union(*(known[each.concept].denies for each in said))
        # A whole sentence must make this denial, none that the report doesn't make, and none a second time.
        if SLOT in template or (
            own
            and not denial.is_narrowed
            and denied <= account.facts.denied - covered
            and all(each.finding or each.concept in [other.concept for other in account.observations] for each in said)
            and not any(overstates(each, account.observations, lexicon) for each in said)
        ):
            covered |= denied
            return filled(template, phrase or "")
    if normal:
        alike = () if denial.side else templates.calling_normal.get(denial.concept, ())
        return draws.pick(alike) if alike else sentence(normal.format(side=denial.side))
    return phrase and filled(next(_in_turn(templates.general, draws)), phrase)


def _in_turn(families: Families, draws: Draws) -> Iterator[str]:
    for family in draws.in_turn(families):
        yield from draws.in_turn(family)


def _plain(observation: Observation) -> Observation:
    """Without what the wording doesn't depend on, so that it is worked out once."""
    concept, finding, status, side, site, size, _, looks, hedge, relation, is_plural, *_ = observation
    is_plural = is_plural and status != "absent"  # the templates are in the singular
    return Observation(concept, finding, status, side, site, size, (0, 0), looks, hedge, relation, is_plural)


def as_text(statements: Sequence[Statement]) -> str:
    return " ".join([statement.text for statement in statements])
