"""Saved runs: joined, pooled, refused, and never lost."""

import hashlib
import json
import shutil
from pathlib import Path

import pandas
import pytest
from evaluation_helpers import Blind, Constant, Encoder, Oracle, Scored, made_up_set, saved_scores

from cxr_align import CxrAlignError, CxrAlignWarning, compare, evaluate
from cxr_align.builder.cli import main
from helpers import ROOT, write_image, write_set

FIGURES = ("flip", "models", "baselines", "differences", "zero_shot", "retrieval", "verdicts")


@pytest.fixture(autouse=True)
def cases(isolated):
    return made_up_set("set", 24)


def run(scorer, out=None, **arguments):
    return evaluate(scorer, out=out, **{"data_dir": "set", "tasks": "pairs"} | arguments)


def figures(results):
    return {key: results[key] for key in FIGURES}


def stored(folder):
    return json.loads(Path(folder, "results.json").read_text())


def test_joined_runs_give_the_files_of_one_run_of_both(capsys):
    class Cutting(Encoder):
        def is_truncated(self, text):
            return len(text) > 70

    scorers = {"=one, [1]": Cutting(), "other": Blind()}
    run(scorers, "both", tasks=None)
    for folder, (name, scorer) in zip("ab", scorers.items(), strict=True):
        run(scorer, folder, name=name, tasks=None)
    assert main(["compare", "a", "b/results.json", "--out", "joined"]) == 0
    assert "=one, [1] minus other" in capsys.readouterr().out
    for file in Path("both").iterdir():
        assert file.read_bytes().splitlines() == Path("joined", file.name).read_bytes().splitlines()


def test_runs_of_different_tasks_are_compared_on_those_that_they_share():
    run(Blind(), "a", name="one", tasks="pairs swaps")
    run(Constant(), "b", name="other", tasks="pairs original_vs_omitted")
    results = compare(["a", "b"], "out")
    assert list(results["differences"]["one"]["other"]) == ["pairs"]
    assert {row["right:other"] for row in saved_scores() if row["task"] == "swaps"} == {""}
    assert figures(compare("out")) == figures(results)
    assert list(compare(["a", "b"], tasks="pairs")["models"]["one"]) == ["pairs"]


def test_different_models_of_one_name_are_told_apart_by_their_folders():
    for folder, scorer in {"a/run": Blind(), "b/run": Constant(), "again": Blind()}.items():
        run(scorer, folder)
    assert list(compare(["a/run", "b/run"])["models"]) == ["model (a/run)", "model (b/run)"]
    assert list(compare(["a/run", "again"])["models"]) == ["model"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"resplit": "30/70"}, r"cases differ \(resplit: none and 30/0/70; cases: 24 and"),
        ({"limit": 12}, r"cases differ \(limit: none and 12"),
        ({"image_size": 16}, "image_size: none and 16"),
        ({"data_dir": "texts"}, "other ids or texts"),
        ({"data_dir": "images"}, "image files differ"),
        ({"data_dir": "patients"}, "comparisons differ in pairs"),
    ],
)
def test_runs_on_different_data_are_refused_with_the_reason(cases, arguments, reason):
    for folder in ("texts", "images", "patients"):
        shutil.copytree("set", folder)
    write_set("texts", cases | {"0": cases["0"] | {"omitted": "No pneumothorax."}}, "mine")
    write_image("images/0.png", grey=99)
    write_set("patients", cases | {"0": cases["0"] | {"patient_id": "p2"}}, "mine")
    run(Blind(), "a")
    run(Blind(), "b", **arguments)
    with pytest.raises(CxrAlignError, match=f"can't be compared: .*{reason}"):
        compare(["a", "b"], "out")
    assert not Path("out").exists()


def test_a_second_model_joins_the_first_in_its_folder():
    run(Blind(), "out", name="first")
    results = run(Constant(), "out", name="second")
    assert stored("out") == results == run({"second": Constant(), "first": Blind()})
    assert figures(run(Blind(), "out", name="first")) == figures(results) and not Path("out/earlier-1").exists()


@pytest.mark.parametrize(
    ("arguments", "because"),
    [({}, "other scores under the name 'model'"), ({"name": "other", "limit": 5}, "cases differ")],
)
def test_a_run_that_cant_be_joined_is_kept_whole_beside_the_new_one(arguments, because):
    before = run(Encoder(), "out", tasks="pairs retrieval")
    with pytest.warns(CxrAlignWarning, match=f"{because}.*earlier-1"):
        results = run(Constant(), "out", **arguments)
    assert results == run(Constant(), **arguments) and not Path("out/retrieval.csv").exists()
    assert compare("out/earlier-1") == before


def test_a_comparison_keeps_a_run_that_it_writes_over():
    before = run(Blind(), "a", name="one")
    run(Constant(), "b", name="other")
    with pytest.warns(CxrAlignWarning, match="earlier-1"):
        compare("b", "a")
    assert stored("a/earlier-1") == before


@pytest.mark.filterwarnings("ignore:Left out .* an older version made other comparisons")
@pytest.mark.parametrize(("folder", "size"), [("results-v1", 4), ("results-0.2.0", 40)])
def test_a_run_of_format_1_opens_whole_and_joins_a_new_one_but_its_answer_is_not_repeated(folder, size):
    old = ROOT / "tests/formats" / folder
    results = compare(old, "alone")
    for task, before in stored(old)["models"]["model"].items():
        assert [results["models"]["model"][task][key] for key in ("accuracy", "n")] == [before["accuracy"], before["n"]]
    verdict = results["verdicts"]["model"]
    assert verdict["answer"] == "too_few" and "flip" in verdict["sentence"] and "again" in verdict["sentence"]
    made_up_set("few", size)
    run(Blind(), "new", data_dir="few", name="new", tasks=None)
    results = compare([old, "new"], "out")
    assert results["differences"]["model"]["new"] and list(results["flip"]) == ["new"]


def test_a_run_of_format_2_opens_with_its_answer():
    old = ROOT / "tests/formats/results-v2"
    results = compare(old)
    assert results["verdicts"]["model"]["answer"] == stored(old)["verdicts"]["model"]["answer"] == "yes"
    assert results["flip"]["model"]["by_group"]["view"]["unknown"]["denials"]["value"] == 1


def test_a_run_from_before_a_phrasing_was_added_opens_and_gets_no_yes():
    old = Path(shutil.copytree(ROOT / "tests/formats/results-v2", "old"))
    table = pandas.read_csv(old / "flip.csv", dtype=str, keep_default_na=False)
    data = table.filter(regex=r"^(?!.* 1[12]:)").to_csv(index=False).encode()
    (old / "flip.csv").write_bytes(data)
    results = stored(old)
    results["meta"]["flip_digest"] = f"sha256:{hashlib.sha256(data).hexdigest()}"
    (old / "results.json").write_text(json.dumps(results))
    results = compare(old, "out")
    assert results["verdicts"]["model"]["answer"] == "too_few" and results["flip"]["model"]["denials"]["value"] == 1
    assert results["flip"]["model"]["by_phrasing"]["negative for"]["index"]["value"] is None


def test_worst_cases_stay_when_another_model_comes_whatever_its_tasks():
    run(Blind(), "out", name="first", worst=2)
    shown = Path("out/report.html").read_text().count("data:image/jpeg")
    run(Constant(), "out", name="second", tasks="flip")
    assert Path("out/report.html").read_text().count("data:image/jpeg") == shown > 0
    with pytest.warns(CxrAlignWarning, match="worst cases.*earlier-1"):
        compare("out", "out")


def test_figures_by_group_stay_when_another_model_comes():
    run(Blind(), "out", name="first", tasks="flip", by="subtlety")
    results = run(Constant(), "out", name="second", tasks="flip", by="view")
    assert [set(own["by_group"]) for own in results["flip"].values()] == [{"subtlety", "view"}] * 2


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("scores.csv", lambda text: text.replace(",", ";"), "was changed after"),
        ("results.json", lambda text: text[:99], "is damaged"),
        ("results.json", lambda text: text.replace('"format_version": 2', '"format_version": 3'), "Upgrade"),
        ("results.json", lambda text: text.replace('"model"', '"renamed"'), "names a model that has no scores"),
    ],
)
def test_a_changed_run_is_explained_and_is_kept_when_another_comes(file, change, message):
    run(Blind(), "a")
    Path("a", file).write_text(text := change(Path("a", file).read_text()))
    with pytest.raises(CxrAlignError, match=message):
        compare("a")
    with pytest.raises(CxrAlignError) if message == "is damaged" else pytest.warns(CxrAlignWarning, match=message):
        run(Blind(), "a")
    assert text in [path.read_text() for path in Path("a").rglob(file)]


def test_a_run_with_windows_line_ends_opens():
    results = run(Blind(), "a")
    for file in Path("a").iterdir():
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert compare("a") == results


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ([], "No run was given"),
        ("set", "not a folder with a results.json"),
        ([{}], "Give evaluate an out"),
        (3, "a path"),
    ],
)
def test_what_is_no_run_is_explained(runs, message):
    with pytest.raises(CxrAlignError, match=message):
        compare(runs)


def test_folds_pool_into_one_figure_whatever_the_scale_of_each_folds_model():
    cases = made_up_set("set", 48)
    for fold in range(3):
        split = {key: case | {"split": "test" if int(key) // 16 == fold else "train"} for key, case in cases.items()}
        write_set("set", split, "mine")
        oracle = Oracle(cases)
        shifted = Scored(lambda n, text, fold=fold, rule=oracle.rule: rule(n, text) + 9 * fold * ("no " in text))
        own = run(shifted, f"oracle-{fold}", name="oracle", tasks="swaps swaps_control zero_shot retrieval")
        run(Blind(), f"blind-{fold}", name="blind", tasks="swaps swaps_control")
        assert own["flip"]["oracle"]["images"] == 16
    results = compare(sorted(Path().glob("*-[012]")), "out", pool=True)
    assert {name: own["answer"] for name, own in results["verdicts"].items()} == {
        "blind": "does_not_see",
        "oracle": "yes",
    }
    assert (results["meta"]["cases"], results["meta"]["swaps"]) == (48, 24)
    assert results["zero_shot"]["oracle"]["macro"]["auc"] == 1
    assert results["retrieval"]["oracle"]["recall_at_1"]["chance"] == 1 / 16
    assert figures(compare("out")) == figures(results)
    with pytest.raises(CxrAlignError, match="their models differ"):
        compare(["oracle-0", "blind-1"], pool=True)


def test_runs_that_share_patients_are_no_folds():
    run(Blind(), "a")
    run(Blind(), "b", resplit="30/70")
    with pytest.raises(CxrAlignError, match=r"they share \d+ patients"):
        compare(["a", "b"], pool=True)
    with pytest.raises(CxrAlignError, match="no folds to pool"):
        compare("a", pool=True)
