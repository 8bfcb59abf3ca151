"""Each image in the form that is embedded, made once and kept on disk for every config that needs it."""

import hashlib
import io
import math
import os
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import compress
from pathlib import Path
from typing import IO

from ..core.errors import CxrAlignError, count, some, warn
from ..core.progress import bar
from ..loading.catalog import Entry, ReportEntry
from ..loading.images import UNREADABLE, cell, opened, why_unreadable
from ..loading.options import ImageSize, Options
from ..loading.pictures import only_picture, open_picture, turn_of
from ..loading.rows import Item, images_of

_THREADS = min(8, os.cpu_count() or 1)  # Pillow lets go of the interpreter while it decodes
_SHARD_BYTES = 256 << 20  # of images, before compression
_SHARD_ROWS = 32

Shard = tuple[str, Sequence[Item]]  # a file's name, and its rows


class Spool:
    """Images are known by their path. `resized_as` is the file type of those that are resized."""

    def __init__(self, file: IO[bytes], entries: Iterable[Entry | ReportEntry], options: Options, resized_as: str):
        self.options = options
        self._resized_as = resized_as
        self._file, self._file_lock = file, threading.Lock()
        self._places: dict[str | None, tuple[int, int]] = {}  # offset and length
        self.digests: dict[str | None, str] = {}  # of the user's files, which a new Pillow doesn't change
        ids = {image: case.id for case, image in entries if image}
        with ThreadPoolExecutor(_THREADS) as pool:
            added = list(bar("Reading", "images", pool.map(self._add, ids, ids.values()), total=len(ids)))
        self.numbers: dict[str | None, int] = {path: number for number, path in enumerate(compress(ids, added))}
        self.unreadable = {path: case_id for path, case_id in ids.items() if path not in self.numbers}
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

    def _add(self, path: str, case_id: str) -> bool:
        """Whether it could be read."""
        try:
            original = Path(path).read_bytes()
            self.digests[path] = hashlib.sha256(original).hexdigest()
            data = _embedded(path, original, self.options.image_size, self._resized_as)
        except UNREADABLE as error:
            if self.options.missing_images == "error":
                raise CxrAlignError(why_unreadable(case_id, path, error)) from None
            return False
        with self._file_lock:
            self._places[path] = (self._file.tell(), len(data))
            self._file.write(data)
        return True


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
