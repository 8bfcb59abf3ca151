"""What a row is made of, and what becomes of it when an image proves unreadable."""

from collections.abc import Mapping, Sequence

from ..core.errors import CxrAlignError, count, warn
from .catalog import Entry, ReportEntry
from .images import UNREADABLE, Cell, cell, why_unreadable
from .options import ImageSize
from .pairs import Pair

Item = Entry | ReportEntry | Pair


def images_of(item: Item) -> dict[str, Entry | ReportEntry]:
    """Whose image each image column of the item's row shows."""
    return {"image_present": item.present, "image_absent": item.absent} if isinstance(item, Pair) else {"image": item}


def image_cells(item: Item, size: ImageSize | None, missing_images: str) -> dict[str, Cell | None] | None:
    """By column. An image that proves unreadable counts as missing, so under `"skip"` the row gets None."""
    cells = {column: _image(entry, size, missing_images) for column, entry in images_of(item).items()}
    return None if missing_images == "skip" and None in cells.values() else cells


def report_skipped(expected: Mapping[str, Sequence[Item]], cached: Mapping[str, int]) -> None:
    """Rows that were skipped when the cache was written are missing from every later load too."""
    for name, found in cached.items():
        if not found:
            raise CxrAlignError(f"No image of the split {name!r} is readable. `cxr-align check` lists the files.")
    if lost := sum(map(len, expected.values())) - sum(cached.values()):
        warn(f"Skipped {count(lost, 'row')} with an unreadable image. `cxr-align check` lists the files.")


def _image(entry: Entry | ReportEntry, size: ImageSize | None, missing_images: str) -> Cell | None:
    if entry.image is None:
        return None
    try:
        return cell(entry.image, size)
    except UNREADABLE as error:
        why = why_unreadable(entry.case.id, entry.image, error)
    if missing_images == "error":
        raise CxrAlignError(f'{why} Or pass missing_images="skip" or "keep".')
    warn(f"{'Skipped a row' if missing_images == 'skip' else 'Kept a row without its image'}. {why}")
    return None
