"""Images and texts as tensors, by a `transformers` processor or by `open_clip`'s transform and tokenizer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from PIL import Image

from ..core.errors import CxrAlignError
from ..core.text_input import text_input

_TOKENS = 512  # of an aligned batch, where the tokenizer states no limit


class TransformersInput:
    def __init__(self, processor: Any, max_length: int | None, aligned: bool) -> None:
        self._processor, self._aligned = processor, aligned
        self._text = text_input(processor, max_length=max_length)
        if aligned:
            self._text = replace(self._text, token_limit=self._text.token_limit or _TOKENS)

    def fits(self, text: str) -> bool:
        return not self._text.is_truncated(text)

    def pixels(self, images: Sequence[Image.Image]) -> dict[str, Any]:
        return dict(self._processor(images=images, return_tensors="pt"))

    def tokens(self, texts: Sequence[str]) -> dict[str, Any]:
        """accelerate joins a stream's batches, so aligned ones all have one length. The model gets them trimmed."""
        from torch.nn.functional import pad

        tokens = self._text(texts)
        more = (self._text.token_limit or 0) - tokens["input_ids"].shape[1] if self._aligned else 0
        fillers = {"input_ids": self._processor.tokenizer.pad_token_id}
        return {name: pad(tensor, (0, more), value=fillers.get(name, 0)) for name, tensor in tokens.items()}


class OpenClipInput:
    def __init__(self, transform: Any, tokenizer: Any, max_length: int | None) -> None:
        self._transform, self._tokenizer = transform, tokenizer
        self._options = {"context_length": max_length} if max_length else {}

    def fits(self, text: str) -> bool:
        """It does if it ends in padding, as an empty text does."""
        empty, own = self.tokens(["", text])["input_ids"][:, -2:].tolist()
        return bool(own == empty)

    def pixels(self, images: Sequence[Image.Image]) -> dict[str, Any]:
        import torch

        return {"pixel_values": torch.stack([self._transform(image) for image in images])}

    def tokens(self, texts: Sequence[str]) -> dict[str, Any]:
        return {"input_ids": self._tokenizer(list(texts), **self._options)}


def input_by(processor: Any, max_length: int | None, aligned: bool) -> TransformersInput | OpenClipInput:
    if hasattr(processor, "tokenizer") and hasattr(processor, "image_processor"):
        return TransformersInput(processor, max_length, aligned)
    is_pair = isinstance(processor, tuple | list) and len(processor) == 2 and all(map(callable, processor))
    if is_pair and not any(hasattr(part, "from_pretrained") for part in processor):
        return OpenClipInput(processor[0], processor[1], max_length)
    raise CxrAlignError(
        f"Collator needs a processor for both images and texts, not a {type(processor).__name__}. Use "
        "AutoProcessor.from_pretrained(name), VisionTextDualEncoderProcessor(image_processor, tokenizer), "
        "or open_clip's (transform, tokenizer)."
    )
