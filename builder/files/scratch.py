"""The hidden folders in which output is made, and clearing those that a killed run left.

A run holds its folder's lock for as long as it lives, so a lock that is free marks a leftover.
"""

import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from .swap import NEW, undo_unfinished

PREFIX = ".cxr-align-"

_LOCK = "lock"
_CONTENT = re.compile(r"lock|new|old|journal|\d+")  # 0.1.0 numbered its copies of old files
_PATIENCE = 1  # seconds; a run that only clears up holds a lock for less


@contextmanager
def holding(scratch: Path) -> Iterator[Path]:
    """Gives an empty folder in `scratch`, and removes both afterwards. Raises `Timeout` if another run has it."""
    clear_leftovers(scratch.parent)
    scratch.mkdir(parents=True, exist_ok=True)
    with FileLock(scratch / _LOCK, timeout=_PATIENCE):
        try:
            _empty(scratch)
            (scratch / NEW).mkdir(parents=True)
            yield scratch / NEW
        finally:
            with suppress(OSError):  # the next run tries again
                _remove(scratch)


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """As `TemporaryDirectory`, but if the run is killed, the next one removes the folder."""
    with holding(Path(tempfile.gettempdir(), PREFIX + secrets.token_hex(8))) as folder:
        folder.parent.chmod(0o700)
        yield folder


def clear_leftovers(folder: Path) -> None:
    """Takes back what killed runs had half done in `folder`. Those of other users may be beyond our reach."""
    with suppress(OSError):
        for scratch in list(folder.glob(f"{PREFIX}*")):
            with suppress(OSError):  # which Timeout is
                if not scratch.is_symlink() and all(_CONTENT.fullmatch(path.name) for path in scratch.iterdir()):
                    with FileLock(scratch / _LOCK, timeout=0):
                        _remove(scratch)


def _empty(scratch: Path) -> None:
    undo_unfinished(scratch)
    for path in list(scratch.iterdir()):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif path.name != _LOCK:
            path.unlink()


def _remove(scratch: Path) -> None:
    _empty(scratch)
    shutil.rmtree(scratch, ignore_errors=True)
