"""A language model that reads the clauses that the rules can't. It chooses among readings, and writes no word.

`passages` says what may be asked and answered, `questions` puts it, `server` and `answers` fetch and store the
replies, `checks` judges them, and `rereading` joins these. `trial` measures a model on made-up clauses.
"""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from ...core.errors import CxrAlignError, count, warn
from ...core.reports import Report
from ...files.paths import PathLike, optional_path
from ...text.lexicon import Lexicon
from ...text.read.report import Clause
from .answers import Answers, default_cache
from .checks import CUT_OFF, FAILS_CONTROL, MALFORMED, NO_REPLY
from .questions import prompt_digest
from .rereading import READER, LlmReading, reread
from .server import REQUESTS, TIMEOUT, Server

__all__ = ["READER", "REQUESTS", "TIMEOUT", "LanguageModel", "LlmReading", "language_model", "server_at"]

_WARNINGS = {
    NO_REPLY: "See the server's log, and --llm-timeout. The same command asks again.",
    CUT_OFF: "The model may think before it answers: turn that off in the server. The same command asks again.",
    MALFORMED: "The server may not hold the model to a JSON schema. The same command asks again.",
    FAILS_CONTROL: "Measure the model with `cxr-align try-llm`.",
}


class LanguageModel:
    def __init__(self, server: Server, cache: Path | None) -> None:
        with closing(server):
            server.require_ready()
        self._answers = Answers(server, cache)

    @property
    def record(self) -> dict[str, str]:
        return {"llm_model": self._answers.server.public_name, "llm_prompt": prompt_digest()}

    def reread(self, reports: Sequence[Report], lexicon: Lexicon) -> tuple[dict[str, list[Clause]], LlmReading]:
        with closing(self._answers.server):
            changed, summary = reread(reports, lexicon, self._answers)
        for reason, remedy in _WARNINGS.items():
            if number := summary.unread.get(reason):
                warn(f"{count(number, 'clause')} stayed unread because {reason}. {remedy}")
        return changed, summary


def language_model(
    url: str | None,
    model: str | None,
    allow_remote: bool,
    cache: PathLike | None,
    requests: int,
    timeout: int,
    out: Path,
) -> LanguageModel | None:
    """The model that the `llm` arguments name, once its server has answered. None if they name none."""
    if url is None and model is None:
        if allow_remote or cache is not None:
            raise CxrAlignError("--llm-allow-remote and --llm-cache need --llm URL and --llm-model NAME.")
        return None
    server = server_at(url, model, allow_remote, requests, timeout)
    file = optional_path("llm_cache", cache) or default_cache(server)
    if file.resolve().is_relative_to(out.resolve()):
        raise CxrAlignError(f"The model's answers hold report text, so they can't lie in {out}. Set --llm-cache.")
    return LanguageModel(server, file)


def server_at(url: object, model: object, allow_remote: bool, requests: int, timeout: int) -> Server:
    if not (isinstance(url, str) and isinstance(model, str) and model.strip()):
        raise CxrAlignError("Give both --llm URL, which ends in /v1, and --llm-model NAME.")
    return Server(url, model.strip(), allow_remote=allow_remote, connections=requests, timeout=timeout)
