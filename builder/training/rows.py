"""What a row of any config gives to train on: images, each with its facts, its patient and perhaps its texts."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..core.cases import LabelledReport
from ..core.errors import CxrAlignError, quoted, warn
from ..core.facts import OTHER_SIDE, Claim, Facts, parse_facts
from ..core.findings import finding_named
from ..core.splits import Patient, patient_of
from ..text.facts import facts_of, family_of, finding_of
from ..text.lexicon import Lexicon

Row = Mapping[str, Any]
PIXELS = "pixel_values"  # with the suffix of an image's column: what the model gets, for a row that was prepared
_MIRRORED = ("_present", "_absent")

# All that is read of a row.
PATIENT_COLUMNS = tuple(name + suffix for name in ("id", "source", "patient_id") for suffix in ("", *_MIRRORED))
COLUMNS = (
    *("original", "negation", "chosen", "labels", "facts", *PATIENT_COLUMNS),
    *(name + suffix for name in ("image", PIXELS, "text") for suffix in ("", *_MIRRORED)),
)


class Text(NamedTuple):
    words: str
    claims: tuple[Claim, ...] = ()
    says_more: bool = False  # than its claims. It is then known to be true only of an image that it came with.


class TextPair(NamedTuple):
    true: Text
    false: Text  # the true one again, where no false one can be made


class Example(NamedTuple):
    image: Any  # None where `pixels` stand for it
    pixels: Any
    patient: Patient | None
    facts: Facts
    report: Text | None
    texts: TextPair | None  # None where they are to be written


def examples_of(row: Row, lexicon: Lexicon) -> Iterator[Example]:
    if "text_present" in row:
        for own, other in (_MIRRORED, _MIRRORED[::-1]):
            true, false = (Text(_cell(row, "text" + suffix), says_more=True) for suffix in (own, other))
            yield Example(*_picture(row, own), _patient(row, own), Facts(), None, TextPair(true, false))
        return
    # The `text` of a row with no labels may be a negation, which is false.
    is_report = "text" in row and "labels" in row
    is_triplet = not is_report and ("negation" in row or not row.get("facts"))
    words = _cell(row, "original" if is_triplet else "text") if is_triplet or is_report else ""
    facts = _facts(row, words, lexicon)
    report, texts = _report(words, facts), None
    if is_triplet:
        texts = TextPair(report, _negation(_cell(row, "negation"), row.get("chosen") or "", facts))
    elif not (facts.present or facts.absent):
        texts = TextPair(report, report)
    yield Example(*_picture(row, ""), _patient(row, ""), facts, report if words else None, texts)


def patients_of(row: Row) -> list[Patient | None]:
    return [_patient(row, suffix) for suffix in (_MIRRORED if "id_present" in row else ("",))]


def _patient(row: Row, suffix: str) -> Patient | None:
    source = row.get("source" + suffix, row.get("source"))
    if source is None or "id" + suffix not in row or "patient_id" + suffix not in row:
        return None
    person = row["patient_id" + suffix]
    return patient_of(
        LabelledReport(str(row["id" + suffix]), source, "", {}, patient_id=str(person) if person else None)
    )


def _cell(row: Row, column: str) -> Any:
    if column not in row:
        raise CxrAlignError(
            'Collator takes rows of "reports", "triplet" and "pairs" or another mirrored config, and this one '
            f"lacks {column}. Keep all columns. Trainer drops them unless its model is with_negatives(model)."
        )
    return row[column]


def _picture(row: Row, suffix: str) -> tuple[Any, Any]:
    is_prepared = PIXELS + suffix in row
    if (picture := _cell(row, (PIXELS if is_prepared else "image") + suffix)) is None:
        raise CxrAlignError(f'Row {quoted(str(row.get("id")))} has no image. Load with missing_images="skip".')
    return (None, picture) if is_prepared else (picture, None)


def _facts(row: Row, report: str, lexicon: Lexicon) -> Facts:
    if stored := row.get("facts"):
        try:
            return parse_facts(stored)
        except (ValueError, TypeError, AttributeError):
            raise CxrAlignError(f"Row {quoted(str(row.get('id')))} has damaged facts. Load it again.") from None
    labels = {name: int(value) for name, value in (row.get("labels") or {}).items() if value in (1, -1)}
    facts = facts_of(LabelledReport("", "", report, labels), lexicon)
    if "labels" in row and not (facts.present or facts.absent):
        warn(
            "Some reports have no facts and can't be read, so they get no hard negative. If the set was generated "
            "with a lexicon, give Collator the same: lexicon=FILE."
        )
    return facts


def _report(words: str, facts: Facts) -> Text:
    found = [Claim(name, True, each.side if each.side in OTHER_SIDE else None) for name, each in facts.present.items()]
    return Text(words, (*found, *(Claim(name, False) for name in sorted(facts.denied))), says_more=True)


def _negation(words: str, chosen: str, facts: Facts) -> Text:
    """It denies the chosen finding, and keeps those of other families."""
    if (finding := finding_named(chosen)) is None:
        return Text(words, says_more=True)
    denied = [Claim(name, False) for name in facts.present if finding_of(name) == finding]
    kept = [Claim(name) for name in facts.present if finding not in family_of(name)]
    return Text(words, (*kept, *(denied if len(denied) == 1 else ())), says_more=True)
