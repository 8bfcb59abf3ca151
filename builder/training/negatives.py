"""`hard_negative`: one text that comes without facts, made false."""

import re
from collections.abc import Iterator

from ..core.errors import whole_number
from ..core.facts import Claim, Facts
from ..core.seeded import Draws
from ..core.sentences import split_sentences
from ..files.paths import PathLike
from ..text.facts import facts_in_text, family_of, finding_of
from ..text.lexicon import Lexicon, lexicon_named
from ..text.reading import read
from ..text.write.phrasings import Frame
from ..text.write.templates import Templates, templates_named

_BARE = Frame("{finding}.", "No {finding}.")
_PLAIN = re.compile(r"[A-Z\d][\w .'/-]*\.")  # no header, list or aside, which only a whole report's reading can place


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
        templates: `"standard"` (default), `"diverse"` or a file, for the new denial.
        lexicon: A file of further phrases, as for `generate`.
    """
    known, voice = lexicon_named(lexicon), templates_named("standard" if templates is None else templates)
    standardised, draws = read(text, lexicon).text, Draws("hard negative", whole_number("seed", seed), text)
    if not standardised:
        return None
    sentences = split_sentences(text)
    if not all(_PLAIN.fullmatch(each) and len(read(each, lexicon).observations) <= 1 for each in sentences):
        sentences = split_sentences(standardised)
    changed = _changed(sentences, facts_in_text(text, known), voice, known, draws)
    longest = max(changed, key=len, default=None)
    return " ".join(longest) if longest else None


def _changed(sentences: list[str], facts: Facts, voice: Templates, known: Lexicon, draws: Draws) -> Iterator[list[str]]:
    """Each way to make them false, with the denials first. Lung Opacity comes after its kinds."""
    said = [facts_in_text(sentence, known) for sentence in sentences]
    for subjects, is_affirmed in ((facts.present.keys(), False), (facts.denied, True)):
        for subject in sorted(draws.in_turn(sorted(subjects)), key=lambda each: finding_of(each) == "Lung Opacity"):
            claim, denials = Claim(subject, is_affirmed), voice.families.get(finding_of(subject))
            own = [at for at, each in enumerate(said) if subject in (each.denied if is_affirmed else each.present)]
            if not (denials and own):
                continue
            if is_affirmed:  # every denial goes that the finding would put in doubt
                beside = facts_in_text(_BARE.sentence(claim), known).absent
                gone = [at for at, each in enumerate(said) if not each.denied <= beside]
            else:  # every finding of its family goes that may be it
                gone = [at for at, each in enumerate(said) if each.present and subject not in each.absent]
            if any(finding_of(other) not in family_of(subject) for at in gone for other in said[at].present):
                continue
            before = [each for at, each in enumerate(sentences[: own[0]]) if at not in gone]
            after = [each for at, each in enumerate(sentences) if at > own[0] and at not in gone]
            if facts_in_text(" ".join([*before, _BARE.sentence(claim), *after]), known).truth(claim):
                yield [*before, _BARE._replace(denying=draws.pick(draws.pick(denials))).sentence(claim), *after]
