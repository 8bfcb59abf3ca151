"""The review page as a local file, where a test needs what only Chromium's driver can do: tabs, dialogs, faults."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from cxr_align import review
from helpers import CASE, ROOT, write_image, write_set

pytestmark = pytest.mark.slow

TEXTS = ("report", "omitted", "negation")


@pytest.fixture
def ids():
    write_set("set", {f"c{n}": CASE for n in range(5)}, "mine")
    for n in range(4):
        write_image(f"set/c{n}.png", size=(40 + n, 48))
    return review("set", missing_images="keep").ids


def tab(window, page="review.html"):
    opened = window.new_page()
    opened.on("filechooser", lambda _: None)  # or a key could be quicker than the driver's first interception
    opened.goto(Path(page).resolve().as_uri())
    return opened


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def save(page, name="v.json"):
    with page.expect_download() as download:
        press(page, "Control+s")
    download.value.save_as(name)
    return json.loads(Path(name).read_text())["cases"]


def verdicts(page):
    return [case["verdict"] for case in save(page, "peek.json")]


def load(page, name="v.json"):
    press(page, "ArrowLeft")  # clears the last message
    with page.expect_file_chooser() as chooser:
        press(page, "l")
    chooser.value.set_files(name)
    expect(page.locator("#message")).to_contain_text(Path(name).name)
    return page.inner_text("#message")


def typed(page):
    return [page.input_value(f"#edit-{name}") for name in TEXTS]


def test_the_mouse_does_as_much(window, ids):
    page = tab(window)
    page.dblclick("#accept")
    page.click("#reasons button >> nth=4")
    page.click("#overview span >> nth=4")
    page.dblclick("#mend")
    page.fill("#edit-negation", "")
    page.click("#finish")
    expect(page.locator("#message")).to_contain_text("may be empty")
    page.fill("#edit-negation", "No effusion.")
    page.click("#finish")
    page.click("#reject")
    page.click("#undo")
    assert verdicts(page) == ["accept", "reject", None, None, "mend"]


def test_each_case_shows_its_image_and_differences(window, ids):
    page = tab(window)
    assert page.locator("#texts del").all_inner_texts() == ["Small left pleural effusion."]
    assert page.locator("#texts ins").all_inner_texts() == ["There is no pleural effusion."]
    expect(page.locator("footer")).to_contain_text("holds patient data")
    expect(page.locator("#no-storage")).to_be_hidden()
    for case_id in ids:
        expect(page.locator("#details")).to_contain_text(case_id)
        if case_id == "c4":
            expect(page.locator("#no-image")).to_be_visible()
            expect(page.locator("#image")).to_be_hidden()
        else:
            expect(page.locator("#image")).to_have_js_property("naturalWidth", 40 + int(case_id[1]))
        press(page, "ArrowRight")


@pytest.mark.parametrize(
    ("name", "old", "new", "changed"),
    [
        ("report", "Mild", "Moderate", TEXTS),
        ("report", "Mild cardiomegaly. ", "", TEXTS),
        ("report", "No pneumothorax.", "No pneumothorax. No edema.", TEXTS),
        ("report", "Small left pleural effusion.", "Left effusion. It is small.", ["report"]),
        ("report", "Small left pleural effusion.", "Something at the base.", ["report"]),
        ("report", "No pneumothorax.", "No pneumothorax. The effusion is loculated.", ["report"]),
        ("report", "cardiomegaly. Small", "cardiomegaly and a small", ["report"]),
        (
            "report",
            "Small left pleural effusion. No pneumothorax.",
            "No pneumothorax. Small left effusion.",
            ["report"],
        ),
        ("omitted", " No pneumothorax.", "", ["omitted", "negation"]),
        ("negation", "Mild", "Moderate", ["negation"]),
    ],
)
def test_an_edit_is_repeated_in_the_texts_below(window, ids, name, old, new, changed):
    page = tab(window)
    press(page, "m")
    page.fill(f"#edit-{name}", CASE[name].replace(old, new))
    assert typed(page) == [CASE[text].replace(old, new) if text in changed else CASE[text] for text in TEXTS]


def test_slips_of_the_hand_cost_nothing(window, ids):
    page = tab(window)
    for _ in range(3):
        page.keyboard.down("a")
    page.keyboard.up("a")
    press(page, "Control+a m x")
    page.click("#finish")
    press(page, "ArrowLeft a")
    assert verdicts(page) == ["accept", "mend", None, None, None]
    press(page, "g 2 Enter r u")
    assert page.inner_text("#report") == CASE["report"] + "x"
    press(page, "m")
    page.click("#reset")
    press(page, "Control+Enter")
    assert verdicts(page) == ["accept", "accept", None, None, None]


def test_closing_the_browser_loses_nothing(chromium, ids, tmp_path):
    driver, options = chromium
    with driver.launch_persistent_context(tmp_path / "profile", **options) as first:
        page = tab(first)
        press(page, "a r r m Tab")
        page.keyboard.type(" Half a sente")
        before = typed(page)
    review("set", missing_images="keep")  # nor does making the page again
    with driver.launch_persistent_context(tmp_path / "profile", **options) as second:
        page = tab(second)
        expect(page.locator("#edit-omitted")).to_be_visible()
        assert typed(page) == before and "Half a sente" in before[1]
        assert page.input_value("#number") == "3"
        assert verdicts(page) == ["accept", "reject", None, None, None]


def test_two_tabs_share_their_work(window, ids):
    one, two = tab(window), tab(window)
    press(one, "a m x")
    expect(two.locator("#tally")).to_contain_text("1 of 5")
    press(two, "ArrowRight")
    expect(two.locator("#unfinished")).to_be_visible()
    press(two, "1 1")
    expect(one.locator("#tally")).to_contain_text("3 of 5")
    press(one, "y Control+Enter")
    expect(two.locator("#tally")).to_contain_text("1 mended")
    press(two, "u u")  # takes back its third verdict, but not the other tab's mend
    assert verdicts(two) == ["accept", "mend", None, None, None]
    assert save(one)[1]["texts"]["report"] == CASE["report"] + "xy"


def test_reviews_do_not_share_storage(window, ids):
    first = tab(window)
    press(first, "a a")
    write_set("other", {f"c{n}": CASE | {"omitted": ""} for n in range(5)}, "mine")
    for folder, options in [("other", {}), ("set", {"seed": 1}), ("set", {"out": "second-reader.html"})]:
        page = tab(window, review(folder, missing_images="keep", **options).page)
        assert page.inner_text("#tally").startswith("0 of 5")
        press(page, "r")
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "?")
    page.click("#erase")
    assert verdicts(page) == [None] * 5
    assert verdicts(first) == ["accept", "accept", None, None, None]


@pytest.mark.parametrize(
    "fault",
    [
        "Object.defineProperty(window, 'localStorage', {get() { throw new DOMException('', 'SecurityError') }})",
        "Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError') }",
    ],
    ids=["forbidden", "full"],
)
def test_without_storage_the_page_says_so_and_still_saves(window, ids, fault):
    window.add_init_script(fault)
    page = tab(window)
    expect(page.locator("#no-storage")).to_be_visible()
    press(page, "a r r")
    assert verdicts(page) == ["accept", "reject", None, None, None]
    press(page, "a")
    with page.expect_event("dialog") as asked:
        page.close(run_before_unload=True)
    assert asked.value.type == "beforeunload"
    asked.value.accept()


def test_saved_verdicts_load_elsewhere_and_overwrite_only_when_asked(window, ids):
    page = tab(window)
    press(page, "a 2 m x Control+Enter")
    page.click("#mend")
    press(page, "y")
    saved = save(page)
    other = tab(window, review("set", missing_images="keep", out="other.html").page)
    press(other, "r")
    other.once("dialog", lambda dialog: dialog.dismiss())
    load(other)
    assert verdicts(other) == ["reject", "reject", "mend", None, None]
    other.once("dialog", lambda dialog: dialog.accept())
    load(other)
    assert save(other, "again.json") == saved


def test_version_1_verdicts_load_on_their_own_page_only(window, ids):
    stored = ROOT / "tests/formats/review-v1/verdicts.json"
    assert "another set" in load(tab(window), stored)
    page = tab(window, review(ROOT / "tests/formats/set-v1", missing_images="keep").page)
    for name, text, message in [
        ("cut.json", stored.read_text()[:-9], "cut off"),
        ("newer.json", stored.read_text().replace('"format_version": 1', '"format_version": 2'), "another version"),
        ("odd.json", stored.read_text().replace('"reject"', '"maybe"'), "entry 2 is damaged"),
    ]:
        Path(name).write_text(text)
        assert message in load(page, name)
        assert page.inner_text("#tally").startswith("0 of 2")
    load(page, stored)
    assert save(page) == json.loads(stored.read_text())["cases"]


def test_markup_stays_text_and_the_page_may_fetch_nothing(window):
    markup = '</script><!--<script> <b id="made">&amp;</b> $script </textarea> 5 µm.'
    write_set("set", {markup: CASE | {"report": markup}}, markup)
    page = tab(window, review("set", missing_images="keep").page)
    assert page.inner_text("#report") == markup and markup in page.inner_text("#details")
    press(page, "m")
    assert typed(page)[0] == markup and page.locator("#made").count() == 0
    assert not window.trouble
    assert page.evaluate("fetch('data:,allowed').then(() => 'fetched', () => 'blocked')") == "blocked"
    page.close()
    window.trouble.clear()
