"""An image-text-to-text model, scored by its odds of answering yes when asked whether a text is true of the image."""

from contextlib import suppress
from typing import Any

import numpy as np
import torch
from PIL import Image

from ...core.errors import CxrAlignError
from . import Model, Settings
from ._asking import OneByOne, SharingPrefix, SharingVision
from ._chat_form import ChatForm
from ._prompt import Prompt
from ._torch import Runner

_TRIAL_TEXTS = ["No effusion.", "There is a small left pleural effusion, and the heart is enlarged."]
# How far rounding alone may move the logits, as a share of their spread.
_ROUNDING = {torch.bfloat16: 0.05, torch.float16: 0.01}
_ROUNDING_IN_32_BITS = 1e-4


class Generative(Model):
    def __init__(self, runner: Runner, processor: Any, about: dict[str, object], settings: Settings) -> None:
        self._name, batch_size = str(about["name"]), settings.batch_size
        self._question = question = ChatForm(processor, self._name, Prompt(settings.prompt))
        self._limit: int | None = getattr(runner.model.config.get_text_config(), "max_position_embeddings", None)

        image = Image.fromarray(np.random.default_rng(0).integers(256, size=(448, 384), dtype=np.uint8)).convert("RGB")
        self._asking = OneByOne(runner, question, batch_size)
        [expected] = self._asking.logits(image, _TRIAL_TEXTS[:1])
        # No flag says whether an architecture allows a shortcut, so each is tried, and kept only if it agrees.
        for shortcut in (SharingPrefix, SharingVision):
            with suppress(Exception):
                asking = shortcut(runner, question, batch_size)
                *_, got = asking.logits(asking.prepared(image), _TRIAL_TEXTS[::-1])
                if (got - expected).std() <= _ROUNDING.get(runner.dtype, _ROUNDING_IN_32_BITS) * expected.std():
                    self._asking = asking
                    break

        self.about = {
            "kind": "generative",
            **about,
            "token_limit": self._limit,
            "chat": question.rendered("{text}"),
            "answers": {"yes": question.spelled(question.yes), "no": question.spelled(question.no)},
            "texts_share": self._asking.shares,
            **question.prompt.about(expected.softmax(0)[question.yes + question.no].sum().item()),
        }

    def prepared(self, image: Image.Image) -> Any:
        return self._asking.prepared(image.convert("RGB"))

    def score(self, image: Any, texts: list[str]) -> list[float]:
        # In one order however they came, so that not even rounding depends on it.
        ordered = sorted(set(texts), key=lambda text: (len(text), text))
        scores = dict(zip(ordered, map(self._log_odds, self._asking.logits(image, ordered)), strict=True))
        return [scores[text] for text in texts]

    def tokens(self, text: str) -> tuple[int, ...]:
        tokens = self._question.tokens(text)
        if self._limit and len(tokens) > self._limit:
            raise CxrAlignError(
                f"A question takes {len(tokens):,} tokens, and {self._name} reads {self._limit:,} at most. "
                "Leave out the cases with the longest texts, or run only the mirrored tasks."
            )
        return tuple(tokens)

    def _log_odds(self, logits: torch.Tensor) -> float:
        yes, no = (logits[tokens].cpu().double().logsumexp(0) for tokens in (self._question.yes, self._question.no))
        return (yes - no).item()
