"""One batch through a `transformers` model: its two towers, the other ranks' vectors, and the loss."""

from collections.abc import Mapping
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from transformers.utils.generic import ModelOutput

from .loss import NEGATIVE, contrastive_loss, from_all_ranks, require_aligned
from .seen import add_to_record, patients_in

_NOT_FOR_THE_MODEL = ("claims", "labels", "patients")


def training_step(model: Any, batch: Mapping[str, Any]) -> Any:
    """The `loss`, and `logits`: each image's score for its true text and for its hard negative."""
    require_aligned(batch)
    given = {name: value for name, value in batch.items() if name not in _NOT_FOR_THE_MODEL and value is not None}
    tokens = {name: torch.cat([given[name], given[NEGATIVE + name]]) for name in given if NEGATIVE + name in given}
    pixels = {name: value for name, value in given.items() if name not in tokens and not name.startswith(NEGATIVE)}
    images, texts = _unit(model.get_image_features(**pixels)), text_vectors(model, tokens)
    logits = _logits(model, images, texts)
    own = torch.stack([logits.diagonal(), logits.diagonal(len(logits))], dim=1)
    if torch.is_grad_enabled():
        patients = patients_in(batch["patients"])
        if _ranks_keep_step():
            all_images, all_texts, all_patients = zip(
                *from_all_ranks((images.detach().cpu(), texts.detach().cpu(), patients)), strict=True
            )
            logits = _logits(model, _joined(all_images, images), _joined(all_texts, texts))
            patients = [patient for theirs in all_patients for patient in theirs]
        elif dist.is_initialized() and dist.get_world_size() > 1:
            patients.append(None)  # those of the other ranks
        add_to_record(model, patients)
    return ModelOutput(loss=contrastive_loss(logits, batch), logits=own)  # type: ignore[no-untyped-call]


def text_vectors(model: Any, tokens: dict[str, Tensor]) -> Tensor:
    """Each distinct text is encoded once, with no more padding than it needs."""
    places: dict[bytes, int] = {}
    firsts = [places.setdefault(row.tobytes(), at) for at, row in enumerate(tokens["input_ids"].cpu().numpy())]
    width, lengths = tokens["input_ids"].shape[1], None
    if "attention_mask" in tokens and "siglip" not in model.config.model_type:  # SigLIP reads the padding
        lengths = (width - tokens["attention_mask"].flip(1).argmax(1)).tolist()
    # A CPU pays for all padding, so it takes texts of like length together. A sharded model needs one call a rank.
    groups: dict[int, list[int]] = {}
    for at in places.values():
        groups.setdefault(lengths[at].bit_length() if lengths and tokens["input_ids"].is_cpu else 0, []).append(at)
    vectors = []
    for group in groups.values():
        length = max(lengths[at] for at in group) if lengths else width
        vectors.append(_unit(model.get_text_features(**{name: rows[group, :length] for name, rows in tokens.items()})))
    order = {at: place for place, at in enumerate(at for group in groups.values() for at in group)}
    return torch.cat(vectors)[[order[at] for at in firsts]]


def _unit(output: Any) -> Tensor:
    return torch.nn.functional.normalize(getattr(output, "pooler_output", output).float(), dim=-1)


def _logits(model: Any, images: Tensor, texts: Tensor) -> Tensor:
    scale = model.logit_scale.exp() if hasattr(model, "logit_scale") else 1 / model.temperature
    with torch.autocast(images.device.type, enabled=False):
        logits: Tensor = scale * images @ texts.T + getattr(model, "logit_bias", 0)
    return logits


def _ranks_keep_step() -> bool:
    """Under `Join`, a rank that has run out of batches answers no call of ours."""
    wrapper = getattr(torch.nn.parallel.DistributedDataParallel, "_active_ddp_module", None)
    may_leave = wrapper is not None and wrapper._join_config.enable
    return dist.is_initialized() and dist.get_world_size() > 1 and not may_leave


def _joined(parts: tuple[Tensor, ...], own: Tensor) -> Tensor:
    """Only this rank's vectors carry a gradient. The ranks' gradients get averaged, so it is scaled up to match."""
    own = own.detach() + len(parts) * (own - own.detach())
    return torch.cat([own if rank == dist.get_rank() else part.to(own) for rank, part in enumerate(parts)])
