"""The hidden folders in which output is made, and clearing those that a killed run left.

A run holds its folder's lock for as long as it lives, so a lock that is free marks a leftover.
"""

import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

PREFIX = ".cxr-align-"

_LOCK, _WORK = "lock", "work"
_PATIENCE = 1  # seconds; a run that only clears up holds a lock for less


@contextmanager
def holding(scratch: Path, patience: float = _PATIENCE) -> Iterator[Path]:
    """Gives an empty folder in `scratch`, and removes both afterwards. Raises `Timeout` if another run has it."""
    scratch.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(scratch / _LOCK).acquire(patience)
    except FileNotFoundError:  # the run that had it removed it just now
        raise Timeout(str(scratch)) from None
    with lock:
        try:
            shutil.rmtree(scratch / _WORK, ignore_errors=True)
            (scratch / _WORK).mkdir()
            yield scratch / _WORK
        finally:
            shutil.rmtree(scratch / _WORK, ignore_errors=True)
            with suppress(OSError):  # the next run has moved in, or will try again
                (scratch / _LOCK).unlink()
                scratch.rmdir()


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """As `TemporaryDirectory`, but if the run is killed, the next one removes the folder."""
    clear_leftovers(parent := Path(tempfile.gettempdir()))
    with holding(parent / (PREFIX + secrets.token_hex(8))) as folder:
        folder.parent.chmod(0o700)
        yield folder


def clear_leftovers(folder: Path) -> None:
    """Those of other users may be beyond our reach."""
    with suppress(OSError):
        for scratch in list(folder.glob(PREFIX + "[0-9a-f]" * 16)):
            with suppress(OSError):  # which Timeout is
                if not scratch.is_symlink():
                    with holding(scratch, patience=0):
                        pass
