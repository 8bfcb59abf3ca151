"""Image-text models of `transformers`, by folder or as `org/name[@revision]` on the Hub."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from PIL import Image

from ...core.errors import CxrAlignError, count, some
from ...core.extras import needing
from ...files.reading import digest, file_digests
from . import Loader, Model, Settings

_REMEDY = (
    "Name a folder that save_pretrained wrote for both the model and its processor, or a Hub model that you can "
    "reach (a gated one needs `hf auth login`). An open_clip model is named hf-hub:org/name."
)
_PARTS = (".json", ".txt", ".model", ".py", ".safetensors", ".bin")  # of a model's folder
_NO_LIMIT = 1_000_000  # a tokenizer that knows no limit gives a larger one


def claims(name: str) -> bool:
    return ":" not in name or Path(name).is_dir()


def find(name: str, settings: Settings) -> Loader:
    with needing("models", f"The model {name}"):
        import transformers  # noqa: F401

        from . import _torch
    device = _torch.device_named(settings.device)
    with _torch.loading(name, _REMEDY):
        folder = Path(name).expanduser()
        if name and folder.is_dir():
            place, given, config = str(folder), "", folder / "config.json"
        elif not name or folder.exists() or name.startswith((".", "/", "~")) or name.count("/") > 1:
            raise CxrAlignError(f"The model {name!r} is not a folder. {_REMEDY}")
        else:
            place, _, given = name.partition("@")
            config = Path(hf_hub_download(place, "config.json", revision=given or None))
        described = json.loads(config.read_bytes())
        if not settings.trust_remote_code and "auto_map" in described and not _is_built_in(described):
            raise CxrAlignError(
                f"The model {name} runs code of its own. Read that code, and if you trust it, "
                "pass trust_remote_code=True (--trust-remote-code)."
            )

    def load() -> TransformersModel:
        with _torch.loading(name, _REMEDY), _quiet():
            if folder.is_dir():
                files = sorted(path for path in folder.iterdir() if path.suffix in _PARTS and path.is_file())
                origin = {"name": folder.resolve().name, "revision": digest(json.dumps(file_digests(*files)).encode())}
            else:
                origin = {"name": place, "revision": config.parent.name}  # the cache names a snapshot by its commit
            how = {"revision": given or "main", "trust_remote_code": settings.trust_remote_code}
            return TransformersModel(place, how, device, origin)

    return load


class TransformersModel(Model):
    def __init__(self, place: str, how: dict[str, Any], device: Any, origin: dict[str, str]) -> None:
        import transformers

        from ._torch import scale_and_bias

        model, report = transformers.AutoModel.from_pretrained(place, output_loading_info=True, **how)
        if not (hasattr(model, "get_image_features") and hasattr(model, "get_text_features")):
            raise CxrAlignError(
                f"{place} is a {type(model).__name__}, which doesn't encode both images and texts. "
                "Name a model such as CLIP or SigLIP, or wrap this one in a scorer of your own."
            )
        if missing := sorted(report["missing_keys"]):
            raise CxrAlignError(
                f"{place} lacks {count(len(missing), 'weight')}, which would be random: {some(missing)}. "
                "Save or download the whole model again."
            )
        self._model, self._device = model.float().eval().to(device), device
        self.scale, self.bias = scale_and_bias(model)
        processor = transformers.AutoProcessor.from_pretrained(place, **how)  # type: ignore[no-untyped-call]
        self._tokenizer: Any = getattr(processor, "tokenizer", None)
        self._images: Any = getattr(processor, "image_processor", None)
        # Where its files are missing, the library makes up a tokenizer that knows only its special tokens.
        if not self._images or not self._tokenizer or len(self._tokenizer) <= len(self._tokenizer.all_special_ids):
            raise CxrAlignError(f"{place} lacks its tokenizer or its image processor. {_REMEDY}")

        text = getattr(model.config, "text_config", model.config)
        positions = getattr(text, "max_position_embeddings", _NO_LIMIT)
        if "roberta" in text.model_type or text.model_type in ("altclip_text_model", "mpnet"):
            positions -= 2  # their positions start after the padding token's
        self._limit = min(self._tokenizer.model_max_length, positions, _NO_LIMIT)
        # SigLIP reads a text's meaning from the last place, padding or not; without a mask, padding is read too.
        is_fixed = text.model_type.startswith("siglip") or "attention_mask" not in self._tokenizer.model_input_names
        self._padding = "max_length" if is_fixed else "longest"
        self.about = {
            "kind": "transformers",
            **origin,
            "architecture": type(model).__name__,
            "library_version": transformers.__version__,
            "token_limit": self._limit,
            "padding": self._padding,
            "preprocessing": json.loads(self._images.to_json_string()),
        }

    def prepared(self, image: Image.Image) -> Any:
        return self._images(images=image.convert("RGB"), return_tensors="pt")

    def encode_images(self, images: list[Any]) -> Any:
        import torch

        batch = {name: torch.cat([image[name] for image in images]) for name in images[0]}
        return self._encoded(self._model.get_image_features, batch)

    def encode_texts(self, texts: list[str]) -> Any:
        how = {"padding": self._padding, "truncation": True, "max_length": self._limit, "return_tensors": "pt"}
        return self._encoded(self._model.get_text_features, self._tokenizer(texts, **how))

    def tokens(self, text: str) -> tuple[int, ...]:
        return tuple(self._tokenizer(text, truncation=True, max_length=self._limit)["input_ids"])

    def is_truncated(self, text: str) -> bool:
        return len(self._tokenizer(text, truncation=True, max_length=self._limit + 1)["input_ids"]) > self._limit

    def _encoded(self, tower: Any, batch: Any) -> Any:
        from ._torch import inference

        with inference():
            output = tower(**{name: tensor.to(self._device) for name, tensor in batch.items()})
        return getattr(output, "pooler_output", output)  # transformers 4 gives the tensor itself


def _is_built_in(config: dict[str, Any]) -> bool:
    import transformers

    return config.get("model_type") in transformers.CONFIG_MAPPING


@contextmanager
def _quiet() -> Iterator[None]:
    """The library's notes on loading would bury the results. Missing weights, which matter, are refused above."""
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
