"""Image files as a radiologist would see them: 8 bits deep, upright, bones white."""

import io
import os
import struct
from contextlib import suppress
from pathlib import Path

from PIL import Image, PngImagePlugin

from ..core.errors import CxrAlignError, quoted
from ..core.extras import needing
from ..core.limits import require_pixels
from ..files.reading import is_web_page
from .options import ImageSize
from .pictures import (
    FORMATS,
    PathOrContent,
    eight_bit,
    is_plain,
    open_picture,
    starts_as_picture,
    turn_of,
    without_metadata,
)

UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, struct.error)
_SIDEWAYS = [Image.Transpose[name] for name in ("ROTATE_90", "ROTATE_270", "TRANSPOSE", "TRANSVERSE")]

Cell = dict[str, str | bytes | None]  # what `datasets.Image` stores


def opened(path: str, size: ImageSize | None = None, *, enlarge: bool = True) -> Image.Image:
    """The image in mode L or RGB, with its shorter side at `size` pixels. Raises one of UNREADABLE.

    Given a width and a height, it is grey, and padded with black to exactly that size.
    """
    image = _resized(path, size, enlarge)
    if not isinstance(size, tuple):
        return image
    padded = Image.new("L", size)
    padded.paste(image, ((size[0] - image.width) // 2, (size[1] - image.height) // 2))
    return padded


def _resized(path: str, size: ImageSize | None, enlarge: bool) -> Image.Image:
    if _is_dicom(path):
        require_dicom_reader(path)
        from .dicom import displayed

        image = displayed(path)
        return image.resize(_target(image.size, size, enlarge, path), Image.Resampling.BICUBIC)
    try:
        return _picture(path, path, size, enlarge)
    except CxrAlignError:
        raise
    except UNREADABLE:
        if not (bare := without_metadata(path)):
            raise
    return _picture(bare, path, size, enlarge)


def cell(path: str, size: ImageSize | None) -> Cell:
    """The path of a whole file that needs no change, else the pixels as BMP, which costs nothing to decode."""
    if size is None and _is_ready(path):
        return {"path": path, "bytes": None}
    out = io.BytesIO()
    opened(path, size).save(out, "BMP")
    return {"path": None, "bytes": out.getvalue()}


def why_unreadable(case_id: str, path: str, error: Exception) -> str:
    if cause := known_cause(path, error):
        return f"The image of case {quoted(case_id)} can't be used: {cause}"
    return (
        f"The image of case {quoted(case_id)}, {path}, is cut off or unreadable. "
        "Download it again; `cxr-align check` lists every such file."
    )


def known_cause(path: str, error: Exception) -> str | None:
    """What is wrong and what to do; None for a file that starts as an image and is damaged further on."""
    if isinstance(error, CxrAlignError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{path} can't be read: {error.strerror}. Check its permissions, and that its disk is there."
    with suppress(OSError), Path(path).open("rb") as file:
        if is_web_page(file.read(256).decode("latin-1")):
            return f"{path} is a web page, probably a login page saved in its place. Download it again."
        if not is_image(path):
            return f"{path} is unreadable: it is in none of the formats DICOM, {', '.join(FORMATS)}. Convert it to PNG."
    return None


def require_dicom_reader(path: str) -> None:
    with needing("dicom", f"{path} is DICOM, which"):
        import pydicom  # noqa: F401


def is_partial_jpeg(path: str) -> bool:
    """Whether the file starts as a JPEG and stops before its end marker, as an interrupted download does."""
    with Path(path).open("rb") as file:
        start = file.read(2)
        file.seek(max(0, file.seek(0, os.SEEK_END) - 64))
        return start == b"\xff\xd8" and b"\xff\xd9" not in file.read()


def is_image(path: str) -> bool:
    """Whether the file starts as an image does. A saved login page doesn't."""
    with suppress(OSError), Path(path).open("rb") as file:
        return _is_dicom(path) or starts_as_picture(file.read(256))
    return False


def _is_dicom(path: str) -> bool:
    with Path(path).open("rb") as file:
        start = file.read(132)
    # Old files lack the preamble, and begin with a tag of group 2 or 8.
    return start[128:] == b"DICM" or start[:2] in (b"\2\0", b"\x08\0")


def _picture(origin: PathOrContent, path: str, size: ImageSize | None, enlarge: bool) -> Image.Image:
    with open_picture(origin, path) as file:
        own, either_way = file.size, (max(size), max(size)) if isinstance(size, tuple) else size
        reduced = file.draft(None, _target(own, either_way, enlarge, path))  # a JPEG decodes at a fraction of its size
        image, turn = eight_bit(file, origin, path), turn_of(file)
        if size is not None:
            unturned = size[::-1] if isinstance(size, tuple) and turn in _SIDEWAYS else size
            target = _target(own, unturned, enlarge, path)
            image = image.resize(target, Image.Resampling.BICUBIC, box=reduced[1] if reduced else None)
        image.info.clear()  # or whoever gets it would turn it again
        return image if turn is None else image.transpose(turn)


def _target(own: tuple[int, int], size: ImageSize | None, enlarge: bool, path: str) -> tuple[int, int]:
    if size is None:
        return own
    scale = min(size[0] / own[0], size[1] / own[1]) if isinstance(size, tuple) else size / min(own)
    scale = scale if enlarge else min(1, scale)
    target = (max(1, round(own[0] * scale)), max(1, round(own[1] * scale)))
    require_pixels(*target, path)
    return target


def _is_ready(path: str) -> bool:
    """Whether `datasets` will show the file rightly by itself. Most JPEGs and PNGs tell that undecoded."""
    if _is_dicom(path):
        return False
    with suppress(*UNREADABLE), open_picture(path, path) as file:
        if not is_plain(file):
            return False
        if file.format == "PNG" and not _may_hold_late_metadata(path):
            file.verify()
            return True
        if file.format != "JPEG" or is_partial_jpeg(path):
            file.load()
        file.getexif()
        return True
    if bare := without_metadata(path):
        open_picture(bare, path).verify()  # decoding checks no sums
    return False


def _may_hold_late_metadata(path: str) -> bool:
    """Pillow meets what follows a PNG's pixels only as it decodes them."""
    data = Path(path).read_bytes()
    return len(data) > PngImagePlugin.MAX_TEXT_MEMORY or any(kind in data for kind in (b"zTXt", b"iTXt", b"eXIf"))
