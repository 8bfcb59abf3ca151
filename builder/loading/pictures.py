"""PNG, JPEG, TIFF and their kin, where Pillow alone would show them wrongly, refuse them or keep their metadata."""

import io
import re
import struct
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile

from ..core.errors import CxrAlignError
from ..core.limits import MOST_PIXELS, require_pixels
from .grey_levels import stretched

PathOrContent = str | bytes

# By content, whatever the name. Pillow would hand some other formats, such as EPS, to an outside program.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "JPEG2000", "PPM")

_PNG = b"\x89PNG\r\n\x1a\n"
_SHOWN_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"eXIf", b"IDAT", b"IEND")
_EXPORTED_CHUNKS = (b"IHDR", b"PLTE", b"gAMA", b"sRGB", b"pHYs", b"IDAT", b"IEND")
_JPEG_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_SCAN, _END, _NOTES = 0xDA, 0xD9, (*range(0xE0, 0xF0), 0xFE)
_COLOUR_NOTES = {b"JFIF\0": 14, b"Adobe": 12}  # with their length, which a thumbnail would add to
# Pillow keeps the high byte of 16-bit colour. Told the other byte order, it gives the low one.
_LOW_BYTES = {f"{mode};16{own}": f"{mode};16{other}" for mode in ("RGB", "RGBA") for own, other in ("BL", "LB", "NB")}
_GREY_WITH_ALPHA = "LA;16B"
_WHITE_IS_ZERO = 0
_TURNS = dict(zip((2, 4, 8, 3, 6, 5, 7), sorted(Image.Transpose), strict=True))  # by EXIF's orientation


def open_picture(origin: PathOrContent, path: str) -> ImageFile.ImageFile:
    try:
        file = Image.open(io.BytesIO(origin) if isinstance(origin, bytes) else origin, formats=FORMATS)
    except Image.DecompressionBombError:
        raise CxrAlignError(f"{path} is over the limit of {MOST_PIXELS:,} pixels. Shrink or crop it.") from None
    try:
        require_pixels(*file.size, path)
    except CxrAlignError:
        file.close()
        raise
    file.filename = ""  # given a name, Pillow maps the file, and scrambles a TIFF that lies on its side
    return file


def starts_as_picture(start: bytes) -> bool:
    Image.init()
    return any(accepts and accepts(start) for name, (_, accepts) in Image.OPEN.items() if name in FORMATS)


def without_metadata(path: str) -> bytes | None:
    """A PNG's pixels alone, since Pillow refuses notes and colour profiles that are large or damaged."""
    with Path(path).open("rb") as file:
        return _png_with(_SHOWN_CHUNKS, _PNG + file.read()) if file.read(len(_PNG)) == _PNG else None


def only_picture(data: bytes) -> bytes | None:
    """A JPEG or PNG with its pixels as they were encoded, less the names, dates and paths that converters leave in it.

    None for any other file, or one that lacks its end.
    """
    if data.startswith(_PNG):
        return kept if (kept := _png_with(_EXPORTED_CHUNKS, data))[-8:-4] == b"IEND" else None
    return _bare_jpeg(data) if data.startswith(b"\xff\xd8") else None


def _png_with(kinds: Container[bytes], data: bytes) -> bytes:
    kept, end, kind = [_PNG], len(_PNG), b""
    while (start := end) < len(data) and kind != b"IEND":
        kind, end = data[start + 4 : start + 8], start + 12 + int.from_bytes(data[start : start + 4])
        if not kind.isalnum():
            raise SyntaxError("broken PNG file")
        kept += [data[start:end]] if kind in kinds else []
    return b"".join(kept)


def _bare_jpeg(data: bytes) -> bytes | None:
    kept, end, kind = [data[:2]], 2, 0
    while marker := _JPEG_MARKER.search(data, end):
        kept += [data[end : marker.start()]] if kind == _SCAN else []
        if (kind := marker[0][1]) == _END:
            return b"".join([*kept, marker[0]])
        start = marker.end() + 2
        end = marker.end() + int.from_bytes(data[marker.end() : start])
        if kind not in _NOTES or _COLOUR_NOTES.get(data[start : start + 5]) == end - start:
            kept.append(data[marker.start() : end])
    return None


def is_plain(file: ImageFile.ImageFile) -> bool:
    """Whether Pillow shows it rightly with no help."""
    if _tiff_tag(file, ExifTags.Base.Orientation) not in (None, 1):
        return False
    return file.mode in ("L", "RGB") and not file.has_transparency_data and _raw_mode(file) not in _LOW_BYTES


def eight_bit(file: ImageFile.ImageFile, origin: PathOrContent, path: str) -> Image.Image:
    """In mode L or RGB, with what is transparent black."""
    image: Image.Image = file
    if file.mode.startswith(("I", "F")):  # convert("L") would clip all but the darkest values to white
        grey = stretched(np.asarray(file))
        is_inverted = _tiff_tag(file, ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO
        return Image.fromarray(255 - grey if is_inverted else grey)
    if (raw := _raw_mode(file)) in _LOW_BYTES:
        low, high = _read_as(_LOW_BYTES[raw], origin, path), np.asarray(file)
        colour = stretched(high[..., :3].astype(np.uint16) << 8 | low[..., :3])
        image = Image.fromarray(np.dstack([colour, high[..., 3:]]))
    elif raw == _GREY_WITH_ALPHA:
        both = _read_as("RGBA", origin, path).view(">u2")
        image = Image.fromarray(np.dstack([stretched(both[..., 0]), (both[..., 1] >> 8).astype(np.uint8)]))
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if not image.has_transparency_data:
        return image.convert(mode)
    return Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA")).convert(mode)


def turn_of(file: Image.Image) -> Image.Transpose | None:
    """What makes a loaded image upright. EXIF that can't be read says nothing."""
    with suppress(SyntaxError, ValueError, TypeError, OSError, struct.error):
        return _TURNS.get(file.getexif().get(ExifTags.Base.Orientation, 1))
    return None


def _tiff_tag(file: ImageFile.ImageFile, tag: int) -> object:
    return getattr(file, "tag_v2", {}).get(tag)


def _raw_mode(file: ImageFile.ImageFile) -> str:
    arguments = file.tile[0].args if file.tile else None
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def _read_as(raw_mode: str, origin: PathOrContent, path: str) -> NDArray[np.uint8]:
    with open_picture(origin, path) as file:
        file.tile = [
            tile._replace(args=(raw_mode, *tile.args[1:]) if isinstance(tile.args, tuple) else raw_mode)
            for tile in file.tile
        ]
        return np.asarray(file)
