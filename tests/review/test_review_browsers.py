"""The page records what the reviewer meant and nothing else, in Chromium and in Firefox."""

import json
import os
import random
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from browsers import ChromiumTab, eventually, firefox_tab
from cxr_align import CxrAlignWarning, apply_review, check, review, review_agreement
from helpers import CASE, ROOT, write_set
from review_helpers import ACCEPT, REJECT, TEXTS, judged, mend, own_set, sourced_set, written

pytestmark = pytest.mark.slow

NOTHING = [None] * 5
MARKED = "Small left pleural effusion."


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with firefox_tab(tmp_path_factory.mktemp("firefox")) as tab:
        yield tab


@pytest.fixture(params=["chromium", "firefox"])
def tab(request):
    """Firefox keeps a storage for each file, so its tests can share a window."""
    if request.param == "firefox":
        return request.getfixturevalue("firefox")
    return ChromiumTab(request.getfixturevalue("window").new_page())


@pytest.fixture
def ids(tab):
    own_set(5)
    ids = review("set", missing_images="keep").ids
    tab.open()
    return ids


def test_from_the_keyboard_to_a_new_set(tab, ids):
    tab.press("a 3 m")
    tab.type(" Old rib fractures, as a marker.")  # holds the keys of verdicts
    tab.press("Control+Enter")
    time.sleep(1.1)  # as long as it takes to look at the next case
    tab.press("R r a")
    assert "Every case has a verdict" in tab.text("#message")
    assert tab.text("#tally") == "5 of 5 reviewed: 2 accepted, 1 mended, 2 rejected"
    assert tab.text("h1") == "Review of set" and tab.download("v.json") == "set-review-verdicts.json"
    assert json.loads(Path("v.json").read_text())["set_name"] == "set"
    assert apply_review("set", "v.json", "new").error_rate == pytest.approx(0.6)
    assert set(written()) == {ids[0], ids[2], ids[4]}
    assert all(getattr(written()[ids[2]], name) == f"{CASE[name]} Old rib fractures, as a marker." for name in TEXTS)
    assert f"{ids[1]},rejected in review: a text contradicts itself" in Path("new/excluded.csv").read_text()


def test_a_reason_belongs_to_the_rejection_before_it(tab, ids):
    tab.click("#reject")
    tab.click("[data-reason=omission]")
    tab.press("r 4 r ArrowRight 1")
    found = [(case["verdict"], case.get("reason")) for case in tab.save()]
    assert found == [*(("reject", reason) for reason in ("omission", "wording", None, "finding")), (None, None)]
    tab.press("u u u")
    assert tab.verdicts() == ["reject", *NOTHING[1:]]


@pytest.mark.parametrize(
    ("keys", "verdict"),
    [("Enter", None), ("Escape", None), ("Tab Tab Tab", None), ("Control+Enter", "mend")],
    ids=["new line", "left for later", "on a button", "kept"],
)
def test_typing_on_judges_nothing(tab, ids, keys, verdict):
    tab.press(f"m x {keys}")
    tab.type(" a rare 12 mm mass, um")
    tab.press("Enter a")
    saved = tab.save()
    assert [case["verdict"] for case in saved] == [verdict, *NOTHING[1:]]
    assert not any("draft" in case for case in saved[1:])
    assert ("rare" in json.dumps(saved)) == (keys == "Enter")


@pytest.mark.parametrize("ending", [["#finish"], ["#later"], ["#later", "#mend", "#finish"], ["#reset", "#finish"]])
def test_undoing_a_mend_leaves_the_case_as_it_was(tab, ids, ending):
    tab.press("a")
    before = tab.save()
    tab.press("m x")
    for button in [*ending, "#undo"]:
        tab.click(button)
    assert tab.save() == before
    tab.reload()
    tab.press("m")
    assert tab.typed() == list(TEXTS.values())


def test_undo_brings_back_a_discarded_mend(tab, ids):
    tab.press("m x")
    for button in ("#discard", "#undo"):
        tab.click(button)
    assert tab.save()[0]["draft"]["report"] == CASE["report"] + "x"


def test_verdicts_and_undo_outlast_a_reload_and_another_size(tab):
    own_set(5)
    for size, keys, expected in [
        (3, "a 2 a", ["accept", "reject", "accept"]),
        (3, "u", ["accept", "reject", None]),
        (5, "a 1", ["accept", "reject", "accept", "reject", None]),
        (2, "", ["accept", "reject"]),
        (5, "u u u", ["accept", *NOTHING[1:]]),
    ]:
        review("set", missing_images="keep", size=size)
        tab.open()
        tab.reload()
        tab.press(keys)
        assert tab.verdicts() == expected


def test_what_version_0_1_0_stored_in_the_browser_is_taken_over_once(tab):
    stored = json.loads((ROOT / "tests/formats/review-storage-v1/local-storage.json").read_text())
    review(ROOT / "tests/formats/set-v1", missing_images="keep")
    tab.open()
    tab.run(f"Object.entries({json.dumps(stored)}).forEach(entry => localStorage.setItem(...entry))")
    tab.reload()
    first, second = tab.save()
    assert (first["reason"], second["verdict"]) == ("omission", None) and first["draft"]["report"].endswith("x")
    tab.click("#discard")
    tab.reload()
    assert "draft" not in tab.save()[0]
    assert tab.run(f"{json.dumps(list(stored))}.every(key => localStorage.getItem(key))")  # for a page that was kept


def edit(tab, steps):
    """Each step selects some words of the original, or puts the cursor in them, and types."""
    for *place, text in steps:
        tab.select("report", *place)
        tab.type(text) if text else tab.press("Backspace")


@pytest.mark.parametrize(
    "steps",
    [
        [("Small", "Large")],
        [(MARKED, "Left effusion. It is large.")],
        [(MARKED, len(MARKED), " It is loculated.")],
        [("Moderate cardiomegaly.", 22, " Blunting of the left angle.")],
        [(MARKED, 0, "A large effusion on the left. "), (f" {MARKED}", "")],
        [(MARKED, ""), ("pneumothorax.", 13, " Something at the base.")],
        [(". Small", " and a large")],
        [(". Small", ""), (" left", 0, ". Large")],
        [(f"Moderate cardiomegaly. {MARKED}", "Left effusion. Moderate cardiomegaly.")],
    ],
    ids=[
        "reworded",
        "split",
        "continued",
        "a sign",
        "retyped first",
        "moved",
        "joined",
        "joined and parted",
        "typed over",
    ],
)
def test_the_finding_stays_out_of_the_texts_below_and_earlier_fixes_stay(tab, ids, steps):
    tab.press("m")
    tab.select("negation", "There is no")
    tab.type("No")
    edit(tab, [("Mild", "Moderate"), *steps, ("No pneumothorax", "No visible pneumothorax")])
    assert tab.typed()[1:] == [
        "Moderate cardiomegaly. No visible pneumothorax.",
        "Moderate cardiomegaly. No pleural effusion. No visible pneumothorax.",
    ]


def test_no_run_of_edits_copies_the_finding_or_loses_a_fix(window):
    """Seeded edits of both the marked sentence and its neighbours, typed over as a whole or one by one."""
    own_set(1)
    review("set", missing_images="keep")
    tab, chance = ChromiumTab(window.new_page()), random.Random(0)
    tab.open()
    versions = [
        ["Mild cardiomegaly.", "Severe cardiomegaly.", "Cardiomegaly. It is mild.", "Cardiomegaly is seen."],
        [MARKED, "Left effusion. It is small.", "Effusions are seen.", "Large effusion. Loculated."],
        ["No pneumothorax.", "Small left pneumothorax.", "No pneumothorax. No edema.", ""],
    ]
    tab.press("m")
    for _ in range(30):
        tab.run("document.getElementById('reset').click()")
        before, marked, after = parts = [chance.choice(options) for options in versions]
        now = [options[0] for options in versions]
        for place in chance.sample(range(3), 3):
            now[place] = parts[place]
            if chance.random() < 0.5:
                tab.page.fill("#edit-report", " ".join(now))
        tab.page.fill("#edit-report", " ".join(parts))
        expected = [f"{before} {after}".strip(), f"{before} There is no pleural effusion. {after}".strip()]
        assert tab.typed()[1:] == expected, marked


def test_a_finding_typed_into_the_omitted_text_is_pointed_out(tab, ids):
    tab.press("m Tab")
    assert (tab.text("#left-out"), tab.text("#doubts")) == (MARKED, "")
    tab.select("omitted", "No pneumothorax.", 0)
    tab.type("Effusion. ")
    assert "may still speak of the finding" in tab.text("#doubts")


IN_VIEW = """[...document.querySelectorAll('header button, nav button, #controls button')]
  .filter(button => button.offsetParent).map(button => {
    const box = button.getBoundingClientRect();
    const seenAt = y => button.contains(document.elementFromPoint(box.x + box.width / 2, y));
    return seenAt(box.top + 3) && seenAt(box.bottom - 3);
  })"""


def test_the_buttons_are_in_view_however_long_the_texts(tab):
    long = " ".join(f"Statement number {n} of a very long report." for n in range(60))
    sourced_set({f"c{n}": CASE["report"] for n in range(600)})
    cases = json.loads(Path("set/cxr-align.json").read_text())["custom"]
    write_set("set", {name: case | {n: f"{case[n]} {long}" for n in TEXTS} for name, case in cases.items()}, "custom")
    for reports in (None, "reports.csv"):
        review("set", missing_images="keep", reports=reports, size=600)
        tab.open()
        for size in [(1366, 650), (1024, 768), (1280, 560)]:
            tab.resize(*size)
            for keys, buttons in [("z", 14), ("z", 14), ("m", 9)]:
                tab.press(keys)
                assert len(in_view := tab.run(IN_VIEW)) >= buttons and all(in_view), (size, keys)
            tab.click("#later")
            assert "has-more" in tab.run("document.getElementById('texts').className")


def test_two_readers_settle_their_disagreements(tab):
    sourced_set({f"c{n}": f"Seen by Dr. <b>{n}</b>.\n\n{CASE['report']}" for n in range(6)})
    cases = written("set")
    ids = judged(ACCEPT, REJECT, REJECT, ACCEPT, REJECT, ACCEPT, name="b.json")
    better = [mend(**{name: f"{getattr(cases[key], name)} No fracture." for name in TEXTS}) for key in ids[3:5]]
    judged(ACCEPT, REJECT, ACCEPT, *better, REJECT, name="a.json")
    with pytest.warns(CxrAlignWarning, match="only rough"):
        tab.open(review_agreement("set", "a.json", "b.json", reports="reports.csv", missing_images="keep").page)
    assert tab.text("#tally").startswith("0 of 4") and f"Dr. <b>{ids[2][1]}</b>." in tab.text("#source")
    tab.press("w")
    assert "mended" in tab.text("#reader-1") and "No fracture." in tab.text("#reader-1 ins")
    assert "b.json accepted" in tab.text("#reader-2")
    tab.press("q 6 a")
    saved = tab.save()
    assert [case["verdict"] for case in saved] == ["accept", "reject", "reject", "mend", "reject", "accept"]
    tab.press("u u u u")
    tab.load("v.json")
    assert tab.save() == saved
    with pytest.warns(CxrAlignWarning, match="only rough"):
        result = apply_review("set", "v.json", "new")
    assert (result.agreement.agreed, result.agreement.cases) == (3, 6)
    assert written()[ids[3]].omitted.endswith("No fracture.") and not check("new", missing_images="keep").faults


def test_a_case_says_whether_a_language_model_read_it(tab):
    write_set("set", {"c0": CASE, "c1": CASE | {"reader": "llm"}}, "mine")
    ids = review("set", missing_images="keep").ids
    tab.open()
    for case_id in ids:
        assert ("language model" in tab.text("#about")) == (case_id == "c1")
        tab.press("ArrowRight")


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """500 cases whose images have MIMIC's size, and a grain that makes them as hard to compress as X-rays."""
    folder = write_set(tmp_path_factory.mktemp("large"), {f"c{n}": CASE for n in range(500)}, "mine")
    grain = np.random.default_rng(0).integers(0, 24, (764, 636), dtype=np.uint8)
    for n in range(500):
        if n < 5:
            Image.fromarray(grain + 40 * n).resize((2544, 3056)).save(folder / f"c{n}.jpg", quality=90)
        else:
            os.link(folder / f"c{n % 5}.jpg", folder / f"c{n}.jpg")
    return review(folder, out=folder / "review.html")


def test_a_page_of_500_full_size_x_rays(tab, large):
    assert 40e6 < large.page.stat().st_size < 150e6
    tab.open(large.page)
    tab.type("a" * 498 + "3")
    eventually(lambda: tab.run("document.getElementById('image').naturalWidth") == 768)
    grey = tab.run("""(pen => (pen.drawImage(document.images[0], 0, 0), pen.getImageData(9, 9, 1, 1)))
      (document.createElement('canvas').getContext('2d')).data[0]""")
    assert grey // 40 == int(large.ids[-1][1:]) % 5
    tab.reload()
    assert tab.text("#tally").startswith("499 of 500")
    tab.press("a")
    tab.save()
    result = apply_review(large.page.parent, "v.json", "new")
    assert (result.kept, result.verdicts["accepted"]) == (499, 499) and large.ids[498] not in written()
