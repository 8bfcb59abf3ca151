"""The wanted files of a zip or tar archive, read in memory and within limits. Nothing is written to disk."""

import gzip
import io
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, cast

from ..core.errors import CxrAlignError
from ..core.limits import LARGEST_REPORT_FILE, require_size
from ..files.reading import reading, refuse_web_page
from .kind import File

Wanted = Callable[[str], bool]  # asked of a path with forward slashes

_INDEX_ENTRY = b"PK\1\2"
_ENCRYPTED = 1
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # zipfile unpacks the others without a bound
# RuntimeError: an unknown version of zip, or tar headers that nest without end.
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith((".zip", ".tar", ".tgz", ".tar.gz"))


def archive_files(path: Path, wanted: Wanted) -> Iterator[File]:
    """A file that is larger than a report may be is cut one byte past that limit."""
    with reading(path), path.open("rb") as file:
        start = file.peek()
        refuse_web_page(start.decode("latin-1"), path)
        try:
            if start.startswith(b"PK"):
                yield from _zip_files(path, file, wanted)
            else:
                stream = gzip.GzipFile(fileobj=file) if start.startswith(b"\x1f\x8b") else file
                yield from _tar_files(path, stream, wanted)
        except CxrAlignError:
            raise
        except _DAMAGE:
            raise CxrAlignError(
                f"{path} is cut off or damaged, or is no zip or tar.gz archive. Download or copy it again."
            ) from None


def _zip_files(path: Path, file: IO[bytes], wanted: Wanted) -> Iterator[File]:
    with zipfile.ZipFile(file) as archive:
        members = [(member, member.filename.replace("\\", "/")) for member in archive.infolist()]
        require_size(sum(member.file_size for member, name in members if wanted(name)), path)
        for member, name in members:
            if _INDEX_ENTRY in member.extra + member.comment:  # a damaged length, by which zipfile skips entries
                raise zipfile.BadZipFile
            if member.flag_bits & _ENCRYPTED or member.compress_type not in _METHODS:
                if wanted(name):
                    raise CxrAlignError(f"{path} has a password or a rare compression. Unpack it and name the folder.")
                continue
            with archive.open(member) as content:  # any file may be a report whose name is damaged, which this shows
                if wanted(name):
                    yield name, content.read(LARGEST_REPORT_FILE + 1)


def _tar_files(path: Path, stream: io.BufferedIOBase, wanted: Wanted) -> Iterator[File]:
    capped = _Capped(path, stream)
    with tarfile.open(fileobj=cast(IO[bytes], capped), mode="r:") as archive:
        while member := archive.next():
            vars(archive)["members"].clear()  # tarfile would keep every header
            if wanted(member.name) and not member.isdir():
                if not member.isfile() or not (content := archive.extractfile(member)):
                    raise CxrAlignError(f"{path}: {member.name!r} is a link. Pack the files themselves (tar -h).")
                yield member.name, content.read(min(member.size, LARGEST_REPORT_FILE) + 1)
    # tarfile takes any bad header for the end. A true end is all zeros, and only there does gzip check its sum.
    if capped.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise EOFError
    while capped.read(LARGEST_REPORT_FILE):
        pass


class _Capped:
    """A tar stream that refuses to unpack past the limits, whatever sizes its headers claim."""

    def __init__(self, path: Path, stream: io.BufferedIOBase) -> None:
        self._path, self._stream, self._position = path, stream, 0

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        if position < self._position:  # a negative size, which would go round for ever
            raise EOFError
        require_size(position, self._path)
        if position > self._position:
            self._position = self._stream.seek(position)

    def read(self, size: int) -> bytes:
        if not 0 <= size <= 2 * LARGEST_REPORT_FILE:  # with room for a buffer
            raise EOFError
        require_size(self._position, self._path)
        data = self._stream.read(size)
        self._position += len(data)
        return data
