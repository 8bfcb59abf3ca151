"""Finds a model's files in a folder or on the Hub, and words what goes wrong while they load."""

import json
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError

from ...core.errors import CxrAlignError, count, some
from ...core.extras import needing
from ...files.reading import digest, file_digests

ADAPTER_CONFIG = "adapter_config.json"
_PARTS = (".json", ".jinja", ".txt", ".model", ".py", ".safetensors", ".bin")  # of a model's folder
_INSTALL = "Install what is missing. If it needs other versions than you have, serve it, or see docs/models.md."


class Place(NamedTuple):
    name: str  # a folder's path, or org/name
    revision: str

    def file(self, name: str) -> Path:
        if Path(self.name).is_dir():
            return Path(self.name, name)
        return Path(hf_hub_download(self.name, name, revision=self.revision))

    def has(self, name: str) -> bool:
        try:
            return self.file(name).is_file()
        except EntryNotFoundError:
            return False

    def origin(self, *also: str) -> dict[str, object]:
        """The name and revision for the results. A folder's revision digests its usual files, and `also` these."""
        if not (folder := Path(self.name)).is_dir():  # the cache names a snapshot by its commit
            config = ADAPTER_CONFIG if self.has(ADAPTER_CONFIG) else "config.json"
            return {"name": self.name, "revision": self.file(config).parent.name}
        files = (path for path in folder.iterdir() if path.is_file() and (path.suffix in _PARTS or path.name in also))
        return {"name": folder.resolve().name, "revision": digest(json.dumps(file_digests(*sorted(files))).encode())}

    def model(self, kind: Any, **how: object) -> Any:
        model, report = kind.from_pretrained(self.name, revision=self.revision, output_loading_info=True, **how)
        self.require_weights(report["missing_keys"])
        return model

    def require_weights(self, missing: Collection[str]) -> None:
        if missing:
            raise CxrAlignError(
                f"{self.name} lacks {count(len(missing), 'weight')}, which would be random: {some(sorted(missing))}. "
                "Save or download the whole model again."
            )


def place_named(name: str, remedy: str, revision: str = "main") -> Place:
    """`name` is a folder, or `org/name[@revision]`."""
    folder = Path(name).expanduser()
    if name and folder.is_dir():
        return Place(str(folder), "main")
    if not name or folder.exists() or name.startswith((".", "/", "~")) or name.count("/") > 1:
        raise CxrAlignError(f"The model {name!r} is not a folder. {remedy}")
    repo, _, given = name.partition("@")
    return Place(repo, given or revision)


def require_torch(name: str, device: str | None, extra: str = "models", library: str = "transformers") -> None:
    """The model's extra is installed, and PyTorch can use the device."""
    with needing(extra, f"The model {name}"):
        from ._torch import device_named

        try:
            import_module(library)
        except RuntimeError as error:  # as torchvision fails beside a torch that it wasn't built for
            raise ImportError(f"{error}; torch and torchvision must be of one release") from None
    device_named(device)


@contextmanager
def loading(name: str, remedy: str) -> Iterator[None]:
    """The libraries raise errors of every type for a wrong name or folder, and their notes would bury the results."""
    logging = import_module("transformers.utils.logging")
    level, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    if not sys.stderr.isatty():
        logging.disable_progress_bar()
    logging.set_verbosity_error()  # missing weights, which matter, are refused
    try:
        yield
    except CxrAlignError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
        remedy = _INSTALL if isinstance(error, ImportError) else remedy
        raise CxrAlignError(f"Can't load the model {name}: {cause}. {remedy}") from error
    finally:
        logging.set_verbosity(level)
        if has_bars:
            logging.enable_progress_bar()
