"""Sets and files of verdicts for the tests of the review."""

import csv
import json
import re
from pathlib import Path

from cxr_align import generate, review
from cxr_align.builder.files.cases_json import read_cases
from helpers import CASE, write_set

TEXTS = {name: CASE[name] for name in ("report", "omitted", "negation")}
ACCEPT, REJECT = {"verdict": "accept"}, {"verdict": "reject"}


def mend(**texts):
    return {"verdict": "mend", "texts": TEXTS | texts}


def page_data(page="review.html"):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', Path(page).read_text())[1])


def judged(*verdicts, folder="set", name="v.json", **options):
    """Save the verdicts for the page's first cases as the page would, and give the page's ids."""
    ids = review(folder, missing_images="keep", **options).ids
    data = page_data()
    cases = data["blank"]["cases"]
    for case, verdict in zip(cases, verdicts, strict=False):
        case.update(verdict)
    Path(name).write_text(json.dumps(data["blank"] | {"cases": cases}))
    return ids


def own_set(count=4, **fields):
    return write_set("set", {f"c{n}": CASE | fields for n in range(count)}, "mine")


def sourced_set(texts, header=("id", "report"), **options):
    """Generate the set from a table of these reports."""
    with Path("reports.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, *texts.items()])
    return generate("reports.csv", "set", **options)


def edit(path, change):
    content = json.loads(Path(path).read_text())
    change(content)
    Path(path).write_text(json.dumps(content))


def written(folder="new"):
    return {case.id: case for case in read_cases(Path(folder, "cxr-align.json"))}


def provenance(folder="new"):
    return json.loads(Path(folder, "provenance.json").read_text())
