"""Several files replaced as one.

They are staged, and one rename of their folder commits them. After that they only have to be moved to their places.
Until the last has been, readers refuse the folder, and if the run is killed the next writer does the rest.
"""

import errno
import os
import shutil
from itertools import count
from pathlib import Path

from ..core.errors import CxrAlignError
from .paths import files_in
from .scratch import PREFIX

NEW, REMOVED = "new", "removed"  # the files to put in place; an empty file for each name that must go

_COMMITTED = f"{PREFIX}committed"


def is_unfinished(folder: Path) -> bool:
    return os.path.lexists(folder / _COMMITTED)


def require_finished(folder: Path) -> None:
    if is_unfinished(folder):
        raise CxrAlignError(
            f"{folder} may hold a mix of old and new files: a run is replacing them, or was stopped as it did. "
            "Wait for it, or run the command that writes this folder again."
        )


def commit(staged: Path, folder: Path) -> None:
    """`staged` holds the folders `NEW` and `REMOVED`. The caller holds the lock of `folder`."""
    for name, file in files_in(staged / NEW).items():
        place = folder / name
        if place.is_dir() or any(parent.is_file() for parent in place.parents):
            raise OSError(errno.EISDIR if place.is_dir() else errno.ENOTDIR, f"{name} can't be put in its place")
        if place.is_file():
            shutil.copymode(place, file)  # the user may have closed it to others
    (staged / REMOVED).touch()  # the time of the commit
    staged.rename(folder / _COMMITTED)
    finish(folder, was_stopped=False)


def finish(folder: Path, *, was_stopped: bool = True) -> None:
    """Files in subfolders go first and removals last, so a file at the top never names one that isn't there."""
    if not (committed := folder / _COMMITTED).is_dir():
        return
    new, removed = files_in(committed / NEW), files_in(committed / REMOVED)
    for name in [*sorted(new, key=lambda name: "/" not in name), *removed]:
        place = folder / name
        if was_stopped and (committed.is_symlink() or not place.parent.resolve().is_relative_to(folder.resolve())):
            raise CxrAlignError(f"{committed} leads outside {folder}. Delete it, or name another folder.")
        if was_stopped and place.is_file() and place.stat().st_mtime_ns > (committed / REMOVED).stat().st_mtime_ns:
            place.rename(place.with_name(unused_name(place.parent, place)))  # it was edited since
        if name in new:
            place.parent.mkdir(parents=True, exist_ok=True)
            new[name].replace(place)
        elif place.is_dir() and not place.is_symlink():
            shutil.rmtree(place)
        else:
            place.unlink(missing_ok=True)
    shutil.rmtree(committed)


def unused_name(folder: Path, file: Path | None = None) -> str:
    """Under which earlier output is kept: earlier-1, or for the file labels.csv, labels.earlier-1.csv."""
    names = (f"{file.stem}.earlier-{number}{file.suffix}" if file else f"earlier-{number}" for number in count(1))
    return next(name for name in names if not (folder / name).exists())
