import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aggregate.core.splits import SHARES, bundle, limit_per_class, split

quick = settings(max_examples=50, deadline=None, derandomize=True)


def labels_of(sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


@quick
@given(st.lists(st.integers(3, 120), min_size=2, max_size=8), st.integers(0, 1000))
def test_every_class_is_in_every_part_at_close_to_its_share(sizes, seed):
    labels = labels_of(sizes)
    parts = split(labels, np.arange(len(labels)), seed=seed)

    for label, size in enumerate(sizes):
        counts = np.bincount(parts[labels == label], minlength=3)
        assert counts.min() >= 1
        assert np.abs(counts - size * np.array(SHARES)).max() < 1.3


@quick
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 40), st.none() | st.integers(0, 9)), min_size=1))
def test_copies_and_groups_never_straddle_parts(images):
    labels, hashes, groups = zip(*images, strict=True)
    parts = split(np.array(labels), bundle(hashes, groups), seed=0)

    for keys in (hashes, groups):
        for key in set(keys) - {None}:
            assert len({part for part, other in zip(parts, keys, strict=True) if other == key}) == 1


def test_a_copy_joins_two_groups_and_images_without_a_group_stay_apart():
    numbers = bundle(["a", "b", "b", "c", "d", "e"], ["x", "x", "y", "y", None, None])

    assert len(set(numbers[:4])) == 1
    assert len(set(numbers)) == 3


def test_groups_of_uneven_size_and_mixed_classes_come_close_to_the_shares():
    rng = np.random.default_rng(0)
    groups = labels_of(rng.integers(5, 100, size=60))
    labels = (rng.random(len(groups)) < rng.random(60)[groups]).astype(int)
    parts = split(labels, groups, seed=0)

    for label in (0, 1):
        assert np.bincount(parts[labels == label]) / (labels == label).sum() == pytest.approx(SHARES, abs=0.04)


def test_the_seed_decides_the_split():
    labels, alone = labels_of([50, 50]), np.arange(100)

    assert (split(labels, alone, seed=1) == split(labels, alone, seed=1)).all()
    assert (split(labels, alone, seed=1) != split(labels, alone, seed=2)).any()


def test_a_limit_per_class_leaves_smaller_classes_whole():
    labels = labels_of([50, 4, 10])

    assert np.bincount(labels[np.unique(limit_per_class(labels, 10, seed=0))]).tolist() == [10, 4, 10]
