"""What makes a review a study: the source beside each case, two readers, and the figures for a paper."""

import json
import re
import shutil
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pytest

from cxr_align import CxrAlignError, CxrAlignWarning, apply_review, generate, review, review_agreement
from cxr_align.builder.cli import main
from cxr_align.builder.core.cases import LabelledReport
from cxr_align.builder.files.reports_file import read_reports_file, reports_jsonl
from cxr_align.builder.files.review_record import review_record
from cxr_align.builder.review.figures import agreement_of, cohens_kappa
from helpers import CASE, ROOT, dicom_id, patient, published, study, write_set, write_tables
from review_helpers import (
    ACCEPT,
    REJECT,
    TEXTS,
    edit,
    judged,
    mend,
    own_set,
    page_data,
    provenance,
    sourced_set,
    written,
)

SOURCES = {f"c{n}": f"INDICATION: Visit {n}.\nFINDINGS: {CASE['report']}" for n in range(3)}
LARGE = mend(report=CASE["report"].replace("Small", "Large"))
MODERATE = mend(report=CASE["report"].replace("Small", "Moderate"))


def sources_shown(reports, folder="set"):
    review(folder, reports=reports, missing_images="keep")
    return {case["id"]: case["source"] for case in page_data()["cases"]}


def test_the_source_is_read_as_it_was_for_the_set_whatever_the_file_is_called_now():
    sourced_set(SOURCES, ("Accession", "Text"), id_column="Accession", text_column="Text", source="mimic-like")
    Path("reports.csv").rename("renamed.csv")
    assert sources_shown("renamed.csv") == SOURCES
    judged(ACCEPT, ACCEPT, ACCEPT)
    assert "Visit" not in Path("review.html").read_text()
    apply_review("set", "v.json", "new")
    assert sources_shown("renamed.csv", "new") == SOURCES


def test_reports_in_memory_are_checked_too():
    rows = [{"id": case_id, "report": text} for case_id, text in SOURCES.items()]
    generate(rows, "set")
    assert sources_shown(rows) == SOURCES
    with pytest.raises(CxrAlignError, match="not what the set was made from"):
        sources_shown([*rows[:2], rows[2] | {"report": "Clear lungs."}])


def test_other_reports_than_the_sets_are_refused():
    sourced_set(SOURCES)
    Path("reports.csv").write_bytes(Path("reports.csv").read_bytes().replace(b"Small", b"Large", 1))
    with pytest.raises(CxrAlignError, match=r"not what the set was made from.*called 'reports\.csv'"):
        sources_shown("reports.csv")
    assert not Path("review.html").exists()


@pytest.mark.parametrize("wrong", ["a,b\n1,2\n", "id,report\n", "id,report\n1,a\n1,b\n", None])
def test_a_wrong_file_of_reports_gets_advice_that_review_can_follow(wrong, capsys):
    sourced_set(SOURCES)
    if wrong:
        Path("other.csv").write_text(wrong)
    assert main(["review", "set", "--missing-images", "keep", "--reports", "other.csv"]) == 2
    message = capsys.readouterr().err
    assert "other.csv" in message and "called 'reports.csv'" in message
    assert set(re.findall(r"--[a-z-]+", message)) == {"--reports"}


def test_mimics_reports_are_found_by_study_and_the_published_file_has_no_digest():
    texts = {dicom_id(n): f"INDICATION: Visit {n}.\n\nFINDINGS: {CASE['report']}" for n in range(6)}
    with zipfile.ZipFile("reports.zip", "w") as archive:
        for n, text in enumerate(texts.values()):
            archive.writestr(f"files/p{patient(n)[:2]}/p{patient(n)}/s{study(n)}.txt", text)
    write_tables("tables")
    tables = {"metadata": next(Path("tables").glob("*metadata*")), "split_table": next(Path("tables").glob("*split*"))}
    generate("reports.zip", "made", **tables)
    assert sources_shown("reports.zip", "made") == {case_id: texts[case_id] for case_id in written("made")}
    assert "not checked" not in Path("review.html").read_text()

    published()
    with pytest.warns(CxrAlignWarning, match="split table"), pytest.raises(CxrAlignError, match="metadata table"):
        sources_shown("reports.zip")
    write_tables("set")
    with pytest.warns(CxrAlignWarning, match="can't be checked"):
        assert sources_shown("reports.zip") == texts
    assert "not checked" in Path("review.html").read_text()


def test_kappa_is_that_of_a_published_example():
    """The printout of SAS that statsmodels 0.15.0 gives in stats/tests/test_inter_rater.py."""
    kappa, interval = cohens_kappa([[0, 4, 1], [0, 8, 0], [0, 1, 5]])
    assert (kappa, *interval) == pytest.approx((0.4842, 0.2137, 0.7547), abs=5e-5)


@pytest.mark.parametrize(
    ("table", "kappa"), [([[9, 0], [0, 0]], None), ([[7, 0], [0, 2]], 1), ([[7, 2], [0, 0]], 0), ([[0, 3], [3, 0]], -1)]
)
def test_kappa_has_no_interval_where_the_sample_shows_no_variance(table, kappa):
    assert cohens_kappa(table) == (kappa, None)


@pytest.mark.parametrize(("cases", "faulty", "kappa"), [(500, 0.1, 0.6), (500, 0.01, 0.2), (100, 0.05, 0.55)])
def test_the_interval_of_kappa_covers_the_truth_with_few_faults_too(cases, faulty, kappa):
    differ = faulty * (1 - faulty) * (1 - kappa)
    tables = np.random.default_rng(0).multinomial(cases, [1 - faulty - differ, differ, differ, faulty - differ], 1000)
    intervals = [ci95 for table in tables.reshape(-1, 2, 2).tolist() if (ci95 := agreement_of(table).ci95)]
    assert 0.93 <= np.mean([low <= kappa <= high for low, high in intervals]) <= 0.99


def two_readers(*pairs, count=None):
    own_set(count or len(pairs))
    first, second = zip(*pairs, strict=True)
    judged(*first, name="a.json")
    return judged(*second, name="b.json")


def settle(**verdicts):
    """Save the page of disagreements with these verdicts, by id."""
    blank = page_data("disagreements.html")["blank"]
    cases = [case | verdicts.get(case["id"], {}) for case in blank["cases"]]
    Path("settled.json").write_text(json.dumps(blank | {"cases": cases}))


def test_from_two_readers_to_the_sentence_for_the_paper(capsys):
    pairs = [(ACCEPT, ACCEPT)] * 20 + [(ACCEPT, REJECT)] * 5 + [(LARGE, ACCEPT)] * 10 + [(REJECT, REJECT)] * 15
    ids = two_readers(*pairs, count=80)
    assert main(["review", "set", "--agreement", "a.json", "b.json"]) == 0
    printed = capsys.readouterr()
    assert "lacks the image of 15 of its 15" in printed.err
    assert "5  only in a.json" in printed.out and "10  only in b.json" in printed.out
    # By hand: 70% agree, 50% would by chance. The interval is what statsmodels 0.15.0 gives for this table.
    agreement = (
        "they agreed on whether a case was sound in 35 of the 50 that both judged "
        "(70.0%; Cohen's kappa 0.40, 95% CI 0.15 to 0.65)"
    )
    assert (
        f"share of the cases, of 50.0% (95% CI 36.6% to 63.4%) and 40.0% (95% CI 27.6% to 53.8%); {agreement}."
        in printed.out
    )
    assert [case["id"] for case in page_data("disagreements.html")["cases"]] == ids[20:35]

    command = ["review", "set", "--apply", "settled.json", "--out", "new"]
    settle(**dict.fromkeys(ids[20:34], ACCEPT))
    assert main(command) == 2 and f"1 disagreement unsettled ('{ids[34]}')" in capsys.readouterr().err
    settle(**dict.fromkeys(ids[20:30], ACCEPT), **dict.fromkeys(ids[30:35], LARGE))
    assert main(command) == 0
    sentence = (
        f"Two readers reviewed a random 50 of 80 cases, stratified by finding; {agreement}, and the final verdicts "
        "mended 5 and rejected 15, for an error rate before the review, weighted by each finding's share of the "
        "cases, of 40.0% (95% CI 27.6% to 53.8%)."
    )
    assert sentence in capsys.readouterr().out
    assert [review_record(entry).sentence for entry in provenance()["reviews"]] == [sentence]
    assert set(written()) == set(ids[:35] + ids[50:])


def test_readers_who_agree_on_a_fault_but_not_on_its_remedy_must_settle_that():
    idle, worded = mend(), REJECT | {"reason": "wording"}
    ids = two_readers((ACCEPT, idle), (LARGE, LARGE), (REJECT, worded), (LARGE, REJECT), (LARGE, MODERATE))
    result = review_agreement("set", "a.json", "b.json", missing_images="keep")
    assert (result.agreement.raw, result.table, result.disputed) == (1, [[1, 0], [0, 4]], ids[3:])
    settle(**dict.fromkeys(ids[3:], MODERATE))
    apply_review("set", "settled.json", "new")
    assert [written()[ids[n]].report.split()[2] for n in (0, 1, 3, 4)] == ["Small", "Large", "Moderate", "Moderate"]
    assert "the wording is broken" in Path("new/excluded.csv").read_text()


def test_a_settlement_does_not_outlast_the_verdicts_that_it_settled():
    ids = two_readers((LARGE, ACCEPT), (REJECT, ACCEPT))
    with pytest.raises(CxrAlignError, match="2 disagreements unsettled"):
        apply_review("set", "a.json", "new", agreement=("a.json", "b.json"))
    review_agreement("set", "a.json", "b.json", missing_images="keep")
    settle(**{ids[0]: LARGE, ids[1]: REJECT})
    apply_review("set", "settled.json", "new", agreement=("b.json", "a.json"))
    judged(MODERATE, REJECT, name="a.json")
    with pytest.raises(CxrAlignError, match=f"1 disagreement unsettled \\('{ids[0]}'"):
        apply_review("set", "settled.json", "newer", agreement=("a.json", "b.json"))
    judged(ACCEPT, REJECT, name="a.json")
    apply_review("set", "settled.json", "newer", agreement=("a.json", "b.json"))
    assert [case.report for case in written("newer").values()] == [CASE["report"]]


@pytest.mark.parametrize("version", ["0.2.0", "0.3.0"])
def test_what_a_version_saved_gives_the_set_and_the_record_that_it_gave_then(version):
    old, saved = ROOT / "tests/formats/review-0.2.0", ROOT / f"tests/formats/review-{version}"
    (record,) = provenance(old / "reviewed")["reviews"]
    for out, readers in (("new", None), ("newer", (saved / "first.json", saved / "second.json"))):
        with warnings.catch_warnings(action="ignore"):  # of the case that only one reader judged
            apply_review(old / "set", saved / "settled.json", out, agreement=readers)
        texts, then = ([(c.report, c.omitted) for c in written(each).values()] for each in (out, old / "reviewed"))
        assert texts == then and provenance(out)["reviews"][0] | {"verdicts": record["verdicts"]} == record
    assert "mended 1 and rejected 1" in review_record(record).sentence


def test_with_nothing_to_settle_the_two_files_apply_together(capsys):
    own_set(6)
    judged(ACCEPT, ACCEPT, name="a.json", size=3)
    ids = judged(ACCEPT, ACCEPT, ACCEPT, REJECT, name="b.json")
    assert main(["review", "set", "--agreement", "a.json", "b.json"]) == 0
    printed = capsys.readouterr()
    assert "2 cases that only one reader judged" in printed.err and "kappa undefined" in printed.out
    assert not Path("disagreements.html").exists()
    assert main(printed.out.rpartition("Run: cxr-align")[2].replace("NEWDIR", "new").split()) == 0
    (record,) = map(review_record, provenance()["reviews"])
    assert (record.readers, record.counts.accepted, record.agreement.cases) == (2, 3, 2) and ids[3] not in written()


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("./a.json", "named twice"),
        ("seed.json", "different samples"),
        ("share.json", "No case has a verdict in both"),
        ("settled.json", "already joins two readers"),
        ("other.json", "another set.*'other'"),
    ],
)
def test_files_that_are_not_two_readings_of_one_sample(second, message):
    two_readers((ACCEPT, REJECT), (ACCEPT, ACCEPT), count=9)
    review_agreement("set", "a.json", "b.json", missing_images="keep")
    settle()
    judged(ACCEPT, name="seed.json", seed=1)
    judged({}, {}, ACCEPT, name="share.json")
    judged(ACCEPT, name="other.json", folder=write_set("other", {"c0": CASE}, "mine"))
    with pytest.raises(CxrAlignError, match=message):
        review_agreement("set", "a.json", second)


def test_the_sentence_says_what_the_rate_does_not_cover():
    edema = {"chosen": "Edema", "reader": "llm"}
    write_set("set", {f"c{n}": CASE | [edema, {"reader": "llm"}, {}][n % 3] for n in range(9)}, "mine")
    assert sorted(judged({}, REJECT, only_llm=True)) == ["c0", "c1", "c3", "c4", "c6", "c7"]
    with pytest.warns(CxrAlignWarning):
        assert apply_review("set", "v.json", "new").sentence == (
            "One reader reviewed a random 1 of 6 cases in which a language model had a part, stratified by finding, "
            "passing over 1 more, and mended 0 and rejected 1, for an error rate before the review, weighted by each "
            "finding's share of the cases, of 100.0% (95% CI 20.7% to 100.0%) "
            "in the 3 cases whose findings were reviewed."
        )
    own_set()
    with pytest.raises(CxrAlignError, match="Leave out --only-llm"):
        review("set", only_llm=True, missing_images="keep")


def test_the_record_of_version_0_1_0_is_read_and_a_damaged_one_is_refused():
    stored = json.loads((ROOT / "tests/formats/reviewed-set-v1/provenance.json").read_text())
    (record,) = map(review_record, stored["reviews"])
    assert record.sentence.startswith("One reader reviewed all 2 cases, and mended 1 and rejected 1, for an error rate")
    for damage in ({"error_rate": "<b>"}, {"ci95": [0.9, 0.1]}, {"counts": {}}, {"agreement": {"cases": 0}}):
        assert review_record(stored["reviews"][0] | damage) is None


def test_a_reviewed_set_remembers_the_version_that_generated_it():
    shutil.copytree(ROOT / "tests/formats/set-v1", "set")
    edit("set/provenance.json", lambda old: old.update(package_version="0.0.1"))
    for before, after in (("set", "new"), ("new", "newer")):
        judged(ACCEPT, ACCEPT, folder=before)
        apply_review(before, "v.json", after)
    assert provenance("newer")["generated_with"] == "0.0.1"


def test_reports_jsonl_is_carried_over_without_what_the_review_found_wrong():
    own_set()
    labels = {"Cardiomegaly": 1, "Pleural Effusion": 1, "Pneumothorax": 0}
    rows = [LabelledReport(name, "mine", CASE["report"], labels) for name in ("c0", "c1", "c2", "c3", "normal")]
    Path("set/reports.jsonl").write_bytes(reports_jsonl(rows))
    fuller = mend(**{name: text.replace("No pneumothorax", "Small right pneumothorax") for name, text in TEXTS.items()})
    free = mend(**{name: f"{text} Quaint hilar zigzag." for name, text in TEXTS.items()})
    rejected, mended, unread, other = judged(
        REJECT, fuller, free, mend(negation=f"No pleural effusion. {CASE['omitted']}")
    )
    result = apply_review("set", "v.json", "new")
    found = {row.id: (row.text, row.labels["Pneumothorax"]) for row in read_reports_file(Path("new/reports.jsonl"))}
    assert found == {mended: (fuller["texts"]["report"], 1), other: (CASE["report"], 0), "normal": (CASE["report"], 0)}
    assert result.unchecked == [unread] and rejected not in written() and unread in written()
    assert "reports.jsonl" in provenance()["outputs"]
    Path("ours.txt").write_text("quaint = small\nzigzag = granuloma")
    assert main(["review", "set", "--apply", "v.json", "--out", "new", "--lexicon", "ours.txt"]) == 0
    assert provenance()["reviews"][0]["unchecked"] == []
    assert unread in {row.id for row in read_reports_file(Path("new/reports.jsonl"))}
    assert main(["review", "set", "--lexicon", "ours.txt"]) == 2


def test_the_page_names_its_set_as_text():
    write_set("<i>a & b", {"c0": CASE}, "<u>mine")
    review("<i>a & b", missing_images="keep")
    page = Path("review.html").read_text()
    assert "<h1>Review of &lt;i&gt;a &amp; b</h1>" in page and "<i>" not in page and "<u>" not in page
    assert page_data()["blank"]["set_name"] == "<i>a & b"
