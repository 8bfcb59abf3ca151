"""`review` without a browser: the sample, the page as a file, and applying verdicts."""

import base64
import io
import json
import random
import shutil
from collections import Counter
from pathlib import Path

import pytest
from PIL import Image

from cxr_align import CxrAlignError, CxrAlignWarning, __version__, apply_review, check, review
from cxr_align.builder.cli import main
from cxr_align.builder.core.cases import Case
from cxr_align.builder.review.figures import error_rate
from cxr_align.builder.review.page import draw
from helpers import CASE, ROOT, dicom_id, flat, published, write_image, write_set
from review_helpers import ACCEPT, REJECT, TEXTS, edit, judged, mend, own_set, page_data, provenance, written

FORMATS = ROOT / "tests/formats"


def cases_of(sizes):
    return [Case(f"{name}-{n}", "mine", "", name, None, "", "") for name, size in sizes.items() for n in range(size)]


def findings_of(ids):
    return Counter(case_id.partition("-")[0] for case_id in ids)


def test_the_sample_is_seeded_proportional_and_misses_no_finding():
    cases = cases_of({"Edema": 6000, "Fracture": 3000, "Pneumonia": 999, "Consolidation": 1})
    ids = draw(cases, 501, seed=0)
    assert findings_of(set(ids)) == {"Edema": 300, "Fracture": 150, "Pneumonia": 50, "Consolidation": 1}
    assert findings_of(ids[:51]) == {"Edema": 30, "Fracture": 15, "Pneumonia": 5, "Consolidation": 1}
    assert draw(reversed(cases), 100, seed=0) == ids[:100]
    assert len(set(ids) & set(draw(cases, 501, seed=1))) < 50
    assert len(draw(cases[:7], 500, seed=0)) == 7


def test_with_one_finding_the_interval_is_wilsons():
    rate, interval = error_rate({"Edema": [True] * 10 + [False] * 90}, {"Edema": 5000})
    assert (rate, *interval) == pytest.approx((0.1, 0.0552, 0.1744), abs=1e-4)
    assert error_rate({"Edema": [False] * 500}, {"Edema": 5000})[1] == pytest.approx((0, 0.00762), abs=1e-5)
    assert error_rate({"Edema": [True] * 3}, {"Edema": 5000})[1] == pytest.approx((0.4385, 1), abs=1e-4)


@pytest.mark.parametrize("reviewed", [(30, 30, 30), (400, 75, 25), (10, 100, 100)])
def test_the_interval_covers_the_true_rate_however_the_findings_were_sampled(reviewed):
    population, rates = {"a": 8000, "b": 1500, "c": 500}, {"a": 0.03, "b": 0.1, "c": 0.6}
    truth = sum(population[name] * rates[name] for name in rates) / 10000
    chance, covered = random.Random(0), 0
    for _ in range(1000):
        seen = {
            name: [chance.random() < rates[name] for _ in range(n)] for name, n in zip("abc", reviewed, strict=True)
        }
        low, high = error_rate(seen, population)[1]
        covered += low <= truth <= high
    assert covered >= 935


def test_images_are_shrunk_never_enlarged_and_stay_with_their_case():
    own_set(2)
    write_image("set/c0.png", grey=40, size=(2000, 2500))
    write_image("set/c1.png", grey=200)
    review("set")
    first = Path("review.html").read_bytes()
    images = {c["id"]: Image.open(io.BytesIO(base64.b64decode(c["image"].split(",")[1]))) for c in page_data()["cases"]}
    assert {name: (image.size, image.getpixel((5, 5))) for name, image in images.items()} == {
        "c0": ((768, 960), 40),
        "c1": ((40, 48), 200),
    }
    review("set")
    assert Path("review.html").read_bytes() == first


def test_missing_and_broken_images():
    own_set(3)
    write_image("set/c1.png")
    with pytest.raises(CxrAlignError, match=r"missing .* for 2 of 3"):
        review("set")
    assert review("set", missing_images="keep").without_image == 2
    with pytest.warns(CxrAlignWarning, match="Skipped 2"):
        assert review("set", missing_images="skip").ids == ["c1"]
    assert page_data()["blank"]["population"] == {"Pleural Effusion": 1}
    earlier = Path("review.html").read_bytes()
    Path("set/c1.png").write_text("<html>")
    with pytest.raises(CxrAlignError, match=r"'c1'.*can't be used"):
        review("set", missing_images="keep")
    assert Path("review.html").read_bytes() == earlier


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "mine.html"}, "not a review page"),
        ({"out": "set/cxr-align.json"}, "ends in .html"),
        ({"size": 0}, "at least 1"),
        ({"size": 2001}, "at most 2,000"),
    ],
)
def test_a_page_that_should_not_be_written(options, message):
    own_set(2001)
    Path("mine.html").write_text("<p>Notes")
    with pytest.raises(CxrAlignError, match=message):
        review("set", missing_images="keep", **options)
    assert Path("mine.html").read_text() == "<p>Notes"


def test_version_1_verdicts_apply_and_the_sets_history_is_carried_over():
    shutil.copytree(FORMATS / "set-v1", "set")
    edit("set/provenance.json", lambda old: old.update(package_version="0.0.1", terms="Ours"))
    before = {path: path.read_bytes() for path in Path("set").iterdir()}
    result = apply_review("set", FORMATS / "review-v1/verdicts.json", "new")
    assert result.verdicts == {"accepted": 0, "mended": 1, "rejected": 1, "unreviewed": 0}
    ((case_id, case),) = written().items()
    assert (case_id, case.negation, case.location) == ("007", "The heart size is normal. No pneumothorax.", "beginning")
    assert (case.template, case.image, case.patient_id, case.split) == (None, "007.png", "p1", "train")
    excluded = "id,reason\n009,no positive finding\n008,rejected in review: the image does not fit\n"
    assert Path("new/excluded.csv").read_text() == excluded
    old, new = provenance("set"), provenance()
    assert all(new[key] == old[key] for key in ("source", "terms", "options", "inputs"))
    assert (new["package_version"], new["counts"]) == (__version__, {"read": 3, "kept": 1, "excluded": 2})
    assert {path: path.read_bytes() for path in Path("set").iterdir()} == before

    judged(ACCEPT, folder="new")
    apply_review("new", "v.json", "newer")
    assert [record["mended"] for record in provenance("newer")["reviews"]] == [["007"], []]
    assert Path("newer/excluded.csv").read_text() == excluded


def test_the_published_file_needs_no_provenance():
    published()
    flat("set")
    ids = judged(REJECT, mend(report="Mild cardiomegaly. Large left pleural effusion. No pneumothorax."), ACCEPT)
    result = apply_review("set/cxr-align.json", "v.json", "new")
    assert list(written()) == [dicom_id(n) for n in range(6) if dicom_id(n) != ids[0]]
    assert (result.error_rate, result.verdicts["unreviewed"]) == (pytest.approx(2 / 3), 3)
    assert "PhysioNet" in provenance()["terms"] and list(provenance()["inputs"]) == ["cxr-align.json"]
    assert not check("new", "set").faults


def test_a_case_of_unknown_location_can_be_read_back():
    own_set(location="?", negation=CASE["omitted"])
    with pytest.warns(CxrAlignWarning, match="location"):
        judged(ACCEPT)
    apply_review("set", "v.json", "new")
    assert [case.location for case in written().values()] == [None] * 4


def test_location_and_template_follow_the_mend():
    own_set(template="There is no {finding}.")
    moved, reworded, same = judged(
        mend(negation="Mild cardiomegaly. No pneumothorax. There is no pleural effusion."),
        mend(negation="No pleural effusion. Mild cardiomegaly. No pneumothorax."),
        mend(report=CASE["report"].replace(". ", ".\n")),
    )[:3]
    assert apply_review("set", "v.json", "new").verdicts["mended"] == 2
    assert [(written()[name].location, written()[name].template) for name in (moved, reworded, same)] == [
        ("end", "There is no {finding}."),
        ("beginning", None),
        ("middle", "There is no {finding}."),
    ]


def test_a_mend_that_fails_the_audit_is_named_and_the_user_decides(capsys):
    own_set()
    bad = judged(ACCEPT, mend(negation="Mild cardiomegaly. No rib fracture. No pneumothorax."))[1]
    command = ["review", "set", "--apply", "v.json", "--out", "new"]
    assert main(command) == 2
    message = capsys.readouterr().err
    assert f"no. 2 on the page, '{bad}': the added sentence does not deny" in message and " rib " not in message
    assert not Path("new").exists()
    for way, fate in (("keep", "kept"), ("exclude", "left out")):
        assert main([*command, "--failed-mends", way]) == 0
        out = capsys.readouterr().out
        assert f"audit, {fate}" in out and f"'{bad}'" in out and "50.0% (95% interval 9.5% to 90.5%)" in out
        assert (bad in written()) == (way == "keep") != (bad in Path("new/excluded.csv").read_text())
        assert provenance()["reviews"][0]["failed_audit"] == [bad]


def test_the_rate_is_weighted_by_finding_and_names_what_it_leaves_out():
    sizes = {"Edema": 90, "Fracture": 10, "Pneumonia": 5}
    write_set("set", {case.id: CASE | {"chosen": case.chosen} for case in cases_of(sizes)}, "mine")
    judged(ACCEPT, REJECT, {"draft": TEXTS}, ACCEPT)
    with pytest.warns(CxrAlignWarning) as caught:
        result = apply_review("set", "v.json", "new")
    assert (result.error_rate, result.covered) == (pytest.approx(0.1), 100)
    assert result.findings == {"Edema": (0, 2), "Fracture": (1, 1)}
    messages = " ".join(str(warning.message) for warning in caught)
    assert all(part in messages for part in ("passed over 1 case", "no verdict: 'Pneumonia'", "1 unfinished mend"))


@pytest.mark.parametrize(
    ("path", "change", "message"),
    [
        ("set/cxr-align.json", lambda top: top["mine"]["c1"].update(omitted="Other."), r"changed or went \('c1'\)"),
        ("set/cxr-align.json", lambda top: top["mine"].pop("c2"), r"changed or went \('c2'\)"),
        ("set/cxr-align.json", lambda top: top["mine"].update(c9=CASE), "outside the sample"),
        ("v.json", lambda top: top.pop("format"), "not a file of verdicts"),
        ("v.json", lambda top: top.update(format_version=2), "Upgrade"),
        ("v.json", lambda top: top.update(cases={}), r"Expected `array`.*cases"),
        ("v.json", lambda top: top.update(population={"Pleural Effusion": 0}), "`population` does not fit"),
        ("v.json", lambda top: top["cases"].append(top["cases"][0]), "more than one verdict"),
        ("v.json", lambda top: top["cases"].append(7), r"cases\[4\]"),
        ("v.json", lambda top: top["cases"][0].update(verdict=["ok"]), r"cases\[0\].verdict"),
        ("v.json", lambda top: top["cases"][0].update(verdict=None), "no verdict yet"),
        ("v.json", lambda top: top["cases"][0].update(REJECT, reason="=1+1"), r"not allowed.*cases\[0\].reason"),
        ("v.json", lambda top: top["cases"][0].update(mend(report=" ")), "a mend needs"),
        ("v.json", lambda top: top["cases"][0].update(mend(omitted="\ud800")), "is damaged"),
        ("v.json", lambda top: [case.update(REJECT) for case in top["cases"]], "leaves no case"),
    ],
)
def test_verdicts_that_do_not_fit_are_refused(path, change, message):
    own_set()
    judged(ACCEPT)
    edit(path, change)
    with pytest.raises(CxrAlignError, match=message):
        apply_review("set", "v.json", "new")
    assert not Path("new").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"format": "cxr', "not whole JSON"), ("[" * 100_000, "is damaged"), (None, "over 50 MB")],
    ids=["cut", "deep", "large"],
)
def test_files_that_are_no_verdicts(text, message):
    own_set()
    Path("v.json").write_text(text or " " * 50_000_001)
    with pytest.raises(CxrAlignError, match=message):
        apply_review("set", "v.json", "new")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "windows-1252"])
def test_files_saved_again_still_fit(encoding):
    own_set()
    report = "Mild cardiomégaly. Mild cardiomegaly. Small left pleural effusion. No pneumothorax."
    mended = judged(mend(report=report))[0]
    text = json.dumps(json.loads(Path("v.json").read_text()), indent=4, ensure_ascii=False)
    Path("v.json").write_text(text, encoding=encoding, newline="\r\n")
    edit("set/cxr-align.json", lambda top: top.update(mine=dict(reversed(top["mine"].items()))))
    apply_review("set", "v.json", "new")
    assert written()[mended].report == report


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--apply v.json --out set", "under review"),
        ("--apply v.json --out other", "holds another set"),
        ("--apply v.json --out .", "not a set that cxr-align made"),
        ("--apply review.html --out new", "is a page"),
        ("--apply v.json", "needs --out"),
        ("--apply v.json --out new --seed 0", "no --size or --seed"),
        ("--failed-mends keep", "goes with --apply"),
    ],
)
def test_mistaken_commands(arguments, message, capsys):
    own_set()
    shutil.copytree(FORMATS / "set-v1", "other")
    judged(ACCEPT)
    assert main(["review", "set", *arguments.split()]) == 2
    assert message in capsys.readouterr().err


def test_the_command_writes_the_page(capsys):
    own_set(9)
    assert main(["review", "set", "--missing-images", "keep", "--size", "3", "--seed", "5", "--out", "a/b.html"]) == 0
    assert "Drew 3 of 9 cases, 3 without an image" in capsys.readouterr().out
    assert [case["id"] for case in page_data("a/b.html")["cases"]] == draw(written("set").values(), 3, seed=5)
