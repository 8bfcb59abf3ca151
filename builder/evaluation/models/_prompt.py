"""The question that a generative model is asked about a text, whether it runs here or on a server."""

import copy
from typing import Any

from PIL import Image

from ...core.errors import CxrAlignError
from ...files.packaged import packaged_toml
from ...files.paths import PathLike, as_path
from ...files.reading import read_text

NOTES = packaged_toml("evaluation/models/notes.toml")
PROMPT: str = NOTES["prompt"]
_LEAST_ANSWERED = 0.01
_SPELLINGS = (("Yes", "No"), ("yes", "no"), (" Yes", " No"), (" yes", " no"))


class Prompt:
    def __init__(self, file: PathLike | None) -> None:
        self._form = PROMPT if file is None else "\n".join(read_text(as_path("prompt", file)).strip().splitlines())
        if self._form.count("{text}") != 1:
            raise CxrAlignError(f"The prompt in {file} must hold {{text}} once, where the statement goes: {PROMPT!r}")

    def __call__(self, text: str) -> str:
        return self._form.replace("{text}", text)

    def about(self, answered: float) -> dict[str, object]:
        """`answered` is the chance that the answer to a trial question starts with yes or no."""
        notes = {"notes": [NOTES["seldom_answered"].format(_LEAST_ANSWERED)]} if answered < _LEAST_ANSWERED else {}
        return {"prompt": self._form, "score": NOTES["score"], **notes}


class ChatForm:
    """The prompt in a `transformers` model's chat template, and the tokens of its answers."""

    def __init__(self, processor: Any, config: Any, name: str, prompt: Prompt) -> None:
        self._processor, self._name, self.prompt = processor, name, prompt
        self._limit: int | None = getattr(config.get_text_config(), "max_position_embeddings", None)
        self._tokenizer = copy.deepcopy(processor.tokenizer)  # the processor is busy in other threads
        added = self._tokenizer.added_tokens_decoder.values()
        self._controls = [str(token) for token in added if token.special or str(token).startswith("<")]
        self._template = getattr(processor, "chat_template", None) or self._tokenizer.chat_template
        if not self._template or prompt("A") not in self._chat("A"):
            raise CxrAlignError(
                f"{name} has no chat template for an image and a text. Name its instruction-tuned version, put a "
                "chat_template.jinja in its folder, or wrap it in a scorer of your own."
            )
        self.yes, self.no = self._answers()
        yes, no = ([self._tokenizer.decode([token]) for token in tokens] for tokens in (self.yes, self.no))
        self.about = {"token_limit": self._limit, "chat": self._chat("{text}"), "answers": {"yes": yes, "no": no}}

    def inputs(self, image: Image.Image, text: str) -> dict[str, Any]:
        inputs = self._chat(text, {"image": image}, tokenize=True, return_dict=True, return_tensors="pt")
        return {name: value for name, value in inputs.items() if name != "labels"}  # which ask for a loss

    def tokens(self, text: str) -> list[int]:
        """Of the whole chat, with a placeholder for the image."""
        tokens = self._encoded(self._chat(text))
        if self._limit and len(tokens) > self._limit:
            raise CxrAlignError(
                f"A question takes {len(tokens):,} tokens, and {self._name} reads {self._limit:,} at most. "
                "Leave out the cases with the longest texts, or run only the mirrored tasks."
            )
        return tokens

    def log_odds(self, logits: Any) -> float:
        yes, no = (logits[tokens].cpu().double().logsumexp(0) for tokens in (self.yes, self.no))
        return float(yes - no)

    def _chat(self, text: str, image: dict[str, Any] | None = None, **how: object) -> Any:
        for token in self._controls:  # a space breaks up what would be read as one, such as <image>
            text = text.replace(token, f"{token[0]} {token[1:]}")
        content = [{"type": "image", **(image or {})}, {"type": "text", "text": self.prompt(text)}]
        if "enable_thinking" in str(self._template):  # the next token must be the answer
            how["enable_thinking"] = False
        return self._processor.apply_chat_template(
            [{"role": "user", "content": content}], chat_template=self._template, add_generation_prompt=True, **how
        )

    def _answers(self) -> tuple[list[int], list[int]]:
        """The first token of each spelling, where it tells yes from no."""
        firsts = dict.fromkeys((self._encoded(yes)[0], self._encoded(no)[0]) for yes, no in _SPELLINGS)
        pairs = [pair for pair in firsts if pair[0] != pair[1] and self._tokenizer.unk_token_id not in pair]
        if not pairs:
            raise CxrAlignError(f'The tokenizer of {self._name} can\'t spell "yes" and "no". Save its own with it.')
        return list(dict.fromkeys(yes for yes, _ in pairs)), list(dict.fromkeys(no for _, no in pairs))

    def _encoded(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))
