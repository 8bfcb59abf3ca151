"""What a row of any config gives to train on: images, each with a true text and a false one."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..core.errors import CxrAlignError, quoted

Row = Mapping[str, Any]
PIXELS = "pixel_values"  # with the suffix of an image's column: what the model gets, for a row that was prepared

# For each image of a row: the suffix of its columns, and the columns of its true text and its false one.
_TRIPLET = (("", "original", "negation"),)
_MIRRORED = (("_present", "text_present", "text_absent"), ("_absent", "text_absent", "text_present"))
_REPORT = (("", "text", None),)
SUFFIXES = ("", "_present", "_absent")

# All that is read of a row.
COLUMNS = (
    *("id", "original", "negation", "labels"),
    *(column + suffix for column in ("image", PIXELS, "text") for suffix in SUFFIXES),
)


class Example(NamedTuple):
    image: Any  # None where `pixels` stand for it
    pixels: Any
    true: str
    false: str | None  # None where it is still to be drawn
    is_report: bool  # whether the true text tells all that was found


def examples_of(row: Row) -> Iterator[Example]:
    # The `text` of a row with no labels may be a negation, which is false.
    layout = _MIRRORED if "text_present" in row else _REPORT if "text" in row and "labels" in row else _TRIPLET
    for suffix, true, false in layout:
        picture = PIXELS + suffix if PIXELS + suffix in row else "image" + suffix
        if lacking := [column for column in (picture, true, false) if column and column not in row]:
            raise CxrAlignError(
                'Collator takes rows of "reports", "triplet" and "pairs" or another mirrored config, and this one '
                f"lacks {', '.join(lacking)}. Under Trainer, pass with_negatives(model), or it drops these columns."
            )
        if row[picture] is None:
            raise CxrAlignError(f'Row {quoted(str(row.get("id")))} has no image. Load with missing_images="skip".')
        image, pixels = (None, row[picture]) if picture.startswith(PIXELS) else (row[picture], None)
        yield Example(image, pixels, row[true], row[false] if false else None, layout is not _MIRRORED)
