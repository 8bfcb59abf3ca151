"""Zero-shot AUC and recall, against direct computations."""

import numpy as np
import pytest
from evaluation_helpers import Constant, Encoder, Oracle, made_up_set
from scipy.stats import mannwhitneyu

from cxr_align import evaluate
from helpers import write_set

USUAL = ["zero_shot", "retrieval"]


def cosine(encoder, number, text):
    image, [words] = encoder.vector(number), encoder.encode_texts([text])
    return image @ words / np.linalg.norm(image) / np.linalg.norm(words)


def test_an_encoders_figures_are_those_of_a_direct_computation():
    cases, encoder = made_up_set("set"), Encoder()
    results = evaluate({"model": encoder, "twin": Encoder()}, data_dir="set", tasks=USUAL)
    aucs = results["zero_shot"]["model"]
    for start, finding in enumerate(["Pleural Effusion", "Pneumothorax"]):
        leads = [cosine(encoder, n, finding.lower()) - cosine(encoder, n, f"no {finding.lower()}") for n in range(40)]
        own = aucs["by_finding"][finding]
        assert own["auc"] == pytest.approx(mannwhitneyu(leads[start::2], leads[1 - start :: 2]).statistic / 400)
        assert (own["present"], own["absent"]) == (20, 20) and own["ci95"][0] < own["auc"] < own["ci95"][1]
    assert aucs["macro"]["auc"] == pytest.approx(np.mean([own["auc"] for own in aucs["by_finding"].values()]))

    cosines = np.array([[cosine(encoder, n, case["report"]) for case in cases.values()] for n in range(40)])
    ranks = (cosines >= cosines.diagonal()[:, None]).sum(axis=1)
    for depth in (1, 5, 10):
        own = results["retrieval"]["model"][f"recall_at_{depth}"]
        assert (own["recall"], own["chance"]) == pytest.approx(((ranks <= depth).mean(), depth / 40))
    assert {(own["difference"], own["p_value"]) for own in results["differences"]["model"]["twin"].values()} == {(0, 1)}


def test_an_oracle_gets_everything_and_a_constant_scorer_no_more_than_ties_give():
    cases = made_up_set("set")
    results = evaluate({"oracle": Oracle(cases), "flat": Constant()}, data_dir="set", tasks=USUAL, out="out")
    assert [own["macro"]["auc"] for own in results["zero_shot"].values()] == [1, 0.5]
    assert [own["recall_at_1"]["recall"] for own in results["retrieval"].values()] == [1, 0]
    assert results["retrieval"]["flat"]["recall_at_10"]["recall"] == 0
    assert all(own["p_value"] < 0.001 for own in results["differences"]["oracle"]["flat"].values())


def test_an_encoder_that_gives_every_report_one_vector_finds_none():
    class Flat(Encoder):
        def encode_texts(self, texts):
            return [self.vector(0)] * len(texts)

    made_up_set("set", 37)
    assert evaluate(Flat(), data_dir="set", tasks="retrieval")["retrieval"]["model"]["recall_at_10"]["recall"] == 0


def test_cases_with_one_report_dont_compete():
    cases = made_up_set("set", 12)
    cases = {key: cases[str(int(key) % 2)] | {"image": case["image"]} for key, case in cases.items()}
    write_set("set", cases, "mine")
    own = evaluate(Oracle(cases), data_dir="set", tasks="retrieval")["retrieval"]["model"]
    assert (own["n"], own["reports"], own["recall_at_1"]["recall"]) == (12, 2, 1)


def test_a_scorer_that_reads_image_and_text_together_ranks_reports_only_on_request():
    made_up_set("set", 4)
    results = evaluate({"together": Constant(), "apart": Encoder()}, data_dir="set", out="out")
    assert list(results["retrieval"]) == ["apart"] and list(results["zero_shot"]) == ["together", "apart"]
    assert results["zero_shot"]["apart"]["macro"] is None
    assert results["retrieval"]["apart"]["recall_at_1"]["ci95"] == [0, 1]


def test_a_hedged_finding_is_neither_present_nor_absent():
    cases = made_up_set("set", 6)
    cases["0"]["report"] = "Small left pleural effusion. Possible pneumothorax."
    write_set("set", cases, "mine")
    own = evaluate(Constant(), data_dir="set", tasks="zero_shot")["zero_shot"]["model"]["by_finding"]["Pneumothorax"]
    assert (own["present"], own["absent"]) == (3, 2)
