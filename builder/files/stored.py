"""Our stored JSON, to and from the `msgspec` types that say what it holds."""

import re
from collections.abc import Container
from pathlib import Path
from typing import TypeVar

import msgspec

from ..core.errors import CxrAlignError
from .reading import read_text

Stored = TypeVar("Stored")


class _Versioned(msgspec.Struct):
    format_version: int


def json_bytes(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"


def read_json(path: Path, kind: type[Stored], versions: Container[int], remedy: str) -> Stored:
    """A file whose `format_version` is one of `versions`."""
    text = read_text(path)
    if parse_json(text, _Versioned, path, remedy).format_version not in versions:
        raise CxrAlignError(f"{path} is in a version of its format that this cxr-align can't read. Upgrade cxr-align.")
    return parse_json(text, kind, path, remedy)


def parse_json(text: str | bytes, kind: type[Stored], where: object, remedy: str) -> Stored:
    try:
        return msgspec.json.decode(text, type=kind)
    except (ValueError, RecursionError) as error:
        raise _damaged(error, where, remedy) from None


def converted(value: object, kind: type[Stored], where: object, remedy: str) -> Stored:
    """As `parse_json`, for what is parsed already."""
    try:
        return msgspec.convert(value, kind)
    except ValueError as error:
        raise _damaged(error, where, remedy) from None


def _damaged(error: Exception, where: object, remedy: str) -> CxrAlignError:
    """It says which field is wrong, and never quotes a value, which may be report text."""
    cause = str(error)
    if not isinstance(error, msgspec.ValidationError):
        cause = "It is not whole JSON, and may be cut off"
    elif not cause.startswith(("Expected", "Object missing")):
        cause = "A value is not allowed" + "".join(re.findall(r" - at `[^`]*`$", cause))
    return CxrAlignError(f"{where} is damaged. {cause}. {remedy}")
