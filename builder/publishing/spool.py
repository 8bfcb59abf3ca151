"""Each image in the form that is embedded, made once and kept on disk for every config that needs it."""

import hashlib
import io
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

from PIL import Image, JpegImagePlugin, PngImagePlugin

from ..core.errors import CxrAlignError, count, some, warn
from ..core.progress import bar
from ..loading.catalog import Entry, ReportEntry
from ..loading.images import UNREADABLE, cell, opened, why_unreadable
from ..loading.options import Options
from ..loading.rows import Item, images_of

_THREADS = min(8, os.cpu_count() or 1)  # Pillow lets go of the interpreter while it decodes
_AT_ONCE = 8 * _THREADS
_ABOUT_PIXELS = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe")  # the JPEG segments that can't name a person or a path


class Spool:
    """Images are known by their path. `resized_as` is the file type of those that are resized."""

    def __init__(self, file: IO[bytes], entries: Iterable[Entry | ReportEntry], options: Options, resized_as: str):
        self._file = file
        self._options = options
        self._resized_as = resized_as
        self._places: dict[str | None, tuple[int, int]] = {}  # offset and length
        self.unreadable: dict[str, str] = {}  # with the id of the case
        self.digests: dict[str | None, str] = {}  # of the user's files, which a new Pillow doesn't change
        wanted = list({image: case.id for case, image in entries if image}.items())
        progress = bar("Reading", "images", total=len(wanted))
        with ThreadPoolExecutor(_THREADS) as pool, progress:
            for start in range(0, len(wanted), _AT_ONCE):
                paths, ids = zip(*wanted[start : start + _AT_ONCE], strict=True)
                for path, case_id, data in zip(paths, ids, pool.map(self._made, ids, paths), strict=True):
                    if data is None:
                        self.unreadable[path] = case_id
                    else:
                        self._places[path] = (file.tell(), len(data))
                        file.write(data)
                    progress.update()
        if lost := list(self.unreadable.values()):
            fate = "were left out" if options.missing_images == "skip" else "have no image"
            warn(f"{count(len(lost), 'case')} with an unreadable image {fate}: {some(lost)}.")

    def length(self, item: Item) -> int:
        """Of all images in its row."""
        return sum(self._places.get(entry.image, (0, 0))[1] for entry in images_of(item).values())

    def read(self, path: str | None) -> bytes | None:
        if path not in self._places:
            return None
        offset, length = self._places[path]
        self._file.seek(offset)
        return self._file.read(length)

    def _made(self, case_id: str, path: str) -> bytes | None:
        try:
            original = Path(path).read_bytes()
            self.digests[path] = hashlib.sha256(original).hexdigest()
            return _embedded(path, original, self._options.image_size, self._resized_as)
        except UNREADABLE as error:
            if self._options.missing_images == "error":
                raise CxrAlignError(why_unreadable(case_id, path, error)) from None
            return None


def _embedded(path: str, original: bytes, size: int | None, resized_as: str) -> bytes:
    """At full size, the file itself or else its pixels as PNG."""
    if size is None and cell(path, None)["path"] and _holds_only_pixels(path):
        return original
    image, out = opened(path, size), io.BytesIO()
    image.info = {}
    image.save(out, resized_as if size else "PNG")
    return out.getvalue()


def _holds_only_pixels(path: str) -> bool:
    """Converters leave names, dates and paths in a file's comments and EXIF."""
    with Image.open(path) as file:
        if isinstance(file, PngImagePlugin.PngImageFile):
            return not (file.text or file.private_chunks or "exif" in file.info)
        if isinstance(file, JpegImagePlugin.JpegImageFile):
            return all(data.startswith(_ABOUT_PIXELS) for _, data in file.applist)
    return False
