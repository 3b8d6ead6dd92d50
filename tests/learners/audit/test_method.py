from dataclasses import replace

import numpy as np
import pytest

from mdem_ref import DataError
from mdem_ref.base.labels import Attribute
from mdem_ref.data.noise import LabelNoise
from mdem_ref.learners import audit as method
from mdem_ref.learners.audit import LabelAudit
from mdem_ref.learners.protocol import Model, Prediction, likeliest
from mdem_ref.learners.registry import create_learner
from tests.examples import make_examples
from tests.learners.audit import as_documented

AUDIT = LabelAudit(create_learner("mdem-auto"))


def blobs(sizes, gap=5.0, seed=0):
    """Sorted by class. Any two classes' means are `gap` standard deviations apart."""
    y = np.repeat(np.arange(len(sizes)), sizes)
    means = np.eye(len(sizes), len(sizes) + 1) * gap / np.sqrt(2)
    return make_examples(np.random.default_rng(seed).normal(means[y]), y)


def flipped(rows, share=0.1, seed=1):
    noisy = LabelNoise(share, seed).apply(rows)
    return noisy, noisy.y != rows.y


def f1(flagged, wrong):
    return 2 * (flagged & wrong).sum() / (flagged.sum() + wrong.sum())


def passengers(seed):
    """Like the Titanic's: in every group of men a few survive, and nothing says which."""
    generator, parts = np.random.default_rng(seed), []
    women = (1, 94, 0.97), (2, 76, 0.92), (3, 144, 0.5)
    men = (1, 122, 0.35), (2, 108, 0.11), (3, 347, 0.12)
    for male, groups in enumerate([women, men]):
        for deck, size, share in groups:
            age = generator.normal(42 - 6 * deck, 13, size).clip(1, 80).round()
            lived = generator.random(size) < np.where(age < 10, max(share, 0.6), share)
            age[generator.random(size) < 0.2] = np.nan
            fare = generator.lognormal(5 - deck, 0.5, size).round(1)
            parts.append(np.column_stack([[male] * size, [deck] * size, age, fare, lived]))
    table = np.concatenate(parts)
    return make_examples(table[:, :-1], table[:, -1])


class Watcher(Model):
    """Answers by the first attribute's sign, and notes which rows each model met."""

    def __init__(self):
        self.met = []

    def fit(self, train):
        self.met.append([set(train.X[:, 0])])
        return self

    def predict(self, X):
        self.met[-1].append(set(X[:, 0]))
        return likeliest(np.where(X[:, :1] > 0, [0.9, 0.1], [0.1, 0.9]))


@pytest.mark.parametrize("share", [0.1, 0.3])
def test_random_flips_are_found_counted_and_put_right(share):
    rows = blobs([200, 200, 200])
    noisy, wrong = flipped(rows, share)
    found = AUDIT.judge(noisy)
    assert f1(found.flagged, wrong) > 0.92
    assert found.p_wrong.mean() == pytest.approx(wrong.mean(), abs=0.015)
    assert (found.suggested == rows.y)[wrong].mean() > 0.95
    assert (found.suggested != noisy.y).all()
    assert found.expected.sum() == pytest.approx(found.p_wrong.sum())


def test_over_several_files_chances_come_true_about_as_often_as_they_say():
    files = [flipped(blobs([400] * 3, 3, seed), 0.2, seed) for seed in range(6)]
    chances = np.concatenate([AUDIT.judge(noisy).p_wrong for noisy, _ in files])
    wrong = np.concatenate([wrong for _, wrong in files])
    for low, high in (0, 0.1), (0.1, 0.5), (0.5, 0.9), (0.9, 1):
        within = (chances > low) & (chances <= high)
        assert wrong[within].mean() == pytest.approx(chances[within].mean(), abs=0.1)


@pytest.mark.parametrize(("gap", "bayes_error"), [(2, 0.255), (3, 0.115), (4, 0.041)])
def test_most_rows_that_overlap_explains_are_left_alone(gap, bayes_error):
    assert AUDIT.judge(blobs([200, 200, 200], gap)).flagged.mean() < bayes_error / 4


def test_one_slip_in_a_clean_file_is_the_one_row_flagged():
    rows = blobs([100, 100], gap=8)
    rows.y[7] = 1
    assert np.flatnonzero(AUDIT.judge(rows).flagged).tolist() == [7]


@pytest.mark.parametrize("sizes", [(500, 200), (200, 500), (250, 250, 250)])
def test_flips_in_one_direction_are_found_and_shown_as_such(sizes):
    rows = blobs(sizes)
    wrong = (rows.y == 0) & (np.arange(len(rows)) % 5 == 0)
    found = AUDIT.judge(replace(rows, y=np.where(wrong, 1, rows.y)))
    assert f1(found.flagged, wrong) > 0.85
    assert wrong.sum() / 2 < found.expected[0, 1] < 1.2 * wrong.sum()
    assert found.expected[0, 1] > 0.85 * found.expected.sum()


def slips(seed, size=300, share=0.1):
    """Two classes far apart, with some rows of the second labelled as the first."""
    generator, y = np.random.RandomState(seed), np.arange(size) % 2
    X = generator.randn(size, 3) + 3 * y[:, None]
    wrong = (generator.rand(size) < share) & (y == 1)
    return make_examples(X, y ^ wrong), wrong


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("size", "share"), [(300, 0.05), (300, 0.1), (300, 0.3), (1000, 0.1)])
def test_flips_in_one_direction_are_found_wherever_luck_puts_them(size, share, seed):
    rows, wrong = slips(seed, size, share)
    found = AUDIT.judge(rows)
    assert f1(found.flagged, wrong) > 0.8
    assert 0.5 < found.p_wrong.sum() / wrong.sum() < 1.3


@pytest.mark.parametrize("seed", range(8))
def test_repeating_every_row_hides_no_flips(seed):
    rows, wrong = slips(seed)
    thrice = np.tile(np.arange(len(rows)), 3)
    assert f1(AUDIT.judge(rows.take(thrice)).flagged, wrong[thrice]) > 0.8


def test_the_survivors_of_a_shipwreck_are_not_taken_for_noise():
    losses = [AUDIT.judge(rows).flagged[rows.y == 1].mean() for rows in map(passengers, range(4))]
    assert np.mean(losses) < 0.05


@pytest.mark.parametrize("gap", [0, 0.5, 1, 2])
@pytest.mark.parametrize("sizes", [(720, 80), (600, 200), (600, 100, 100)])
def test_a_minority_that_overlaps_the_majority_is_mostly_kept(sizes, gap):
    rows = blobs(sizes, gap)
    assert AUDIT.judge(rows).flagged[rows.y > 0].mean() < (0.15 if gap == 1 else 0.08)


@pytest.mark.parametrize("size", [1, 2, 4, 8])
@pytest.mark.parametrize("apart", [True, False])
def test_a_rare_class_is_kept_while_flips_between_the_others_are_found(size, apart):
    rows = blobs([250, 250, size])
    if not apart:
        rows.X[500:] = blobs([size, 0, 0], seed=1).X
    wrong = (rows.y < 2) & (np.arange(len(rows)) % 10 == 0)
    found = AUDIT.judge(replace(rows, y=np.where(wrong, 1 - rows.y, rows.y)))
    assert not found.flagged[500:].any()
    assert f1(found.flagged, wrong) > 0.9


@pytest.mark.parametrize(("small", "share"), [(20, 0.3), (90, 0.1)])
def test_flips_that_swamp_the_small_classes_are_found(small, share):
    noisy, wrong = flipped(blobs([1400, small, small, small], gap=3), share)
    assert f1(AUDIT.judge(noisy).flagged, wrong) > 0.85


def test_copies_of_a_wrong_row_do_not_vouch_for_each_other():
    noisy, wrong = flipped(blobs([100, 100]))
    thrice = np.tile(np.arange(200), 3)
    found = AUDIT.judge(noisy.take(thrice))
    assert f1(found.flagged, wrong[thrice]) > 0.8
    assert np.array_equal(found.p_wrong[:200], found.p_wrong[400:])


def test_of_two_copies_that_disagree_the_wrong_one_is_flagged():
    rows = blobs([150, 150], gap=7).take(np.r_[:300, :300:15])
    rows.y[300:] = 1 - rows.y[300:]
    found = AUDIT.judge(rows)
    assert found.p_wrong[300:].min() > found.p_wrong[:300].max()
    assert not found.flagged[:300].any()
    assert found.flagged.sum() >= 18


def test_a_file_of_a_few_distinct_rows_is_judged_by_their_many_copies():
    y = np.repeat([0, 1, 2], 60)
    noisy, wrong = flipped(make_examples(y, y))
    assert np.array_equal(AUDIT.judge(noisy).flagged, wrong)


def test_no_model_meets_a_row_that_it_judges_or_a_copy_of_it():
    rows = flipped(blobs([40, 40]).take(np.r_[:80, :30, :10]), 0.3)[0]
    LabelAudit(watcher := Watcher()).judge(rows)
    assert len(watcher.met) == 5
    assert all(train.isdisjoint(test) and len(train | test) == 80 for train, test in watcher.met)


def test_the_order_of_the_rows_and_of_the_labels_changes_no_digit():
    generator = np.random.default_rng(2)
    rows = flipped(blobs([150, 90, 60], gap=3).take(np.r_[:300, :40, [5] * 20]))[0]
    rows.X[:, 0] = rows.X[:, 0] > 1
    rows.X[::9, 0] = rows.X[::7, 1] = np.nan
    rows.weights[::4] = 2

    def declared(labels, classes):
        first = Attribute("a0", "nominal", labels)
        target = Attribute("class", "nominal", classes)
        return replace(rows.schema, attributes=(first, *rows.schema.attributes[1:]), target=target)

    found = AUDIT.judge(replace(rows, schema=declared(("no", "yes"), ("a", "b", "c"))))
    X = np.column_stack([1 - rows.X[:, 0], rows.X[:, 1:]])
    other = replace(
        rows, schema=declared(("yes", "no"), ("c", "a", "b")), matrix=X, y=(rows.y + 1) % 3
    )
    assert found.flagged.any()
    for order in generator.permutation(len(rows)), np.argsort(rows.y):
        again = AUDIT.judge(other.take(order))
        assert np.array_equal(again.p_wrong, found.p_wrong[order])
        assert np.array_equal(again.suggested, (found.suggested[order] + 1) % 3)
        assert np.array_equal(again.expected, np.roll(found.expected, (1, 1), (0, 1)))


def test_rows_without_a_label_are_kept_and_change_nothing():
    noisy = flipped(blobs([60, 60]))[0]
    more = noisy.take(np.r_[:10, :120])
    more.y[:10] = -1
    found = AUDIT.judge(more)
    assert np.array_equal(found.p_wrong, np.r_[np.zeros(10), AUDIT.judge(noisy).p_wrong])
    assert (found.suggested[:10] == -1).all()


@pytest.mark.parametrize("y", [[0], [0, 0, 0], [-1, -1], [0, 1], [0, 1, 1, 2], [0, 1] * 5])
@pytest.mark.parametrize("spread", [0, 1])
def test_too_little_to_learn_from_flags_nothing(y, spread):
    assert AUDIT.keep(make_examples(spread * np.arange(len(y)), y)).all()


def test_classes_that_nothing_predicts_are_not_recognised():
    rows = blobs([300, 100, 100], gap=0)
    rows.X[rows.y == 2, 0] += 6
    assert AUDIT.judge(rows).recognised[1:].tolist() == [False, True]


def fraud(seed=0, size=2400):
    """Too rare ever to be the likeliest class, and as many honest rows carry its label."""
    generator = np.random.default_rng(seed)
    true = generator.random(size) < 0.02
    X = generator.normal(size=(size, 3)) + np.outer(true, [1.5, 0, 0])
    wrong = ~true & (generator.random(size) < 0.02)
    return make_examples(X, (true | wrong).astype(int)), wrong


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_class_that_is_ranked_well_is_not_guessed_and_its_rows_get_chances(seed):
    rows, wrong = fraud(seed)
    found = AUDIT.judge(rows)
    top = np.argsort(-found.p_wrong)[:50]
    assert found.recognised.all()
    assert wrong[top].mean() > 0.5
    assert found.p_wrong[top].mean() > 0.25
    assert not (found.flagged & found.separable).any()


def one_way(rows):
    return replace(rows, y=np.where(np.arange(len(rows)) % 4 == 0, 1, rows.y))


@pytest.mark.parametrize(
    "rows",
    [
        flipped(blobs([70, 40, 25], gap=3).take(np.r_[:135, :20, [3] * 12]), 0.2)[0],
        one_way(blobs([120, 50, 3])),
        slips(0)[0],
        flipped(blobs([330, 3, 3, 3], gap=1), 0.3)[0],
        passengers(0).take(slice(None, None, 3)),
        flipped(blobs([150, 130, 110], gap=2), 0.35)[0],
        fraud(1)[0],
        blobs([1000, 150], gap=0.6),
    ],
    ids=["copies", "one way and rare", "unlucky", "swamped", "hard", "noisy", "rare", "weak"],
)
def test_the_documented_steps_give_the_same_answers(rows):
    def fit_and_predict(train, test):
        return AUDIT.learner.fit(rows.take(train)).predict_rows(rows.take(test)).scores.tolist()

    y = rows.y.tolist()
    probabilities = as_documented.out_of_fold(rows.X.tolist(), y, rows.weights, fit_and_predict)
    chances, suggested = zip(*as_documented.verdicts(probabilities, y), strict=True)
    found = AUDIT.judge(rows)
    assert found.p_wrong == pytest.approx(chances, rel=1e-8)
    assert found.suggested.tolist() == list(suggested)


def test_a_learner_without_probabilities_is_refused():
    class Ranker(Watcher):
        def predict(self, X):
            return replace(super().predict(X), is_probability=False)

    with pytest.raises(DataError, match="needs probabilities"):
        LabelAudit(Ranker()).judge(blobs([20, 20]))


def test_probabilities_that_are_not_numbers_are_refused():
    class Broken(Watcher):
        def predict(self, X):
            return Prediction(np.zeros(len(X), int), np.full((len(X), 2), np.nan), True)

    with pytest.raises(DataError, match="not a number"):
        LabelAudit(Broken()).judge(blobs([20, 20]))


@pytest.mark.parametrize("threshold", [0, 1, 40, np.nan, "0.5"])
def test_a_threshold_that_is_no_chance_is_refused(threshold):
    with pytest.raises(DataError, match="between 0 and 1"):
        LabelAudit(AUDIT.learner, threshold)


def test_too_many_rows_and_classes_are_refused_before_any_fit(monkeypatch):
    monkeypatch.setattr(method, "MOST_CELLS", 79)
    with pytest.raises(DataError, match="40 rows of 2 classes are too many"):
        LabelAudit(watcher := Watcher()).judge(blobs([20, 20]))
    assert not watcher.met
