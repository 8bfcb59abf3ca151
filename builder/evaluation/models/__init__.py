"""From what a user gives as a model to something that scores.

Each public module here is one kind of model. It has `claims(name)`, which no other kind may also be true for, and
`find(name, settings)`, which checks the name cheaply and returns the function that loads the model.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from PIL import Image

from ...core.errors import CxrAlignError
from ...core.plugins import kinds_in
from . import _imported

Loader = Callable[[], Any]


@dataclass(frozen=True)
class Settings:
    device: str | None
    trust_remote_code: bool


class Model(ABC):
    """A model that we load. Its score is `scale` times the cosine of two vectors, plus `bias`."""

    about: Mapping[str, object]  # all that decides its scores, for the results and for resuming
    scale = 1.0
    bias = 0.0

    @abstractmethod
    def prepared(self, image: Image.Image) -> Any:
        """The image as `encode_images` takes it. This runs in threads, beside the model."""

    @abstractmethod
    def encode_images(self, images: list[Any]) -> Any: ...

    @abstractmethod
    def encode_texts(self, texts: list[str]) -> Any: ...

    @abstractmethod
    def tokens(self, text: str) -> tuple[int, ...]:
        """What the model gets to see of the text."""

    @abstractmethod
    def is_truncated(self, text: str) -> bool: ...


def find(given: Any, settings: Settings) -> Loader:
    if not isinstance(given, str | os.PathLike):
        scorer = _checked(given)
        return lambda: scorer
    name = os.fspath(given)
    for kind in kinds_in(__name__, "claims"):
        if kind.claims(name):
            loader: Loader = kind.find(name, settings)
            return loader
    make = _imported.find(name, is_scorer)
    return lambda: _checked(make())


def encodes(scorer: Any) -> bool:
    return all(callable(getattr(scorer, method, None)) for method in ("encode_images", "encode_texts"))


def is_scorer(value: Any) -> bool:
    return not isinstance(value, type) and (encodes(value) or callable(getattr(value, "score", None)))


def about(scorer: Any) -> Mapping[str, object]:
    if isinstance(scorer, Model):
        return scorer.about
    revision = getattr(scorer, "revision", None)
    return {
        "kind": "scorer",
        "name": type(scorer).__name__,
        "revision": revision if isinstance(revision, str) else None,
    }


def _checked(scorer: Any) -> Any:
    if isinstance(scorer, type):
        raise CxrAlignError(f"{scorer.__name__} is a class. Give an instance of it: {scorer.__name__}().")
    if not is_scorer(scorer):
        raise CxrAlignError(
            f"A {type(scorer).__name__} is not a scorer. Give an object with score(image, texts), or with "
            "encode_images(images) and encode_texts(texts), or the name or folder of a transformers model."
        )
    return scorer
