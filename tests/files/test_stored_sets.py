"""A set that any release stored opens whole."""

import pytest

from cxr_align.builder.core.facts import Claim
from cxr_align.builder.files.cases_json import read_cases
from cxr_align.builder.files.provenance import read_provenance
from cxr_align.builder.files.reports_file import read_reports_file
from cxr_align.builder.text.facts import facts_of
from helpers import ROOT


@pytest.mark.parametrize(("name", "version"), [("set-0.2.0", 1), ("set-v2", 2)])
def test_a_stored_set_gives_its_cases_reports_and_facts(name, version):
    folder = ROOT / "tests/formats" / name
    cases, reports = read_cases(folder / "cxr-align.json"), read_reports_file(folder / "reports.jsonl")
    provenance = read_provenance(folder)
    assert provenance.format_version == version and provenance.is_unedited(folder / "cxr-align.json")
    assert [[exam.id for exam in exams] for exams in (cases, reports)] == [["007", "008"], ["007", "008", "009"]]
    claims = [Claim("pleural effusion", side="left"), Claim("hernia"), Claim("pulmonary edema")]
    for exams in (cases, reports[:2]):
        truths = [[facts_of(exam).truth(claim) for claim in claims] for exam in exams]
        assert truths == [[True, False, False], [False, True, None]]
        assert all((facts_of(exam) is exam.facts) == (version == 2) for exam in exams)
    assert (cases[1].subtlety, cases[1].columns) == (("subtle", {"ward": "ED"}) if version == 2 else (None, None))
