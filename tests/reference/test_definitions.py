"""The reference against figures from the paper and examples worked on paper."""

import math
from fractions import Fraction

import pytest

from mdem_ref.reference import IPPM, MDEM
from mdem_ref.reference.mdem import central_moment


def test_the_papers_check_value():
    sums = [sum(Fraction(x) ** k for x in (5, 10, 15, 8, 20)) for k in range(4)]
    assert central_moment(sums) == Fraction("58.752")


@pytest.mark.parametrize(
    ("order", "low", "high"),
    [(1, 3 * (1 / 2) / 8, 3 * 1 / 8), (2, 3 * (5 / 4 - 2 / 3) / 64, 3 * (7 / 2 - 2 / 3) / 64)],
)
def test_mdem_scores(order, low, high):
    model = MDEM(order).fit([[1], [2], [3], [7], [8], [9]], "aaabbb")
    assert model.displacement([[4]]) == [pytest.approx([low, high], rel=1e-14)]


def test_a_tiny_class_is_not_predicted_unless_all_are():
    assert MDEM().fit([[1], [2], [3], [9]], "aaab").displacement([[9]])[0][1] == math.inf
    assert MDEM(classes="cab").fit([[1], [9]], "ab").predict([[9], [5]]) == ["b", "a"]


@pytest.mark.parametrize(
    ("memory", "scores"),
    [("local", [Fraction(1, 2), Fraction(1, 2)]), ("global", [Fraction(5, 6), Fraction(1, 6)])],
)
def test_ippm_memory(memory, scores):
    assert IPPM(2, memory=memory).judge([["x"]] * 4, "aaba").scores[-1] == scores


def test_ippm_counts_a_pair_in_both_orders():
    X, y = [["sun", "hot"], ["sun", "cool"], ["rain", "cool"], ["sun", "cool"]], "abba"
    verdicts = IPPM(min_class=1).judge(X, y)
    assert verdicts.scores[-1] == [Fraction(1, 2), Fraction(7, 2)]
    assert (verdicts.keep[-1], verdicts.suggested[-1]) == (False, "b")
