"""Run by torchrun: scores small models between two steps of training under FSDP, and compares with unsharded ones."""

import copy
from functools import partial

import pytest
import torch
import transformers
from chat_models import built, gemma3
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard
from torch.distributed.fsdp.wrap import ModuleWrapPolicy

from cxr_align import CxrAlignError, evaluate

torch.distributed.init_process_group("gloo")
mesh = torch.distributed.init_device_mesh("cpu", [2])
encoder = transformers.AutoModel.from_pretrained("model"), transformers.AutoProcessor.from_pretrained("model")
scored = partial(evaluate, data_dir="set", tasks=["original_vs_negation"], batch_size=4)  # unequal shares of the work
for (whole, processor), version in ((encoder, 2), (built(gemma3), 2), (encoder, 1)):
    model = copy.deepcopy(whole)
    layers = [part for part in model.modules() if type(part).__name__.endswith("coderLayer")]
    if version == 1:
        policy = ModuleWrapPolicy(set(map(type, layers)))
        model = FullyShardedDataParallel(model, auto_wrap_policy=policy, device_id=torch.device("cpu"))
    else:
        for part in (*layers, model):
            fully_shard(part, mesh=mesh)
    batch = {"input_ids": torch.tensor([[2, 6, 3]])}
    batch |= {"pixel_values": torch.ones(1, 3, 16, 16)} if whole is encoder[0] else {}
    model(**batch)[0].sum().backward()
    assert (
        scored((model, processor), out=f"sharded-{version}-{len(batch)}")["meta"]["models"]
        == (scored((whole, processor), out=f"whole-{version}-{len(batch)}")["meta"]["models"])
    )
    model(**batch)[0].sum().backward()
    with pytest.raises(CxrAlignError, match="every process must"):
        scored((model, processor), distributed=False)
with pytest.raises(CxrAlignError, match="model_wrapped"):
    scored((model.module, processor))
torch.distributed.destroy_process_group()
