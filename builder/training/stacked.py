"""The batch of N images and 2N texts, which refuses to be used once it has been cut as if it had one length."""

from collections.abc import Mapping
from typing import Any

from transformers import BatchFeature

from ..core.errors import CxrAlignError


class StackedBatch(BatchFeature):
    """`accelerate` shares out a stream by slicing all tensors alike, and builds a batch of this class from the slices.

    The refusal waits for a use, since it also keeps a slice in reserve that it may never need.
    """

    _is_cut = False

    def __init__(self, data: Mapping[str, Any] | None = None, *arguments: Any, **options: Any) -> None:
        super().__init__(dict(data or {}), *arguments, **options)
        texts, images = (getattr(self.data.get(name), "shape", None) for name in ("input_ids", "pixel_values"))
        self._is_cut = bool(texts and images and texts[0] != 2 * images[0])

    def __getitem__(self, item: str) -> Any:
        self._require_whole()
        return super().__getitem__(item)

    def __getattr__(self, item: str) -> Any:
        if item in self.__dict__.get("data", ()):
            return self[item]
        raise AttributeError(item)

    def items(self) -> Any:
        self._require_whole()
        return super().items()

    def _require_whole(self) -> None:
        if self._is_cut:
            raise CxrAlignError(
                "This batch of N images and 2N texts was sliced, as accelerate does with a stream, so its images and "
                "texts no longer match. Use Collator(processor, aligned=True) and with_negatives(model)."
            )
