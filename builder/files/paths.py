"""The paths that users give as arguments."""

import os
from pathlib import Path

from ..core.errors import CxrAlignError

PathLike = str | os.PathLike[str]


def as_path(name: str, value: object) -> Path:
    """The absolute path that the argument `name` gives."""
    if not isinstance(value, str | os.PathLike) or value == "":
        raise CxrAlignError(f"{name} must be a path, not {value!r}.")
    if "://" in str(value):
        raise CxrAlignError(f"{name} must be a path on this machine, not a URL. Download the files first.")
    try:
        path = Path(value).expanduser()
    except RuntimeError:
        raise CxrAlignError(f"{name} starts with a home folder that is unknown: {value}. Give the full path.") from None
    # A link to a file keeps its own name and neighbours: its target may be a nameless blob in a cache.
    return path.parent.resolve() / path.name if path.is_file() else path.resolve()


def optional_path(name: str, value: object) -> Path | None:
    return None if value is None else as_path(name, value)


def files_in(folder: Path) -> dict[str, Path]:
    """Every file below `folder`, by its relative path."""
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}
