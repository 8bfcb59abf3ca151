"""Models of `open_clip`: `hf-hub:org/name`, `local-dir:FOLDER` or `open_clip:ARCHITECTURE:WEIGHTS`."""

import hashlib
import json
from pathlib import Path
from typing import Any

from PIL import Image

from ...core.errors import CxrAlignError
from ...core.extras import needing
from . import Loader, Model, Settings

_OURS = "open_clip:"
_THEIRS = ("hf-hub:", "local-dir:")
_REMEDY = (
    "Name it as hf-hub:org/name, local-dir:FOLDER, or open_clip:ARCHITECTURE:WEIGHTS with a tag or a checkpoint, "
    "as in open_clip:ViT-B-32:openai."
)


def claims(name: str) -> bool:
    return name.startswith((_OURS, *_THEIRS))


def find(name: str, settings: Settings) -> Loader:
    with needing("open-clip", f"The model {name}"):
        try:
            import open_clip
        except RuntimeError as error:  # as torchvision fails beside a torch that it wasn't built for
            raise ImportError(f"{error}; torch and torchvision must be of one release") from None

        from . import _torch
    device = _torch.device_named(settings.device)
    architecture, weights = name.removeprefix(_OURS), ""
    if not architecture.startswith(_THEIRS):
        architecture, _, weights = architecture.partition(":")
        if not weights or not open_clip.get_model_config(architecture):
            raise CxrAlignError(f"{name} lacks its weights, or an architecture that open_clip knows. {_REMEDY}")
        weights = str(Path(weights).expanduser())

    def load() -> OpenClipModel:
        with _torch.loading(name, _REMEDY):
            return OpenClipModel(architecture, weights, device)

    return load


class OpenClipModel(Model):
    def __init__(self, architecture: str, weights: str, device: Any) -> None:
        import open_clip

        from ._torch import scale_and_bias

        # Left to itself, the library runs OpenAI's weights under a plain architecture's activation, and only warns.
        quick_gelu = bool(weights and open_clip.get_pretrained_cfg(architecture, weights).get("quick_gelu"))
        model, self._transform = open_clip.create_model_from_pretrained(
            architecture, weights or None, force_quick_gelu=quick_gelu
        )
        self._tokenizer = open_clip.get_tokenizer(architecture)
        self._limit = int(self._tokenizer.context_length)
        self.scale, self.bias = scale_and_bias(model)
        self.about = {
            "kind": "open_clip",
            "name": Path(architecture.removeprefix("local-dir:")).name
            if "local-dir:" in architecture
            else architecture,
            "weights": Path(weights).name or None,
            "revision": _digest(model),
            "quick_gelu": any("QuickGELU" in type(part).__name__ for part in model.modules()),
            "library_version": open_clip.__version__,
            "token_limit": self._limit,
            "preprocessing": json.loads(json.dumps(open_clip.get_model_preprocess_cfg(model))),
        }
        self._model, self._device = model.eval().to(device), device

    def prepared(self, image: Image.Image) -> Any:
        return self._transform(image.convert("RGB"))

    def encode_images(self, images: list[Any]) -> Any:
        import torch

        return self._encoded(self._model.encode_image, torch.stack(images))

    def encode_texts(self, texts: list[str]) -> Any:
        return self._encoded(self._model.encode_text, self._tokenizer(texts))

    def tokens(self, text: str) -> tuple[int, ...]:
        return tuple(self._tokenizer([text])[0].tolist())

    def is_truncated(self, text: str) -> bool:
        """Given more room, a text that fits only gains padding, as the empty text does."""
        own, empty = self._tokenizer([text, ""], context_length=self._limit + 2).tolist()
        return bool(own[self._limit :] != empty[self._limit :])

    def _encoded(self, tower: Any, batch: Any) -> Any:
        from ._torch import inference

        with inference():
            return tower(batch.to(self._device))


def _digest(model: Any) -> str:
    """Of the weights as loaded, since the library doesn't say which commit they came from."""
    digest = hashlib.sha256()
    for name, tensor in sorted(model.state_dict().items()):
        digest.update(name.encode() + tensor.float().numpy().tobytes())
    return f"sha256:{digest.hexdigest()}"
