"""Batches for training, with the false texts as hard negatives. torch is imported with the first batch."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

from PIL import Image

from ..core.errors import CxrAlignError, warn, whole_number
from ..core.seeded import Draws
from ..files.paths import PathLike
from ..text.lexicon import Lexicon, lexicon_named
from ..text.write.templates import templates_named
from .loss import NEGATIVE
from .processors import OpenClipInput, TransformersInput, input_by
from .rows import Example, Row, TextPair, examples_of
from .seen import patient_rows
from .texts import TextWriter
from .truth import claim_rows, truth_rows
from .wording import Wording


@dataclass(frozen=True)
class Collator:
    """A `collate_fn` that turns rows of any config into a model's arguments.

    A row gives one image, or two if it is mirrored. Each image has a true text and a false one, its hard negative.
    `triplet` and the mirrored configs bring their own. For `reports` and any other row with `facts`, both are written
    afresh each time, from `torch`'s random numbers: statements, lists and reports in many wordings.

    Args:
        processor: A `transformers` processor for images and texts, such as `AutoProcessor.from_pretrained(name)`,
            or `open_clip`'s `(transform, tokenizer)`.
        max_length: The most tokens in a text. Default: the tokenizer's limit.
        aligned: If true, every tensor has one row an image, for `with_negatives(model)` or `contrastive_loss`: the
            hard negatives are `negative_input_ids` and so on. Otherwise a batch is for `model(**batch)` in a plain
            loop, and has N images and 2N texts: text `i` is true of image `i`, and text `N + i` is its hard negative.
        max_statements: The most statements in a true text that is written afresh. Default: up to four, and now and
            then the row's whole report.
        templates: A file of further denials to train on, as for `generate`.
        lexicon: A file of further phrases, for reading the reports of rows that have no `facts`.
    """

    processor: Any
    max_length: int | None = None
    _: KW_ONLY
    aligned: bool = False
    max_statements: int | None = None
    templates: PathLike | None = None
    lexicon: PathLike | None = None

    def __post_init__(self) -> None:
        for name in ("max_length", "max_statements"):
            if getattr(self, name) is not None:
                whole_number(name, getattr(self, name), least=1)
        self._input, self._wording, self._lexicon  # noqa: B018  (a mistake is refused now, and not in a worker)

    @property
    def _input(self) -> TransformersInput | OpenClipInput:
        return input_by(self.processor, self.max_length, self.aligned)

    @cached_property
    def _wording(self) -> Wording:
        return Wording(None if self.templates is None else templates_named(self.templates))

    @cached_property
    def _lexicon(self) -> Lexicon:
        return lexicon_named(self.lexicon)

    @property
    def tokenizer(self) -> Any:
        """The whole processor. `Trainer` saves what it finds under this name with each checkpoint."""
        return self.processor if hasattr(self.processor, "save_pretrained") else None

    def __call__(self, rows: Sequence[Row]) -> Any:
        from transformers import BatchFeature

        from .stacked import StackedBatch

        examples = [example for row in rows for example in examples_of(row, self._lexicon)]
        size, draws = len(examples), Draws() if all(example.texts for example in examples) else _draws()
        pairs = TextWriter(self._wording, self.max_statements, self._input.fits, draws).pairs(examples)
        texts = [pair.true.words for pair in pairs] + [pair.false.words for pair in pairs]
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        tokens = {name: own[[places[text] for text in texts]] for name, own in self._input.tokens(list(places)).items()}
        pairs = _as_the_model_sees(pairs, tokens["input_ids"])
        if not self.aligned:
            return StackedBatch({**tokens, **self._pixels(examples)})
        tokens["claims"] = claim_rows([pair.true for pair in pairs] + [pair.false for pair in pairs])
        return BatchFeature(
            {
                **self._pixels(examples),
                **{name: tensor[:size] for name, tensor in tokens.items()},
                **{NEGATIVE + name: tensor[size:] for name, tensor in tokens.items()},
                "labels": truth_rows([example.facts for example in examples], pairs),
                "patients": patient_rows([example.patient for example in examples]),
            }
        )

    def _pixels(self, examples: list[Example]) -> dict[str, Any]:
        import torch

        if all(example.image is not None for example in examples):
            return self._input.pixels([_in_colour(example.image) for example in examples])
        if any(example.pixels is None for example in examples):
            raise CxrAlignError("Some rows of this batch have pixel_values and some don't. Prepare all or none.")
        return {"pixel_values": torch.stack([torch.as_tensor(example.pixels) for example in examples])}


def _as_the_model_sees(pairs: list[TextPair], tokens: Any) -> list[TextPair]:
    """A hard negative that differs only beyond the last token is the true text."""
    are_same = (tokens[: len(pairs)] == tokens[len(pairs) :]).all(1).tolist()
    seen = [TextPair(pair.true, pair.true) if is_same else pair for pair, is_same in zip(pairs, are_same, strict=True)]
    if seen != pairs:
        warn(
            f"Cut at {tokens.shape[1]} tokens, some true texts are the same as their hard negatives, "
            "and teach nothing about negation. Use a text model that takes longer texts, or a larger max_length."
        )
    return seen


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
