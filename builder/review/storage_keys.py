"""The names under which a browser stores the work on a page."""

import json

from ..files.reading import digest
from .verdicts import FORMAT, Verdicts

_ENOUGH = len("sha256:") + 16  # characters to tell keys apart


def storage_key(verdicts: Verdicts, page_name: str) -> str:
    """The same for every size of a sample. The page's name counts, so that two people can read in one browser."""
    sample = [verdicts.set, verdicts.seed, verdicts.only_llm, verdicts.has_two_readers]
    return digest(json.dumps([*sample, page_name]).encode())


def earlier_keys(verdicts: Verdicts, page_name: str) -> list[str]:
    """The starts of the keys that version 0.1.0 gave this page, one for each size up to its own."""
    if verdicts.only_llm or verdicts.has_two_readers:
        return []
    blank = {"format": FORMAT, "format_version": 1}
    blank |= {"set": verdicts.set, "seed": verdicts.seed, "population": verdicts.population}
    ids = [verdict.id for verdict in verdicts.cases]
    return [digest(json.dumps([blank, ids[:size], page_name]).encode())[:_ENOUGH] for size in range(1, len(ids) + 1)]
