"""Writing our output whole or not at all, and keeping what people made of earlier output."""

import errno
import hashlib
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from filelock import Timeout

from ..core.errors import CxrAlignError, warn
from .scratch import PREFIX, clear_leftovers, holding
from .swap import swap_in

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
        """Files or subfolders of the earlier output that must go, unless they are written anew."""
        self.stale += names

    def keep(self, names: Iterable[str], because: str) -> None:
        """Copies these files, as they are now, to a new subfolder `earlier-N`. A warning says `because`, and where."""
        place = self._unused()
        (self.staged / place).mkdir()
        for name in names:
            if (self.folder / name).is_file():
                shutil.copy2(self.folder / name, self.staged / place / name)
        self.notes.append(f"{because} It is kept in {self.folder / place}.")

    def keep_beside(self, name: str, because: str) -> None:
        """As `keep`, for a file that stands alone: labels.csv is kept as labels.earlier-N.csv."""
        file = self.folder / name
        place = self._unused(f"{file.stem}.", file.suffix)
        shutil.copy2(file, self.staged / place)
        self.notes.append(f"{because} It is kept as {self.folder / place}.")

    def _unused(self, before: str = "", after: str = "") -> str:
        names = (f"{before}earlier-{number}{after}" for number in count(1))
        return next(name for name in names if not ((self.folder / name).exists() or (self.staged / name).exists()))


@contextmanager
def replacing(folder: Path) -> Iterator[Draft]:
    """Gives a draft to fill. If the block ends well all of it takes effect, and otherwise none.

    Other runs are kept out of `folder` meanwhile. A new folder appears in one rename. If a run is killed between two
    renames in an existing one, the next run first brings the old files back.
    """
    with _explained(folder):
        clear_leftovers(folder.parent)
        is_new = not folder.exists()
        with holding(_scratch_beside(folder) if is_new else folder / f"{PREFIX}unfinished") as staged:
            yield (draft := Draft(folder, staged))
            if not is_new:
                swap_in(staged.parent, draft.stale)
            elif folder.is_dir() and any(folder.iterdir()):
                raise CxrAlignError(f"Another run has written to {folder} meanwhile. Name another folder.")
            else:
                staged.rename(folder)
    for note in draft.notes:
        warn(note)


def write_files(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Put all of `contents`, by relative path, into `folder`, or none of it."""
    with replacing(folder) as draft:
        draft.write(contents)


def write_file(file: Path, data: bytes, *, may_be_edited: bool = False) -> None:
    """Write a file that stands alone. If people edit such files, an earlier one that differs is kept beside it."""
    with _explained(file), holding(_scratch_beside(file)) as staged:
        draft = Draft(file.parent, staged)
        if may_be_edited and file.is_file() and file.read_bytes() not in (data, b""):
            draft.keep_beside(file.name, f"The earlier {file.name} differs from the new one, and may hold corrections.")
        draft.write({file.name: data})
        swap_in(staged.parent, [])
    for note in draft.notes:
        warn(note)


def _scratch_beside(target: Path) -> Path:
    """The same for every run that writes `target`, so that they meet at its lock."""
    return target.with_name(PREFIX + hashlib.sha256(target.name.encode(errors="replace")).hexdigest()[:12])


@contextmanager
def _explained(target: Path) -> Iterator[None]:
    try:
        yield
    except Timeout:
        raise CxrAlignError(f"Another run is writing to {target}. Wait for it, or name another place.") from None
    except OSError as error:
        remedy = _REMEDIES.get(error.errno or 0, "Name another place.")
        raise CxrAlignError(
            f"Can't write to {target}: {error.strerror or error}. Nothing was changed. {remedy}"
        ) from None
