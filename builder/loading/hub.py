"""The Hugging Face Hub's failures, in words that say what to do."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..core.errors import CxrAlignError

LOG_IN = "Log in with `hf auth login`, or set HF_TOKEN."


class HubError(CxrAlignError):
    status: int | None = None  # None: no answer came


@contextmanager
def asking_hub(what: str, afterwards: str = "") -> Iterator[None]:
    """For calls to the Hub's client. `what` completes "Can't ..."."""
    try:
        yield
    except CxrAlignError:
        raise
    except Exception as error:  # the client's HTTP library, and so its errors, differ by version
        chain: list[BaseException] = [error]
        while chain[-1].__cause__:
            chain.append(chain[-1].__cause__)
        statuses = (getattr(getattr(link, "response", None), "status_code", None) for link in chain)
        status = next(filter(None, statuses), None)
        failure = HubError(f"Can't {what}: {_cause(status, chain)} {afterwards}".rstrip())
        failure.status = status
        raise failure from error


def _cause(status: int | None, chain: list[BaseException]) -> str:
    if status == 401:
        return f"the token is missing or invalid, or there is no such repo. {LOG_IN}"
    if status == 403:
        return "the token lacks the right. It may be read-only, or not allowed in that repo or organisation."
    if status == 404:
        return "the Hub has no such repo, tag or file, or hides it from this token. Check the name and the version."
    if status in (409, 412):
        return "someone else changed the repo meanwhile."
    if status == 429:
        return "the Hub is limiting requests (429). Wait a few minutes."
    if status and status >= 500:
        return f"the Hub has a fault of its own ({status}). Try again later."
    if status:
        return f"the Hub refused ({status}): {' '.join(str(chain[0]).split())}"
    if any(type(link).__name__ == "OfflineModeIsEnabled" for link in chain):
        return "HF_HUB_OFFLINE is set."
    reason = getattr(chain[-1], "strerror", None) or type(chain[-1]).__name__
    return f"the Hub gave no usable answer ({reason}). Check the connection."
