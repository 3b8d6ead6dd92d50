"""The mathematics of a review, which is simulated here from the known true labels."""

import numpy as np
import pytest

from mdem_ref.methods.audit.review import learn, rows_to_ask

ROWS = 600


def table(seed):
    """Chances from an audit that sees only flips, and errors of a kind that the seed picks."""
    random = np.random.default_rng(seed)
    doubt, y = random.normal(-2, 2, ROWS), random.integers(0, 3, ROWS)
    p_wrong = 1 / (1 + np.exp(3 - doubt))
    rank = doubt.argsort().argsort() / ROWS
    chances = [p_wrong, 0.4 * rank, 0.8 * (rank > 0.85), 0.5 * rank * (y == 0)][seed % 4]
    return p_wrong, doubt, y, (y + 1) % 3, random.random(ROWS) < chances


@pytest.mark.parametrize("choice", ["asked", "most suspect"])
def test_the_interval_covers_the_rate_though_rows_are_chosen_by_rank(choice):
    covered, widths, bias, naive = [], [], [], []
    for seed in range(40):
        p_wrong, doubt, y, suggested, wrong = table(seed)
        chosen = rows_to_ask(p_wrong, doubt) if choice == "asked" else np.argsort(-p_wrong)[:50]
        reviewed = np.isin(np.arange(ROWS), chosen)
        lesson = learn(p_wrong, doubt, y, suggested, reviewed, wrong & reviewed)
        low, high = lesson.interval
        covered.append(low <= wrong.mean() <= high)
        widths.append(high - low)
        bias.append(lesson.p_wrong.mean() - wrong.mean())
        naive.append(wrong[chosen].mean() - wrong.mean())
    assert np.mean(covered) >= 0.85
    assert abs(np.mean(bias)) < np.mean(naive) / 3
    assert choice != "asked" or np.mean(widths) < 0.2


def test_a_review_without_errors_leaves_room_for_none_and_vouches_for_nothing():
    p_wrong, doubt, y, suggested, _ = table(0)
    reviewed = np.isin(np.arange(ROWS), rows_to_ask(p_wrong, doubt))
    lesson = learn(p_wrong, doubt, y, suggested, reviewed, np.zeros(ROWS, bool))
    assert lesson.interval[0] == 0 < lesson.interval[1] < 0.1
    assert not lesson.vouched.any()


def test_a_review_of_every_row_gives_the_exact_rate():
    *columns, wrong = table(1)
    lesson = learn(*columns, np.ones(ROWS, bool), wrong)
    assert lesson.interval == pytest.approx((wrong.mean(),) * 2)


@pytest.mark.parametrize("size", [0, 7, 50, 51, 80, ROWS])
def test_fifty_different_rows_are_asked(size):
    p_wrong, doubt, *_ = table(2)
    p_wrong[20:], doubt[20:] = 0, -9  # A few rows would take nearly every turn.
    assert len(set(rows_to_ask(p_wrong[:size], doubt[:size]))) == min(size, 50)
