"""Models of `open_clip`: `hf-hub:org/name`, `local-dir:FOLDER` or `open_clip:ARCHITECTURE:WEIGHTS`."""

import json
from pathlib import Path

from ...core.errors import CxrAlignError
from . import Loader, Model, Settings
from ._loading import loading, require_torch

_OURS = "open_clip:"
_THEIRS = ("hf-hub:", "local-dir:")
_REMEDY = (
    "Name it as hf-hub:org/name, local-dir:FOLDER, or open_clip:ARCHITECTURE:WEIGHTS with a tag or a checkpoint, "
    "as in open_clip:ViT-B-32:openai."
)


def claims(name: str) -> bool:
    return name.startswith((_OURS, *_THEIRS))


def find(name: str, settings: Settings) -> Loader:
    require_torch(name, settings.device, "open-clip", "open_clip")
    import open_clip

    from ._open_clip_encoder import OpenClipEncoder

    architecture, weights = name.removeprefix(_OURS), ""
    if not architecture.startswith(_THEIRS):
        architecture, _, weights = architecture.partition(":")
        if not weights or not open_clip.get_model_config(architecture):
            raise CxrAlignError(f"{name} lacks its weights, or an architecture that open_clip knows. {_REMEDY}")
        weights = str(Path(weights).expanduser())

    @loading(name, _REMEDY)
    def load() -> Model:
        # Left to itself, the library runs OpenAI's weights under a plain architecture's activation, and only warns.
        quick = bool(weights and open_clip.get_pretrained_cfg(architecture, weights).get("quick_gelu"))
        model, transform = open_clip.create_model_from_pretrained(architecture, weights or None, force_quick_gelu=quick)
        folder = architecture.removeprefix("local-dir:")
        about = {
            "kind": "open_clip",
            "name": architecture if folder == architecture else Path(folder).name,
            "weights": Path(weights).name or None,
            "preprocessing": json.loads(json.dumps(open_clip.get_model_preprocess_cfg(model))),
        }
        return OpenClipEncoder(model, transform, open_clip.get_tokenizer(architecture), about, settings)

    return load
