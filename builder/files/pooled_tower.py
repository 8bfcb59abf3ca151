"""An image tower that pools several layers of a ViT. Importing this lets `AutoModel` load it, with no remote code."""

from typing import Any

import torch
from torch import Tensor
from transformers import AutoConfig, AutoModel, PretrainedConfig, PreTrainedModel
from transformers.modeling_outputs import BaseModelOutputWithPooling


class PooledTowerConfig(PretrainedConfig):  # type: ignore[no-untyped-call]
    model_type = "cxr-align-pooled-tower-v1"

    # transformers makes an empty config whenever it saves one, so all have defaults.
    vit: Any = None  # its config, as a dict
    layers: Any = ()
    grid: int = 0
    hidden_size: int = 0  # principal components, and a constant


class PooledTower(PreTrainedModel):
    config_class = PooledTowerConfig
    main_input_name = "pixel_values"
    _supports_sdpa = True
    mean: Tensor
    components: Tensor

    def __init__(self, config: PooledTowerConfig, vit: Any = None) -> None:
        super().__init__(config)
        self.vit = vit or AutoModel.from_config(AutoConfig.for_model(**config.vit))  # type: ignore[no-untyped-call]
        width = self.vit.config.hidden_size * len(config.layers) * (1 + config.grid**2)
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("components", torch.eye(width, config.hidden_size - 1))
        self.post_init()  # type: ignore[no-untyped-call]

    def pooled(self, pixel_values: Tensor) -> Tensor:
        """Of each layer: the class token, and the mean of the patches in each cell of the grid."""
        states, features = self.vit(pixel_values, output_hidden_states=True).hidden_states, []
        shape = [side // self.vit.config.patch_size for side in pixel_values.shape[2:]]
        for layer in self.config.layers:
            tokens = torch.nn.functional.layer_norm(states[layer].float(), states[layer].shape[-1:])
            patches = torch.unflatten(tokens[:, -shape[0] * shape[1] :].mT, 2, shape)
            features += [tokens[:, 0], torch.nn.functional.adaptive_avg_pool2d(patches, self.config.grid).flatten(1)]
        return torch.cat(features, dim=1)

    def fit(self, features: Tensor) -> None:
        """All X-rays look alike to a model of photographs, so only the main ways in which these differ are kept."""
        mean, spread = features.mean(0), features.std(0, correction=0) + 1e-3
        count = min(self.components.shape[1], *features.shape)
        *_, axes = torch.pca_lowrank((features - mean) / spread, count, niter=3)
        self.mean.copy_(mean)
        self.components.zero_()[:, :count] = axes / spread[:, None] * (self.config.hidden_size / len(mean)) ** 0.5

    def reduced(self, features: Tensor) -> Tensor:
        """The constant at the end serves the projection as a bias."""
        components = (features - self.mean).to(self.components.dtype) @ self.components
        return torch.nn.functional.pad(components, (0, 1), value=self.config.hidden_size**0.5)

    def forward(self, pixel_values: Tensor, **_: Any) -> BaseModelOutputWithPooling:
        """It takes images, or what `reduced` gave for them."""
        vectors: Any = pixel_values if pixel_values.ndim == 2 else self.reduced(self.pooled(pixel_values))
        return BaseModelOutputWithPooling(last_hidden_state=vectors[:, None], pooler_output=vectors)


AutoConfig.register(PooledTowerConfig.model_type, PooledTowerConfig, exist_ok=True)
AutoModel.register(PooledTowerConfig, PooledTower, exist_ok=True)
