"""Writing our output whole or not at all, and keeping what people made of earlier output."""

import errno
import hashlib
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from filelock import Timeout

from ..core.errors import CxrAlignError, warn
from .commit import NEW, REMOVED, commit, finish, is_unfinished, unused_name
from .scratch import PREFIX, clear_leftovers, holding

_REMEDIES = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT), "Free some space or name another place."),
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), "Name a place that you may write to."),
    **dict.fromkeys((errno.EEXIST, errno.ENOTDIR), "A file stands where a folder must be. Name another place."),
    errno.EISDIR: "A folder stands where a file must be. Move it, or name another place.",
}


@dataclass
class Draft:
    """The next content of a folder. Files that are neither written nor removed stay as they are."""

    folder: Path
    staged: Path  # what is put here goes to the same place in `folder`
    stale: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def write(self, contents: Mapping[str, bytes]) -> None:
        """`contents` is by relative path."""
        for name, data in contents.items():
            (self.staged / name).parent.mkdir(parents=True, exist_ok=True)
            (self.staged / name).write_bytes(data)

    def remove(self, names: Iterable[str]) -> None:
        """Files or subfolders at the top of the earlier output that must go, unless they are written anew."""
        self.stale += names

    def keep(self, names: Iterable[str], because: str) -> None:
        """Copies these files, as they are now, to a new subfolder `earlier-N`. A warning says `because`, and where."""
        place = unused_name(self.folder)
        (self.staged / place).mkdir()
        for name in names:
            if (self.folder / name).is_file():
                shutil.copy2(self.folder / name, self.staged / place / name)
        self.notes.append(f"{because} It is kept in {self.folder / place}.")


@contextmanager
def replacing(folder: Path) -> Iterator[Draft]:
    """Gives a draft to fill. If the block ends well all of it takes effect, and otherwise none.

    Other runs are kept out of `folder` meanwhile. A new folder appears in one rename.
    """
    is_new = not folder.exists()
    with _staging(folder, inside=not is_new) as work:
        finish(folder)
        (work / NEW).mkdir()
        (work / REMOVED).mkdir()
        yield (draft := Draft(folder, work / NEW))
        if not is_new:
            for name in draft.stale:
                if not (draft.staged / name).exists():
                    (work / REMOVED / name).touch()
            commit(work, folder)
        elif folder.is_dir() and any(folder.iterdir()):
            raise CxrAlignError(f"Another run has written to {folder} meanwhile. Name another folder.")
        else:
            draft.staged.rename(folder)
    for note in draft.notes:
        warn(note)


def write_files(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Put all of `contents`, by relative path, into `folder`, or none of it."""
    with replacing(folder) as draft:
        draft.write(contents)


def write_file(file: Path, data: bytes, *, may_be_edited: bool = False) -> None:
    """Write a file that stands alone. If people edit such files, an earlier one that differs is kept beside it."""
    kept = None
    with _staging(file, inside=False) as work:
        (work / NEW).write_bytes(data)
        if file.is_file():
            shutil.copymode(file, work / NEW)  # the user may have closed it to others
            if may_be_edited and file.read_bytes() not in (data, b""):
                kept = shutil.copy2(file, file.with_name(unused_name(file.parent, file)))
        (work / NEW).replace(file)
    if kept:
        warn(f"The earlier {file.name} differs from the new one, and may hold corrections. It is kept as {kept}.")


def finish_stopped_run(folder: Path) -> None:
    """So that a writer judges whole output, and not the mix that a killed run left."""
    if is_unfinished(folder):
        with _staging(folder, inside=True):
            finish(folder)


@contextmanager
def _staging(target: Path, *, inside: bool) -> Iterator[Path]:
    """Its name is the same for every run that writes `target`, so that they meet at its lock."""
    name = PREFIX + hashlib.sha256(b"" if inside else target.name.encode(errors="replace")).hexdigest()[:16]
    try:
        clear_leftovers(target.parent)
        with holding(target / name if inside else target.with_name(name)) as work:
            yield work
    except Timeout:
        raise CxrAlignError(f"Another run is writing to {target}. Wait for it, or name another place.") from None
    except OSError as error:
        remedy = _REMEDIES.get(error.errno or 0, "Name another place.")
        state = "Run the command again to finish." if is_unfinished(target) else "Nothing was changed."
        raise CxrAlignError(f"Can't write to {target}: {error.strerror or error}. {state} {remedy}") from None
