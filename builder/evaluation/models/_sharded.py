"""A whole copy of a model that FSDP has sharded.

A sharded model needs every process to run the same layers at the same time, and ours each score other images.
"""

from collections import OrderedDict
from contextlib import nullcontext
from typing import Any

import torch
from torch.distributed.fsdp import FSDPModule, FullyShardedDataParallel
from torch.distributed.tensor import DTensor

from ...core.errors import CxrAlignError


def gathered(model: Any, *, is_in_every_process: bool) -> Any:
    """The model itself, if it isn't sharded."""
    parts = list(model.modules())
    is_flat = any("_flat_param" in vars(part) or "_flat_param" in part._parameters for part in parts)  # FSDP 1
    if not is_flat and not any(isinstance(weight, DTensor) for weight in model.parameters()):
        return model
    if not is_in_every_process:
        raise CxrAlignError("The model is sharded, so every process must call evaluate. Leave distributed=False out.")
    if is_flat and not isinstance(model, FullyShardedDataParallel):
        raise CxrAlignError("The model lies inside FullyShardedDataParallel. Give that, as in trainer.model_wrapped.")
    for part in parts:
        if isinstance(part, FSDPModule):
            part.reshard()  # after a forward pass, some hold their weights in the lower precision
    with FullyShardedDataParallel.summon_full_params(model, writeback=False) if is_flat else nullcontext():
        return _copied(model, {})


def _copied(part: Any, weights: dict[int, Any]) -> Any:
    """Its layers without FSDP's classes and hooks, or a patch that is bound to the original. Tied weights stay so."""
    if isinstance(part, FullyShardedDataParallel):
        return _copied(part.module, weights)
    for weight in part.parameters(recurse=False):
        if id(weight) not in weights:
            whole: Any = weight.detach()
            if isinstance(weight, DTensor):  # which may have been offloaded to the CPU
                whole = whole.to(whole.device_mesh.device_type).full_tensor()
            weights[id(weight)] = torch.nn.Parameter(whole.clone(), requires_grad=False)
    copy: Any = object.__new__(next(kind for kind in type(part).__mro__ if not issubclass(kind, FSDPModule)))
    vars(copy).update({name: OrderedDict() if "_hooks" in name else value for name, value in vars(part).items()})
    vars(copy).pop("forward", None)
    copy._parameters = {name: weights.get(id(weight)) for name, weight in part._parameters.items()}
    copy._modules = {name: None if own is None else _copied(own, weights) for name, own in part._modules.items()}
    return copy
