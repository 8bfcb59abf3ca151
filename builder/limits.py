"""Sizes far past real use. Input beyond them is refused at once, before it can fill the memory."""

from .errors import CxrAlignError

MOST_PIXELS = 80_000_000  # ten times a MIMIC image
LARGEST_IMAGE_SIZE = 4096


def require_pixels(width: int, height: int, path: str) -> None:
    if width * height > MOST_PIXELS:
        raise CxrAlignError(
            f"{path} would take {width:,} x {height:,} pixels, over the limit of {MOST_PIXELS:,}. Shrink or crop it."
        )
