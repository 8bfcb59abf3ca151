"""The question that a generative model is asked about a text, whether it runs here or on a server."""

from ...core.errors import CxrAlignError
from ...files.paths import PathLike, as_path
from ...files.reading import read_text

# It holds one text, so no text comes first. The image comes before it, so that all texts can share the image's work.
PROMPT = "Statement: {text}\nIs this statement true of the chest X-ray? Answer yes or no."
_SCORE = "The log-odds of yes against no as the first token of the answer. Each text is asked about on its own."
_LEAST_ANSWERED = 0.01
_SELDOM_ANSWERED = (
    f"On a trial question, yes and no together were under {_LEAST_ANSWERED:.0%} likely to start the answer, so the "
    "scores may say little. The model may reason first, or not follow instructions."
)


class Prompt:
    def __init__(self, file: PathLike | None) -> None:
        self._form = PROMPT if file is None else "\n".join(read_text(as_path("prompt", file)).strip().splitlines())
        if self._form.count("{text}") != 1:
            raise CxrAlignError(f"The prompt in {file} must hold {{text}} once, where the statement goes: {PROMPT!r}")

    def __call__(self, text: str) -> str:
        return self._form.replace("{text}", text)

    def about(self, answered: float) -> dict[str, object]:
        """`answered` is the chance that the answer to a trial question starts with yes or no."""
        notes = {"notes": [_SELDOM_ANSWERED]} if answered < _LEAST_ANSWERED else {}
        return {"prompt": self._form, "score": _SCORE, **notes}
