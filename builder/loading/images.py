"""Image files as a radiologist would see them: 8 bits deep, upright, bones white."""

import io
import os
from pathlib import Path

from PIL import Image, ImageOps

from ..core.cases import DICOM_EXTENSIONS
from ..core.errors import CxrAlignError, quoted
from ..core.extras import needing
from ..core.limits import require_pixels

UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError)

Cell = dict[str, str | bytes | None]  # what `datasets.Image` stores

# By content, whatever the name. Pillow would hand some other formats, such as EPS, to an outside program.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "JPEG2000", "PPM")


def opened(path: str, size: int | None = None, *, enlarge: bool = True) -> Image.Image:
    """The image in mode L or RGB, with its shorter side at `size` pixels. Raises one of UNREADABLE."""
    with _file(path) as file:
        if size is None:
            return _upright(_eight_bit(file))
        scale = size / min(file.size) if enlarge else min(1, size / min(file.size))
        target = (round(file.width * scale), round(file.height * scale))
        require_pixels(*target, path)
        reduced = file.draft(None, target)  # a JPEG then decodes at a fraction of its size
        return _upright(_eight_bit(file).resize(target, Image.Resampling.BICUBIC, box=reduced[1] if reduced else None))


def cell(path: str, size: int | None) -> Cell:
    """The path of a whole file that needs no change, else the pixels as BMP, which costs nothing to decode."""
    if size is None and _is_ready(path):
        return {"path": path, "bytes": None}
    out = io.BytesIO()
    opened(path, size).save(out, "BMP")
    return {"path": None, "bytes": out.getvalue()}


def why_unreadable(case_id: str, path: str, error: Exception) -> str:
    if isinstance(error, CxrAlignError):
        return f"The image of case {quoted(case_id)} can't be used: {error}"
    return (
        f"The image of case {quoted(case_id)}, {path}, is cut off or unreadable. "
        "Download it again; `cxr-align check` lists every such file."
    )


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
    try:
        if not _is_dicom(path):
            _file(path).close()
    except UNREADABLE:
        return False
    return True


def _is_dicom(path: str) -> bool:
    with Path(path).open("rb") as file:
        start = file.read(132)
    # Old files lack the preamble, and begin with a tag of group 2 or 8.
    return start[128:] == b"DICM" or (start[:2] in (b"\2\0", b"\x08\0") and path.lower().endswith(DICOM_EXTENSIONS))


def _file(path: str) -> Image.Image:
    if _is_dicom(path):
        require_dicom_reader(path)
        from .dicom import displayed

        return displayed(path)
    file = Image.open(path, formats=_FORMATS)
    try:
        require_pixels(*file.size, path)
    except CxrAlignError:
        file.close()
        raise
    return file


def _is_ready(path: str) -> bool:
    """Whether plain Pillow shows the file rightly. One that is cut off raises; JPEG and PNG show that undecoded."""
    if _is_dicom(path):
        return False
    with _file(path) as file:
        if file.mode not in ("L", "RGB") or file.has_transparency_data:
            return False
        if file.format == "PNG":
            file.verify()
        elif file.format != "JPEG" or is_partial_jpeg(path):
            file.load()
    return True


def _upright(image: Image.Image) -> Image.Image:
    ImageOps.exif_transpose(image, in_place=True)
    return image


def _eight_bit(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # convert("L") would clip all but the darkest values to white
        image = image.convert("F")
        low, high = image.getextrema()
        assert not isinstance(low, tuple) and not isinstance(high, tuple)
        gain = 255 / ((high - low) or 1)
        return image.point(lambda value: value * gain + (0.5 - low * gain)).convert("L")
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if not image.has_transparency_data:
        return image.convert(mode)
    on_black = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA")).convert(mode)
    on_black.info["exif"] = image.getexif().tobytes()
    return on_black
