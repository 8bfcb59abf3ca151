"""Runs a model that `open_clip` has built."""

from collections.abc import Callable
from typing import Any

import torch
from PIL import Image

from ...core.extras import needing
from . import Encoder
from ._torch import Runner, scale_and_bias, weights_digest


def imported_open_clip(name: str) -> Any:
    with needing("open-clip", f"The model {name}"):
        try:
            import open_clip
        except RuntimeError as error:  # as torchvision fails beside a torch that it wasn't built for
            raise ImportError(f"{error}; torch and torchvision must be of one release") from None
    return open_clip


class OpenClipEncoder(Encoder):
    def __init__(
        self,
        model: Any,
        transform: Callable[[Image.Image], torch.Tensor],
        tokenizer: Any,
        about: dict[str, object],
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        import open_clip

        self._transform, self._tokenizer, self._limit = transform, tokenizer, int(tokenizer.context_length)
        self.scale, self.bias = scale_and_bias(model)
        revision = weights_digest(model)  # the library doesn't say which commit they came from
        self._run = Runner(model.to(device, dtype))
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
