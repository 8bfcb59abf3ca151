"""`try-llm`: how a model does on made-up reports with known answers, under the checks of a real run."""

import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

from ...core.errors import whole_number
from ...core.reports import Report
from ...core.seeded import Draws
from ...files.packaged import packaged_toml
from ...text.lexicon import lexicon_named
from ...text.read.report import Clause
from . import REQUESTS, TIMEOUT, server_at
from .answers import Answers
from .rereading import reread

_REPORTS = "labelers/llm/trial.toml"


@dataclass(frozen=True)
class Trial:
    """What `try_llm` found. `right`, `wrong` and the counts in `unread` add up to `reports`."""

    reports: int
    readable: int  # those that have a right reading; the others should stay unread
    right: int
    wrong: dict[str, str]  # each made-up report whose wrong reading passed every check, and that reading
    unread: dict[str, int]  # reports by reason
    seconds: float


def try_llm(
    llm: str,
    llm_model: str,
    *,
    limit: int | None = None,
    llm_allow_remote: bool = False,
    llm_requests: int = REQUESTS,
    llm_timeout: int = TIMEOUT,
) -> Trial:
    """Measure a language model on made-up reports with known answers, before it reads yours. Nothing is cached.

    `limit` takes the same seeded few for every model. The other arguments are those of `generate`.
    """
    known = known_answers()
    most = None if limit is None else whole_number("limit", limit, least=1)
    texts = list(Draws("trial").in_turn(list(known)))[:most]
    with closing(server_at(llm, llm_model, llm_allow_remote, llm_requests, llm_timeout)) as server:
        server.require_ready()
        start = time.monotonic()
        reports = [Report(text, text) for text in texts]
        changed, summary = reread(reports, lexicon_named(), Answers(server, None))
    wrong = {text: _reading(clauses) for text, clauses in changed.items() if not _is_right(clauses, known[text])}
    readable = sum("unrelated" not in known[text].values() for text in texts)
    return Trial(len(texts), readable, len(changed) - len(wrong), wrong, summary.unread, time.monotonic() - start)


def known_answers() -> dict[str, dict[str, str]]:
    return dict(packaged_toml(_REPORTS)["reports"])


def _is_right(clauses: Sequence[Clause], expected: Mapping[str, str]) -> bool:
    found = {each.concept: each for clause in clauses for each in clause.parse.observations}
    return found.keys() == expected.keys() and all(
        found[concept].status in statuses.split("/") and found[concept].side == (side or None)
        for concept, (statuses, _, side) in ((concept, answer.partition(" ")) for concept, answer in expected.items())
    )


def _reading(clauses: Sequence[Clause]) -> str:
    found = (each for clause in clauses for each in clause.parse.observations)
    return "; ".join(" ".join(filter(None, (each.side, f"{each.concept}:", each.status))) for each in found)
