"""A model behind an OpenAI-compatible server, named by its address: `http://HOST:PORT/v1`."""

import base64
import io
import re
import weakref
from typing import Any

import msgspec
import numpy as np
from PIL import Image

from ...core.chat_server import ChatServer, Choice, ServerFlags
from ...core.errors import CxrAlignError
from . import Loader, Model, Settings
from ._prompt import Prompt

_TOP_LOGPROBS, _MORE_LOGPROBS = 20, 200  # most servers allow the first
_MISSING = -9999  # vLLM's logprob of a token that has none
_TRIAL_TEXTS = ("There is pleural effusion.", "The image is black.")
_SHADES = ((0, 0), (1, 0), (0, 255))  # of the trial images: black, a ramp and white
_ABOVE_NOISE = 3  # how much more another image must move a reply than asking again does
_NO_LOGPROBS = "gives no log-probabilities to score by. Use a server that has top_logprobs, such as vLLM or llama.cpp."
_FAILED = "failed on a question. See its log, and --timeout; --image-size shrinks the images."
_RESUMES = " With --out, the scores so far are kept, and the same command resumes."


class _Token(msgspec.Struct):
    token: str = ""
    logprob: float | None = None


class _ModelServer(ChatServer):
    flags = ServerFlags("--model", "--served-model", "--", "images and texts", "take images and top_logprobs")


def claims(name: str) -> bool:
    """Also an address that lacks its scheme, so that the message can say so."""
    return bool(re.match(r"\s*(\w+://|[\w.]+:\d+(/|$))", name))


def find(name: str, settings: Settings) -> Loader:
    how: Any = {"allow_remote": settings.allow_remote, "connections": settings.requests, "timeout": settings.timeout}
    model = Served(_ModelServer(name, settings.served_model, **how), Prompt(settings.prompt))
    return lambda: model


class Served(Model):
    noise = 0.25  # a server's batches and caches round differently from one request to the next

    def __init__(self, server: ChatServer, prompt: Prompt) -> None:
        self._server, self._prompt = server, prompt
        weakref.finalize(self, server.close)
        server.require_model()
        ramp = np.add.outer(np.arange(224), np.arange(224)) * 255 // 446
        images = [self.prepared(Image.fromarray((ramp * gain + base).astype(np.uint8))) for gain, base in _SHADES]
        for text in _TRIAL_TEXTS:
            trials = np.array([[self._yes_and_no(image, text, is_trial=True) for _ in range(2)] for image in images])
            if np.ptp(trials.mean(1), axis=0).max() > _ABOVE_NOISE * np.ptp(trials, axis=1).max() + 1e-6:
                break
        else:
            raise CxrAlignError(
                f"{server.url} answers alike whatever the image, so it ignores it. Serve a model that takes images, "
                "with its vision weights (llama.cpp: --mmproj)."
            )
        answered = np.exp(trials).sum(-1).max()
        self.about = {"kind": "served", "name": server.public_name, "revision": None, **prompt.about(answered)}

    def prepared(self, image: Image.Image) -> str:
        """Its pixels alone, without loss."""
        file = io.BytesIO()
        image.save(file, "PNG", icc_profile=None, compress_level=1)
        return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"

    def score(self, image: str, texts: list[str]) -> list[float]:
        answers = dict(self._server.side_by_side(lambda text: self._yes_and_no(image, text), dict.fromkeys(texts)))
        return [yes - no for yes, no in (answers[text] for text in texts)]

    def _yes_and_no(self, image: str, text: str, *, is_trial: bool = False) -> list[float]:
        """Their log-probabilities. The image comes first, so that the server's prefix cache serves all its texts."""
        server, resumes = self._server, "" if is_trial else _RESUMES
        content = [{"type": "image_url", "image_url": {"url": image}}, {"type": "text", "text": self._prompt(text)}]
        how = {"max_tokens": 1, "temperature": 0, "logprobs": True, "top_logprobs": _TOP_LOGPROBS}
        request = {"messages": [{"role": "user", "content": content}], **how}
        if not (tokens := _first_tokens(server.probe(request) if is_trial else server.chat(request))):
            raise CxrAlignError(f"{server.url} {_NO_LOGPROBS if is_trial else _FAILED}{resumes}")
        # A model that is very sure may rank the other answer low.
        found = _answers(tokens) or _answers(_first_tokens(server.chat(request | {"top_logprobs": _MORE_LOGPROBS})))
        if not found:
            raise CxrAlignError(
                f'{server.url} lacks "yes" or "no" among the likeliest first tokens of a reply, so there is no score. '
                "Serve an instruction-tuned model that doesn't think first, let it list more tokens (vLLM: "
                f"--max-logprobs {_MORE_LOGPROBS}), or change --prompt.{resumes}"
            )
        return found


def _first_tokens(choice: Choice | None) -> list[tuple[str, float]]:
    try:
        tokens = msgspec.convert((choice or Choice()).logprobs["content"][0]["top_logprobs"], list[_Token])
    except (LookupError, TypeError, msgspec.ValidationError):
        return []
    return [(each.token, each.logprob) for each in tokens if each.logprob is not None and _MISSING < each.logprob < 1]


def _answers(tokens: list[tuple[str, float]]) -> list[float] | None:
    spellings = [[logprob for token, logprob in tokens if token.strip(" ▁Ġ").lower() == word] for word in ("yes", "no")]
    return [float(np.logaddexp.reduce(own)) for own in spellings] if all(spellings) else None
