"""An OpenAI-compatible server. Nothing goes anywhere else: urllib3 reads no proxy setting, and follows no redirect."""

import ipaddress
import json
import os
from typing import Any, NamedTuple

import urllib3
from urllib3.exceptions import HTTPError, LocationParseError

from ...core.errors import CxrAlignError
from .questions import Question, probe

KEY_VARIABLE = "CXR_ALIGN_LLM_KEY"

_RETRIES = urllib3.Retry(
    total=3,
    backoff_factor=0.5,
    allowed_methods=None,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    raise_on_status=False,
)
_SECONDS_TO_CONNECT = 10
_LONGEST_REPLY = 1_000_000  # bytes
_LONGEST_COMPLAINT = 300  # characters
_FORM = "--llm must be a server's address that ends in /v1, such as http://127.0.0.1:8000/v1"


class Reply(NamedTuple):
    text: str
    is_cut_off: bool = False


class Server:
    def __init__(self, url: str, model: str, *, allow_remote: bool, connections: int, timeout: float) -> None:
        self.url, self.model, self.connections = _address(url, allow_remote), model, connections
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise CxrAlignError(f"{KEY_VARIABLE} holds a character that no key has. Set it to the key alone.")
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        self._pool = urllib3.PoolManager(headers=headers, maxsize=connections, retries=_RETRIES)
        self._timeout = timeout

    def close(self) -> None:
        self._pool.clear()

    def require_ready(self) -> None:
        """It is up, has the model, and takes a made-up question. llama.cpp would answer to any name."""
        names = self._models()
        if self.model not in names and f"{self.model}:latest" not in names:  # Ollama's default tag
            served = self._safe(", ".join(names)) or "none"
            raise CxrAlignError(f"{self.url} has no model {self.model!r}. Give --llm-model one of its own: {served}.")
        self._required("chat/completions", self._body(probe()))

    def ask(self, question: Question) -> Reply | None:
        """None if the server is up, but fails on this question. What it says then may quote the report."""
        try:
            status, data = self._send("chat/completions", self._body(question))
        except HTTPError:
            status, data = 0, b""
        if status != 200:
            try:
                self.require_ready()
            except CxrAlignError as error:
                raise CxrAlignError(f"{error} The answers so far are kept, so the same command resumes.") from None
            return None
        try:
            choice = json.loads(data)["choices"][0]
            text = self._without_key(choice["message"]["content"] or "")
            return Reply(text.encode(errors="replace").decode(), choice.get("finish_reason") == "length")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return Reply("")

    def _body(self, question: Question) -> dict[str, Any]:
        return {"model": self.model, **json.loads(question)}

    def _models(self) -> list[str]:
        data = self._required("models")
        try:
            return [str(model["id"]) for model in json.loads(data)["data"] or ()]
        except (ValueError, LookupError, TypeError, RecursionError):
            raise CxrAlignError(f"{self.url}/models lists no models as OpenAI's API does. Check --llm.") from None

    def _required(self, path: str, body: dict[str, Any] | None = None) -> bytes:
        """For a request with no report text, so that the server's own complaint can be shown."""
        try:
            status, data = self._send(path, body)
        except HTTPError as error:
            cause = self._safe(str(getattr(error, "reason", error)).rpartition("): ")[2])
            raise CxrAlignError(
                f"No answer came from {self.url} ({cause}). Start the server, or check --llm and --llm-timeout."
            ) from None
        if status == 200:
            return data
        if 300 <= status < 400:
            remedy = "Redirects are not followed, so give --llm the server's own address."
        elif status in (401, 403):
            remedy = f"Put the server's key in {KEY_VARIABLE}."
        else:
            said = self._safe(data.decode(errors="replace")) or "nothing"
            remedy = f"It must have loaded a chat model, and take a JSON schema. It said: {said}"
        raise CxrAlignError(f"{self.url}/{path} answered with HTTP {status}. {remedy}")

    def _send(self, path: str, body: dict[str, Any] | None) -> tuple[int, bytes]:
        patience = self._timeout if body else min(self._timeout, _SECONDS_TO_CONNECT)
        response = self._pool.request(
            "POST" if body else "GET",
            f"{self.url}/{path}",
            json=body,
            redirect=False,
            preload_content=False,
            timeout=urllib3.Timeout(connect=_SECONDS_TO_CONNECT, read=patience),
        )
        with response:
            return response.status, response.read(_LONGEST_REPLY)

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "<key>") if self._key else text

    def _safe(self, text: str) -> str:
        words = " ".join(self._without_key(text).split())
        return "".join(filter(str.isprintable, words))[:_LONGEST_COMPLAINT]


def _address(url: str, allow_remote: bool) -> str:
    """A wrong one is not repeated in the message, since it may hold a key."""
    try:
        parts = urllib3.util.parse_url(url.strip().rstrip("/"))
    except LocationParseError:
        raise CxrAlignError(f"{_FORM}.") from None
    if parts.auth or parts.query or parts.fragment:
        raise CxrAlignError(f"{_FORM}, with no password or query. A key goes in {KEY_VARIABLE}.")
    if parts.scheme not in ("http", "https") or not parts.host or not (parts.path or "").endswith("/v1"):
        raise CxrAlignError(f"{_FORM}.")
    if not (allow_remote or _is_loopback(parts.host)):
        raise CxrAlignError(
            f"{parts.host} is not a loopback address, so report text could leave this machine. PhysioNet's terms "
            "restrict sending MIMIC-CXR to other parties, and your hospital's may too. For a server on this machine, "
            "use 127.0.0.1. If you may send these reports there, add --llm-allow-remote."
        )
    return parts.url


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
