"""report.html in Chromium, and the manual's examples."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from evaluation_helpers import Blind, Oracle, made_up_set

from cxr_align import evaluate
from helpers import examples_in, write_set

MARKUP = '</pre></svg><b id="planted">$meta & 5%_</b>'


@pytest.fixture
def opened(window):
    """Opens out/report.html."""
    page = window.new_page()
    return lambda: page.goto(Path("out/report.html").resolve().as_uri()) and page


def test_the_page_has_the_verdict_and_charts_but_no_report_or_image(opened):
    cases = made_up_set("set")
    results = evaluate({"oracle": Oracle(cases), "blind": Blind()}, data_dir="set", out="out")
    page = opened()
    assert page.locator(".verdict p").all_inner_texts() == [own["sentence"] for own in results["verdicts"].values()]
    assert page.locator("figure svg").count() == 4 and page.locator("img, script").count() == 0
    assert "+50.0 (+50.0 to +50.0)" in page.locator("tr", has_text="oracle minus blind").inner_text()
    for file in Path("out").iterdir():
        assert not re.search(rb"(?i)scoliosis|small left|data:image/(png|jpeg)", file.read_bytes())

    with page.expect_download() as saving:
        page.get_by_text("Save as SVG").first.click()
    svg = ElementTree.parse(saving.value.path()).getroot()
    # The first blue mark is the oracle's, at 100%.
    ticks = {text.text: float(text.get("x")) for text in reversed(svg.findall("{*}text"))}
    mark = next(path for path in svg.findall("{*}path") if path.get("fill") == "#0072b2")
    assert float(re.match(r"M([\d.]+)", mark.get("d"))[1]) == ticks["100"]


def test_the_worst_cases_are_shown_on_request_and_markup_stays_text(opened):
    cases = made_up_set("set")
    cases[MARKUP] = cases.pop("7") | {"omitted": MARKUP}
    write_set("set", cases, MARKUP)

    class Misled(Blind):
        def rule(self, number, text):
            return -(2**40) if text == MARKUP else super().rule(number, text)

    evaluate(Misled(), name=MARKUP, data_dir="set", out="out", worst=2)
    page = opened()
    assert page.locator("#planted").count() == 0
    assert page.locator(".case").count() == 8
    assert page.locator(".case").nth(2).inner_text().count(MARKUP) == 2  # its id, and its omitted text
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert r"\$meta \& 5\%\_" in page.locator("pre").first.text_content()


def test_the_manuals_python_examples_run():
    made_up_set("my-set")
    names = {}
    for example in examples_in("docs/evaluating.md"):
        exec(example, names)
    assert names["results"]["models"]["mine"]["pairs"]["n"] == 80
