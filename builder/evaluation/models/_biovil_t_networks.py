"""BioViL-T for one image with no earlier one, built from the ResNet and BERT of `transformers`.

Its makers' package, hi-ml-multimodal, doesn't run on transformers 5. A test holds this to that package's networks.
"""

import re
from collections import OrderedDict
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from torch import nn

from ...core.text_input import text_input
from . import Settings
from ._dual_encoder import DualEncoder
from ._loading import Place
from ._torch import placed

_SHORTER_SIDE, _CROP = 512, 448
_BACKBONE, _PATCH, _JOINT = 2048, 256, 128  # lengths of vectors
_FINAL_MARKS = "!?."  # which its makers strip from a text

# From the names in its image checkpoint, which are torchvision's, to ours.
_RENAMINGS: tuple[tuple[str, Any], ...] = (
    (r"^(encoder|projector)\.", ""),
    (r"^model\.", "projector."),
    (r"^encoder\.(conv|bn)1", r"resnet.embedder.embedder.\1"),
    (r"^encoder\.layer(\d)", lambda found: f"resnet.encoder.stages.{int(found[1]) - 1}.layers"),
    (r"\.(conv|bn)(\d)\.", lambda found: f".layer.{int(found[2]) - 1}.{found[1]}."),
    (r"\.downsample\.0\.", ".shortcut.conv."),
    (r"\.downsample\.1\.", ".shortcut.bn."),
    (r"\.conv\.", ".convolution."),
    (r"\.bn\.", ".normalization."),
)


class _ImageTower(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.resnet = transformers.ResNetModel(transformers.ResNetConfig())  # ResNet-50
        self.backbone_to_vit = nn.Conv2d(_BACKBONE, _PATCH, 1, bias=False)
        self.missing_previous_emb = nn.Parameter(torch.zeros(1, _PATCH, 1, 1))
        self.projector = nn.Sequential(
            nn.Conv2d(2 * _PATCH, _JOINT, 1, bias=False),
            nn.BatchNorm2d(_JOINT),
            nn.ReLU(),
            nn.Conv2d(_JOINT, _JOINT, 1),
        )

    def forward(self, pixels: torch.Tensor) -> Any:
        patches = self.backbone_to_vit(self.resnet(pixels).last_hidden_state)
        return self.projector(torch.cat([patches, self.missing_previous_emb.expand_as(patches)], 1)).mean((2, 3))


class _TextTower(transformers.BertPreTrainedModel):  # type: ignore[no-untyped-call]
    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.bert = transformers.BertModel(config, add_pooling_layer=False)
        self.cls_projection_head = nn.Sequential(
            OrderedDict(
                dense_to_hidden=nn.Linear(config.hidden_size, _JOINT),
                activation=nn.GELU(),
                LayerNorm=nn.LayerNorm(_JOINT, eps=1e-12),
                dense_to_output=nn.Linear(_JOINT, _JOINT),
            )
        )
        self.post_init()  # type: ignore[no-untyped-call]

    def forward(self, **tokens: torch.Tensor) -> Any:
        return self.cls_projection_head(self.bert(**tokens).last_hidden_state[:, 0])


def biovil_t(place: Place, image_weights: str, settings: Settings) -> DualEncoder:
    # Its config names code of its own, which none of these classes runs.
    config = transformers.BertConfig.from_json_file(place.file("config.json"))
    tokenizer = transformers.BertTokenizer.from_pretrained(place.name, revision=place.revision)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise FileNotFoundError("Its vocab.txt is missing")
    text, image = place.model(_TextTower, config=config), _ImageTower()
    saved = torch.load(place.file(image_weights), "cpu", weights_only=True)
    # Not strict, since it also holds the layers that compare two images.
    missing, _ = image.load_state_dict({_renamed(name): weight for name, weight in saved.items()}, strict=False)
    place.require_weights(missing)

    runner = placed(nn.ModuleDict({"get_image_features": image, "get_text_features": text}), settings)
    texts = replace(text_input(SimpleNamespace(tokenizer=tokenizer), config), final_marks=_FINAL_MARKS)
    preprocessing = {"stretched": True, "shorter_side": _SHORTER_SIDE, "crop": _CROP}
    about = {"kind": "biovil", **place.origin(image_weights), "library_version": transformers.__version__}
    return DualEncoder(runner, _pixels, texts, {**about, **runner.about, "preprocessing": preprocessing})


def _pixels(image: Image.Image) -> dict[str, torch.Tensor]:
    """Stretched from black to white, resized, and cut to its middle."""
    greys = np.array(image.convert("L"), float)
    greys -= greys.min()
    stretched = Image.fromarray((greys / (greys.max() or 1) * 255).astype(np.uint8))
    width, height = (_SHORTER_SIDE * side // min(image.size) for side in image.size)
    left, top = round((width - _CROP) / 2), round((height - _CROP) / 2)
    middle = stretched.resize((width, height), Image.Resampling.BILINEAR).crop((left, top, left + _CROP, top + _CROP))
    return {"pixels": torch.from_numpy(np.array(middle, np.float32) / 255).expand(1, 3, -1, -1)}


def _renamed(name: str) -> str:
    for pattern, replacement in _RENAMINGS:
        name = re.sub(pattern, replacement, name)
    return name
