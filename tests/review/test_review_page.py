"""The page records what the reviewer meant and nothing else. Firefox runs what browsers may do differently."""

import json
import os
import time
import warnings
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from browsers import ChromiumTab, eventually, firefox_tab
from cxr_align import apply_review, check, review, review_agreement
from helpers import CASE, ROOT, write_image, write_set
from review_helpers import ACCEPT, REJECT, TEXTS, judged, mend, own_set, sourced_set, written

pytestmark = pytest.mark.slow
in_both = pytest.mark.parametrize("tab", ["chromium", "firefox"], indirect=True)

FORMATS = ROOT / "tests/formats"
NOTHING = [None] * 5


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with firefox_tab(tmp_path_factory.mktemp("firefox")) as tab:
        yield tab


@pytest.fixture
def tab(request):
    """Firefox keeps a storage for each file, so its tests can share a window."""
    if getattr(request, "param", None) == "firefox":
        return request.getfixturevalue("firefox")
    return ChromiumTab(request.getfixturevalue("window").new_page())


@pytest.fixture
def ids(tab):
    own_set(5)
    ids = review("set", missing_images="keep").ids
    tab.open()
    return ids


def disagreements(*files, folder="set", **options):
    with warnings.catch_warnings(action="ignore"):  # of a case that only one reader judged
        return review_agreement(folder, *files, missing_images="keep", **options).page


@in_both
def test_from_the_keyboard_to_a_new_set(tab, ids):
    tab.press("a 3 m Enter")
    tab.type("Old rib fractures, as a marker")  # holds the keys of verdicts
    tab.press("Tab Space ArrowRight Control+Enter")
    time.sleep(1.1)  # as long as it takes to look at the next case
    tab.press("R r a")
    assert "Every case has a verdict" in tab.text("#message")
    assert tab.text("#tally") == "5 of 5 reviewed: 2 accepted, 1 mended, 2 rejected"
    assert tab.text("h1") == "Review of set" and tab.download("v.json") == "set-review-verdicts.json"
    assert apply_review("set", "v.json", "new").error_rate == pytest.approx(0.6)
    assert set(written()) == {ids[0], ids[2], ids[4]}
    for name, text in TEXTS.items():
        assert getattr(written()[ids[2]], name) == text.replace("megaly.", "megaly. Old rib fractures, as a marker.")
    assert f"{ids[1]},rejected in review: a text contradicts itself" in Path("new/excluded.csv").read_text()


def test_the_three_texts_follow_the_reviewers_marks_and_never_the_words(tab, ids):
    tab.press("m")
    tab.select("Small left")
    tab.press("End Enter")
    tab.type("The largest measures 1.2 cm.")
    tab.press("Control+Enter")
    assert "Say of each new statement" in tab.text("#message") and tab.texts()[1:] == list(TEXTS.values())[1:]
    tab.click("[data-role=''] [value=finding]")
    for old, new in [("Small left", "Something at the base"), ("Mild", "Severe cardiomegaly, no effusion of note.")]:
        tab.select(old)
        tab.type(new)
    tab.select("There is no")
    tab.press("Alt+ArrowDown")
    first, marked = "Severe cardiomegaly, no effusion of note.", "Something at the base. The largest measures 1.2 cm."
    rest = f"{first} No pneumothorax."
    assert tab.texts() == [f"{first} {marked} No pneumothorax.", rest, f"{rest} There is no pleural effusion."]
    tab.click("li:first-child [value=finding]")
    tab.click("li:nth-child(3) [value=other]")
    tab.page.dblclick("li:nth-child(4) .delete")
    rest = "The largest measures 1.2 cm."
    expected = [f"{first} {marked}", rest, f"{rest} There is no pleural effusion."]
    tab.click("#finish")
    assert list(tab.save()[0]["texts"].values()) == expected


def test_a_mend_needs_a_marked_statement_and_one_denial(tab):
    reworded = "Slight cardiomegaly. No pneumothorax. No pleural effusion."
    write_set("set", {"c0": CASE | {"negation": reworded}}, "mine")
    tab.open(review("set", missing_images="keep").page).press("m")
    assert "three texts disagree" in tab.text("#message")
    for click, refusal in [
        ("[data-role=finding] [value=other]", "No statement is about the finding"),
        ("li:has(.field[data-text^=Small]) [value=finding]", "exactly one false denial"),
        ("[data-role=denial] .delete", "No. 1 mended"),
    ]:
        tab.click(click)
        tab.click("#finish")
        assert refusal in tab.text("#message")
    assert tab.save()[0]["texts"] == TEXTS | {"negation": f"{CASE['omitted']} No pleural effusion."}


def test_any_list_of_statements_gives_texts_that_give_it_back(tab):
    """Seeded lists, with repeated sentences and every role in every place."""
    assets = ROOT / "builder/review/assets"
    script = "".join((assets / name).read_text() for name in ("differences.js", "statements.js"))
    lists, chance = [], np.random.default_rng(0)
    for size in chance.integers(1, 9, 300):
        roles = chance.permutation([*chance.choice(["finding", "other"], size), "denial"])
        words = ["Edema.", "It is 1.2 cm", "No edema.", "Approx. 3 nodules!", "Why?"]
        lists.append([{"text": str(chance.choice(words)), "role": str(role)} for role in roles])
    pairs = tab.run(
        f"lists => {{ {script}; return lists.map(textsOf).map(t => [t, textsOf(statementsOf(t))]) }}", lists
    )
    assert len(pairs) == 300 and all(texts == again for texts, again in pairs)


def test_a_reason_belongs_to_the_rejection_before_it(tab, ids):
    tab.click("#reject")
    tab.click("[data-reason=omission]")
    tab.press("r 4 r ArrowRight 1")
    found = [(case["verdict"], case.get("reason")) for case in tab.save()]
    assert found == [*(("reject", reason) for reason in ("omission", "wording", None, "finding")), (None, None)]
    tab.press("u u u")
    assert tab.verdicts() == ["reject", *NOTHING[1:]]


@in_both
def test_only_the_case_on_screen_is_judged(tab, ids):
    tab.press("g 4")
    tab.click("#accept")
    assert tab.verdicts() == ["accept", *NOTHING[1:]]
    for keys, shown in [
        ("g ArrowUp 1 2 Escape", "2"),
        ("g 5 Escape", "2"),
        ("g 9 Enter Escape", "2"),
        ("g 4 Enter", "4"),
    ]:
        tab.press(keys)
        assert tab.run("document.getElementById('number').value") == shown
        assert tab.text("#details").startswith(ids[int(shown) - 1])
    assert tab.verdicts() == ["accept", *NOTHING[1:]]


def test_typing_on_after_a_mend_judges_nothing(tab, ids):
    for keys, verdict in [("Escape", None), ("Shift+Tab", None), ("Control+Enter", "mend")]:
        tab.click("#overview span")
        tab.press(f"m x {keys}")
        tab.type(" a rare 12 mm mass, um")
        tab.press("Enter a")
        saved = tab.save()
        assert [case["verdict"] for case in saved] == [verdict, *NOTHING[1:]]
        assert "rare" not in json.dumps(saved) and not any("draft" in case for case in saved[1:])


def test_a_held_key_and_a_double_click_judge_one_case(tab, ids):
    for _ in range(3):
        tab.page.keyboard.down("a")
    tab.page.keyboard.up("a")
    tab.page.dblclick("#accept")
    tab.press("Control+a m x")
    tab.click("#finish")
    tab.press("ArrowLeft a")  # what is accepted is what is shown, so the mend stays
    assert tab.verdicts() == ["accept", "accept", "mend", None, None]


def test_undoing_a_mend_leaves_the_case_as_it_was(tab, ids):
    tab.press("a")
    before = tab.save()
    for ending in (["#finish"], ["#later"], ["#later", "#mend", "#finish"], ["#reset", "#finish"]):
        tab.press("m x")
        for button in ending:
            tab.click(button)
        tab.reload()
        tab.press("u")
        assert tab.save() == before and tab.texts() == list(TEXTS.values()), ending
    tab.press("m x")
    for button in ("#discard", "#undo"):
        tab.click(button)
    assert "cardiomegaly.x" in tab.save()[1]["draft"]["report"]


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


def test_closing_the_browser_loses_no_keystroke(chromium, tmp_path):
    driver, options = chromium
    own_set(5)
    for keys, text in [("a r r m Enter", "Half a sente"), ("m", "")]:
        review("set", missing_images="keep")  # nor does making the page again
        with driver.launch_persistent_context(tmp_path / "profile", **options) as window:
            tab = ChromiumTab(window.new_page()).open()
            tab.press(keys)
            tab.type(text)
            assert tab.page.input_value("[data-role=''] textarea") == "Half a sente"
            assert tab.verdicts() == ["accept", "reject", None, None, None]


def with_storage(tab, page, file):
    tab.open(page).run("stored => Object.assign(localStorage, stored)", json.loads(file.read_text()))
    tab.reload()


def test_what_version_0_1_0_stored_in_the_browser_is_moved_once(tab):
    page = review(FORMATS / "set-v1", missing_images="keep").page
    with_storage(tab, page, FORMATS / "review-storage-v1/local-storage.json")
    first, second = tab.save()
    assert (first["reason"], second["verdict"]) == ("omission", None)
    tab.press("m")
    assert tab.texts()[1] == "No pneumothorax.x."
    tab.click("#discard")
    tab.reload()
    assert "draft" not in tab.save()[0]


@pytest.mark.parametrize("version", ["0.2.0", "0.3.0"])
def test_what_a_later_version_stored_in_the_browser_or_saved_is_all_there(tab, version):
    old, folder = FORMATS / f"review-{version}", FORMATS / "review-0.2.0/set"
    with_storage(tab, review(folder, missing_images="keep", out="first.html").page, old / "local-storage.json")
    assert tab.save() == json.loads((old / "first.json").read_text())["cases"]
    tab.press("m")
    assert tab.texts()[0] == "Large right pneumothorax. No pleural effusion is observed. No fracture."
    tab.click("#later")
    tab.press("u u")
    assert tab.verdicts() == ["accept", "reject", None, None]
    settled = ["accept", "reject", "mend", "accept"]
    assert tab.open(disagreements(old / "first.json", old / "second.json", folder=folder)).verdicts() == settled
    tab.open(disagreements(old / "first.json", old / "second.json", folder=folder, out="elsewhere.html"))
    tab.load(old / "settled.json")
    assert tab.verdicts() == settled


IN_VIEW = """[...document.querySelectorAll(%r)].filter(each => each.offsetParent).map(each =>
  [...each.getClientRects()].every(box => [box.top + 3, box.bottom - 3].every(
    y => each.contains(document.elementFromPoint(box.x + box.width / 2, y)))))"""


def is_in_view(tab, selector):
    return (found := tab.run(IN_VIEW % selector)) and all(found)


@in_both
def test_on_a_tablet_and_a_small_laptop_the_texts_are_in_view_before_a_verdict(tab):
    sourced_set({f"c{n}": CASE["report"] for n in range(3)})
    cases = json.loads(Path("set/cxr-align.json").read_text())["custom"]
    for name, size in zip(review("set", missing_images="keep").ids, (11, 70, 70), strict=True):
        filler = " ".join(f"Statement number {n} of a long report." for n in range(size))
        cases[name] |= {text: f"{filler} {cases[name][text]}" for text in TEXTS}
        write_image(f"set/{name}.png", size=(700, 800))
    write_set("set", cases, "custom")
    for size in [(768, 1024), (1366, 650)]:
        tab.open(review("set", reports="reports.csv", out=f"{size[0]}.html").page)
        tab.resize(*size)
        tab.reload()
        assert is_in_view(tab, "#texts p, #image, #source, button"), size  # as long as a long real report
        tab.press("m")
        assert is_in_view(tab, "#add, #controls button, li:first-child textarea, #report"), size
        tab.click("#later")
        tab.press("a")
        assert is_in_view(tab, "button") and not is_in_view(tab, "#negation")
        cue = tab.run("getComputedStyle(document.getElementById('texts'), '::after').position")
        assert cue == "sticky" and tab.text("#negation ins") in tab.run("document.getElementById('texts').dataset.more")
        for _ in range(20):
            if is_in_view(tab, "#negation ins"):
                break
            assert tab.text("#tally").startswith("1 of 3")
            tab.press("1")
        eventually(lambda: tab.press("a") or tab.text("#tally").startswith("2 of 3"))
        assert tab.run("[scrollY, document.getElementById('texts').scrollTop]") == [0, 0]

        where = "(film => [film.scrollLeft, film.scrollTop])(document.getElementById('film'))"
        tab.press("z")
        left, top = tab.run(where)
        tab.press("ArrowRight ArrowUp")
        moved = tab.run(where)
        assert moved[0] > left and moved[1] < top and tab.run("document.getElementById('number').value") == "3"


def test_each_case_shows_its_image_its_differences_and_who_read_it(tab):
    write_set("set", {"c0": CASE, "c1": CASE | {"reader": "llm"}, "c2": CASE}, "mine")
    for n in range(2):
        write_image(f"set/c{n}.png", size=(40 + n, 48))
    ids = review("set", missing_images="keep").ids
    page = tab.open().page
    assert page.locator("#texts del").all_inner_texts() == ["Small left pleural effusion."]
    assert page.locator("#texts ins").all_inner_texts() == ["There is no pleural effusion."]
    assert "holds patient data" in tab.text("footer") and page.is_hidden("#no-storage")
    for case_id in ids:
        assert case_id in tab.text("#details") and ("language model" in tab.text("#about")) == (case_id == "c1")
        assert page.is_visible("#no-image") == page.is_hidden("#image") == (case_id == "c2")
        if case_id != "c2":
            expect(page.locator("#image")).to_have_js_property("naturalWidth", 40 + int(case_id[1]))
        tab.press("ArrowRight")


def test_two_readers_settle_their_disagreements(tab):
    sourced_set({f"c{n}": f"Seen by Dr. <b>{n}</b>.\n\n{CASE['report']}" for n in range(6)})
    cases = written("set")
    ids = judged(ACCEPT, REJECT, REJECT, ACCEPT, REJECT, ACCEPT, name="b.json")
    better = [mend(**{name: f"{getattr(cases[key], name)} No fracture." for name in TEXTS}) for key in ids[3:5]]
    judged(ACCEPT, REJECT, ACCEPT, *better, REJECT, name="a.json")
    tab.open(disagreements("a.json", "b.json", reports="reports.csv"))
    assert "one reader's verdicts" in tab.load("a.json")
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
    result = apply_review("set", "v.json", "new")
    assert (result.agreement.agreed, result.agreement.cases) == (3, 6)
    assert written()[ids[3]].omitted.endswith("No fracture.") and not check("new", missing_images="keep").faults

    other = mend(**{name: f"{getattr(cases[ids[3]], name)} No hernia." for name in TEXTS})
    judged(ACCEPT, REJECT, ACCEPT, other, better[1], REJECT, name="a.json")
    reopened = ["accept", "reject", "reject", None, "reject", "accept"]
    assert tab.open(disagreements("a.json", "b.json")).verdicts() == reopened
    assert "has since changed 1" in tab.load("v.json") and tab.verdicts() == reopened


def test_two_tabs_share_their_work(tab, window, ids):
    one, two = tab, ChromiumTab(window.new_page()).open()
    one.press("a m x")
    expect(two.page.locator("#tally")).to_contain_text("1 of 5")
    two.press("ArrowRight")
    expect(two.page.locator("#unfinished")).to_be_visible()
    two.press("1 1")
    expect(one.page.locator("#tally")).to_contain_text("3 of 5")
    one.press("y Control+Enter")
    expect(two.page.locator("#tally")).to_contain_text("1 mended")
    two.press("u u")  # takes back its third verdict, but not the other tab's mend
    assert two.verdicts() == ["accept", "mend", None, None, None]
    assert "cardiomegaly.xy" in one.save()[1]["texts"]["report"]


def test_reviews_do_not_share_storage(tab, ids):
    tab.press("a a")
    write_set("other", {f"c{n}": CASE | {"omitted": ""} for n in range(5)}, "mine")
    for folder, options in [("other", {}), ("set", {"seed": 1}), ("set", {"out": "second-reader.html"})]:
        assert tab.open(review(folder, missing_images="keep", **options).page).text("#tally").startswith("0 of 5")
        tab.press("r")
    tab.page.on("dialog", lambda dialog: dialog.accept())
    tab.press("?")
    tab.click("#erase")
    assert tab.verdicts() == NOTHING
    assert tab.open(review("set", missing_images="keep").page).verdicts() == ["accept", "accept", None, None, None]


@pytest.mark.parametrize(
    "fault",
    [
        "Object.defineProperty(window, 'localStorage', {get() { throw new DOMException('', 'SecurityError') }})",
        "Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError') }",
    ],
    ids=["forbidden", "full"],
)
def test_without_storage_the_page_says_so_and_still_saves(tab, ids, fault):
    tab.page.add_init_script(fault)
    tab.reload()
    assert tab.page.is_visible("#no-storage")
    tab.press("a r r")
    assert tab.verdicts() == ["accept", "reject", None, None, None]
    tab.press("a")
    with tab.page.expect_event("dialog") as asked:
        tab.page.close(run_before_unload=True)
    assert asked.value.type == "beforeunload"
    asked.value.accept()


def test_saved_verdicts_load_elsewhere_and_overwrite_only_when_asked(tab, ids):
    tab.press("a 2 m x Control+Enter")
    tab.click("#mend")
    tab.press("Enter y")
    saved = tab.save()
    tab.open(review("set", missing_images="keep", out="other.html").page).press("r")
    tab.page.once("dialog", lambda dialog: dialog.dismiss())
    tab.load("v.json")
    assert tab.verdicts() == ["reject", "reject", "mend", None, None]
    tab.page.once("dialog", lambda dialog: dialog.accept())
    tab.press("ArrowLeft")  # clears the last message
    tab.load("v.json")
    assert tab.save("again.json") == saved


def test_version_1_verdicts_load_on_their_own_page_only(tab, ids):
    stored = FORMATS / "review-v1/verdicts.json"
    assert "another set" in tab.load(stored)
    tab.open(review(FORMATS / "set-v1", missing_images="keep").page)
    for name, text, message in [
        ("cut.json", stored.read_text()[:-9], "cut off"),
        ("newer.json", stored.read_text().replace('"format_version": 1', '"format_version": 2'), "another version"),
        ("odd.json", stored.read_text().replace('"reject"', '"maybe"'), "entry 2 is damaged"),
    ]:
        Path(name).write_text(text)
        assert message in tab.load(name) and tab.text("#tally").startswith("0 of 2")
    tab.load(stored)
    assert tab.save() == json.loads(stored.read_text())["cases"]


def test_markup_stays_text_and_the_page_may_fetch_nothing(tab, window):
    markup = '</script><!--<script> <b id="made">&amp;</b> $script </textarea> 5 µm.'
    write_set("set", {markup: CASE | {"report": markup}}, markup)
    tab.open(review("set", missing_images="keep").page)
    assert tab.text("#report") == markup and markup in tab.text("#details")
    tab.press("m")
    assert tab.page.input_value("textarea") == markup and tab.page.locator("#made").count() == 0
    assert not window.trouble
    assert tab.run("fetch('data:,allowed').then(() => 'fetched', () => 'blocked')") == "blocked"
    tab.page.close()
    window.trouble.clear()


def test_a_page_of_500_x_rays(tab):
    """The images have a grain that makes them as hard to compress as real ones."""
    folder = write_set("set", {f"c{n}": CASE for n in range(500)}, "mine")
    grain = np.random.default_rng(0).integers(0, 20, (768, 768), dtype=np.uint8)
    for n in range(500):
        if n < 5:
            Image.fromarray(grain + 40 * n + 9).save(folder / f"c{n}.jpg")
        else:
            os.link(folder / f"c{n % 5}.jpg", folder / f"c{n}.jpg")
    large = review(folder)
    assert 40e6 < large.page.stat().st_size < 150e6
    tab.open().press("a g 5 0 0 Enter")
    eventually(lambda: tab.run("document.images[0].complete"))
    grey = tab.run("""(pen => (pen.drawImage(document.images[0], 0, 0), pen.getImageData(9, 9, 1, 1)))
      (document.createElement('canvas').getContext('2d')).data[0]""")
    assert grey // 40 == int(large.ids[-1][1:]) % 5
    tab.press("3")
    assert tab.verdicts() == ["accept", *[None] * 498, "reject"]
