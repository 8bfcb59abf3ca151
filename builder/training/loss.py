"""The contrastive loss on an aligned batch."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ..core.errors import CxrAlignError
from .collator import NEGATIVE

_ABOUT_TRUTH = ("claims", "labels")  # the model doesn't get these


def loss_on(batch: Mapping[str, Any], forward: Callable[..., Any], reads_padding: bool) -> dict[str, Tensor]:
    """The loss, and `logits`: each image's score for its true text and for its hard negative."""
    if NEGATIVE + "input_ids" not in batch:
        raise CxrAlignError("with_negatives(model) takes the batches of Collator(processor, aligned=True).")
    texts = {name: torch.cat([batch[name], batch[NEGATIVE + name]]) for name in batch if NEGATIVE + name in batch}
    claims = texts.pop("claims", None)
    if "attention_mask" in texts and not reads_padding:
        length = int(texts["attention_mask"].any(0).nonzero().max()) + 1
        texts = {name: tensor[:, :length] for name, tensor in texts.items()}
    is_false = _false_texts(texts["input_ids"], claims, batch.get("labels"))
    rest = {name: batch[name] for name in batch if name not in _ABOUT_TRUTH and not name.startswith(NEGATIVE)}
    logits = forward(**rest | texts).logits_per_image.float()
    own = torch.stack([logits.diagonal(), logits.diagonal(len(logits))], dim=1)
    return {"loss": _contrastive(logits, is_false), "logits": own}


def _false_texts(tokens: Tensor, claims: Tensor | None, refuted: Tensor | None) -> Tensor:
    """N images x 2N texts. Without the claims, all texts count as false but copies of the image's own."""
    size = len(tokens) // 2
    is_copy = (tokens[:size, None] == tokens).all(2)
    if claims is None or refuted is None:
        return ~is_copy
    is_false = refuted.float() @ claims.float().T > 0
    is_false.diagonal(size).fill_(True)
    return is_false & ~is_copy


def _contrastive(logits: Tensor, is_false: Tensor) -> Tensor:
    """Each image picks its text from those that are false of it, and each true text its image likewise."""
    size = len(logits)
    is_own = torch.eye(*logits.shape, dtype=torch.bool, device=logits.device)
    logits = logits.masked_fill(~(is_false | is_own), -torch.inf)
    own = torch.arange(size, device=logits.device)
    return (cross_entropy(logits, own) + cross_entropy(logits[:, :size].T, own)) / 2
