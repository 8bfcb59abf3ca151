"""The contrastive loss on an aligned batch, and what it needs from the other ranks."""

from collections.abc import Mapping
from typing import Any

from ..core.errors import CxrAlignError
from .truth import truth_table

NEGATIVE = "negative_"  # before the name of each tensor about the false texts


def contrastive_loss(logits: Any, batch: Mapping[str, Any]) -> Any:
    """The loss of `with_negatives`, for any model that scores images against texts.

    Wherever a text is true of an image, that text must beat those that are false of the image, and the image must
    beat those of which the text is false. An image and a text whose truth is unknown play no part.

    Args:
        logits: N images by 2N texts: those of `input_ids`, then those of `negative_input_ids`. To compare across
            ranks, gather every rank's N images and every rank's 2N texts, both in the order of the ranks.
        batch: This rank's batch from `Collator(processor, aligned=True)`.
    """
    import torch

    require_aligned(batch)
    truths, claims = batch["labels"], torch.cat([batch["claims"], batch[NEGATIVE + "claims"]])
    if len(logits) > len(truths) and torch.distributed.is_initialized():
        truths, claims = map(torch.cat, zip(*from_all_ranks((truths.cpu(), claims.cpu())), strict=True))
    if logits.shape != (len(truths), len(claims)):
        raise CxrAlignError(
            f"logits must have the shape {(len(truths), len(claims))}, not {tuple(logits.shape)}: a row for each "
            "image, and a column for each text of input_ids and then of negative_input_ids."
        )
    logits = logits.float()
    is_true, is_false = truth_table(truths.to(logits.device), claims.to(logits.device))
    # Each text counts alike. Most denials are true of most images, and would else teach that a finding is never there.
    weights = is_true / is_true.sum(0).clamp(min=1)
    rivals = logits.masked_fill(~is_false, torch.finfo(logits.dtype).min)
    losses = sum(torch.nn.functional.softplus(rivals.logsumexp(axis, keepdim=True) - logits) for axis in (0, 1))
    return (weights * losses).sum() / (2 * weights.sum().clamp(min=1))


def require_aligned(batch: Mapping[str, Any]) -> None:
    if NEGATIVE + "claims" not in batch:
        raise CxrAlignError(
            "with_negatives and contrastive_loss take the batches of Collator(processor, aligned=True)."
        )
    if "labels" not in batch:
        raise CxrAlignError(
            "The batch has lost its labels, which say what is true of each image. Trainer takes them away for "
            "label_smoothing_factor and compute_loss_func, which don't suit this loss. Leave both out."
        )


def from_all_ranks(value: Any) -> list[Any]:
    """Their batches may differ in size."""
    import torch.distributed as dist

    values = [None] * dist.get_world_size()
    dist.all_gather_object(values, value)
    return values
