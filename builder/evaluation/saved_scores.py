"""Numbers saved batch by batch, so that an interrupted run resumes. Keys are digests: no text is kept."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import CxrAlignError

PROGRESS_FILE = ".progress-v1.sqlite"


class Progress:
    """Holds its folder against other runs until it is closed. With no folder it saves nothing."""

    def __init__(self, folder: Path | None) -> None:
        self._file = folder and folder / PROGRESS_FILE
        self._database = None
        if self._file:
            with self._explained():
                self._file.parent.mkdir(parents=True, exist_ok=True)
                self._database = sqlite3.connect(self._file, timeout=0)
                # No index: rows are only appended, so a batch costs the same however many came before.
                self._database.executescript(
                    "PRAGMA locking_mode = EXCLUSIVE; PRAGMA auto_vacuum = FULL; BEGIN EXCLUSIVE; CREATE TABLE IF NOT "
                    "EXISTS saved (shelf TEXT, key BLOB, numbers BLOB); COMMIT"
                )

    def read(self, shelf: str) -> dict[bytes, bytes]:
        if not self._database:
            return {}
        with self._explained():
            return dict(self._database.execute("SELECT key, numbers FROM saved WHERE shelf = ?", [shelf]))

    def add(self, shelf: str, numbers: Mapping[bytes, bytes]) -> None:
        if self._database:
            with self._explained(), self._database:
                rows = ((shelf, *item) for item in numbers.items())
                self._database.executemany("INSERT INTO saved VALUES (?, ?, ?)", rows)

    def forget(self, shelf: str) -> None:
        if self._database:
            with self._explained(), self._database:
                self._database.execute("DELETE FROM saved WHERE shelf = ?", [shelf])

    def close(self) -> None:
        if self._database and self._file:
            with self._explained():
                is_empty = not self._database.execute("SELECT 1 FROM saved").fetchone()
                self._database.close()
                if is_empty:
                    self._file.unlink()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            code = getattr(error, "sqlite_errorname", "")
            if code == "SQLITE_BUSY":
                raise CxrAlignError(
                    f"Another run is using {self._file}. Wait for it, or name another folder."
                ) from None
            is_damaged = code in ("SQLITE_NOTADB", "SQLITE_CORRUPT")
            remedy = "Delete it to start afresh." if is_damaged else "Free some space or name another place."
            raise CxrAlignError(f"Can't keep progress in {self._file}: {error}. {remedy}") from None
