"""The answer and the figures of `flip`, for scorers whose skill is known."""

import sys
import zlib
from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from evaluation_helpers import Blind, made_up_set
from PIL import Image

from cxr_align import CxrAlignError, CxrAlignWarning, evaluate, generate
from cxr_align.builder.core.cases import Case, LabelledReport, with_facts
from cxr_align.builder.core.facts import Facts, Presence
from cxr_align.builder.evaluation import flip
from cxr_align.builder.evaluation.auc import Estimate, couples_of, ranks_within
from cxr_align.builder.files.cases_json import cases_json
from cxr_align.builder.files.reports_file import read_reports_file, reports_jsonl
from cxr_align.builder.text.contrasts import too_few_advice, usable_images
from cxr_align.builder.text.facts import facts_of
from helpers import CASE, ROOT, write_image

sys.path.append(str(ROOT / "benchmarks"))

import verdicts
from known_scorers import KINDS, Kind, Reader

SUBJECTS = ["cardiomegaly", "pleural effusion", "fracture", "emphysema", "pneumothorax"]
PROPER = KINDS["reads properly"]


def labelled_set(size=160):
    """One case, and `reports` rows. An image's grey is its number, and it has one of the first four subjects."""
    exams = []
    for number in range(size):
        subject = SUBJECTS[number % 4]
        facts = Facts({subject: Presence(is_subtle=number % 16 < 4)}, frozenset(SUBJECTS) - {subject})
        details = {"image": write_image(f"set/{number}.png", grey=number).name, "patient_id": f"p{number // 2}"}
        details |= {"view": "AP" if number % 32 < 16 else "PA", "columns": {"Site": "ab"[number >= 80]}}
        exam = LabelledReport(str(number), "mine", "A text.", {}, **details)
        exams.append(with_facts(exam if number else Case("0", "mine", **CASE, **details), facts))
    Path("set/cxr-align.json").write_bytes(cases_json(exams[:1]))
    Path("set/reports.jsonl").write_bytes(reports_jsonl(exams[1:]))
    return exams


class Scorer:
    """`perceived` has a row for each image, by its grey."""

    def __init__(self, kind=PROPER, perceived=None, change=lambda scores, number, texts: scores):
        self.reader, self.change, self.met = Reader(kind, SUBJECTS), change, []
        self.perceived = np.eye(5)[np.arange(256) % 4] if perceived is None else perceived

    def score(self, image, texts):
        self.met.append(texts)
        number = image.getpixel((0, 0))
        return self.change(self.reader.scores(self.perceived[[number]], texts)[0], number, texts)


class AsEncoder:
    """The same scores as cosines: a last place brings every vector to one length."""

    def __init__(self, scorer, scale=1.0):
        self.scorer, self.scale = scorer, scale

    def encode_images(self, images):
        seen = self.scorer.perceived[[image.getpixel((0, 0)) for image in images]]
        return self._padded(np.column_stack([seen, seen.sum(axis=1), np.ones(len(seen))]), [1, 0])

    def encode_texts(self, texts):
        return self._padded(np.array(list(map(self.scorer.reader.weights, texts))), [0, 1])

    def _padded(self, vectors, place):
        return self.scale * np.hstack([vectors, np.outer(np.sqrt(900 - np.square(vectors).sum(axis=1)), place)])


def run(scorers, **arguments):
    return evaluate(scorers, **{"data_dir": "set", "tasks": "flip"} | arguments)


def answers(results):
    return {name: own["answer"] for name, own in results["verdicts"].items()}


@pytest.mark.slow
def test_every_known_scorer_gets_its_answer_on_open_i(shared):
    images = shared / "data/openi/images"
    generate(shared / "data/openi/indiana_reports.csv", "set", keep_all=True)
    reports = read_reports_file(Path("set/reports.jsonl"))
    facts = {report.image: facts_of(report) for report in reports if report.image and facts_of(report).present}
    subjects = sorted(set().union(*({*own.present, *own.absent} for own in facts.values())))
    random = np.random.default_rng(0)
    perceived = {
        zlib.crc32(Image.open((images / name).with_suffix(".jpg")).tobytes()): random.normal(
            [[s in own.present for s in subjects]]
        )
        for name, own in facts.items()
    }

    class OnOpenI(Reader):
        def score(self, image, texts):
            assert len(texts) <= 40
            return self.scores(perceived[zlib.crc32(image.tobytes())], texts)[0]

    results = run({name: OnOpenI(kind, subjects) for name, kind in KINDS.items()}, image_dir=images)
    assert answers(results) == {name: kind.answer for name, kind in KINDS.items()}
    assert results["flip"]["reads properly"]["images"] >= 0.98 * usable_images(reports) > 500


def test_every_known_scorer_gets_its_answer_as_an_encoder():
    labelled_set()
    results = run({name: AsEncoder(Scorer(kind)) for name, kind in KINDS.items()})
    assert answers(results) == {name: kind.answer for name, kind in KINDS.items()}
    indexes = [results["flip"][name]["index"]["value"] for name in list(KINDS)[:5]]
    assert indexes == [1, -1, None, -1, 0]
    misreading = results["verdicts"]["misreads 'without' and 'absent'"]
    assert misreading["phrasings"] == ["no", "no evidence of", "not identified", "negative for"]
    assert "It falls short on “absent”, “without”" in misreading["sentence"]
    by_heart = results["flip"]["knows only the sentence 'There is no X'"]
    assert (by_heart["held_out"]["denials"]["value"], by_heart["by_phrasing"]["no"]["denials"]["value"]) == (0, 0.5)
    lead = results["differences"]["reads properly"]["skips the word"]["index"]
    assert 1.5 < lead["ci95"][0] < lead["difference"] == 2 < lead["ci95"][1]


def _liking(texts):
    return np.array([zlib.crc32(text.encode()) / 2**32 for text in texts])


def test_a_scorer_that_cant_tell_findings_apart_stands_at_exactly_half():
    labelled_set()
    cheats = {
        "constant": lambda scores, n, texts: 0 * scores,
        "length": lambda scores, n, texts: list(map(len, texts)),
        "place in the list": lambda scores, n, texts: range(len(texts)),
        "view": lambda scores, n, texts: _liking(texts) * (-1) ** (n % 32 < 16),
        # What rounding leaves of these likings differs by finding.
        "likings": lambda scores, n, texts: _liking(texts) + 0.1 * 7 ** (n % 4),
        "likings in single precision": lambda scores, n, texts: np.float32(_liking(texts) + 0.1 * 7 ** (n % 4)),
    }
    results = run({name: Scorer(change=change) for name, change in cheats.items()})
    assert set(answers(results).values()) == {"does_not_see"}
    assert {own[name]["value"] for own in results["flip"].values() for name in ("sees", "denials", "swaps")} == {0.5}
    assert "Its margins tie on sees, denials and swaps" in results["verdicts"]["constant"]["sentence"]


def test_no_scale_or_offset_changes_the_figures():
    labelled_set(64)
    changes = [
        lambda scores, n, texts: scores * 1e-300,
        lambda scores, n, texts: scores * 8e307,
        lambda scores, n, texts: scores + 1e9 * _liking(texts) + 1e8 * n,
    ]
    scorers = [*(Scorer(change=change) for change in changes), *(AsEncoder(Scorer(), s) for s in (1e-200, 1e200))]
    results = run({str(number): scorer for number, scorer in enumerate(scorers)})
    assert set(answers(results).values()) == {"yes"}
    assert {own["denials"]["value"] for own in results["flip"].values()} == {1}


@pytest.mark.parametrize("wrap", [AsEncoder, lambda scorer: scorer])
def test_a_finding_gets_credit_only_for_what_is_seen_of_it(wrap):
    labelled_set()
    results = run(wrap(Scorer(perceived=np.eye(5)[np.arange(256) % 4] * [1, 0, 0, 0, 0])))
    seen = {name: own["sees"]["value"] for name, own in results["flip"]["model"]["by_finding"].items()}
    assert seen == {"Cardiomegaly": 1, "Emphysema": 0.5, "Fracture": 0.5, "Pleural Effusion": 0.5}
    verdict = results["verdicts"]["model"]
    assert (verdict["answer"], verdict["findings"]) == ("yes", ["Cardiomegaly"])
    assert "cardiomegaly" in verdict["sentence"] and "fracture" not in verdict["sentence"]


def test_one_finding_whose_denial_is_misread_makes_it_partly():
    labelled_set()
    read = lambda said: [(each.subject, -1 if each.cue and each.subject != "fracture" else 1) for each in said]  # noqa: E731
    verdict = run(AsEncoder(Scorer(Kind("partly", read))))["verdicts"]["model"]
    assert verdict["answer"] == "partly" and "Fracture" in set(verdict["failures"]) - set(verdict["findings"])


def test_a_faint_lead_is_no_yes_on_any_number_of_images():
    cohort = verdicts.Cohort(200, np.random.default_rng(0))
    evidence = cohort.figures(verdicts.READERS["reads properly"], 1, 0, is_encoder=True).evidence().grown(1e4)
    faint = replace(evidence.sees, value=0.506)
    assert faint.interval()[0] > 0.5 and verdicts.answer(evidence) == "yes"
    assert verdicts.answer(evidence._replace(sees=faint)) == "does_not_see"


def test_figures_by_group():
    labelled_set()
    scorer = Scorer(change=lambda scores, n, texts: scores * (n < 80) * (n % 16 >= 4))
    groups = run(scorer, by=["site", "view", "subtlety"])["flip"]["model"]["by_group"]
    assert {column: list(own) for column, own in groups.items()} == {
        "Site": ["a", "b"],
        "view": ["AP", "PA"],
        "subtlety": ["plain", "subtle"],
    }
    assert groups["Site"]["a"]["sees"]["value"] > 0.9 and groups["subtlety"]["plain"]["sees"]["value"] > 0.8
    assert groups["Site"]["b"]["sees"]["value"] == groups["subtlety"]["subtle"]["sees"]["value"] == 0.5
    with pytest.raises(CxrAlignError, match=r"Unknown column 'sex'.*Site, view, subtlety.*--keep-columns"):
        run(scorer, by="sex")
    with pytest.raises(CxrAlignError, match="figures of the task flip"):
        run(scorer, by="view", tasks="pairs")


def test_every_image_takes_part_and_meets_forty_texts_in_every_family():
    exams, scorer = labelled_set(), Scorer()
    figures = run(scorer)["flip"]["model"]
    assert (figures["images"], figures["patients"], usable_images(exams)) == (160, 80, 160)
    assert Counter(map(len, scorer.met)).keys() <= {38, 39, 40} and len(scorer.met) == 160
    assert {own["images"] for own in figures["by_phrasing"].values()} == {160}
    assert too_few_advice({"test": 160}) is None and "--resplit" in too_few_advice({"train": 150, "test": 10})


def test_on_a_large_set_each_image_is_in_one_contrast(monkeypatch):
    exams = labelled_set()
    assert len(flip.flip_of(exams).rows) == 3 * 160
    monkeypatch.setattr(flip, "MOST_ROWS", 200)
    assert len(flip.flip_of(exams).rows) == 160 and answers(run(AsEncoder(Scorer()))) == {"model": "yes"}


def test_nothing_is_asked_about_an_unknown_fact():
    random = np.random.default_rng(0)
    exams = []
    for number, states in enumerate(random.choice(3, (60, 5), p=[0.3, 0.5, 0.2])):
        present, absent = ([s for s, own in zip(SUBJECTS, states, strict=True) if own == state] for state in (0, 1))
        facts = Facts(dict.fromkeys(present, Presence()), frozenset(absent))
        exams.append(with_facts(LabelledReport(str(number), "mine", "", {}), facts))
    made = flip.flip_of(exams)
    texts = sorted({text for own in made.texts for text in own if text})
    for image, asked in zip(made.images, made.asked({t: n for n, t in enumerate(texts)}, is_cheap=True), strict=True):
        named = {subject for subject in SUBJECTS for text in asked[asked >= 0] if subject in texts[text].lower()}
        assert len(named) >= 2 and named <= {*exams[image].facts.present, *exams[image].facts.absent}


def test_a_report_without_its_image_is_left_out_with_a_count():
    labelled_set(16)
    Path("set/5.png").unlink()
    with pytest.warns(CxrAlignWarning, match="Left out 1 case with no readable image"):
        assert run(Scorer())["flip"]["model"]["images"] == 15


def test_too_few_says_why_and_how_many_images_would_decide():
    labelled_set()
    noisy = np.random.default_rng(0).normal(0.7 * np.eye(5)[np.arange(256) % 4])
    results = run(Scorer(perceived=noisy), limit=40)
    verdict = results["verdicts"]["model"]
    assert verdict["answer"] == "too_few" and results["flip"]["model"]["images"] <= 40 < verdict["images_needed"]
    assert f"About {verdict['images_needed']:,} images would decide" in verdict["sentence"]
    made_up_set("set", 4)
    Path("set/reports.jsonl").unlink()
    assert (
        "flip, which the answer comes from, was not run" in run(Blind(), tasks="pairs")["verdicts"]["model"]["sentence"]
    )


def test_an_auc_and_its_error_are_those_of_counting_every_couple():
    random = np.random.default_rng(0)
    strata, is_first, patients = random.integers(4, size=60), random.random(60) < 0.4, np.arange(60)
    values = random.integers(5, size=60).astype(float)

    def counted(rows):
        both = [(a, b) for a, b in product(rows, rows) if strata[a] == strata[b] and is_first[a] > is_first[b]]
        return np.mean([(np.sign(values[a] - values[b]) + 1) / 2 for a, b in both])

    count, right, _ = couples_of(strata, is_first, ranks_within(strata, values))
    estimate = Estimate.of(patients, count, right, 60)
    assert estimate.value == pytest.approx(counted(patients))
    assert estimate.pulls == pytest.approx([counted(patients) - counted(np.delete(patients, p)) for p in patients])
    twice = Estimate.of(patients.repeat(2), count.repeat(2), right.repeat(2), 60)
    assert twice.error == pytest.approx(estimate.error)  # a patient counts once


def test_in_simulation_answers_are_seldom_wrong_and_intervals_hold_the_truth():
    given = verdicts.answers(60, 8, list(KINDS)[:8])
    assert [name for name, own in given.items() if verdicts.wrong_share(name, own)] == []
    assert verdicts.answers(150, 20, ["reads properly"])["reads properly"]["yes"] >= 18
    assert min(verdicts.coverage(60, 40).values()) >= 0.9
