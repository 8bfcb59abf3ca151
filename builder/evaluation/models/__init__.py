"""From what a user gives as a model to something that scores.

A public module here with `claims(name)` is one kind of model. No other kind may claim the same name. Its
`find(name, settings)` checks the name cheaply and returns the function that loads the model. Any other name is a
user's scorer if it has a colon, and else a `transformers` model. Private modules may import torch at once.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image

from ...core.chat_server import REQUESTS, TIMEOUT
from ...core.errors import CxrAlignError, not_one_of, warn
from ...core.plugins import kinds_in
from ...files.paths import PathLike
from . import _imported
from ._loading import require_torch
from ._prompt import Prompt

DTYPES = ("float32", "bfloat16", "float16")

Loader = Callable[[], Any]


@dataclass(frozen=True)
class Settings:
    device: str | None
    trust_remote_code: bool
    dtype: object = None  # one of DTYPES, or torch's own object for it
    batch_size: int = 32
    served_model: str | None = None
    prompt: PathLike | None = None
    allow_remote: bool = False
    requests: int = REQUESTS
    timeout: int = TIMEOUT
    distributed: bool = True

    def __post_init__(self) -> None:
        if self.dtype_name not in (None, *DTYPES):
            raise not_one_of("dtype", self.dtype_name, DTYPES)

    @property
    def dtype_name(self) -> str | None:
        return None if self.dtype is None else str(self.dtype).removeprefix("torch.")


class Model(ABC):
    """A model that we run. Like a user's scorer, it has `score`, or `encode_images` and `encode_texts`."""

    about: Mapping[str, object]  # all that decides its scores, for the results and for resuming
    noise: float | None = None  # how far a score may move when asked again, if `about` can't pin the weights
    scale, bias = 1.0, 0.0  # which turn the cosine of an encoder's two vectors into its score

    @abstractmethod
    def prepared(self, image: Image.Image) -> Any:
        """The image as the model takes it. This runs in threads, beside the model."""

    def tokens(self, text: str) -> tuple[int, ...]:
        """What the model gets to see of the text."""
        return tuple(text.encode())

    def is_truncated(self, text: str) -> bool:
        return False


def find_models(given: Mapping[str, Any], settings: Settings) -> dict[str, Loader]:
    """Checks every name, before any weights load. Under `torchrun`, every process must make this call."""
    from . import served

    Prompt(settings.prompt)  # so that a wrong file is refused now
    if settings.served_model and not any(isinstance(each, str) and served.claims(each) for each in given.values()):
        raise CxrAlignError("--served-model needs a server's address as --model, such as http://127.0.0.1:8000/v1.")

    def loaded(name: str, load: Loader) -> Any:
        model = load()
        if settings.prompt is not None and "prompt" not in about(model):
            warn(f"{name} is not asked a question, so --prompt does nothing to its scores.")
        return model

    return {name: partial(loaded, name, find(each, settings)) for name, each in given.items()}


def find(given: Any, settings: Settings) -> Loader:
    if is_live(given):
        from ._transformers import find_live

        return find_live(given[0], given[1], settings)
    if not isinstance(given, str | os.PathLike):
        scorer = _checked(given)
        return lambda: scorer
    name = os.fspath(given)
    for kind in kinds_in(__name__, "claims"):
        if kind.claims(name):
            loader: Loader = kind.find(name, settings)
            return loader
    if ":" in name and not Path(name).is_dir():
        make = _imported.find(name, is_scorer)
        return lambda: _checked(make())
    require_torch(name, settings.device)
    from ._transformers import find_saved

    return find_saved(name, settings)


def is_live(given: Any) -> bool:
    """Whether it is meant as `(model, processor)`, and not as two scorers."""
    is_pair = isinstance(given, tuple | list) and len(given) == 2
    return is_pair and any(hasattr(part, "state_dict") and not is_scorer(part) for part in given)


def encodes(scorer: Any) -> bool:
    return all(callable(getattr(scorer, method, None)) for method in ("encode_images", "encode_texts"))


def is_scorer(value: Any) -> bool:
    return not isinstance(value, type) and (encodes(value) or callable(getattr(value, "score", None)))


def about(scorer: Any) -> Mapping[str, object]:
    if isinstance(scorer, Model):
        return scorer.about
    name, revision = type(scorer).__name__, getattr(scorer, "revision", None)
    return {"kind": "scorer", "name": name, "revision": revision if isinstance(revision, str) else None}


def _checked(scorer: Any) -> Any:
    if isinstance(scorer, type):
        raise CxrAlignError(f"{scorer.__name__} is a class. Give an instance of it: {scorer.__name__}().")
    if not is_scorer(scorer):
        raise CxrAlignError(
            f"A {type(scorer).__name__} is not a scorer. Give an object with score(image, texts), or with "
            "encode_images(images) and encode_texts(texts); or a transformers model as (model, processor), or by its "
            "name or folder."
        )
    return scorer
