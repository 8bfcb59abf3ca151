"""The intervals cover the truth about 95% of the time, on made-up outcomes in which patients differ."""

import numpy as np
import pytest
from scipy.stats import binomtest

from cxr_align.builder.evaluation import bootstrap
from cxr_align.builder.evaluation.bootstrap import Bootstrap

TRIALS = 400  # so a true 94% shows as 91% to 97%


@pytest.fixture(autouse=True)
def fewer_draws(monkeypatch):
    monkeypatch.setattr(bootstrap, "DRAWS", 250)


def coverage(trial):
    """Of each interval that `trial` gives with its true value."""
    random = np.random.default_rng(0)
    return np.mean([[low <= truth <= high for (low, high), truth in trial(random)] for _ in range(TRIALS)], axis=0)


def test_with_several_cases_a_patient():
    def trial(random):
        patients = np.repeat(np.arange(100), random.integers(1, 9, 100))
        skill = random.beta(1.4, 0.6, 100)[patients]  # 0.7 on average
        first = random.random(len(patients)) < skill
        second = first & (random.random(len(patients)) < 0.8)
        outcomes = np.column_stack([first, second]).astype(float)
        by_patient, by_case = Bootstrap(patients, False), Bootstrap(np.arange(len(patients)), False)
        [whole] = by_patient.means(outcomes, [patients >= 0])
        return [
            (by_patient.interval(whole.of(0)), 0.7),
            (by_patient.interval(whole.of(0, minus=1), lowest=-1), 0.14),
            (by_case.interval(by_case.means(outcomes, [patients >= 0])[0].of(0)), 0.7),
        ]

    *ours, ignoring_patients = coverage(trial)
    assert all(0.91 <= share <= 0.98 for share in ours), ours
    assert ignoring_patients < 0.85


def test_with_patients_who_are_in_the_pairs_of_several_findings():
    def trial(random):
        patients = np.concatenate([random.permutation(120) for _ in range(6)])
        outcomes = (random.random(720) < random.beta(1.4, 0.6, 120)[patients]).astype(float)[:, None]
        ways = Bootstrap(patients, True), Bootstrap(np.arange(720), True)
        return [(way.interval(way.means(outcomes, [patients >= 0])[0].of(0)), 0.7) for way in ways]

    ours, ignoring_patients = coverage(trial)
    assert 0.91 <= ours <= 0.98 and ignoring_patients < 0.85


@pytest.mark.parametrize("rate", [0.5, 0.9])
def test_the_macro_average_with_findings_of_one_or_two_patients(rate):
    findings = np.repeat(np.arange(6), [40, 12, 4, 2, 1, 1])
    patients = Bootstrap(np.arange(len(findings)), False)

    def trial(random):
        outcomes = (random.random((len(findings), 1)) < rate).astype(float)
        means = [mean.of(0) for mean in patients.means(outcomes, [findings == each for each in range(6)])]
        redrawn = np.nanmean([mean.draws for mean in means], axis=0)
        return [(patients.macro(means)["ci95"], rate), (np.percentile(redrawn, [2.5, 97.5]), rate)]

    ours, by_resampling = coverage(trial)
    assert 0.91 <= ours <= 0.99 and by_resampling < 0.9


@pytest.mark.parametrize(("ahead", "behind"), [(4, 0), (15, 5), (30, 22), (9, 9)])
def test_a_p_value_is_close_to_the_exact_mcnemar_test_and_counts_patients(ahead, behind):
    outcomes = np.array([(1.0, 0.0)] * ahead + [(0.0, 1.0)] * behind + [(1.0, 1.0)] * 20)
    for cases in (1, 3):  # a patient's repeated case adds nothing
        patients = np.arange(len(outcomes)).repeat(cases)
        own = Bootstrap(patients, False)
        [mean] = own.means(outcomes.repeat(cases, axis=0), [patients >= 0])
        p_value = own.difference(mean.of(0, minus=1))["p_value"]
        assert p_value == pytest.approx(binomtest(ahead, ahead + behind).pvalue, abs=0.01)
