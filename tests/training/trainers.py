"""Trains in each stock way, alone or under torchrun, and writes down what the model met on this rank."""

import json
import os
from itertools import product
from pathlib import Path

import torch
from accelerate import Accelerator
from torch.distributed.algorithms import Join
from transformers import Trainer, TrainingArguments

from cxr_align import Collator, CxrAlignError, contrastive_loss, with_negatives
from helpers import load
from training_helpers import letter_processor, spelled, tiny

RANK = os.environ.get("RANK", "0")
PROCESSOR = letter_processor()
ONE_LENGTH = letter_processor()  # as SigLIP's, so that accelerate can join stacked batches without an error of its own
ONE_LENGTH.tokenizer.model_max_length, ONE_LENGTH.tokenizer.model_input_names = 96, ["input_ids"]


def fresh_model():
    model = tiny("dual", PROCESSOR)
    model.vision_model.embeddings.mask_token.requires_grad_(False)
    return model


def watched():
    """A model, and a list that gets each image's grey with the two texts that it comes with."""
    model, met = fresh_model().train(), []

    def note(module, arguments, batch):
        greys = (batch["pixel_values"].mean((1, 2, 3)) * 255).round().int().tolist()
        texts = [*batch["input_ids"], *batch.get("negative_input_ids", ())]
        met.extend(
            zip(greys, spelled(PROCESSOR, texts[: len(greys)]), spelled(PROCESSOR, texts[len(greys) :]), strict=True)
        )

    model.register_forward_pre_hook(note, with_kwargs=True)
    return model, met


def gradient_error():
    """Of the ranks' uneven shares against one whole batch. Then one rank runs out early, which must not hang."""
    accelerator, collate = Accelerator(cpu=True), Collator(PROCESSOR, aligned=True)
    if accelerator.num_processes == 1:
        return 0
    rows, shared, whole = list(load("triplet", "my-set", split="train"))[:5], fresh_model(), fresh_model()
    module = torch.nn.parallel.DistributedDataParallel(with_negatives(shared))
    module(**collate(rows[int(RANK) :: 2])).loss.backward()
    contrastive_loss(whole(**Collator(PROCESSOR)(rows)).logits_per_image, collate(rows)).backward()
    pairs = zip(shared.parameters(), whole.parameters(), strict=True)
    error = max((one.grad - other.grad).abs().max().item() for one, other in pairs if one.requires_grad)
    with Join([module]):
        for _ in range(1 + int(RANK)):
            module(**collate(rows)).loss.backward()
    return error


def with_trainer(model, rows, out):
    arguments = TrainingArguments(
        out, max_steps=6, per_device_train_batch_size=4, use_cpu=True, disable_tqdm=True, report_to="none"
    )
    collate = Collator(PROCESSOR, aligned=True)
    Trainer(with_negatives(model), arguments, data_collator=collate, train_dataset=rows).train()


def with_accelerate(model, rows, out, aligned=True):
    accelerator = Accelerator(cpu=True)
    collate = Collator(PROCESSOR if aligned else ONE_LENGTH, aligned=aligned)
    loader = torch.utils.data.DataLoader(rows, batch_size=4, collate_fn=collate)
    module, optimizer, loader = accelerator.prepare(
        with_negatives(model) if aligned else model, torch.optim.AdamW(model.parameters()), loader
    )
    for batch in loader:
        output = module(**batch)
        accelerator.backward(output.loss if aligned else output.logits_per_image.sum())
        optimizer.step()
        optimizer.zero_grad()
    if accelerator.is_main_process:
        model.save_pretrained(out)


def stacked(model, rows, out):
    with_accelerate(model, rows, out, aligned=False)


def run_all():
    record = {}
    for train, streaming in product((with_trainer, with_accelerate, stacked), (False, True)):
        name = f"{train.__name__}-{'streamed' if streaming else 'cached'}"
        model, met = watched()
        try:
            train(model, load("triplet", "my-set", split="train", streaming=streaming), name)
        except CxrAlignError as error:
            record[name] = {"met": met, "error": str(error)}
        else:
            record[name] = {"met": met, "weights": model.text_projection.weight.sum().item()}
    record["gradient"] = gradient_error()
    Path(f"rank-{RANK}.json").write_text(json.dumps(record))


if __name__ == "__main__":
    run_all()
