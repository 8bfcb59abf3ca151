"""Finds a model's files in a folder or on the Hub, and words what goes wrong while they load."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError

from ...core.errors import CxrAlignError, count, some
from ...files.reading import digest, file_digests

ADAPTER_CONFIG = "adapter_config.json"
_PARTS = (".json", ".jinja", ".txt", ".model", ".py", ".safetensors", ".bin")  # of a model's folder


@dataclass(frozen=True)
class Place:
    name: str  # a folder's path, or org/name
    revision: str | None  # None for a folder

    def file(self, name: str) -> Path:
        if self.revision is None:
            return Path(self.name, name)
        return Path(hf_hub_download(self.name, name, revision=self.revision))

    def has(self, name: str) -> bool:
        try:
            return self.file(name).is_file()
        except EntryNotFoundError:
            return False

    def origin(self, *also: str) -> dict[str, object]:
        """The name and revision for the results. A folder's revision digests its usual files, and `also` these."""
        if self.revision is not None:  # the cache names a snapshot by its commit
            config = ADAPTER_CONFIG if self.has(ADAPTER_CONFIG) else "config.json"
            return {"name": self.name, "revision": self.file(config).parent.name}
        folder = Path(self.name)
        files = sorted(
            path for path in folder.iterdir() if path.is_file() and (path.suffix in _PARTS or path.name in also)
        )
        return {"name": folder.resolve().name, "revision": digest(json.dumps(file_digests(*files)).encode())}


def place_named(name: str, remedy: str, revision: str = "main") -> Place:
    """`name` is a folder, or `org/name[@revision]`."""
    folder = Path(name).expanduser()
    if name and folder.is_dir():
        return Place(str(folder), None)
    if not name or folder.exists() or name.startswith((".", "/", "~")) or name.count("/") > 1:
        raise CxrAlignError(f"The model {name!r} is not a folder. {remedy}")
    repo, _, given = name.partition("@")
    return Place(repo, given or revision)


def require_weights(name: str, missing: Sequence[str]) -> None:
    if missing:
        raise CxrAlignError(
            f"{name} lacks {count(len(missing), 'weight')}, which would be random: {some(sorted(missing))}. "
            "Save or download the whole model again."
        )


@contextmanager
def loading(name: str, remedy: str) -> Iterator[None]:
    """The libraries raise errors of every type for a name or a folder that is wrong."""
    try:
        yield
    except CxrAlignError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
        if isinstance(error, ImportError):
            remedy = (
                "Install what is missing. If it needs other versions than you have, serve it, or see docs/models.md."
            )
        raise CxrAlignError(f"Can't load the model {name}: {cause}. {remedy}") from error


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """The library's notes on loading would bury the results. Missing weights, which matter, are refused."""
    from transformers.utils import logging

    level, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    if not sys.stderr.isatty():
        logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if has_bars:
            logging.enable_progress_bar()  # type: ignore[no-untyped-call]
