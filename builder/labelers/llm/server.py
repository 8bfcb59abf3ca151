"""The server of `--llm`, whose model answers in JSON."""

import json
from typing import NamedTuple

from ...core.chat_server import KEY_VARIABLE, REQUESTS, TIMEOUT, ChatServer, Choice, ServerFlags
from ...core.errors import CxrAlignError
from .questions import Question, probe

__all__ = ["KEY_VARIABLE", "REQUESTS", "TIMEOUT", "Reply", "Server"]

_TOKENS_OF_A_WHOLE_PROBE = 200


class Reply(NamedTuple):
    text: str
    is_cut_off: bool = False


class Server(ChatServer):
    flags = ServerFlags("--llm", "--llm-model", "--llm-", sent="report text", ability="take a JSON schema")

    def require_ready(self) -> None:
        """It is up, has the model, and answers a made-up question. One token shows that, unless it is a blank."""
        self.require_model()
        short = json.loads(probe())
        requests = (short, short | {"max_tokens": _TOKENS_OF_A_WHOLE_PROBE})
        if not any(_answer(self.probe(request)).strip() for request in requests):
            raise CxrAlignError(
                f"{self.url} gave an empty reply to a made-up question. If its model thinks before it answers, "
                "turn that off in the server, or serve one that doesn't."
            )

    def ask(self, question: Question) -> Reply | None:
        """None if the server is up, but fails on this question."""
        if (choice := self.chat(json.loads(question))) is None:
            try:
                self.require_ready()
            except CxrAlignError as error:
                raise CxrAlignError(f"{error} The answers so far are kept, so the same command resumes.") from None
            return None
        text = self.without_key(_answer(choice))
        return Reply(text.encode(errors="replace").decode(), choice.finish_reason == "length")


def _answer(choice: Choice) -> str:
    """With a reasoning parser, vLLM may take a finished answer for reasoning."""
    misplaced = (choice.message.reasoning or choice.message.reasoning_content or "").strip()
    return choice.message.content or (misplaced if choice.finish_reason == "stop" and misplaced[:1] == "{" else "")
