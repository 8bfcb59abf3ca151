"""The client of an OpenAI-compatible server, for `--llm` and for a served `--model`.

Nothing goes anywhere else: urllib3 reads no proxy setting, and follows no redirect.
"""

import ipaddress
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.pool import ThreadPool
from typing import Any, NamedTuple, TypeVar

import msgspec
import urllib3
from urllib3.exceptions import HTTPError, LocationParseError

from .errors import CxrAlignError, whole_number

KEY_VARIABLE = "CXR_ALIGN_LLM_KEY"
REQUESTS = 8
TIMEOUT = 300  # seconds

_RETRIES = urllib3.Retry(
    total=3,
    backoff_factor=0.5,
    allowed_methods=None,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    raise_on_status=False,
)
_MOST_REQUESTS = 1024
_SECONDS_TO_CONNECT = 10
_LONGEST_REPLY = 1_000_000  # bytes
_LONGEST_COMPLAINT = 300  # characters
# Ollama's switch, and vLLM's and llama.cpp's. A server may refuse one that it doesn't know.
_EFFORT, _TEMPLATE = {"reasoning_effort": "none"}, {"chat_template_kwargs": {"enable_thinking": False}}
_THINKING_OFF: tuple[dict[str, Any], ...] = ({**_EFFORT, **_TEMPLATE}, _TEMPLATE, _EFFORT, {})

T = TypeVar("T")
U = TypeVar("U")


class ServerFlags(NamedTuple):
    """How a command names the server's options, and what it sends, for messages."""

    url: str
    model: str
    prefix: str  # of allow-remote, requests and timeout
    sent: str
    ability: str


class _Message(msgspec.Struct):
    content: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None


class Choice(msgspec.Struct):
    """A server's reply. One that isn't in the form of OpenAI's API is empty."""

    message: _Message = msgspec.field(default_factory=_Message)
    finish_reason: str | None = None
    logprobs: Any = None


class ChatServer:
    """`model` may be None if the server lists just one. Call `require_model` and `probe` before `chat`."""

    flags: ServerFlags

    def __init__(self, url: str, model: str | None, *, allow_remote: bool, connections: int, timeout: int) -> None:
        flags = self.flags
        if not isinstance(allow_remote, bool):
            raise CxrAlignError(f"{flags.prefix}allow-remote must be True or False, not {allow_remote!r}.")
        self.url, self.model = _address(url, allow_remote, flags), model or ""
        self.connections = whole_number(f"{flags.prefix}requests", connections, least=1)
        if self.connections > _MOST_REQUESTS:
            raise CxrAlignError(f"{flags.prefix}requests must be at most {_MOST_REQUESTS:,}, not {connections:,}.")
        self._timeout = whole_number(f"{flags.prefix}timeout", timeout, least=1)
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise CxrAlignError(f"{KEY_VARIABLE} holds a character that no key has. Set it to the key alone.")
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        self._pool = urllib3.PoolManager(headers=headers, maxsize=self.connections, retries=_RETRIES)
        self._thinking_off = _THINKING_OFF[0]

    @property
    def public_name(self) -> str:
        """A server may call its model by a path, whose folders are not for others to see."""
        is_path = re.match(r"[/~.]|.*\\|\w:/", self.model)
        return re.split(r"[/\\]", self.model.rstrip("/\\"))[-1] if is_path else self.model

    def close(self) -> None:
        self._pool.clear()

    def require_model(self) -> None:
        """The server is up, and has the model. llama.cpp would answer to any name."""
        try:
            names = [str(model["id"]) for model in json.loads(self._required("models"))["data"] or ()]
        except (json.JSONDecodeError, UnicodeError, LookupError, TypeError, RecursionError):
            raise CxrAlignError(
                f"{self.url}/models lists no models as OpenAI's API does. Check {self.flags.url}."
            ) from None
        if not self.model and len(names) == 1:
            self.model = names[0]
        if self.model not in names and f"{self.model}:latest" not in names:  # Ollama's default tag
            trouble = f"has no model {self.model!r}" if self.model else f"lists {len(names)} models"
            served = self._safe(", ".join(names)) or "none"
            raise CxrAlignError(f"{self.url} {trouble}. Give {self.flags.model} one of its own: {served}.")

    def probe(self, request: dict[str, Any]) -> Choice:
        """The reply to a made-up request, which also finds how this server turns thinking off."""
        return _choice(self._required("chat/completions", request))

    def chat(self, request: dict[str, Any]) -> Choice | None:
        """None if the server fails on it. What the server says then is not shown, since it may quote a report."""
        try:
            status, data = self._send("chat/completions", request | self._thinking_off)
        except HTTPError:
            return None
        return _choice(data) if status == 200 else None

    def side_by_side(self, ask: Callable[[T], U], items: Iterable[T]) -> Iterator[tuple[T, U]]:
        """Each item with its answer, as they come."""
        with ThreadPool(self.connections) as pool:  # unlike an executor's, its threads don't delay Ctrl-C
            yield from pool.imap_unordered(lambda item: (item, ask(item)), items)

    def without_key(self, text: str) -> str:
        return text.replace(self._key, "<key>") if self._key else text

    def _required(self, path: str, request: dict[str, Any] | None = None) -> bytes:
        """For a request with nothing of a patient's, so that the server's own complaint can be shown."""
        flags = self.flags
        try:
            for switches in _THINKING_OFF if request else _THINKING_OFF[:1]:
                status, data = self._send(path, request and request | switches)
                if status not in (400, 422):
                    break
        except HTTPError as error:
            cause = self._safe(str(getattr(error, "reason", error)).rpartition("): ")[2])
            raise CxrAlignError(
                f"No answer came from {self.url} ({cause}). "
                f"Start the server, or check {flags.url} and {flags.prefix}timeout."
            ) from None
        if status == 200:
            self._thinking_off = switches if request else self._thinking_off
            return data
        if 300 <= status < 400:
            remedy = f"Redirects are not followed, so give {flags.url} the server's own address."
        elif status in (401, 403):
            remedy = f"Put the server's key in {KEY_VARIABLE}."
        else:
            said = self._safe(data.decode(errors="replace")) or "nothing"
            remedy = f"It must have loaded a chat model, and {flags.ability}. It said: {said}"
        raise CxrAlignError(f"{self.url}/{path} answered with HTTP {status}. {remedy}")

    def _send(self, path: str, request: dict[str, Any] | None) -> tuple[int, bytes]:
        patience = self._timeout if request else min(self._timeout, _SECONDS_TO_CONNECT)
        response = self._pool.request(
            "POST" if request else "GET",
            f"{self.url}/{path}",
            json=request and {"model": self.model, **request},
            redirect=False,
            preload_content=False,
            timeout=urllib3.Timeout(connect=_SECONDS_TO_CONNECT, read=patience),
        )
        with response:
            return response.status, response.read(_LONGEST_REPLY)

    def _safe(self, text: str) -> str:
        words = " ".join(self.without_key(text).split())
        return "".join(filter(str.isprintable, words))[:_LONGEST_COMPLAINT]


def _choice(data: bytes) -> Choice:
    try:
        return msgspec.convert(json.loads(data)["choices"][0], Choice)
    except (ValueError, LookupError, TypeError, RecursionError, msgspec.ValidationError):
        return Choice()


def _address(url: str, allow_remote: bool, flags: ServerFlags) -> str:
    """A wrong one is not repeated in the message, since it may hold a key."""
    form = f"{flags.url} must be a server's address that ends in /v1, such as http://127.0.0.1:8000/v1"
    try:
        parts = urllib3.util.parse_url(url.strip().rstrip("/"))
    except LocationParseError:
        raise CxrAlignError(f"{form}.") from None
    if parts.auth or parts.query or parts.fragment:
        raise CxrAlignError(f"{form}, with no password or query. A key goes in {KEY_VARIABLE}.")
    if parts.scheme not in ("http", "https") or not parts.host or not (parts.path or "").endswith("/v1"):
        raise CxrAlignError(f"{form}.")
    if not (allow_remote or _is_loopback(parts.host)):
        raise CxrAlignError(
            f"{parts.host} is not a loopback address, so {flags.sent} could leave this machine. PhysioNet's terms "
            "restrict sending MIMIC-CXR to other parties, and your hospital's may too. For a server on this machine, "
            f"use 127.0.0.1. If you may send {flags.sent} there, add {flags.prefix}allow-remote."
        )
    return parts.url


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
