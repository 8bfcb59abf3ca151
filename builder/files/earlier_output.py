"""Whether the place that a user names for output is free, or holds earlier output of ours that may give way."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ..core.errors import CxrAlignError
from .reading import read_bytes, reading
from .writing import finish_stopped_run

Found = TypeVar("Found")

_OPENING = 1024  # bytes


def own_folder(
    folder: Path,
    what: str,
    marker: str,
    recognise: Callable[[bytes], Found | None],
    ignoring: re.Pattern[str] | None = None,
) -> Found | None:
    """What `recognise` makes of the file `marker`, or None if `folder` is new or empty. Any other folder is refused.

    For a file that isn't ours, `recognise` returns something false or fails as parsing does. `what` is such as
    "a set that cxr-align made". Hidden files, and names that match `ignoring`, don't count as content.
    """
    with reading(folder):
        if not folder.exists():
            return None
        finish_stopped_run(folder)
        if folder.is_dir():
            names = (path.name for path in folder.iterdir())
            if all(name.startswith(".") or (ignoring and ignoring.fullmatch(name)) for name in names):
                return None
    data = read_bytes(folder / marker) if (folder / marker).is_file() else None
    try:
        found = None if data is None else recognise(data)
    except CxrAlignError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        found = None
    if not found:
        raise CxrAlignError(f"{folder} exists and is not {what}. Name a new or empty folder.")
    return found


def require_own_file(file: Path, what: str, recognise: Callable[[bytes], object]) -> None:
    """`file` must be new or empty, or `recognise` must know its first kilobyte."""
    with reading(file):
        if not file.exists():
            return
        if file.is_file():
            with file.open("rb") as earlier:
                if not (opening := earlier.read(_OPENING)) or recognise(opening):
                    return
    raise CxrAlignError(f"{file} exists and is not {what}. Name a new file.")
