"""The Hugging Face Hub's failures, in words that say what to do."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from huggingface_hub.errors import GatedRepoError, OfflineModeIsEnabled

from ..core.errors import CxrAlignError
from ..files.packaged import packaged_toml

LOG_IN = "Log in with `hf auth login`, or set HF_TOKEN."

# Xet's client raises bare built-in errors, with the status in their text alone.
_XET_STATUS = re.compile(r"HTTP status (?:client|server) error \((\d{3})")
# A full quota has no code of its own, only the Hub's words.
_QUOTA = re.compile(r"(?i)quota|storage (?:limit|space)")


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
        statuses = (getattr(getattr(link, "response", None), "status_code", None) or xet_status(link) for link in chain)
        status = next(filter(None, statuses), None)
        cause = _refusal(status, chain) if status else _silence(chain)
        failure = HubError(f"Can't {what}: {cause} {afterwards}".rstrip())
        failure.status = status
        raise failure from error


def xet_status(error: BaseException) -> int | None:
    found = _XET_STATUS.search(str(error))
    return int(found[1]) if found else None


def _refusal(status: int, chain: list[BaseException]) -> str:
    reason = " ".join(next(filter(None, (getattr(link, "server_message", None) for link in chain)), "").split())
    said = f'the Hub refused ({status}): "{reason.rstrip(".")}".' if reason else f"the Hub refused ({status})."
    if any(isinstance(link, GatedRepoError) for link in chain):
        kind = "gated"
    elif _QUOTA.search(reason) and status != 429:
        kind = "quota"
    else:
        kind = "xet" if status == 403 and any(map(xet_status, chain)) else "5xx" if status >= 500 else str(status)
    if wording := packaged_toml("loading/hub_refusals.toml").get(kind):
        return str(wording).format(said=said, status=status, log_in=LOG_IN)
    return said if reason else f"the Hub refused ({status}): {' '.join(str(chain[0]).split())}"


def _silence(chain: list[BaseException]) -> str:
    if any(isinstance(link, OfflineModeIsEnabled) for link in chain):
        return "HF_HUB_OFFLINE is set."
    first = chain[-1]
    if isinstance(first, OSError) and first.filename:
        return f"{first.filename}: {first.strerror}. That is on this machine; HF_HOME moves the Hub's cache."
    reason = getattr(first, "strerror", None) or type(first).__name__
    # Only Xet's client raises this very class.
    firewall = " If a firewall blocks Xet's hosts, set HF_HUB_DISABLE_XET=1." if type(first) is ConnectionError else ""
    return f"the Hub gave no usable answer ({reason}). Check the connection.{firewall}"
