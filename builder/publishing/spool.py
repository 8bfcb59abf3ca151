"""Each image in the form that is embedded, made once and kept on disk for every config that needs it."""

import hashlib
import io
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

from PIL import Image, JpegImagePlugin, PngImagePlugin

from ..core.errors import CxrAlignError, count, some, warn
from ..core.progress import bar
from ..loading.catalog import Entry
from ..loading.images import UNREADABLE, cell, opened, why_unreadable
from ..loading.options import Options

_THREADS = min(8, os.cpu_count() or 1)  # Pillow lets go of the interpreter while it decodes
_AT_ONCE = 8 * _THREADS
_ABOUT_PIXELS = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe")  # the JPEG segments that can't name a person or a path


class Spool:
    def __init__(self, file: IO[bytes], entries: Sequence[Entry], options: Options) -> None:
        self._file = file
        self._options = options
        self._places: dict[str, tuple[int, int]] = {}  # offset and length, by case id
        self.unreadable: list[str] = []
        self.digests: dict[str, str] = {}  # of the user's files, which a new Pillow doesn't change
        wanted = [(case.id, image) for case, image in entries if image]
        progress = bar("Reading", "images", total=len(wanted))
        with ThreadPoolExecutor(_THREADS) as pool, progress:
            for start in range(0, len(wanted), _AT_ONCE):
                ids, paths = zip(*wanted[start : start + _AT_ONCE], strict=True)
                for case_id, data in zip(ids, pool.map(self._read, ids, paths), strict=True):
                    if data is None:
                        self.unreadable.append(case_id)
                    else:
                        self._places[case_id] = (file.tell(), len(data))
                        file.write(data)
                    progress.update()
        if self.unreadable:
            fate = "were left out" if options.missing_images == "skip" else "have no image"
            warn(f"{count(len(self.unreadable), 'case')} with an unreadable image {fate}: {some(self.unreadable)}.")

    def length(self, entry: Entry) -> int:
        return self._places.get(entry.case.id, (0, 0))[1]

    def cell(self, entry: Entry) -> dict[str, bytes | None] | None:
        if entry.case.id not in self._places:
            return None
        offset, length = self._places[entry.case.id]
        self._file.seek(offset)
        return {"bytes": self._file.read(length), "path": None}

    def _read(self, case_id: str, path: str) -> bytes | None:
        try:
            original = Path(path).read_bytes()
            self.digests[case_id] = hashlib.sha256(original).hexdigest()
            return _embedded(path, original, self._options.image_size)
        except UNREADABLE as error:
            if self._options.missing_images == "error":
                raise CxrAlignError(why_unreadable(case_id, path, error)) from None
            return None


def _embedded(path: str, original: bytes, size: int | None) -> bytes:
    """Small images are BMP, which Parquet compresses. At full size, the file itself or else its pixels as PNG."""
    if size is None and cell(path, None)["path"] and _holds_only_pixels(path):
        return original
    image, out = opened(path, size), io.BytesIO()
    image.info = {}
    image.save(out, "BMP" if size else "PNG")
    return out.getvalue()


def _holds_only_pixels(path: str) -> bool:
    """Converters leave names, dates and paths in a file's comments and EXIF."""
    with Image.open(path) as file:
        if isinstance(file, PngImagePlugin.PngImageFile):
            return not (file.text or file.private_chunks or "exif" in file.info)
        if isinstance(file, JpegImagePlugin.JpegImageFile):
            return all(data.startswith(_ABOUT_PIXELS) for _, data in file.applist)
    return False
