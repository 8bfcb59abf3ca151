"""Fresh hard negatives: for one text, and for a batch in which counting denials gives nothing away."""

from collections.abc import Sequence
from itertools import chain

from ..core.errors import whole_number
from ..core.seeded import Draws
from ..files.paths import PathLike
from ..text.lexicon import Lexicon, lexicon_named
from ..text.reading import read
from ..text.write.templates import Templates, templates_named
from .changes import Changer
from .statements import Report, changeable, joined


def hard_negative(
    text: str, seed: int = 0, *, templates: PathLike | None = None, lexicon: PathLike | None = None
) -> str | None:
    """A text that differs from a report in one statement and is false of its image, or None if there is none.

    A finding is denied or, if the report has none that one statement can deny, a denied one is affirmed. Only where
    neither can be done do further statements go, which would contradict the new one. A report that isn't one
    statement a sentence is standardised first, as by `read`.

    Args:
        text: A report, such as the `text` of a `reports` row.
        seed: The same seed and text give the same result.
        templates: `"standard"`, `"diverse"` or a file, for the new denial. Default: the built-in set that the text's
            own denials are worded in.
        lexicon: A file of further phrases, as for `generate`.
    """
    known, voice = lexicon_named(lexicon), None if templates is None else templates_named(templates)
    is_readable = read(text, lexicon).text or (voice and voice.inputs)  # a user's templates may have unknown words
    draws = Draws("hard negative", whole_number("seed", seed), text)
    report = (is_readable and changeable(text, known, voice)) or []
    changer = Changer([report], voice, known, draws)
    changed = list(chain(changer.denying(report), changer.affirming(report, report)))
    longest = max(changed, key=len, default=None)
    return joined(longest) if longest else None


def balanced_negatives(
    reports: Sequence[Report], wholes: Sequence[Report], templates: Templates | None, lexicon: Lexicon, draws: Draws
) -> list[Report | None]:
    """As many have one denial more than their report as have one fewer. The rest are swaps, and have as many.

    Each of `reports` is its whole report or an excerpt of it.
    """
    changer = Changer(wholes, templates, lexicon, draws)
    denied = [next(changer.denying(report), None) for report in reports]
    negatives: list[Report | None] = [None] * len(reports)
    lead = 0  # how many more negatives have gained a denial than have lost one
    # Those with a finding go first, so that the normal ones know how many gains there are to make up for.
    order = sorted(draws.in_turn(range(len(reports))), key=lambda index: denied[index] is None)
    for index in order:
        report, whole, changed = reports[index], wholes[index], denied[index]
        if changed is None or (lead > 0 and denied[order[-1]] is not None):
            affirmed = next(changer.affirming(report, whole), None)
            changed, wanted = affirmed or changed, -1 if affirmed and lead > 0 else 0
        elif index != order[-1] and draws.pick((True, False)):
            wanted = 1
        else:
            new = [each for each in changed if each not in report]
            changed, wanted = next(changer.affirming(changed, whole, keep=new), changed), 0
        if changed is not None:
            negatives[index] = changed = _evened(changed, report, _denials(report) + wanted, changer, draws)
            lead += (_denials(changed) > _denials(report)) - (_denials(changed) < _denials(report))
    return negatives


def _evened(changed: Report, report: Report, wanted: int, changer: Changer, draws: Draws) -> Report:
    """With so many denials, if that can be. What makes it false stays, so the others may come and go."""
    while _denials(changed) < wanted and (longer := changer.with_a_denial(changed)):
        changed = longer
    spare = [each for each in changed if each in report and each.is_denial]
    if _denials(changed) > wanted and spare:
        dropped = draws.pick(spare)
    elif len(changed) > len(report) and (minor := [each for each in changed if not each.is_denial and each in report]):
        dropped = draws.pick(minor)  # so that its length doesn't give it away instead
    else:
        return changed
    return [each for each in changed if each is not dropped]


def _denials(report: Report) -> int:
    return sum([each.is_denial for each in report])
