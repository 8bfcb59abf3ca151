"""The texts and facts of images that have labels and no report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from ..core.cases import Case, LabelledReport, with_facts
from ..core.progress import bar
from ..core.reports import Report
from ..core.seeded import Draws
from ..sources.label_names import ImageLabels, observed_in
from ..text.facts import facts_in
from ..text.reading import label_values
from .run import Outcome, Recipe, run_observed

_WORDINGS = range(128)  # of one combination of labels. Each is written once, which makes a large table quick
_DENIALS = range(1, 5)  # in a text. All 14 would push an inserted one past most encoders' last token
_NOTHING_KNOWN = "Chest radiograph."
_OWN_FIELDS = ("id", "image", "patient_id", "study_id", "view", "split", "columns")


def label_outcomes(recipe: Recipe, reports: Sequence[Report], labels: Mapping[str, ImageLabels]) -> Iterator[Outcome]:
    """A text affirms all that is present and denies a few findings. The facts hold all that the labels say."""
    observed = cache(lambda own: observed_in(own, recipe.lexicon))

    @cache
    def written(combination: ImageLabels, wording: int) -> Outcome:
        found, stored = observed(combination)
        key = f"{wording} {[(each.concept, each.status) for each in found.observations]}"
        draws = Draws(recipe.seed, key, "denials")
        denials = list(draws.in_turn(each for each in found.observations if each.status == "absent"))
        said = [each for each in found.observations if each.status != "absent"] + denials[: draws.pick(_DENIALS)]
        spoken = found._replace(observations=list(draws.in_turn(said)))
        case, labelled = run_observed(recipe, Report(key, ""), spoken, stored)
        labelled = labelled or LabelledReport(key, recipe.source, _NOTHING_KNOWN, label_values(stored))
        facts = facts_in(found, recipe.lexicon)
        return Outcome(with_facts(case, facts) if isinstance(case, Case) else case, with_facts(labelled, facts))

    for report in bar("Generating", "images", reports):
        case, labelled = written(labels[report.id], Draws(recipe.seed, report.id).pick(_WORDINGS))
        own = {name: getattr(report, name) for name in _OWN_FIELDS}
        case = replace(case, **own) if isinstance(case, Case) else replace(case, id=report.id)
        yield Outcome(case, labelled and replace(labelled, **own))
