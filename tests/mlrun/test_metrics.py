import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from mlrun.core import metrics


def two_classes(first):
    first = np.array(first, np.float32)
    return np.stack([first, 1 - first], axis=1)


@pytest.mark.parametrize(("hits", "count"), [(0, 1), (0, 20), (7, 20), (319, 322), (50, 50)])
def test_intervals_match_scipy(hits, count):
    wilson = binomtest(hits, count).proportion_ci(method="wilson")
    one_sided = binomtest(hits, count, alternative="less").proportion_ci(method="exact")

    assert metrics.wilson_interval(hits, count) == pytest.approx((wilson.low, wilson.high))
    assert metrics.upper_bound(hits, count) == pytest.approx(one_sided.high)


def test_a_score_gives_count_recall_confusion_and_baseline():
    truth = np.array([0, 0, 0, 1, 1])
    score = metrics.score(truth, np.eye(3)[[0, 0, 1, 1, 2]], ["a", "b", "c"])

    assert (score["images"], score["accuracy"], score["baseline"]) == (5, 0.6, 0.6)
    assert score["recall"] == {"a": 2 / 3, "b": 0.5, "c": None}
    assert score["confusion"] == [[2, 1, 0], [0, 1, 1], [0, 0, 0]]


def test_the_most_confident_mistakes_come_first():
    probabilities = two_classes([0.4, 0.9, 0.01, 0.8, 0.3])

    assert metrics.worst_mistakes(np.array([0, 0, 0, 1, 1]), probabilities, 2).tolist() == [2, 3]


def test_a_boundary_from_other_images_can_let_a_false_positive_through():
    figures = metrics.purity(np.array([0, 0, 0, 0, 1, 1]), two_classes([0.99, 0.9, 0.7, 0.2, 0.8, 0.1]), 0.6)

    assert (figures["max_pure_recall"], figures["pure_recall"], figures["false_positives"]) == (0.5, 0.75, 1)
    assert figures["false_positive_rate_bound"] == pytest.approx(0.95**0.5)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(*[st.lists(st.floats(0, 1, width=32), min_size=1, max_size=20)] * 2)
def test_the_pure_boundary_is_the_lowest_without_a_false_positive(positives, negatives):
    truth = np.repeat([0, 1], [len(positives), len(negatives)])
    probabilities = two_classes(positives + negatives)
    boundary = metrics.pure_boundary(truth, probabilities)

    assert metrics.at_boundary(truth, probabilities, boundary)[1] == 0
    assert metrics.at_boundary(truth, probabilities, np.nextafter(boundary, -1))[1] > 0
