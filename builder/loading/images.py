"""Shrinking and checking image files."""

import io
import os
from pathlib import Path

from PIL import Image, ImageOps

UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


def resized(path: str, size: int, *, enlarge: bool = True) -> bytes:
    """The image with its shorter side at `size` pixels, as 8-bit BMP, which costs nothing to decode."""
    with Image.open(path) as file:
        scale = size / min(file.size) if enlarge else min(1, size / min(file.size))
        target = (round(file.width * scale), round(file.height * scale))
        reduced = file.draft(None, target)  # a JPEG then decodes at a fraction of its size
        image = _eight_bit(file).resize(target, Image.Resampling.BICUBIC, box=reduced[1] if reduced else None)
    ImageOps.exif_transpose(image, in_place=True)
    out = io.BytesIO()
    image.save(out, "BMP")
    return out.getvalue()


def is_readable(path: str) -> bool:
    """Whether the whole file decodes."""
    try:
        with Image.open(path) as image:
            image.draft(None, (1, 1))
            image.load()
    except UNREADABLE:
        return False
    return True


def is_partial_jpeg(path: str) -> bool:
    """Whether the file starts as a JPEG and stops before its end marker, as an interrupted download does."""
    with Path(path).open("rb") as file:
        start = file.read(2)
        file.seek(max(0, file.seek(0, os.SEEK_END) - 64))
        return start == b"\xff\xd8" and b"\xff\xd9" not in file.read()


def is_image(path: str) -> bool:
    """Whether the file starts as an image does. A saved login page doesn't."""
    try:
        Image.open(path).close()
    except UNREADABLE:
        return False
    return True


def _eight_bit(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # convert("L") would clip all but the darkest values to white
        image = image.convert("F")
        low, high = image.getextrema()
        assert not isinstance(low, tuple) and not isinstance(high, tuple)
        gain = 255 / ((high - low) or 1)
        return image.point(lambda value: value * gain + (0.5 - low * gain)).convert("L")
    return image.convert("L" if image.mode in ("1", "L", "LA") else "RGB")
