"""A CheXzero checkpoint, named `chexzero:FILE`. It holds the weights of OpenAI's CLIP, which `open_clip` can build."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ...core.errors import CxrAlignError
from . import Loader, Model, Settings
from ._loading import loading, require_torch

_REMEDY = "Download a checkpoint as CheXzero's README says, and name it as chexzero:path/to/checkpoint.pt."
_HEAD = 64  # the width of one head of attention
_SQUARE, _MEAN, _STD = 320, 101.49, 83.44  # in pixels, and on a scale of 0 to 255


def claims(name: str) -> bool:
    """But `chexzero:Scorer` is a scorer in the user's own chexzero.py."""
    kind, _, file = name.partition(":")
    return kind.lower() == "chexzero" and not Path(name).is_dir() and (not file.isidentifier() or Path(file).is_file())


def find(name: str, settings: Settings) -> Loader:
    file = Path(name.partition(":")[2]).expanduser()
    if not file.is_file():
        raise CxrAlignError(f"The model {name} names no file. {_REMEDY}")
    require_torch(name, settings.device, "open-clip", "open_clip")
    return loading(name, _REMEDY)(partial(_loaded, file, settings))


def _loaded(file: Path, settings: Settings) -> Model:
    import open_clip
    import torch

    from ._open_clip_encoder import OpenClipEncoder

    saved = torch.load(file, "cpu", weights_only=True)
    weights = {key.removeprefix("module."): weight for key, weight in saved.items()}
    model = open_clip.CLIP(**_architecture(weights), quick_gelu=True)
    model.load_state_dict(weights)
    size, tokenizer = model.visual.image_size[0], open_clip.SimpleTokenizer(context_length=model.context_length)
    preprocessing = {"padded_to": _SQUARE, "size": size, "mean": _MEAN, "std": _STD}
    about = {"kind": "chexzero", "name": file.name, "preprocessing": preprocessing}
    return OpenClipEncoder(model, partial(_pixels, size), tokenizer, about, settings)


def _architecture(weights: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint has no config. The published ones are ViT-B/32, but CheXzero's code trains other sizes too."""

    def layers(tower: str) -> int:
        return sum(name.startswith(tower) and name.endswith("ln_1.weight") for name in weights)

    width, _, patch, _ = weights["visual.conv1.weight"].shape
    size = patch * math.isqrt(len(weights["visual.positional_embedding"]) - 1)
    positions, text_width = weights["positional_embedding"].shape
    text = {"context_length": positions, "width": text_width, "heads": text_width // _HEAD}
    return {
        "embed_dim": weights["text_projection"].shape[1],
        "vision_cfg": {"image_size": size, "patch_size": patch, "width": width, "layers": layers("visual.")},
        "text_cfg": text | {"layers": layers("transformer.")},
    }


def _pixels(size: int, image: Image.Image) -> Any:
    """The whole image, centred on a black square, and then at the model's size."""
    import torch

    width, height = (max(1, int(side * (_SQUARE / max(image.size)))) for side in image.size)
    square = Image.new("L", (_SQUARE, _SQUARE))
    shrunk = image.convert("L").resize((width, height), Image.Resampling.LANCZOS)
    square.paste(shrunk, ((_SQUARE - width) // 2, (_SQUARE - height) // 2))
    pixels = (torch.from_numpy(np.array(square, np.float32)) - _MEAN) / _STD
    return torch.nn.functional.interpolate(pixels.expand(1, 3, -1, -1), size, mode="bicubic")[0]
