"""Replies to many questions: each distinct one asked once, side by side, and stored as it comes if it is usable."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ...core.errors import CxrAlignError
from ...core.progress import bar
from .questions import Question
from .server import Reply, Server

FORMAT_VERSION = 1
_APPLICATION_ID = 0x43585241  # "CXRA", by which SQLite marks whose file it is
_SECONDS_TO_WAIT = 60  # for another run that is writing to the same file
_JSON_TYPES = {"object": dict, "array": list, "string": str, "boolean": bool, "integer": int}


def default_cache(server: Server) -> Path:
    """A file for each address, since two servers may give two models one name."""
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return root / "cxr-align" / f"llm-{_digest(server.url, server.model)[:16]}.sqlite"


class Answers:
    """With no `cache`, nothing is stored. `asked` and `reused` count distinct questions."""

    def __init__(self, server: Server, cache: Path | None) -> None:
        self.server, self.cache = server, cache
        self.asked = self.reused = 0
        with self._database():  # so that a wrong file is refused before the work starts
            pass

    def to(self, questions: Iterable[Question], doing: str) -> dict[Question, Reply | None]:
        keys = {question: _digest(self.server.model, question) for question in questions}
        with self._database() as database:
            replies = {question: _stored(database, key, question) for question, key in keys.items()}
            missing = [question for question, reply in replies.items() if reply is None]
            self.asked, self.reused = self.asked + len(missing), self.reused + len(keys) - len(missing)
            coming = self.server.side_by_side(self.server.ask, missing)
            for question, reply in bar(doing, "questions", coming, total=len(missing)):
                earlier = _stored(database, keys[question], question)  # another run's, if that came first
                if reply and not earlier and _is_usable(reply, question):
                    database.execute("INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", (keys[question], *reply))
                replies[question] = earlier or reply
        return replies

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            if self.cache and not self.cache.exists():
                self.cache.parent.mkdir(parents=True, exist_ok=True)
                self.cache.touch(0o600)
            with closing(sqlite3.connect(self.cache or ":memory:", _SECONDS_TO_WAIT, isolation_level=None)) as database:
                _prepare(database)
                yield database
        except (sqlite3.Error, OSError) as error:
            raise CxrAlignError(
                f"{self.cache} can't hold the model's answers ({error}). Name another file with --llm-cache."
            ) from None


def _prepare(database: sqlite3.Connection) -> None:
    database.execute("BEGIN IMMEDIATE")
    if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
        database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        database.execute("CREATE TABLE replies (question TEXT PRIMARY KEY, text TEXT, is_cut_off INTEGER)")
    database.execute("COMMIT")
    marks = database.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
    if marks != (_APPLICATION_ID, FORMAT_VERSION):
        raise sqlite3.DatabaseError("another program or a newer cxr-align wrote it")


def _stored(database: sqlite3.Connection, key: str, question: Question) -> Reply | None:
    """Version 0.2.0 also stored failures."""
    rows = database.execute("SELECT text, is_cut_off FROM replies WHERE question = ?", (key,)).fetchall()
    return next((reply for text, cut in rows if _is_usable(reply := Reply(text, bool(cut)), question)), None)


def _is_usable(reply: Reply, question: Question) -> bool:
    schema = json.loads(question)["response_format"]["json_schema"]["schema"]
    try:
        return not reply.is_cut_off and _fits(json.loads(reply.text), schema)
    except (ValueError, RecursionError):
        return False


def _fits(value: Any, schema: dict[str, Any]) -> bool:
    """For as much of JSON Schema as our questions use, in which every field is required."""
    kind: Any = _JSON_TYPES.get(str(schema.get("type")), object)
    if not isinstance(value, kind) or value not in schema.get("enum", [value]):
        return False
    if fields := schema.get("properties"):
        return value.keys() == fields.keys() and all(_fits(value[name], own) for name, own in fields.items())
    if items := schema.get("items"):
        least, most = schema.get("minItems", 0), schema.get("maxItems", len(value))
        return least <= len(value) <= most and all(_fits(item, items) for item in value)
    return True


def _digest(*parts: str) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
