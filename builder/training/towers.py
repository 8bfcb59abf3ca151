"""`pooled_tower`: an image tower whose features show findings even when it is frozen."""

from collections.abc import Sequence
from typing import Any

from ..core.errors import CxrAlignError, whole_number


def pooled_tower(vit: Any, layers: Sequence[int] = (6, 9, 12), grid: int = 4, width: int = 128) -> Any:
    """An image tower for `VisionTextDualEncoderModel` that pools several layers of a ViT, such as DINOv2, by region.

    Call `tower.fit(features)` on `features = tower.pooled(pixel_values)` of the training images. The tower takes
    `tower.reduced(features)` in place of images, so that a frozen ViT meets each image once.

    Args:
        vit: A `transformers` vision transformer with a class token.
        layers: Each gives its class token, and the mean of the patches in each cell.
        grid: Cells along each side of the image.
        width: How many principal components of the features it gives.
    """
    from ..files.pooled_tower import PooledTower, PooledTowerConfig

    config = getattr(vit, "config", None)
    if (
        config is None
        or not hasattr(config, "patch_size")
        or not 0 < max(layers, default=0) <= config.num_hidden_layers
    ):
        raise CxrAlignError(f"pooled_tower needs a vision transformer of transformers that has the layers {layers}.")
    grid, width = whole_number("grid", grid, least=1), whole_number("width", width, least=2)
    fields: dict[str, Any] = {"vit": config.to_dict(), "layers": list(layers), "grid": grid, "hidden_size": width}
    return PooledTower(PooledTowerConfig(**fields), vit)
