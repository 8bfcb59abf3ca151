"""Several files replaced as one: each by a rename, with a journal by which a swap that broke off is taken back."""

import json
import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

NEW = "new"
_JOURNAL = "journal"
_OLD = "old"

_Mark = list[int] | None  # a file's size and time; None where there is no file


def files_in(folder: Path) -> dict[str, Path]:
    """Every file below `folder`, by its relative path."""
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}


def swap_in(scratch: Path, stale: Collection[str]) -> None:
    """Move the files below `scratch / NEW` into the folder that holds `scratch`, and remove `stale` from there.

    Files in subfolders go first and removals last, so a file at the top never names one that isn't there.
    """
    staged, folder = scratch / NEW, scratch.parent
    names = sorted(files_in(staged), key=lambda name: "/" not in name)
    marks = {name: _mark(staged / name) for name in names} | {name: None for name in stale if name not in names}
    (scratch / _OLD).mkdir()
    for index, name in enumerate(marks):
        if marks[name] and (folder / name).is_file():
            shutil.copymode(folder / name, staged / name)  # the user may have closed it to others
            _second_name(folder / name, scratch / _OLD / str(index))
    (scratch / _JOURNAL).write_text(json.dumps(marks))
    try:
        for index, name in enumerate(marks):
            if marks[name]:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (staged / name).replace(folder / name)
            elif os.path.lexists(folder / name):
                (folder / name).replace(scratch / _OLD / str(index))
    except BaseException:
        _undo(scratch, marks)
        raise
    (scratch / _JOURNAL).unlink()


def undo_unfinished(scratch: Path) -> None:
    """If a swap from `scratch` broke off, bring the old files back."""
    try:
        marks = dict(json.loads((scratch / _JOURNAL).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):  # no swap began before its journal was whole
        return
    folder = scratch.parent.resolve()
    is_inside = all((folder / name).parent.resolve().is_relative_to(folder) for name in marks)
    is_done = not any(os.path.lexists((scratch / NEW if mark else folder) / name) for name, mark in marks.items())
    if is_inside and not is_done:
        _undo(scratch, marks)
    (scratch / _JOURNAL).unlink()


def _undo(scratch: Path, marks: dict[str, _Mark]) -> None:
    """Leaves alone a file that was not yet replaced, and one that has been edited since."""
    for index, (name, mark) in reversed(list(enumerate(marks.items()))):
        path, old = scratch.parent / name, scratch / _OLD / str(index)
        if _mark(path) == mark and not os.path.lexists(scratch / NEW / name):
            if os.path.lexists(old):
                old.replace(path)
            elif mark:
                path.unlink()
        with suppress(OSError):
            os.removedirs(path.parent)  # those that are empty now


def _mark(path: Path) -> _Mark:
    if not os.path.lexists(path):
        return None
    status = path.lstat()
    return [status.st_size, status.st_mtime_ns]


def _second_name(file: Path, name: Path) -> None:
    try:
        os.link(file, name, follow_symlinks=False)
    except (OSError, NotImplementedError):  # a file system without links
        shutil.copy2(file, name, follow_symlinks=False)
