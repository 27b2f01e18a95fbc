"""The adaptive rule and its model of tallies, on arrays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotate.core import rates
from annotate.core.retirement import TIE, AdaptiveRule, Protection, judge

TEN = AdaptiveRule(10)
RINGS = AdaptiveRule(10, Protection((0,), 20))


def verdict(rule, votes, *, abstentions=0, shifts=None):
    found = judge(rule, np.array([[abstentions, *votes]]), np.array([shifts or [0] * len(votes)], float))
    return int(found.needed[0]), int(found.labels[0])


@pytest.mark.parametrize(
    ("votes", "expected"),
    [([0, 0], (3, TIE)), ([2, 0], (3, 0)), ([0, 3], (3, 1)), ([2, 1], (5, 0)), ([4, 4], (9, TIE)), ([5, 5], (10, TIE))],
)
def test_before_any_fit_three_agreeing_votes_are_enough_and_dissent_takes_more(votes, expected):
    assert verdict(TEN, votes) == expected


def test_abstentions_use_up_the_number_and_convince_nobody():
    assert verdict(TEN, [0, 0], abstentions=3) == (6, TIE)
    assert verdict(TEN, [0, 0], abstentions=10) == (10, TIE)
    assert verdict(AdaptiveRule(10, head_starts=np.array([5, 0])), [0, 0], abstentions=10) == (10, TIE)


def test_doubtful_volunteers_take_longer_and_no_two_experts_decide_alone():
    assert verdict(TEN, [3, 0], shifts=[-0.1, 0.1]) == (3, 0)
    assert verdict(TEN, [3, 0], shifts=[-1.5, 1.5]) == (4, 0)
    assert verdict(TEN, [7, 0], shifts=[-3.5, 3.5]) == (8, 0)
    assert verdict(TEN, [2, 0], shifts=[9, -9]) == (3, 0)


def test_being_the_common_class_breaks_a_tie_but_never_retires_an_image_sooner():
    lopsided = AdaptiveRule(10, head_starts=np.array([0, 8]))

    assert verdict(lopsided, [5, 5]) == (10, 1)
    assert verdict(lopsided, [1, 3]) == verdict(TEN, [1, 3])


def test_a_protected_cutoff_holds_back_only_the_images_that_have_not_reached_it():
    assert verdict(RINGS, [3, 0]) == (3, 0)
    assert verdict(RINGS, [2, 5]) == (7, 1)
    assert verdict(RINGS, [0, 3]) == (8, 1)
    assert verdict(RINGS, [1, 8]) == (10, 1)


@given(st.lists(st.integers(0, 6), min_size=2, max_size=9), st.integers(1, 30), st.randoms())
def test_the_order_of_the_classes_settles_nothing_and_the_ceiling_holds(votes, ceiling, chance):
    order = chance.sample(range(len(votes)), len(votes))
    needed, label = verdict(AdaptiveRule(ceiling), votes)

    assert min(3, ceiling) <= needed <= ceiling
    assert verdict(AdaptiveRule(ceiling), [votes[at] for at in order]) == (
        needed,
        TIE if label == TIE else order.index(label),
    )


def test_stopping_early_does_not_bias_what_the_first_votes_foretell():
    rng = np.random.default_rng(0)
    rate = rng.choice([0.01, 0.2, 0.9], 50_000, p=[0.6, 0.3, 0.1])
    running = (rng.random((len(rate), 10)) < rate[:, None]).cumsum(axis=1)
    stopped = running[:, 2] == 0
    hits, totals = np.where(stopped, 0, running[:, 9]), np.where(stopped, 3, 10)

    spread = rates.fit_spreads(hits[:, None], totals, np.ones(len(rate)))[0]

    chances = rates.chances_of_reaching(spread, 2, 10)
    assert chances[0, 0] == pytest.approx((running[:, 9] >= 2).mean(), abs=0.01)
    assert chances[3, 0] == pytest.approx((running[stopped, 9] >= 2).mean(), abs=0.01)
