import numpy as np
import pytest
from scipy import stats

from mdem_ref.evaluation.statistics import Ranking, holm, ranks


def ranking(scores, alpha=0.05):
    scores = np.array(scores, dtype=float)
    datasets, learners = ([str(n) for n in range(size)] for size in scores.shape)
    return Ranking(learners, datasets, scores, alpha)


@pytest.mark.parametrize("seed", range(20))
def test_ranks_and_friedman_equal_scipy_with_ties(seed):
    random = np.random.default_rng(seed)
    scores = random.integers(0, 4, (random.integers(5, 20), random.integers(3, 9)))
    assert (ranks(scores) == stats.rankdata(-scores, axis=1)).all()
    assert ranking(scores).friedman == pytest.approx(tuple(stats.friedmanchisquare(*scores.T)))


def test_scores_that_differ_in_their_last_bits_tie():
    assert ranks(np.array([[0.1 + 0.2, 0.3, 0.2]])).tolist() == [[1.5, 1.5, 3]]


def test_equal_scores_everywhere_are_no_difference():
    equal = ranking(np.full((8, 3), 90))
    assert equal.friedman == (0, 1)
    assert equal.holm_against("0") == {"1": 1, "2": 1}
    assert equal.groups() == [["0", "1", "2"]]


def test_two_learners_get_the_sign_tests_chi_squared():
    scores = [[1, 0]] * 9 + [[0, 1]] * 2
    assert ranking(scores).friedman == pytest.approx(tuple(stats.chisquare([9, 2])))


def test_holm_steps_down_and_never_falls():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.02, 0.02, 0.9, 0.6]) == pytest.approx([0.08, 0.08, 1, 1])


def test_holm_comparisons_are_z_tests_on_mean_ranks():
    one_apart, two_apart = 2 * stats.norm.sf(np.array([1, 2]) / np.sqrt(3 * 4 / (6 * 10)))
    adjusted = ranking([[3, 2, 1]] * 10).holm_against("0")
    assert adjusted == pytest.approx({"1": one_apart, "2": 2 * two_apart})


@pytest.mark.parametrize(
    ("learners", "alpha", "range_in_tables"),
    [(2, 0.05, 2.772), (4, 0.05, 3.633), (10, 0.01, 5.157)],
)
def test_the_critical_difference(learners, alpha, range_in_tables):
    expected = range_in_tables * np.sqrt(learners * (learners + 1) / (12 * 14))
    found = ranking(np.zeros((14, learners)), alpha).critical_difference
    assert found == pytest.approx(expected, rel=3e-4)


def test_groups_are_the_longest_runs_within_the_critical_difference():
    assert ranking([[4, 3, 2, 1]] * 5).groups() == [["0", "1", "2"], ["1", "2", "3"]]
    assert ranking([[4, 3, 2, 1]] * 30).groups() == []


def test_too_few_datasets_are_not_tested():
    assert ranking([[3, 2, 1]] * 4).holm_against("0") == {}
    assert ranking([[3, 2, 1]] * 5).differs
    # Five wins out of five have a chance of 1 in 16, though the approximation says 1 in 40.
    assert not ranking([[2, 1]] * 5).differs
    assert ranking([[2, 1]] * 6).differs
