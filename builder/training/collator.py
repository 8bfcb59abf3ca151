"""Batches for training, with the false texts as hard negatives. torch is imported with the first batch."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from PIL import Image

from ..core.errors import CxrAlignError, warn, whole_number
from ..core.text_input import text_input
from .claims import claims_of, refuted_by
from .rows import Example, Row, examples_of

NEGATIVE = "negative_"  # before the name of each tensor about the false texts

_TOKENS = 512  # of an aligned batch, where the tokenizer states no limit


@dataclass(frozen=True)
class Collator:
    """A `collate_fn` that turns rows of `reports`, `triplet` and the mirrored configs into a model's arguments.

    A row gives one image, or two if it is mirrored. Each image has a true text and a false one, its hard negative.

    Args:
        processor: A `transformers` processor for images and texts, such as `AutoProcessor.from_pretrained(name)`.
        max_length: The most tokens in a text. Default: the tokenizer's limit.
        aligned: If true, every tensor has one row an image, for `with_negatives(model)`: the hard negatives are
            `negative_input_ids` and so on. Otherwise a batch is for `model(**batch)` in a plain loop, and has N
            images and 2N texts: text `i` is true of image `i`, and text `N + i` is its hard negative.
    """

    processor: Any
    max_length: int | None = None
    _: KW_ONLY
    aligned: bool = False

    def __post_init__(self) -> None:
        if not (hasattr(self.processor, "tokenizer") and hasattr(self.processor, "image_processor")):
            raise CxrAlignError(
                f"Collator needs a processor for both images and texts, not a {type(self.processor).__name__}. Use "
                "AutoProcessor.from_pretrained(name), or VisionTextDualEncoderProcessor(image_processor, tokenizer)."
            )
        if self.max_length is not None:
            whole_number("max_length", self.max_length, least=1)

    @property
    def tokenizer(self) -> Any:
        """The whole processor. `Trainer` saves what it finds under this name with each checkpoint."""
        return self.processor

    def __call__(self, rows: Sequence[Row]) -> Any:
        import torch
        from transformers import BatchFeature

        from .stacked import StackedBatch

        examples = [example for row in rows for example in examples_of(row)]
        size = len(examples)
        true = [example.true for example in examples]
        false = [example.false or example.true for example in examples]
        texts = self._tokenized(true + false)
        is_same = (texts["input_ids"][:size] == texts["input_ids"][size:]).all(1).tolist()
        if any(same and one != other for same, one, other in zip(is_same, true, false, strict=True)):
            warn(
                f"Cut at {texts['input_ids'].shape[1]} tokens, some true texts are the same as their hard negatives, "
                "and teach nothing about negation. Use a text model that takes longer texts, or a larger max_length."
            )
        images = self._pixels(examples)
        if not self.aligned:
            return StackedBatch({**texts, **images})
        false = [one if same else other for same, one, other in zip(is_same, true, false, strict=True)]
        texts["claims"] = torch.from_numpy(claims_of(true + false))
        return BatchFeature(
            {
                **images,
                **{name: tensor[:size] for name, tensor in texts.items()},
                **{NEGATIVE + name: tensor[size:] for name, tensor in texts.items()},
                "labels": torch.from_numpy(refuted_by(true, [example.is_report for example in examples])),
            }
        )

    def _tokenized(self, texts: list[str]) -> Any:
        tokenize = text_input(self.processor, max_length=self.max_length)
        if self.aligned:  # accelerate joins a stream's batches, so all need one length. The model gets them trimmed.
            tokenize = replace(tokenize, padding="max_length", token_limit=tokenize.token_limit or _TOKENS)
        return tokenize(texts)

    def _pixels(self, examples: list[Example]) -> Any:
        import torch

        if all(example.image is not None for example in examples):
            return self.processor(images=[_in_colour(example.image) for example in examples], return_tensors="pt")
        if any(example.pixels is None for example in examples):
            raise CxrAlignError("Some rows of this batch have pixel_values and some don't. Prepare all or none.")
        return {"pixel_values": torch.stack([torch.as_tensor(example.pixels) for example in examples])}


def _in_colour(image: Any) -> Image.Image:
    """X-rays are grey, and not every processor converts them."""
    if hasattr(image, "permute"):  # with_format("torch") gives channels, height, width
        image = image.permute(1, 2, 0).squeeze(2).numpy()
    picture: Image.Image = image if isinstance(image, Image.Image) else Image.fromarray(image)
    return picture.convert("RGB")
