"""The prompt in a generative model's chat template, and the tokens of its answers."""

import copy
from typing import Any

from PIL import Image

from ...core.errors import CxrAlignError
from ._prompt import Prompt

_SPELLINGS = (("Yes", "No"), ("yes", "no"), (" Yes", " No"), (" yes", " no"))


class ChatForm:
    def __init__(self, processor: Any, name: str, prompt: Prompt) -> None:
        self._processor, self.prompt = processor, prompt
        self._tokenizer = copy.deepcopy(processor.tokenizer)  # the processor is busy in other threads
        added = self._tokenizer.added_tokens_decoder.values()
        self._controls = [str(token) for token in added if token.special or str(token).startswith("<")]
        self._template = getattr(processor, "chat_template", None) or self._tokenizer.chat_template
        if not self._template or prompt("A") not in self.rendered("A"):
            raise CxrAlignError(
                f"{name} has no chat template for an image and a text. Name its instruction-tuned version, put a "
                "chat_template.jinja in its folder, or wrap it in a scorer of your own."
            )
        self.yes, self.no = self._answers(name)

    def inputs(self, image: Image.Image, text: str) -> dict[str, Any]:
        how = {"tokenize": True, "return_dict": True, "return_tensors": "pt"}
        inputs = self._chat({"type": "image", "image": image}, text, **how)
        return {name: value for name, value in inputs.items() if name != "labels"}  # which ask for a loss

    def rendered(self, text: str) -> str:
        return str(self._chat({"type": "image"}, text))

    def tokens(self, text: str) -> list[int]:
        """Of the whole chat, with a placeholder for the image."""
        return self._encoded(self.rendered(text))

    def spelled(self, tokens: list[int]) -> list[str]:
        return [self._tokenizer.decode([token]) for token in tokens]

    def _chat(self, image: dict[str, Any], text: str, **how: object) -> Any:
        content = [image, {"type": "text", "text": self.prompt(self._as_text(text))}]
        if "enable_thinking" in str(self._template):  # the next token must be the answer
            how["enable_thinking"] = False
        return self._processor.apply_chat_template(
            [{"role": "user", "content": content}], chat_template=self._template, add_generation_prompt=True, **how
        )

    def _as_text(self, text: str) -> str:
        """A space breaks up what would be read as a control token, such as <image>."""
        for token in self._controls:
            text = text.replace(token, f"{token[0]} {token[1:]}")
        return text

    def _answers(self, name: str) -> tuple[list[int], list[int]]:
        """The first token of each spelling, where it tells yes from no."""
        firsts = dict.fromkeys((self._encoded(yes)[0], self._encoded(no)[0]) for yes, no in _SPELLINGS)
        pairs = [pair for pair in firsts if pair[0] != pair[1] and self._tokenizer.unk_token_id not in pair]
        if not pairs:
            raise CxrAlignError(f'The tokenizer of {name} can\'t spell "yes" and "no". Save the model\'s own with it.')
        return list(dict.fromkeys(yes for yes, _ in pairs)), list(dict.fromkeys(no for _, no in pairs))

    def _encoded(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))
