"""Optional dependencies, which are imported only where they are used."""

from collections.abc import Iterator
from contextlib import contextmanager

from .errors import CxrAlignError


@contextmanager
def needing(extra: str, what: str) -> Iterator[None]:
    """Put around an import, so that its failure names the extra to install."""
    try:
        yield
    except ImportError as error:
        raise CxrAlignError(
            f"{what} needs the extra `{extra}` ({error}). In a clone of cxr-align, run: pip install '.[{extra}]'"
        ) from None
