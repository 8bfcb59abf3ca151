"""report.html: one file, with no script and nothing to fetch."""

import json

from ...core.errors import count
from ..accuracy import BREAKDOWNS
from ..data import Data
from ..intervals import FEW
from ..runs import Run
from ..sheets import Results
from ..verdict import ANSWERS
from . import charts, tables, wording
from .rendering import data_url, rendered
from .worst import worst_cases

_HELPERS = {"charts": charts, "tables": tables, "wording": wording, "count": count, "data_url": data_url}
_CONSTANTS = {"ANSWERS": ANSWERS, "BREAKDOWNS": BREAKDOWNS, "FEW": FEW}


def report_html(results: Results, run: Run, data: Data | None) -> bytes:
    shared = {"results": results, **_HELPERS, **_CONSTANTS}
    losses = list(worst_cases(run, data)) if data else []
    meta = json.dumps(results["meta"], indent=1, ensure_ascii=False)
    page = rendered("report.html", **shared, latex=rendered("tables.tex", **shared), worst=losses, meta_json=meta)
    return page.encode()
