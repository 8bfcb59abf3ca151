"""Batches for training, with the false texts as hard negatives. torch is imported with the first batch."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any

from PIL import Image

from ..core.errors import CxrAlignError, warn, whole_number
from ..core.seeded import Draws
from ..core.text_input import text_input
from ..files.paths import PathLike
from ..text.lexicon import lexicon_named
from ..text.write.templates import templates_named
from .claims import claims_of, refuted_by
from .rows import Example, Row, examples_of
from .texts import TextMaker

NEGATIVE = "negative_"  # before the name of each tensor about the false texts

_TOKENS = 512  # of an aligned batch, where the tokenizer states no limit


@dataclass(frozen=True)
class Collator:
    """A `collate_fn` that turns rows of `reports`, `triplet` and the mirrored configs into a model's arguments.

    A row gives one image, or two if it is mirrored. Each image has a true text and a false one, its hard negative.
    For a `reports` row that is drawn afresh each time, from `torch`'s random numbers.

    Args:
        processor: A `transformers` processor for images and texts, such as `AutoProcessor.from_pretrained(name)`.
        max_length: The most tokens in a text. Default: the tokenizer's limit.
        aligned: If true, every tensor has one row an image, for `with_negatives(model)`: the hard negatives are
            `negative_input_ids` and so on. Otherwise a batch is for `model(**batch)` in a plain loop, and has N
            images and 2N texts: text `i` is true of image `i`, and text `N + i` is its hard negative.
        max_statements: For `reports` rows, draw the true text too: up to so many of the report's statements, in
            random order. Such texts are quick to train on, and close to zero-shot prompts. Default: the whole report.
        templates: The file that the set was generated with, if any, for fresh denials in the same words. The
            built-in sets are recognised.
        lexicon: The file of further phrases that the set was generated with, if any.
    """

    processor: Any
    max_length: int | None = None
    _: KW_ONLY
    aligned: bool = False
    max_statements: int | None = None
    templates: PathLike | None = None
    lexicon: PathLike | None = None

    def __post_init__(self) -> None:
        if not (hasattr(self.processor, "tokenizer") and hasattr(self.processor, "image_processor")):
            raise CxrAlignError(
                f"Collator needs a processor for both images and texts, not a {type(self.processor).__name__}. Use "
                "AutoProcessor.from_pretrained(name), or VisionTextDualEncoderProcessor(image_processor, tokenizer)."
            )
        for name in ("max_length", "max_statements"):
            if getattr(self, name) is not None:
                whole_number(name, getattr(self, name), least=1)
        self._maker  # noqa: B018  (a bad file is refused now, and not in a worker)

    @cached_property
    def _maker(self) -> TextMaker:
        templates = None if self.templates is None else templates_named(self.templates)
        return TextMaker(templates, lexicon_named(self.lexicon), self.max_statements)

    @property
    def tokenizer(self) -> Any:
        """The whole processor. `Trainer` saves what it finds under this name with each checkpoint."""
        return self.processor

    def __call__(self, rows: Sequence[Row]) -> Any:
        import torch
        from transformers import BatchFeature

        from .stacked import StackedBatch

        examples = [example for row in rows for example in examples_of(row)]
        size, lexicon = len(examples), self._maker.lexicon
        is_fresh = any(example.false is None for example in examples)
        made = self._maker.texts(examples, _draws() if is_fresh else Draws())
        tokens = self._tokenized([each.true for each in made] + [each.false for each in made])
        are_same = (tokens["input_ids"][:size] == tokens["input_ids"][size:]).all(1).tolist()
        if any(is_same and each.true != each.false for is_same, each in zip(are_same, made, strict=True)):
            warn(
                f"Cut at {tokens['input_ids'].shape[1]} tokens, some true texts are the same as their hard negatives, "
                "and teach nothing about negation. Use a text model that takes longer texts, or a larger max_length."
            )
        images = self._pixels(examples)
        if not self.aligned:
            return StackedBatch({**tokens, **images})
        said = [each.said for each in made]
        said += [each.said if is_same else each.said_falsely for is_same, each in zip(are_same, made, strict=True)]
        tokens["claims"] = torch.from_numpy(claims_of(said, lexicon))
        refuted = refuted_by([each.known for each in made], [example.is_report for example in examples], lexicon)
        return BatchFeature(
            {
                **images,
                **{name: tensor[:size] for name, tensor in tokens.items()},
                **{NEGATIVE + name: tensor[size:] for name, tensor in tokens.items()},
                "labels": torch.from_numpy(refuted),
            }
        )

    def _tokenized(self, texts: list[str]) -> dict[str, Any]:
        """accelerate joins a stream's batches, so aligned ones all have one length. The model gets them trimmed."""
        from torch.nn.functional import pad

        tokenize = text_input(self.processor, max_length=self.max_length)
        if not self.aligned:
            return dict(tokenize(texts))
        length = tokenize.token_limit or _TOKENS
        tokens = replace(tokenize, token_limit=length)(texts)
        more = (0, length - tokens["input_ids"].shape[1])
        fillers = {"input_ids": self.processor.tokenizer.pad_token_id}
        return {name: pad(tensor, more, value=fillers.get(name, 0)) for name, tensor in tokens.items()}

    def _pixels(self, examples: list[Example]) -> Any:
        import torch

        if all(example.image is not None for example in examples):
            return self.processor(images=[_in_colour(example.image) for example in examples], return_tensors="pt")
        if any(example.pixels is None for example in examples):
            raise CxrAlignError("Some rows of this batch have pixel_values and some don't. Prepare all or none.")
        return {"pixel_values": torch.stack([torch.as_tensor(example.pixels) for example in examples])}


def _draws() -> Draws:
    """torch seeds each worker anew in each epoch, but ranks often share a seed."""
    import torch
    import torch.distributed as dist

    rank = dist.get_rank() if dist.is_available() and dist.is_initialized() else os.environ.get("RANK", 0)
    return Draws("batch", str(rank), int(torch.randint(2**62, ())))


def _in_colour(image: Any) -> Image.Image:
    """X-rays are grey, and not every processor converts them."""
    if hasattr(image, "permute"):  # with_format("torch") gives channels, height, width
        image = image.permute(1, 2, 0).squeeze(2).numpy()
    picture: Image.Image = image if isinstance(image, Image.Image) else Image.fromarray(image)
    return picture.convert("RGB")
