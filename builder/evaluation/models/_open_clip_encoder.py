"""Runs a model that `open_clip` has built."""

from typing import Any

import open_clip
import torch
from PIL import Image

from . import Model, Settings
from ._torch import placed, scale_and_bias, weights_digest


class OpenClipEncoder(Model):
    def __init__(self, model: Any, transform: Any, tokenizer: Any, about: dict[str, Any], settings: Settings) -> None:
        self._transform, self._tokenizer, self._limit = transform, tokenizer, int(tokenizer.context_length)
        self.scale, self.bias = scale_and_bias(model)
        revision = weights_digest(model)  # the library doesn't say which commit they came from
        self._run = placed(model, settings)
        self.about = {
            **about,
            "revision": revision,
            "quick_gelu": any(isinstance(part, open_clip.transformer.QuickGELU) for part in model.modules()),
            "library_version": open_clip.__version__,
            **self._run.about,
            "token_limit": self._limit,
            "padding": "max_length",
        }

    def prepared(self, image: Image.Image) -> Any:
        return self._transform(image.convert("RGB"))

    def encode_images(self, images: list[Any]) -> Any:
        return self._run(self._run.model.encode_image, torch.stack(images))

    def encode_texts(self, texts: list[str]) -> Any:
        return self._run(self._run.model.encode_text, self._tokenizer(texts))

    def tokens(self, text: str) -> tuple[int, ...]:
        return tuple(self._tokenizer([text])[0].tolist())

    def is_truncated(self, text: str) -> bool:
        """Given more room, a text that fits only gains padding, as the empty text does."""
        own, empty = self._tokenizer([text, ""], context_length=self._limit + 2).tolist()
        return bool(own[self._limit :] != empty[self._limit :])
