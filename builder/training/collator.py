"""Batches for training, with the false texts as hard negatives. The processor imports torch; we don't."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from PIL import Image

from ..core.errors import CxrAlignError, quoted, warn, whole_number

# For each image of a row, the columns of: the image, its true text, its false text.
_TRIPLET = (("image", "original", "negation"),)
_PAIR = (("image_present", "text_present", "text_absent"), ("image_absent", "text_absent", "text_present"))
_SIGLIP_TOKENS = 64
_NO_LIMIT = 10**9  # a tokenizer that knows no limit states a larger one


@dataclass(frozen=True)
class Collator:
    """A `collate_fn` that turns `triplet` and `pairs` rows into the arguments of an image-text model.

    A batch has N images (one for a triplet, two for a pair) and 2N texts. Text `i` is true of image `i`, and text
    `N + i` is its hard negative. It holds just what the processor returns, so `model(**batch)` works.

    Args:
        processor: A `transformers` processor for images and texts, such as `AutoProcessor.from_pretrained(name)`.
        max_length: The most tokens in a text. Default: the tokenizer's limit.
    """

    processor: Any
    max_length: int | None = None

    def __post_init__(self) -> None:
        if not (hasattr(self.processor, "tokenizer") and hasattr(self.processor, "image_processor")):
            raise CxrAlignError(
                f"Collator needs a processor for both images and texts, not a {type(self.processor).__name__}. Use "
                "AutoProcessor.from_pretrained(name), or VisionTextDualEncoderProcessor(image_processor, tokenizer)."
            )
        if self.max_length is not None:
            whole_number("max_length", self.max_length, least=1)

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> Any:
        images, true, false = zip(*(example for row in rows for example in _examples(row)), strict=True)
        batch = self.processor(
            images=list(images), text=[*true, *false], truncation=True, return_tensors="pt", **self._padding()
        )
        tokens = batch["input_ids"]
        if (tokens[: len(images)] == tokens[len(images) :]).all(1).any():
            warn(
                f"Cut at {tokens.shape[1]} tokens, some true texts are the same as their hard negatives, and teach "
                "nothing about negation. Use a text model that takes longer texts, or a larger max_length."
            )
        return batch

    def _padding(self) -> dict[str, object]:
        """SigLIP reads its last position, and a model with no mask reads the padding: both need a fixed length."""
        tokenizer = self.processor.tokenizer
        is_siglip = "siglip" in type(self.processor).__name__.lower()
        is_fixed = is_siglip or "attention_mask" not in tokenizer.model_input_names
        # Left to itself, a processor may cut at a shorter length that was saved with the tokenizer.
        limit = tokenizer.model_max_length if tokenizer.model_max_length < _NO_LIMIT else None
        length = self.max_length or limit or (_SIGLIP_TOKENS if is_siglip else None)
        return {"padding": "max_length" if is_fixed else "longest"} | ({"max_length": length} if length else {})


def _examples(row: Mapping[str, Any]) -> Iterator[tuple[Image.Image, str, str]]:
    for image, true, false in _PAIR if "text_present" in row else _TRIPLET:
        if lacking := [column for column in (image, true, false) if column not in row]:
            raise CxrAlignError(
                f'Collator takes rows of the "triplet" and "pairs" configs, and this one lacks {", ".join(lacking)}.'
            )
        if row[image] is None:
            raise CxrAlignError(f'Row {quoted(str(row.get("id")))} has no image. Load with missing_images="skip".')
        yield _in_colour(row[image]), row[true], row[false]


def _in_colour(image: Any) -> Image.Image:
    """X-rays are grey, and not every processor converts them."""
    if hasattr(image, "permute"):  # with_format("torch") gives channels, height, width
        image = image.permute(1, 2, 0).squeeze(2).numpy()
    picture: Image.Image = image if isinstance(image, Image.Image) else Image.fromarray(image)
    return picture.convert("RGB")
