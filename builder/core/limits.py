"""Sizes far past real use. Input beyond them is refused at once, before it can fill the memory."""

from pathlib import Path

from .errors import CxrAlignError

LARGEST_FILE = 1_000_000_000  # bytes, packed or unpacked; a set made from all of MIMIC-CXR has a tenth of that
LARGEST_REPORT_FILE = 1_000_000  # bytes; a report has a few thousand
MOST_ROWS = 5_000_000
LONGEST_REPORT = 20_000  # characters
LONGEST_SENTENCE = 1_000
LONGEST_FIELD = 100_000  # characters in a field of cxr-align.json
MOST_PIXELS = 80_000_000  # ten times a MIMIC image
LARGEST_IMAGE_SIZE = 4096


def require_size(size: int, path: Path) -> None:
    if size > LARGEST_FILE:
        raise CxrAlignError(
            f"{path} holds more than {LARGEST_FILE:,} bytes, our limit for a file and for what it unpacks to. "
            "Leave out what isn't needed, such as images, or divide it."
        )


def require_pixels(width: int, height: int, path: str) -> None:
    if width * height > MOST_PIXELS:
        raise CxrAlignError(
            f"{path} would take {width:,} x {height:,} pixels, over the limit of {MOST_PIXELS:,}. Shrink or crop it."
        )
