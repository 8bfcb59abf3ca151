"""PNG, JPEG, TIFF and their kin, where Pillow alone would show them wrongly or refuse a whole file."""

import io
import struct
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, PngImagePlugin

from ..core.errors import CxrAlignError
from ..core.limits import MOST_PIXELS, require_pixels
from .grey_levels import stretched

Origin = str | bytes  # a path, or the content

# By content, whatever the name. Pillow would hand some other formats, such as EPS, to an outside program.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "JPEG2000", "PPM")

_PNG = b"\x89PNG\r\n\x1a\n"
_SHOWN_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"eXIf", b"IDAT", b"IEND")
# Pillow keeps the high byte of 16-bit colour. Told the other byte order, it gives the low one.
_LOW_BYTES = {f"{mode};16{own}": f"{mode};16{other}" for mode in ("RGB", "RGBA") for own, other in ("BL", "LB", "NB")}
_GREY_WITH_ALPHA = "LA;16B"
_WHITE_IS_ZERO = 0
_TURNS = dict(zip((2, 4, 8, 3, 6, 5, 7), sorted(Image.Transpose), strict=True))  # by EXIF's orientation


def open_picture(origin: Origin, path: str) -> ImageFile.ImageFile:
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
        if file.read(len(_PNG)) != _PNG:
            return None
        chunks, kept = PngImagePlugin.ChunkStream(file), [_PNG]
        while file.peek(1) and not kept[-1].startswith(b"IEND", 4):
            kind, start, length = chunks.read()
            if kind in _SHOWN_CHUNKS:
                file.seek(start - 8)
                kept.append(file.read(min(length, Path(path).stat().st_size) + 12))
            file.seek(start + length + 4)
    return b"".join(kept)


def is_plain(file: ImageFile.ImageFile) -> bool:
    """Whether Pillow shows it rightly with no help."""
    if _tiff_tag(file, ExifTags.Base.Orientation) not in (None, 1):
        return False
    return file.mode in ("L", "RGB") and not file.has_transparency_data and _raw_mode(file) not in _LOW_BYTES


def eight_bit(file: ImageFile.ImageFile, origin: Origin, path: str) -> Image.Image:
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


def _read_as(raw_mode: str, origin: Origin, path: str) -> NDArray[np.uint8]:
    with open_picture(origin, path) as file:
        file.tile = [
            tile._replace(args=(raw_mode, *tile.args[1:]) if isinstance(tile.args, tuple) else raw_mode)
            for tile in file.tile
        ]
        return np.asarray(file)
