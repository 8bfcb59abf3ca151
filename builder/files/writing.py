"""Writing our output so that a failed run leaves earlier output whole."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from ..core.errors import CxrAlignError


def write_files(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Put all of `contents`, by relative path, into `folder`, or none of it. Other files there stay.

    Everything is first written in full beside its place. A new folder then appears in one rename;
    in an existing one the files are renamed in order, and the old ones come back if that is interrupted.
    """
    is_new = not folder.exists()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".cxr-align-", dir=folder.parent if is_new else folder) as scratch:
            staged = Path(scratch, "new")
            for name, data in contents.items():
                (staged / name).parent.mkdir(parents=True, exist_ok=True)
                (staged / name).write_bytes(data)
            if is_new:
                staged.rename(folder)
            else:
                _swap_in(list(contents), staged, folder, backup=Path(scratch))
    except OSError as error:
        raise CxrAlignError(
            f"Can't write to {folder}: {error.strerror}. Nothing was changed. Free some space or name another place."
        ) from None


def _swap_in(names: list[str], staged: Path, folder: Path, backup: Path) -> None:
    earlier = {name: backup / str(index) for index, name in enumerate(names) if (folder / name).exists()}
    for name, copy in earlier.items():
        shutil.copy2(folder / name, copy)
    try:
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (staged / name).replace(folder / name)
    except BaseException:
        for name in names:
            if name in earlier:
                earlier[name].replace(folder / name)
            else:
                (folder / name).unlink(missing_ok=True)
        raise
