import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aggregate.core import crowd
from mlrun.core import choosing, metrics


def two_classes(first):
    return np.column_stack([first, 1 - np.array(first)])


@given(st.integers(1, 400), st.sampled_from([1, 4, 36]), st.integers(0, 99))
def test_every_image_comes_once_and_only_the_last_stretch_can_end_in_a_short_grid(images, size, seed):
    rng = np.random.default_rng(seed)
    stretches = choosing.stretches(two_classes(rng.beta(0.2, 1, images)), rng.random((images, 3)), rare=0, size=size)

    assert sorted(np.concatenate(stretches)) == list(range(images))
    assert all(len(stretch) % size == 0 for stretch in stretches[:-1])


def test_toss_ups_come_first_then_the_rare_class_then_the_rest():
    probabilities = two_classes([0.01, 0.99, 0.5, 0.1])

    def order(rare):
        return np.concatenate(choosing.stretches(probabilities, probabilities, rare=rare, size=1)).tolist()

    assert order(rare=0) == [2, 1, 3, 0]
    assert order(rare=None)[:2] == [2, 3]
    assert [choosing.rare_class(np.array(counts)) for counts in ([90, 10], [40, 60])] == [1, None]


def test_a_few_images_of_the_rare_class_share_the_first_grid():
    probabilities = two_classes([0.01] * 20 + [0.9, 0.9, 0.3])

    first = choosing.stretches(probabilities, probabilities, rare=0, size=4)[0][:4]

    assert {20, 21, 22} < set(first)


def test_a_grid_holds_images_with_like_features():
    rng = np.random.default_rng(0)
    look = rng.permutation(np.repeat(np.arange(4), 9))
    features = np.array([[0, 0], [0, 3], [9, 0], [9, 3]])[look] + rng.normal(0, 0.1, (36, 2))

    grids = choosing.by_looks(features, np.ones(36), 9).reshape(4, 9)

    assert [len(set(look[grid])) for grid in grids] == [1] * 4


@pytest.mark.parametrize("share", [0.05, 0.2, 0.5])
def test_the_random_share_comes_in_whole_grids_and_in_its_own_order(share):
    order = choosing.with_random_share(
        list(choosing.in_stretches(np.arange(4000), 4)), -np.arange(1, 9000), share=share, size=4
    )

    drawn = order < 0
    assert drawn.mean() == pytest.approx(share, abs=0.002)
    assert set(drawn.reshape(-1, 4).sum(axis=1)) == {0, 4}
    assert order[drawn].tolist() == list(range(-1, -drawn.sum() - 1, -1))


def test_weights_let_each_image_count_for_those_that_it_stands_for():
    truth, weights = np.array([0, 0, 1, 1]), np.array([1.0, 3, 12, 4])

    score = metrics.weighted_score(truth, two_classes([0.9, 0.1, 0.1, 0.9]), weights, ["a", "b"])

    assert (score["accuracy"], score["recall"], score["baseline"]) == (13 / 20, {"a": 0.25, "b": 0.75}, 0.8)
    assert score["effective_images"] == pytest.approx(400 / 170)


@pytest.mark.parametrize(("odd_cells", "missed"), [(1, 0.3), (3, 0.1), (35, 0.3)])
def test_simulated_volunteers_miss_an_odd_cell_more_often_in_a_uniform_grid(odd_cells, missed):
    rng, truth = np.random.default_rng(0), (np.arange(36) < odd_cells).astype(int)

    changed = np.mean([(crowd.overlook_odd_cells(truth, truth, rng) != truth).sum() for _ in range(2000)])

    assert changed / min(odd_cells, 36 - odd_cells) == pytest.approx(missed, abs=0.03)


def test_clicks_are_counted_as_the_page_takes_them():
    assert [crowd.clicks_for((np.arange(36) < ones).astype(int)) for ones in (0, 36, 1, 33)] == [1, 1, 3, 5]
