"""`with_negatives`: a model as the stock trainers need it."""

import inspect
from functools import cache
from typing import Any

from ..core.errors import CxrAlignError
from .rows import COLUMNS
from .seen import start_record

_TOWERS = ("get_image_features", "get_text_features")


def with_negatives(model: Any) -> Any:
    """A `torch` module that takes the batches of `Collator(processor, aligned=True)` and returns their `loss`.

    It shares its weights with `model`, so `model` is what learns, and it saves and loads as `model` does. The loss
    is `contrastive_loss`, over the batches of all ranks. `model` keeps a record of the patients that it is trained
    on, and saves it with its weights, so that `evaluate` can leave them out.

    Args:
        model: A `transformers` model that encodes images and texts, such as CLIP, SigLIP or a
            `VisionTextDualEncoderModel`, or a PEFT model of one.
    """
    if isinstance(model, _WithNegatives):
        return model
    if not all(hasattr(model, name) for name in ("save_pretrained", *_TOWERS)):
        raise CxrAlignError(
            f"with_negatives needs a transformers model that encodes images and texts, not a {type(model).__name__}. "
            "Call it on AutoModel.from_pretrained(name), before accelerate or DistributedDataParallel wraps that. "
            "For another kind of model, use contrastive_loss."
        )
    start_record(model)
    plain: type = type(model)
    twin: Any = object.__new__(_class_like(plain))
    vars(twin).update(vars(model), _plain=model)  # the same dicts of layers and weights
    vars(twin).pop("forward", None)  # a patch on the instance would hide ours
    if hasattr(model, "get_base_model"):  # of a PEFT model, Trainer reads the `forward` of this
        twin.get_base_model = lambda: with_negatives(model.get_base_model())
    return twin


class _WithNegatives:
    """Mixed into the model's own class. `Trainer` would save any other wrapper as bare weights under other names."""

    _plain: Any
    accepts_loss_kwargs = False  # the loss is a mean, which Trainer must divide when it accumulates gradients

    def forward(self, **batch: Any) -> Any:
        from .step import training_step

        return training_step(self, batch)

    # Trainer drops the columns that `forward` doesn't name, before the Collator gets to see them.
    forward.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY),
            *(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in COLUMNS),
            inspect.Parameter("batch", inspect.Parameter.VAR_KEYWORD),
        ]
    )

    def train(self, mode: bool = True) -> Any:
        self._plain.training = mode
        return super().train(mode)  # type: ignore[misc]

    def __reduce__(self) -> tuple[Any, ...]:
        return with_negatives, (self._plain,)


@cache
def _class_like(plain: type) -> type:
    """It has the model's own name and module, by which `transformers` records and converts a checkpoint."""
    return type(plain.__name__, (_WithNegatives, plain), {"__module__": plain.__module__})
