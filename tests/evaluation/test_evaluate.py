"""`evaluate` through its public call, with scorers whose skill is known."""

import json
import re
import shutil
import signal
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from evaluation_helpers import Blind, Constant, Encoder, Oracle, Scored, made_up_set, number_of, saved_scores

from cxr_align import CxrAlignError, CxrAlignWarning, evaluate
from cxr_align.builder.cli import main
from cxr_align.builder.evaluation.saved_scores import Progress
from helpers import CASE, ROOT, load, python, torchrun, write_image, write_set

TASKS = ["original_vs_negation", "omitted_vs_negation", "original_vs_omitted", "pairs", "swaps", "swaps_control"]
TESTS = f"{ROOT}:{ROOT / 'tests'}"


@pytest.fixture(autouse=True)
def cases(isolated):
    return made_up_set("set")


def run(scorer, **arguments):
    return evaluate(scorer, **{"data_dir": "set"} | arguments)


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if not path.name.startswith(".")}


def test_a_constant_scorer_ties_everything_and_wins_nothing():
    tasks = run(Constant())["models"]["model"]
    assert list(tasks) == TASKS
    assert all(task["accuracy"] == 0 and task["ties"] == task["n"] > 0 for task in tasks.values())


@pytest.mark.parametrize("vector", [[0.3] * 37, [0.0] * 37])
def test_so_does_a_constant_encoder(vector):
    class Flat:
        def encode_images(self, images):
            return np.random.default_rng(0).normal(size=(len(images), 37))

        def encode_texts(self, texts):
            return [vector] * len(texts)

    assert all(task["ties"] == task["n"] for task in run(Flat(), batch_size=7)["models"]["model"].values())


def test_a_blind_scorer_gets_exactly_half_of_the_pairs_and_never_both_images():
    results = run(Blind())
    pairs = results["models"]["model"]["pairs"]
    assert (pairs["accuracy"], pairs["ci95"], pairs["both_right"]["accuracy"]) == (0.5, [0.5, 0.5], 0)
    assert results["baselines"]["model, wrong image"] == results["models"]["model"]
    assert all(results["baselines"][rule]["pairs"]["accuracy"] <= 0.5 for rule in results["baselines"])
    assert not any(results["verdicts"]["model"]["beats_blind"].values())


def test_an_oracle_wins_everything_but_not_with_the_wrong_image(cases):
    results = run(Oracle(cases), name="oracle")
    tasks = results["models"]["oracle"]
    assert all((task["accuracy"], task["macro"]["accuracy"], task["ties"]) == (1, 1, 0) for task in tasks.values())
    assert tasks["pairs"]["both_right"] == {"accuracy": 1, "ci95": [0.912378, 1], "n": 40}  # Wilson's, for 40 of 40
    assert 0.3 < results["baselines"]["oracle, wrong image"]["pairs"]["accuracy"] < 0.7
    assert results["verdicts"]["oracle"]["beats_blind"] == dict(zip(TASKS, [False] * 3 + [True] * 3, strict=True))


def test_the_blind_rules_win_the_three_tasks_of_the_published_benchmark():
    baselines = run(Constant())["baselines"]
    winners = dict(zip(TASKS, ["fewer_negations", "shorter", "longer"], strict=False))
    assert all(baselines[rule][task]["accuracy"] == 1 for task, rule in winners.items())
    assert [task["accuracy"] for task in baselines["chance"].values()] == [0.5] * 6
    assert baselines["chance"]["pairs"]["both_right"]["accuracy"] == 0.25


def test_a_perfect_score_on_a_few_pairs_is_not_called_a_win():
    verdict = run(Oracle(made_up_set("few", 6)), data_dir="few")["verdicts"]["model"]
    assert not any(verdict["beats_blind"].values()) and "too small to judge" in verdict["sentence"]


@pytest.mark.filterwarnings("ignore:The split 'test' gives no pairs")
def test_micro_counts_cases_and_macro_counts_findings():
    chosen = ["Edema"] * 9 + ["Fracture"]
    write_set("set", {n: CASE | {"chosen": name, "image": f"{n}.png"} for n, name in enumerate(chosen)}, "mine")
    scorer = Scored(lambda number, text: (text == CASE["report"]) == (number < 9))
    task = run(scorer)["models"]["model"]["original_vs_negation"]
    assert (task["accuracy"], task["macro"]["accuracy"]) == (0.9, 0.5)
    assert {name: (own["n"], own["accuracy"]) for name, own in task["by_finding"].items()} == {
        "Edema": (9, 1),
        "Fracture": (1, 0),
    }
    assert list(task["by_location"]) == ["middle"] and list(task["by_template_family"]) == ["no"]


def test_the_template_family_is_read_from_the_text_where_the_file_names_none():
    families = run(Constant())["models"]["model"]["omitted_vs_negation"]["by_template_family"]
    assert {name: own["n"] for name, own in families.items()} == {"no": 20, "no evidence": 20}


def test_cut_texts_are_counted_and_the_rest_are_scored_apart(cases):
    class Short(Oracle):
        def is_truncated(self, text):
            return len(text) > 70

    task = run(Short(cases))["models"]["model"]["original_vs_negation"]
    cut = [(len(case["report"]) > 70) + (len(case["negation"]) > 70) for case in cases.values()]
    assert 0 < cut.count(0) < 40
    assert (task["truncated"]["texts"], task["truncated"]["comparisons"]) == (sum(cut), 40 - cut.count(0))
    assert (task["truncated"]["uncut"]["n"], task["truncated"]["uncut"]["accuracy"]) == (cut.count(0), 1)
    assert run(Oracle(cases))["models"]["model"]["pairs"]["truncated"] is None


def test_two_models_get_a_paired_difference(cases):
    results = run({"oracle": Oracle(cases), "one": Encoder(), "same": Encoder()})
    assert results["differences"]["one"]["same"]["pairs"] == {"difference": 0, "ci95": [0, 0], "p_value": 1}
    own, lead = results["models"]["one"]["pairs"], results["differences"]["oracle"]["one"]["pairs"]
    assert own["ci95"][0] < own["ci95"][1] and lead["difference"] == pytest.approx(1 - own["accuracy"])
    assert lead["ci95"] == pytest.approx([1 - own["ci95"][1], 1 - own["ci95"][0]], abs=1e-5)


def test_each_image_and_each_distinct_text_is_encoded_once_in_batches():
    encoder = Encoder()
    run(encoder, batch_size=16)
    assert [len(batch) for batch in encoder.images] == [16, 16, 8]
    assert sorted(number for batch in encoder.images for number in batch) == list(range(40))
    assert set(Counter(text for batch in encoder.texts for text in batch).values()) == {1}
    assert max(map(len, encoder.texts)) == 16


def test_score_is_called_once_an_image():
    scorer = Blind()
    run(scorer)
    assert sorted(scorer.seen) == list(range(40))


@pytest.mark.filterwarnings("ignore:The split 'test' gives no pairs")
@pytest.mark.parametrize("patient_of", [lambda n: n // 3, lambda n: min(n // 20, 1), lambda n: max(n - 36, 0)])
def test_the_wrong_image_is_another_patients(patient_of):
    made_up_set("set", patient_of=patient_of)
    run(Scored(lambda number, text: number), out="out")
    shown = [(int(row["id"]), int(float(row["right:model, wrong image"]))) for row in saved_scores()]
    assert all(patient_of(own) != patient_of(other) for own, other in shown)


def test_every_figure_follows_from_the_saved_scores():
    results = run(Encoder(), out="out")
    assert json.loads(Path("out/results.json").read_text()) == results
    rows = saved_scores()
    for name, tasks in (results["models"] | results["baselines"]).items():
        for task in tasks if name != "chance" else ():
            for finding, figures in [(None, tasks[task]), *tasks[task]["by_finding"].items()]:
                own = [row for row in rows if row["task"] == task and finding in (None, row["finding"])]
                leads = np.array([float(row[f"right:{name}"]) - float(row[f"wrong:{name}"]) for row in own])
                assert (figures["n"], figures["ties"]) == (len(own), (leads == 0).sum())
                assert figures["accuracy"] == pytest.approx((leads > 0).mean())


def test_the_pairs_are_the_rows_of_the_pairs_config():
    run(Constant(), out="out")
    scored = [(row["pair"], row["id"]) for row in saved_scores() if row["task"] == "pairs"]
    rows = load("pairs")["test"].select_columns(["id", "id_present", "id_absent"])
    assert scored == [(row["id"], row[side]) for row in rows for side in ("id_present", "id_absent")]


def test_results_ignore_the_order_of_cases_and_record_what_they_rest_on(cases):
    before = run(Encoder())
    write_set("set", dict(reversed(cases.items())), "mine")
    after = run(Encoder())
    assert after["models"] == before["models"] and after["baselines"] == before["baselines"]

    def changed(results):
        return {key for key, value in results["meta"].items() if value != after["meta"][key]} - {"scores_digest"}

    assert changed(before) == {"data_digest"}
    write_image("set/0.png", grey=0, size=(9, 9))
    assert changed(run(Encoder())) == {"images_digest", "task_digests"}
    assert str(Path.cwd()) not in json.dumps(after)


@pytest.mark.parametrize("kind", [Encoder, Blind])
def test_an_interrupted_run_resumes_and_leaves_earlier_output_whole(kind):
    run(Constant(), name="earlier", out="out")
    earlier = files("out")
    with pytest.raises(KeyboardInterrupt):
        run(kind(stop_after=24), out="out", batch_size=8)
    assert files("out") == earlier
    resumed = kind()
    run(resumed, out="out", batch_size=8)
    assert 16 < len(resumed.seen) <= 16 + 12  # some are scored again, to see that the scorer is the same
    run({"model": kind(), "earlier": Constant()}, out="whole", batch_size=8)
    assert files("out") == files("whole") and len(list(Path("out").iterdir())) == len(files("out"))


@pytest.mark.slow
def test_a_killed_command_resumes():
    Path("mine.py").write_text(
        "import os\nfrom evaluation_helpers import Blind\n"
        "class Dying(Blind):\n"
        "    def score(self, image, texts):\n"
        "        return super().score(image, texts) if len(self.seen) < 30 else os.kill(os.getpid(), 9)\n"
    )
    killed = python("-m", "cxr_align", "evaluate", "set", "--model", "mine:Dying", "--out", "out", path=TESTS)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    resumed = Blind()
    assert run(resumed, name="mine:Dying", out="out") == run(Blind(), name="mine:Dying")
    assert 10 < len(resumed.seen) <= 10 + 15


@pytest.mark.parametrize(("kind", "other"), [(Encoder, lambda: Encoder(seed=1)), (Blind, Constant)])
def test_another_scorer_under_the_same_name_starts_afresh(kind, other):
    with pytest.raises(KeyboardInterrupt):
        run(kind(stop_after=24), out="out", tasks=TASKS, batch_size=8)
    with pytest.warns(CxrAlignWarning, match="starts afresh"):
        assert run(other(), out="out", tasks=TASKS) == run(other(), tasks=TASKS)


@pytest.mark.parametrize("word", ["no ", "without", "negative for pneumothorax", " or "])
@pytest.mark.parametrize("kind", [Encoder, Blind])
@pytest.mark.filterwarnings("ignore:model no longer gives the scores")
def test_a_resumed_run_never_mixes_two_readings_of_a_word(kind, word):
    class Mended(kind):
        def rule(self, number, text):
            return super().rule(number, text.replace(word, "not"))

    if kind is Encoder:
        Mended.encode_texts = lambda self, texts: Encoder.encode_texts(self, [t.replace(word, "not") for t in texts])
    with pytest.raises(KeyboardInterrupt):
        run(kind(stop_after=24), out="out", tasks="flip", batch_size=8)
    assert run(Mended(), out="out", tasks="flip") == run(Mended(), tasks="flip")


def test_a_changed_image_is_scored_again():
    with pytest.raises(KeyboardInterrupt):
        run(Encoder(stop_after=24), out="out", batch_size=8)
    write_image("set/1.png", grey=200)
    assert run(Encoder(), out="out") == run(Encoder())


@pytest.mark.slow
def test_two_processes_share_the_work_and_give_the_results_of_one():
    Path("mine.py").write_text(
        "import os\nfrom evaluation_helpers import Encoder\n"
        "class Noting(Encoder):\n"
        "    def encode_images(self, images):\n"
        "        with open('rank' + os.environ['RANK'], 'a') as file:\n"
        "            file.write('x' * len(images))\n"
        "        return super().encode_images(images)\n"
    )
    command = ["-m", "cxr_align", "evaluate", "set", "--model", "mine:Noting", "--name", "model", "--batch-size", "8"]
    printed = torchrun(*command, "--out", "two", path=TESTS)
    assert [len(Path(f"rank{rank}").read_text()) for rank in (0, 1)] == [24, 16]
    assert printed.count("A tie is never a win") == 1
    run(type("Noting", (Encoder,), {})(), out="one", batch_size=8)
    assert files("two") == files("one")


def test_one_process_of_many_can_evaluate_alone(monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    run(Constant(), out="out", distributed=False)
    assert "results.json" in files("out")


@pytest.mark.parametrize(
    "wrap",
    [
        lambda scores: torch.tensor(scores, dtype=torch.float64, requires_grad=True)[None],
        lambda scores: list(torch.tensor(scores, dtype=torch.bfloat16)),
        lambda scores: iter(scores),
        lambda scores: np.array(scores)[:, None],
    ],
)
def test_scores_may_be_tensors_arrays_or_iterators(wrap):
    class Wrapped:
        def score(self, image, texts):
            return wrap([float(len(text)) for text in texts])

    results = run(Wrapped())
    assert results["models"]["model"] == results["baselines"]["longer"]


def returning(**methods):
    return type("Mine", (), {name: staticmethod(method) for name, method in methods.items()})()


@pytest.mark.parametrize(
    ("scorer", "message"),
    [
        (object(), "is not a scorer"),
        (Constant, r"Give an instance of it: Constant\(\)"),
        ([Constant()], "as a dict"),
        ({}, "is empty"),
        ({"chance": Constant()}, "can't be called 'chance'"),
        (returning(score=lambda image, texts: [1.0]), "one number a text"),
        (returning(score=lambda image, texts: 1.0), "one number a text"),
        (returning(score=lambda image, texts: texts), "no array of numbers"),
        (returning(score=lambda image, texts: None), "None, NaN"),
        (returning(score=lambda image, texts: [float("nan")] * len(texts)), "NaN"),
        (returning(encode_images=lambda x: np.ones((len(x), 3)), encode_texts=lambda x: np.ones(3)), "one vector each"),
        (
            returning(encode_images=lambda x: np.ones((len(x), 3)), encode_texts=lambda x: np.ones((len(x), 4))),
            "differ in length",
        ),
        ("nowhere:Scorer", "Can't import nowhere"),
        ("evaluation_helpers:Nothing", "has nothing called Nothing"),
        ("evaluation_helpers:Oracle", "needs arguments"),
        ("evaluation_helpers:STATEMENTS", "is not a scorer"),
        ("what is:this", "names no model"),
    ],
)
def test_a_wrong_scorer_is_explained_without_report_text(scorer, message):
    with pytest.raises(CxrAlignError, match=message) as error:
        run(scorer, out="out")
    assert "effusion" not in str(error.value) and not Path("out/results.json").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"split": "train"}, "Unknown split 'train'.* test"),
        ({"batch_size": 0}, "batch_size must be"),
        ({"worst": 3}, "needs out"),
        ({"imag_dir": "set"}, "Did you mean 'image_dir'"),
        ({"data_dir": "nowhere"}, "does not exist"),
        ({"out": "set"}, "is not a folder of cxr-align's results"),
        ({"out": "set/0.png"}, "is not a folder of cxr-align's results"),
        ({"out": "set/0.png/out"}, "name another place"),
    ],
)
def test_a_wrong_argument_is_refused_before_any_image_is_scored(arguments, message):
    scorer = Blind()
    with pytest.raises(CxrAlignError, match=message):
        run(scorer, **arguments)
    assert scorer.seen == []


def test_another_tools_results_are_not_replaced():
    Path("out").mkdir()
    Path("out/results.json").write_text('{"meta": []}')
    with pytest.raises(CxrAlignError, match="is not a folder of cxr-align's results"):
        run(Constant(), out="out")
    assert files("out") == {"results.json": b'{"meta": []}'}


def test_a_folder_in_use_and_damaged_progress_are_explained():
    other = Progress(Path("out"))
    with pytest.raises(CxrAlignError, match="Another run is using"):
        run(Constant(), out="out")
    other.close()
    Path("out/.progress-v1.sqlite").write_bytes(b"damaged" * 100)
    with pytest.raises(CxrAlignError, match="Delete it to start afresh"):
        run(Constant(), out="out")


def test_an_unreadable_image_is_refused_at_once_or_left_out_with_a_count():
    Path("set/39.png").write_bytes(Path("set/39.png").read_bytes()[:50])
    scorer = Blind()
    with pytest.raises(CxrAlignError, match=r"case '39'.*cut off"):
        run(scorer)
    assert scorer.seen == []
    Path("set/38.png").unlink()
    with pytest.warns(CxrAlignWarning, match="Left out 2 cases"):
        results = run(scorer, missing_images="keep")
    assert results["meta"]["cases"] == 38 and results["models"]["model"]["pairs"]["accuracy"] == 0.5


def test_a_split_without_pairs_or_a_second_patient_says_so():
    made_up_set("set", patient_of=lambda number: 1)
    with pytest.warns(CxrAlignWarning, match="has one patient"):
        results = run(Blind(), out="out")
    assert list(results["models"]["model"]) == TASKS[:3] and "model, wrong image" not in results["baselines"]
    assert results["verdicts"]["model"]["answer"] == "too_few"


def test_the_arguments_of_loading_apply():
    sizes = set()
    scorer = returning(score=lambda image, texts: sizes.add(min(image.size)) or [number_of(image)] * len(texts))
    results = run(scorer, split="train", resplit="70/30", image_size=16)
    assert sizes == {16} and results["meta"]["cases"] == len(load(resplit="70/30")["train"])


def test_an_id_that_looks_like_a_formula_stays_text(cases):
    write_set("set", {f"={key}+1": case for key, case in cases.items()}, "@mine")
    run(Constant(), name="=name", out="out")
    rows = saved_scores()
    assert rows[0]["id"] == "'=0+1"
    assert not [cell for row in rows for cell in (*row, *row.values()) if re.match(r"[=+@]|-\D", cell)]


def test_the_command_prints_a_short_table(capsys):
    Path("my scorers").mkdir()
    Path("my scorers/own_file.py").write_text("from evaluation_helpers import Blind\nscorer = Blind()\n")
    models = ["my scorers/own_file.py:scorer", "evaluation_helpers:Constant"]
    assert main(["evaluate", "set", "--model", *models, "--name", "blind", "flat", "--out", "out"]) == 0
    printed = capsys.readouterr().out
    assert max(map(len, printed.splitlines())) <= 110 and "effusion" not in printed
    assert re.search(r"^blind minus flat .* \+50\.0\n +p < 0\.001", printed, re.MULTILINE)
    assert "flat tied in 280 of 280 comparisons." in printed and "blind does not see the findings" in printed
    assert main(["evaluate", "set", "--model", *models, "--name", "one", "--out", "out"]) == 2


@pytest.mark.slow
def test_a_scorer_of_ones_own_needs_no_torch():
    script = (
        "import sys; sys.modules['torch'] = None; import cxr_align\n"
        "print(cxr_align.evaluate('evaluation_helpers:Blind', data_dir='set')['meta']['cases'])\n"
        "sys.modules['transformers'] = None; cxr_align.evaluate('org/name', data_dir='set')"
    )
    result = python("-c", script, path=TESTS)
    assert result.stdout == "40\n" and "needs the extra `models`" in result.stderr


def holds(now, before):
    """Whether every key of `before` is still there, with its value. Four patients now get no interval."""
    if isinstance(before, dict):
        return all(
            key in now and holds(now[key], [now[key][0] and -1, 1] if key == "ci95" else value)
            for key, value in before.items()
        )
    return now == before


def test_results_of_format_1_are_still_ours_and_their_keys_stay():
    stored = ROOT / "tests/formats/results-v1"
    shutil.copytree(stored, "out")
    results = run(Oracle(made_up_set("few", 4)), data_dir="few", out="out", tasks=TASKS[:3])
    before = json.loads((stored / "results.json").read_text())
    assert before["meta"].keys() <= results["meta"].keys()
    assert holds(results, {key: before[key] for key in ("models", "baselines", "differences")})
    assert all(map(holds, saved_scores(), saved_scores(stored))) and len(saved_scores()) == len(saved_scores(stored))
