"""An image-text-to-text model, scored by its odds of answering yes when asked whether a text is true of the image."""

import copy
import operator
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from PIL import Image
from transformers import Cache

from ...core.errors import CxrAlignError
from . import Model, Settings
from ._prompt import ChatForm, Prompt
from ._torch import Runner

_TOWERS = ("vision_tower", "vision_model", "vision_encoder", "visual")
_TRIAL_TEXTS = ["There is a small left pleural effusion, and the heart is enlarged.", "No effusion."]
# How far rounding alone may move the logits, as a share of their spread.
_ROUNDING = {torch.float32: 1e-4, torch.float64: 1e-4, torch.bfloat16: 0.05, torch.float16: 0.01}


def generative(runner: Runner, processor: Any, about: dict[str, object], settings: Settings) -> Model:
    """No flag says whether an architecture allows a shortcut, so each is tried, and kept only if it agrees."""
    question = ChatForm(processor, runner.model.config, str(about["name"]), Prompt(settings.prompt))
    image = Image.fromarray(np.random.default_rng(0).integers(256, size=(448, 384), dtype=np.uint8))
    model = OneByOne(runner, question, settings.batch_size)
    [expected] = model.logits(model.prepared(image), _TRIAL_TEXTS[-1:])
    for shortcut in (SharingPrefix, SharingVision):
        with suppress(Exception):
            quicker = shortcut(runner, question, settings.batch_size)
            *_, got = quicker.logits(quicker.prepared(image), _TRIAL_TEXTS)
            if (got - expected).std() <= _ROUNDING[runner.dtype] * expected.std():
                model = quicker
                break
    asked = question.prompt.about(expected.softmax(0)[question.yes + question.no].sum().item())
    model.about = {"kind": "generative", **about, **question.about, "texts_share": model.shares, **asked}
    return model


class OneByOne(Model):
    """The library's own `generate`, once a text. It is right for any architecture."""

    shares = "nothing"

    def __init__(self, runner: Runner, question: ChatForm, batch_size: int) -> None:
        self._run, self._model, self._question, self._batch_size = runner, runner.model, question, batch_size

    def prepared(self, image: Image.Image) -> Any:
        return image.convert("RGB")

    def tokens(self, text: str) -> tuple[int, ...]:
        return tuple(self._question.tokens(text))

    def score(self, image: Any, texts: list[str]) -> list[float]:
        # In one order however they came, so that not even rounding depends on it.
        ordered = sorted(set(texts), key=lambda text: (len(text), text))
        scores = dict(zip(ordered, map(self._question.log_odds, self.logits(image, ordered)), strict=True))
        return [scores[text] for text in texts]

    def logits(self, image: Any, texts: list[str]) -> Iterator[torch.Tensor]:
        how = {"max_new_tokens": 1, "do_sample": False, "num_beams": 1, "disable_compile": True, "output_logits": True}
        for text in texts:
            inputs = self._question.inputs(image, text)
            with self._head_at([-1]):
                output = self._run(self._model.generate, **inputs, **how, return_dict_in_generate=True)
            yield output.logits[0][0]

    @contextmanager
    def _head_at(self, places: list[int]) -> Iterator[None]:
        """The output layer sees one place of each row, and gives the answers' logits in 32 bits.

        In bfloat16, logits near 20 lie 0.125 apart, so many texts would tie.
        """
        head, answers = self._model.get_output_embeddings(), self._question.yes + self._question.no
        if copies := getattr(head, "modules_to_save", None):  # an adapter's own output layer
            head = next(iter(copies.values())) if len(copies) == 1 else head

        def narrowed(_: Any, inputs: tuple[torch.Tensor]) -> torch.Tensor:
            return inputs[0][range(len(places)), places][:, None]

        def precise(_: Any, inputs: tuple[torch.Tensor], logits: torch.Tensor) -> torch.Tensor:
            logits, bias = logits.float(), 0 if head.bias is None else head.bias[answers].float()
            # Not a matrix product, which autocast would round again.
            states = inputs[0].to(logits.device).float()[..., None, :]
            logits[..., answers] = (states * head.weight[answers].float()).sum(-1) + bias
            return logits

        with ExitStack() as hooks:
            if head is not None:
                hooks.enter_context(head.register_forward_pre_hook(narrowed))
            if type(head) is torch.nn.Linear and not head.weight.is_meta:  # not quantised, under LoRA or offloaded
                hooks.enter_context(head.register_forward_hook(precise))
            yield


class SharingVision(OneByOne):
    """The vision tower runs once. This suits a model whose image tokens go on to look at the text."""

    shares = "vision tower"

    def logits(self, image: Any, texts: list[str]) -> Iterator[torch.Tensor]:
        tower = next(part for name, part in self._model.named_modules() if name.endswith(_TOWERS))
        forward = tower.forward
        outputs: list[Any] = []  # of the first text's calls, which may be one a tile

        def recording(*inputs: Any, **named: Any) -> Any:
            outputs.append(forward(*inputs, **named))
            return copy.deepcopy(outputs[-1])  # models write into it

        for number, text in enumerate(texts):
            with patch.object(tower, "forward", side_effect=copy.deepcopy(outputs) if number else recording):
                yield from super().logits(image, [text])


class SharingPrefix(OneByOne):
    """The chat up to the text, image included, runs once. The texts go on from its cache, in batches."""

    shares = "prefix"

    @cached_property
    def _start(self) -> int:
        """The last token that two chats have in common may still merge with the start of a third text."""
        return list(map(operator.eq, self.tokens("A"), self.tokens("z"))).index(False) - 1

    def prepared(self, image: Image.Image) -> Any:
        inputs, rest = self._question.inputs(image.convert("RGB"), "A"), torch.tensor(self.tokens("A")[self._start :])
        shape = inputs["input_ids"].shape
        for name, value in inputs.items():
            if getattr(value, "shape", ())[:2] == shape:  # it has a value for each token
                inputs[name], dropped = value[:, : -len(rest)], value[:, -len(rest) :]
                # The texts will go in as bare tokens, so what is dropped may say no more than that.
                if (dropped != {"input_ids": rest, "attention_mask": 1}.get(name, 0)).any():
                    raise CxrAlignError(f"The model's processor gives the text's tokens {name} of their own.")
        return inputs

    def logits(self, image: Any, texts: list[str]) -> Iterator[torch.Tensor]:
        with self._head_at([-1]):
            output = self._run(self._model, **image, use_cache=True)
        [(cache_name, prefix)] = [item for item in output.items() if isinstance(item[1], Cache)]
        for start in range(0, len(texts), self._batch_size):
            rows = [self.tokens(text)[self._start :] for text in texts[start : start + self._batch_size]]
            # The padding needs no mask, since it comes after the place that is read.
            tokens = torch.tensor([row + row[-1:] * (max(map(len, rows)) - len(row)) for row in rows])
            cache = copy.deepcopy(prefix)
            self._run(cache.reorder_cache, torch.zeros(len(rows), dtype=torch.long))  # one copy a row
            with self._head_at([len(row) - 1 for row in rows]):
                output = self._run(self._model, input_ids=tokens, use_cache=True, **{cache_name: cache})
            yield from output.logits[:, -1]
