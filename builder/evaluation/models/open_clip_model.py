"""Models of `open_clip`: `hf-hub:org/name`, `local-dir:FOLDER` or `open_clip:ARCHITECTURE:WEIGHTS`."""

import json
from pathlib import Path

from ...core.errors import CxrAlignError
from ...core.extras import needing
from . import Loader, Model, Settings
from ._loading import loading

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
        from ._open_clip_encoder import OpenClipEncoder, imported_open_clip
        from ._torch import device_named, dtype_named
    open_clip, device = imported_open_clip(name), device_named(settings.device)
    architecture, weights = name.removeprefix(_OURS), ""
    if not architecture.startswith(_THEIRS):
        architecture, _, weights = architecture.partition(":")
        if not weights or not open_clip.get_model_config(architecture):
            raise CxrAlignError(f"{name} lacks its weights, or an architecture that open_clip knows. {_REMEDY}")
        weights = str(Path(weights).expanduser())

    def load() -> Model:
        with loading(name, _REMEDY):
            # Left to itself, the library runs OpenAI's weights under a plain architecture's activation, and only warns.
            quick_gelu = bool(weights and open_clip.get_pretrained_cfg(architecture, weights).get("quick_gelu"))
            model, transform = open_clip.create_model_from_pretrained(
                architecture, weights or None, force_quick_gelu=quick_gelu
            )
            folder = architecture.removeprefix("local-dir:")
            about = {
                "kind": "open_clip",
                "name": architecture if folder == architecture else Path(folder).name,
                "weights": Path(weights).name or None,
                "preprocessing": json.loads(json.dumps(open_clip.get_model_preprocess_cfg(model))),
            }
            tokenizer = open_clip.get_tokenizer(architecture)
            return OpenClipEncoder(model, transform, tokenizer, about, device, dtype_named(settings.dtype_name))

    return load
