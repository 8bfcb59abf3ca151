"""Each image in the form that is embedded, made once and kept on disk for every config that needs it."""

import hashlib
import io
import math
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

from ..core.errors import CxrAlignError, count, some, warn
from ..core.progress import bar
from ..loading.catalog import Entry, ReportEntry
from ..loading.images import UNREADABLE, cell, opened, why_unreadable
from ..loading.options import ImageSize, Options
from ..loading.pictures import open_picture, turn_of
from ..loading.rows import Item, images_of
from .picture import only_picture

_THREADS = min(8, os.cpu_count() or 1)  # Pillow lets go of the interpreter while it decodes
_AT_ONCE = 8 * _THREADS
_SHARD_BYTES = 256 << 20  # of images, before compression
_SHARD_ROWS = 32

Shard = tuple[str, Sequence[Item]]  # a file's name, and its rows


class Spool:
    """Images are known by their path. `resized_as` is the file type of those that are resized."""

    def __init__(self, file: IO[bytes], entries: Iterable[Entry | ReportEntry], options: Options, resized_as: str):
        self._file = file
        self.options = options
        self._resized_as = resized_as
        self._places: dict[str | None, tuple[int, int]] = {}  # offset and length
        self.unreadable: dict[str, str] = {}  # with the id of the case
        self.digests: dict[str | None, str] = {}  # of the user's files, which a new Pillow doesn't change
        self.numbers: dict[str | None, int] = {}  # of those that were read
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
                        self.numbers[path] = len(self.numbers)
                        file.write(data)
                    progress.update()
        if lost := list(self.unreadable.values()):
            fate = "were left out" if options.missing_images == "skip" else "have no image"
            warn(f"{count(len(lost), 'case')} with an unreadable image {fate}: {some(lost)}.")

    def length(self, item: Item) -> int:
        """Of all images in its row."""
        return sum(self._places.get(entry.image, (0, 0))[1] for entry in images_of(item).values())

    def shards(self, items: Sequence[Item], enough: int) -> list[Sequence[Item]]:
        """A stream gives each worker whole files, so even a small split is cut up, into equal parts.

        There are no more than `enough`, unless their size asks for it.
        """
        size, length = sum(map(self.length, items)), len(items)
        number = min(length, max(math.ceil(size / _SHARD_BYTES), min(enough, math.ceil(length / _SHARD_ROWS))))
        return [items[length * i // number : length * (i + 1) // number] for i in range(number)]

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
            return _embedded(path, original, self.options.image_size, self._resized_as)
        except UNREADABLE as error:
            if self.options.missing_images == "error":
                raise CxrAlignError(why_unreadable(case_id, path, error)) from None
            return None


def _embedded(path: str, original: bytes, size: ImageSize | None, resized_as: str) -> bytes:
    """At full size, the file's own picture if it shows rightly with no metadata, or else its pixels as PNG."""
    if size is None and cell(path, None)["path"] and (picture := only_picture(original)):
        with open_picture(original, path) as file:
            if turn_of(file) is None:
                return picture
    image, out = opened(path, size), io.BytesIO()
    image.info = {}
    image.save(out, resized_as if size else "PNG")
    return out.getvalue()
