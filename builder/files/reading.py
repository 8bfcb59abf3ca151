"""Reading a user's file as bytes or text, and its digest."""

import gzip
import hashlib
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bs4 import UnicodeDammit

from ..core.errors import CxrAlignError
from ..core.limits import LARGEST_FILE, require_size
from .commit import require_finished
from .paths import PathLike

_WEB_PAGE = re.compile(r"\s*+(<!--|<\?xml[^>]*>\s*<!doctype html|<!doctype html|<html|<head|<body)", re.IGNORECASE)


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Says why `path` can't be read, where the system refuses."""
    try:
        yield
    except FileNotFoundError:
        raise CxrAlignError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise CxrAlignError(f"{path} can't be read: {error.strerror}. Name a file that you may read.") from None


@contextmanager
def within_memory(what: object) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise CxrAlignError(
            f"There is not enough memory for {what}. Leave out what isn't needed, divide it, or allow more memory."
        ) from None


def read_bytes(path: Path) -> bytes:
    require_finished(path.parent)
    with reading(path):
        if path.exists() and not (path.is_file() or path.is_dir()):  # it could be endless, and is read only once
            raise CxrAlignError(f"{path} is a pipe or a device. Save its content as a file, and name that.")
        require_size(path.stat().st_size, path)
        return path.read_bytes()


def digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def file_digests(*paths: Path) -> dict[str, str]:
    """By file name, as provenance.json records its inputs."""
    digests = {}
    for path in paths:
        with reading(path), path.open("rb") as file:
            digests[path.name] = f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
    return digests


def read_text(path: Path) -> str:
    """The text of a downloaded or hand-saved file, gzipped or not."""
    data = read_bytes(path)
    if data.startswith(b"\x1f\x8b"):
        try:
            require_size(gzip.GzipFile(fileobj=io.BytesIO(data)).seek(LARGEST_FILE + 1), path)
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read()
        except (EOFError, OSError, zlib.error):
            raise CxrAlignError(f"{path} is cut off or damaged. Delete it and download it again.") from None
    text = decoded(data, path)
    if not text or text.isspace():
        raise CxrAlignError(f"{path} is empty. Download or save it again.")
    return text


def decoded(data: bytes, where: PathLike) -> str:
    """The text in a file's bytes."""
    # By its byte-order mark, else the first of these that fits. A statistical guess can misread valid UTF-8.
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup if data else ""
    if text is None:  # its last resort takes any bytes, and it swallows every error
        raise MemoryError
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise CxrAlignError(
            f"{where} is not text in UTF-8, UTF-16 or Windows-1252: line {line:,} holds a NUL character. "
            "Save it as UTF-8 text, with no such character."
        )
    refuse_web_page(text, where)
    return text


def is_web_page(text: str) -> bool:
    return _WEB_PAGE.match(text) is not None


def refuse_web_page(text: str, where: PathLike) -> None:
    if is_web_page(text):
        raise CxrAlignError(
            f"{where} is an HTML page, probably PhysioNet's login page saved in place of the file. "
            "Delete it and download it again with `wget --user NAME --ask-password URL`, or from a logged-in browser."
        )
