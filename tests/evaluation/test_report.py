"""report.html in Chromium, on a phone and on paper; its LaTeX in pdflatex; and the manual's examples."""

import base64
import html
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from evaluation_helpers import Blind, Encoder, Oracle, made_up_set

from cxr_align import CxrAlignError, evaluate
from helpers import examples_in, lacking, write_set

MARKUP = '</pre></svg><b id="planted">{{ 7 * 7 }} & 5%_</b>'
LONG = "hf-hub:microsoft/BiomedCLIP-PubMedBERT_256-vit_base_patch16_224"


def written(*names, count=40, **arguments):
    """The results of an oracle and some encoders, in out/."""
    scorers = {"oracle": Oracle(made_up_set("set", count))} | {name: Encoder(seed) for seed, name in enumerate(names)}
    return evaluate(scorers, data_dir="set", out="out", **arguments)


def source():
    return Path("out/report.html").read_text(encoding="utf-8")


def program(name, *arguments):
    if not shutil.which(name):
        lacking(f"{name} on PATH")
    return subprocess.run([name, *arguments], capture_output=True, text=True, errors="replace", check=True).stdout


@pytest.fixture
def opened(window):
    """Opens out/report.html."""
    page = window.new_page()
    return lambda: page.goto(Path("out/report.html").resolve().as_uri()) and page


@pytest.mark.slow
def test_the_page_opens_with_the_answer_and_holds_no_report_or_image(opened):
    results = written("guesser")
    page = opened()
    assert page.locator(".verdict p").all_inner_texts() == [own["sentence"] for own in results["verdicts"].values()]
    assert page.locator("h2").all_inner_texts()[:5] == [
        "Yes",
        "Can't tell",
        "The evidence",
        "The weakest finding",
        "Tasks that can be won blind",
    ]
    assert page.locator("#blind tr", has_text="oracle, wrong image").count() == 1
    assert "p < 0.001" in page.locator("tr", has_text="oracle minus guesser").first.inner_text()
    assert page.locator("img, script").count() == 0
    for file in Path("out").iterdir():
        assert not re.search(rb"(?i)scoliosis|small left|data:image/(png|jpeg)", file.read_bytes())


@pytest.mark.slow
def test_on_a_phone_all_text_is_readable_and_nothing_is_cut_off(opened):
    written(LONG, worst=1)
    page = opened()
    page.set_viewport_size({"width": 390, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    boxes = page.evaluate(
        "[...document.querySelectorAll('svg text')].map(text => text.getBoundingClientRect().toJSON())"
    )
    assert len(boxes) > 100 and all(box["height"] >= 12 and box["left"] >= 15 and box["right"] <= 375 for box in boxes)


@pytest.mark.slow
def test_printed_on_a4_every_cell_of_every_table_is_there(opened):
    written(LONG)
    page = opened()
    page.pdf(path="page.pdf", format="A4")
    printed = program("pdftotext", "-raw", "page.pdf", "-").split()
    rows = [
        row.split()
        for row in page.locator("section > table tbody tr").evaluate_all(
            "rows => rows.map(row => [...row.querySelectorAll('td')].map(cell => cell.innerText).join(' '))"
        )
    ]
    assert len(rows) > 30 and all(" ".join(row) in " ".join(printed) for row in rows)


@pytest.mark.slow
@pytest.mark.parametrize("preamble", ["", r"\usepackage{booktabs}"])
def test_the_latex_fits_a_plain_article_whatever_the_models_are_called(preamble):
    written(LONG, "[1] a*b", r"*\end{tabular} $&#^_~%|<>", "W" * 40, "Müller--\u03b1 胸 þ", "(x) << y >>")
    latex = html.unescape(re.search(r'(?s)<pre id="latex">(.*?)</pre>', source())[1])
    Path("paper.tex").write_text(
        rf"\documentclass{{article}}{preamble}\begin{{document}}{latex}\end{{document}}", "utf-8"
    )
    assert "Overfull \\hbox" not in program("pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex")
    printed = program("pdftotext", "-raw", "paper.pdf", "-")
    assert all(words in printed for words in ("[1] a*b", "(U+03B1)", "recall at 10", "100.0"))


def test_a_saved_chart_has_its_key_and_its_marks_in_place():
    written("guesser")
    charts = [
        ElementTree.fromstring(base64.b64decode(data)) for data in re.findall(r'svg\+xml;base64,([^"]+)', source())
    ]
    assert len(charts) > 4
    for svg in charts:
        key = svg.find("{*}g[@class='key']")
        assert {"oracle", "guesser", "guessing"} <= {text.text for text in key.iterfind("{*}text")}
        assert "%" not in svg.get("width")
        marks = svg.findall("{*}g[@class='mark']")
        symbols = [{tuple(path.attrib.values()) for path in part.iterfind("{*}svg/{*}path")} for part in (key, *marks)]
        assert symbols[0] == set().union(*symbols[1:])
        ticks = {text.text: float(text.get("x")) for text in svg.find("{*}g[@class='axis']")}
        for mark in marks:
            share = (float(mark.find("{*}svg").get("x")) - ticks["0"]) / (ticks["100"] - ticks["0"])
            assert 100 * share == pytest.approx(float(mark.find("{*}text").text), abs=0.1)


def test_no_interval_is_shown_on_fewer_than_ten_patients():
    interval = r'\d\.\d to [-+]?\d|stroke-width="2"|p [=&]'
    written("guesser", count=9)
    assert not re.search(interval, source())
    assert re.search(r"\(pairs, only \d", source())
    shutil.rmtree("out")
    written("guesser", count=10)
    assert re.search(interval, source())


@pytest.mark.slow
def test_the_worst_cases_mark_what_differs_and_markup_stays_text(opened):
    cases = made_up_set("set")
    cases[MARKUP] = cases.pop("7") | {"omitted": MARKUP}
    write_set("set", cases, MARKUP)

    class Misled(Blind):
        def rule(self, number, text):
            return -(2**40) if text == MARKUP else super().rule(number, text)

    evaluate(Misled(), name=MARKUP, data_dir="set", out="out", worst=2)
    page = opened()
    assert page.locator("#planted").count() == 0 and page.locator(".case").count() == 12
    assert page.locator(".case").nth(2).inner_text().count(MARKUP) == 2  # its id, and its omitted text
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    first = page.locator(".case").first
    case = cases[re.match(r"Case (\d+)", first.inner_text())[1]]
    assert first.locator(".true").inner_text().startswith("True of this image")
    for part, text in ((".true", "report"), (".other", "negation")):
        assert first.locator(f"{part} mark").all_inner_texts() == [case[text].replace(case["omitted"], "").strip()]


@pytest.mark.parametrize(
    "names", [["blind: shorter text"], ["longer"], [" chance"], ["a", "a, wrong image"], ["a b", "a  b"], ["a\nb"]]
)
def test_a_name_that_would_read_as_another_row_is_refused(names):
    with pytest.raises(CxrAlignError, match="can't be called"):
        evaluate(dict.fromkeys(names, Blind()), data_dir="set")


def test_the_manuals_python_examples_run():
    made_up_set("my-set")
    names = {}
    for example in examples_in("docs/evaluating.md"):
        exec(example, names)
    assert names["results"]["verdicts"]["mine"]["answer"] == "does_not_see"
