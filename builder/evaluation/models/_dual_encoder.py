"""A `transformers` model with one tower for images and one for texts, such as CLIP or SigLIP."""

from typing import Any

import numpy as np
import torch
from PIL import Image

from ...core.text_input import text_input
from . import Encoder
from ._torch import Runner, scale_and_bias

_MEDSIGLIP, _MEDSIGLIP_PIXELS = "medsiglip-448", 448
_CARDS_RESIZE = "Images were resized as MedSigLIP's card says: bilinearly, without antialiasing."
_PROCESSORS_RESIZE = (
    "Images were resized by the model's processor, as Collator resizes them. If this is MedSigLIP as published, its "
    f"card resizes without antialiasing: name it google/{_MEDSIGLIP}, or call its folder {_MEDSIGLIP}, to follow that."
)


class DualEncoder(Encoder):
    def __init__(self, runner: Runner, processor: Any, about: dict[str, object]) -> None:
        config = runner.model.config
        self._run, self._images, self._texts = runner, processor.image_processor, text_input(processor, config)
        self.scale, self.bias = scale_and_bias(runner.model)
        self.about = {"kind": "transformers", **about, **self._texts.about}
        # Nothing in its files tells MedSigLIP from a model tuned from it, which has seen the processor's resize.
        may_be_medsiglip = config.model_type == "siglip" and config.vision_config.image_size == _MEDSIGLIP_PIXELS
        self._follows_card = may_be_medsiglip and str(about["name"]).lower().split("/")[-1] == _MEDSIGLIP
        if may_be_medsiglip:
            self.about |= {"notes": [_CARDS_RESIZE if self._follows_card else _PROCESSORS_RESIZE]}

    def prepared(self, image: Image.Image) -> Any:
        image = image.convert("RGB")
        return self._images(images=_as_the_card_resizes(image) if self._follows_card else image, return_tensors="pt")

    def encode_images(self, images: list[Any]) -> Any:
        batch = {name: torch.cat([image[name] for image in images]) for name in images[0]}
        return _vectors(self._run(self._run.model.get_image_features, **batch))

    def encode_texts(self, texts: list[str]) -> Any:
        return _vectors(self._run(self._run.model.get_text_features, **self._texts(texts)))

    def tokens(self, text: str) -> tuple[int, ...]:
        return self._texts.tokens(text)

    def is_truncated(self, text: str) -> bool:
        return self._texts.is_truncated(text)


def _vectors(output: Any) -> Any:
    return getattr(output, "pooler_output", output)  # transformers 4 gives the tensor itself


def _as_the_card_resizes(image: Image.Image) -> Image.Image:
    """Pillow always antialiases."""
    pixels = torch.from_numpy(np.array(image)).permute(2, 0, 1)[None].float()
    resized = torch.nn.functional.interpolate(pixels, _MEDSIGLIP_PIXELS, mode="bilinear", antialias=False)
    return Image.fromarray(resized[0].permute(1, 2, 0).round().byte().numpy())
