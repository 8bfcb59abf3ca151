"""A model with one tower for images and one for texts, such as CLIP or SigLIP, with the methods of `transformers`."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from PIL import Image

from ...core.text_input import TextInput, text_input
from . import Model
from ._prompt import NOTES
from ._torch import Runner, scale_and_bias

_MEDSIGLIP, _MEDSIGLIP_PIXELS = "medsiglip-448", 448


class DualEncoder(Model):
    def __init__(self, runner: Runner, pixels: Callable[..., Any], texts: TextInput, about: dict[str, object]) -> None:
        """`pixels` makes an image into the image tower's arguments, for a batch of one."""
        self._run, self._pixels, self._texts, self.about = runner, pixels, texts, about | texts.about
        self.scale, self.bias = scale_and_bias(runner.model)

    def prepared(self, image: Image.Image) -> Any:
        return self._pixels(image.convert("RGB"))

    def encode_images(self, images: list[Any]) -> Any:
        batch = {name: torch.cat([image[name] for image in images]) for name in images[0]}
        return self._vectors(self._run.model.get_image_features, batch)

    def encode_texts(self, texts: list[str]) -> Any:
        return self._vectors(self._run.model.get_text_features, self._texts(texts))

    def tokens(self, text: str) -> tuple[int, ...]:
        return self._texts.tokens(text)

    def is_truncated(self, text: str) -> bool:
        return self._texts.is_truncated(text)

    def _vectors(self, tower: Callable[..., Any], batch: Mapping[str, Any]) -> Any:
        output = self._run(tower, **batch)
        return getattr(output, "pooler_output", output)  # transformers 4 gives the tensor itself


def with_processor(runner: Runner, processor: Any, about: dict[str, object]) -> DualEncoder:
    config, follows_card = runner.model.config, False
    if config.model_type == "siglip" and config.vision_config.image_size == _MEDSIGLIP_PIXELS:
        # Nothing in its files tells MedSigLIP from a model tuned from it, which has seen the processor's resize.
        follows_card = str(about["name"]).lower().split("/")[-1] == _MEDSIGLIP
        about = about | {"notes": [NOTES["cards_resize" if follows_card else "processors_resize"]]}

    def pixels(image: Image.Image) -> Any:
        resized = _as_the_card_resizes(image) if follows_card else image
        return processor.image_processor(images=resized, return_tensors="pt")

    return DualEncoder(runner, pixels, text_input(processor, config), {"kind": "transformers", **about})


def _as_the_card_resizes(image: Image.Image) -> Image.Image:
    """Pillow always antialiases."""
    pixels = torch.from_numpy(np.array(image)).permute(2, 0, 1)[None].float()
    resized = torch.nn.functional.interpolate(pixels, _MEDSIGLIP_PIXELS, mode="bilinear", antialias=False)
    return Image.fromarray(resized[0].permute(1, 2, 0).round().byte().numpy())
