"""Wilcoxon's test against SciPy, and the Bayesian tests against baycomp."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from mdem_ref import DataError, compare
from mdem_ref.data.noise import Noise
from mdem_ref.evaluation.crossval.design import CrossValidation
from mdem_ref.evaluation.metrics import ACCURACY, KAPPA
from mdem_ref.evaluation.prequential.design import Prequential
from mdem_ref.evaluation.results import LearnerResult
from mdem_ref.evaluation.standings import Standings
from mdem_ref.evaluation.statistics import correlated_t_test, signed_rank_test, wilcoxon_test

REGIONS = ("better", "equivalent", "worse")
LOSS = replace(KAPPA, key="loss", higher_is_better=False)


@pytest.fixture
def baycomp():
    return pytest.importorskip("baycomp")


@pytest.mark.parametrize(
    ("count", "ties"),
    [*((n, False) for n in (5, 13, 14, 50, 51)), *((n, True) for n in (5, 9, 14, 30, 60))],
)
def test_wilcoxon_equals_scipy(count, ties):
    leads = np.random.default_rng(count).normal(0.6, 2, count)
    leads = np.append(leads[1:].round(), 0) if ties else leads
    ours = wilcoxon_test(leads)
    # An older SciPy has no exact test with ties unless it is asked for.
    method = stats.PermutationMethod(np.inf) if ties and count < 14 else "auto"
    theirs = stats.wilcoxon(leads, method=method)
    assert min(ours.ahead, ours.behind) == theirs.statistic
    assert ours.p_value == pytest.approx(theirs.pvalue, rel=1e-9)


def test_wilcoxon_sees_through_rounding():
    assert wilcoxon_test([0.1 + 0.2, -0.3, 1e-14, 1, 2]) == wilcoxon_test([0.3, -0.3, 0, 1, 2])
    assert wilcoxon_test([1, 2, 3, 4, 5, 6]) == (21, 0, 2 / 2**6)
    assert wilcoxon_test([0] * 6).p_value == wilcoxon_test([0] * 5 + [1]).p_value == 1


@pytest.mark.parametrize("rope", [0, 1, 2.5])
def test_the_bayesian_tests_equal_baycomp(baycomp, rope):
    x, y = np.random.default_rng(3).normal([[81], [80]], 2, (2, 12)).round()

    def three(probabilities):
        return probabilities if rope else (probabilities[0], 0, probabilities[1])

    theirs = three(baycomp.two_on_single(x, y, rope, runs=2))
    assert correlated_t_test(x - y, 1 / 5, rope) == pytest.approx(theirs, abs=1e-12)
    theirs = three(baycomp.SignedRankTest.probs(x, y, rope, random_state=7))
    assert signed_rank_test(x - y, rope, 7) == pytest.approx(theirs, abs=1e-9)


@pytest.mark.parametrize("rope", [0, 1])
def test_learners_that_never_differ_are_equivalent(rope):
    assert correlated_t_test([0] * 5, 0.25, rope) == (0, 1, 0)
    assert signed_rank_test([0] * 5, rope, 1) == (0, 1, 0)
    assert correlated_t_test([-2] * 5, 0.25, rope) == (0, 0, 1)


def rows(key, scale=1):
    """b is above a by 3 to 8 on six datasets, and c within 0.3 of it."""
    leads = {"a": [0] * 6, "b": range(3, 9), "c": [0.1, -0.2, 0.3, -0.15, 0.25, -0.05]}
    return [
        LearnerResult(
            *(f"d{n}", name, "none", Noise(), 3, 3),
            figures={key: scale * (70 + each[n])},
            by_part={key: {f: scale * (70 + each[n] * (1 + f / 10)) for f in (-1, 0, 1)}},
            test_to_train=0.5,
        )
        for n in range(6)
        for name, each in leads.items()
    ]


@pytest.mark.parametrize(
    ("metric", "scale", "word"), [(ACCURACY, 1, "better"), (LOSS, 0.01, "worse")]
)
def test_they_follow_the_metric_its_scale_and_its_direction(metric, scale, word):
    standings = Standings(rows(metric.key, scale), CrossValidation(folds=3), [metric])
    a, b, c = map(standings.fields, standings.on("d0"))
    assert b["rope"] == scale
    assert min(b[f"bayes_{word}"], b[f"signed_rank_{word}"]) > 0.95
    assert min(c["bayes_equivalent"], c["signed_rank_equivalent"]) > 0.95
    assert (b["wilcoxon_p"], b["wilcoxon_holm_p"]) == (2 / 2**6, 4 / 2**6)
    assert (standings.wilcoxon["b"].ahead == 21) == (word == "better")
    assert all(math.isnan(a[name]) for name in ("bayes_better", "wilcoxon_p", "signed_rank_worse"))


def test_a_stream_is_tested_across_datasets_alone_and_by_its_seed():
    def fields(seed):
        standings = Standings(rows("accuracy"), Prequential(seed=seed), rope=5)
        return standings.fields(standings.rows[1])

    assert math.isnan(fields(1)["bayes_better"])
    assert fields(1)["signed_rank_better"] != fields(-2)["signed_rank_better"]
    assert fields(1)["signed_rank_better"] == fields(1)["signed_rank_better"]


def test_four_datasets_are_too_few():
    standings = Standings(rows("accuracy")[:12], CrossValidation(folds=3))
    assert standings.wilcoxon == standings.signed_rank == {}


def test_compare_gives_what_baycomp_makes_of_its_folds(baycomp):
    result = compare("arff/diabetes.arff", ["mdem1", "mdem2"], folds=5, repeats=2, rope=2)
    folds = result.folds.groupby("learner")["accuracy"]
    x, y = (folds.get_group(name).to_numpy() for name in ("mdem2", "mdem1"))
    ours = [result.table[f"bayes_{region}"].iloc[-1] for region in REGIONS]
    assert ours == pytest.approx(baycomp.two_on_single(x, y, 2, runs=2))


@pytest.mark.parametrize("rope", [-1, math.nan, math.inf, "1"])
def test_a_bad_rope_is_refused(rope):
    with pytest.raises(
        DataError, match=r"rope must be a (difference in accuracy|number of at least 0)"
    ):
        compare("arff/iris.arff", "mdem1", rope=rope)
