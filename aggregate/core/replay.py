"""Running past votes through the retirement rules, as if they arrived in rounds of one vote an image."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from aggregate.core.consensus.votes import Votes
from aggregate.core.weights import fit_weights, tallies_of
from annotate.core.retirement import AdaptiveRule, judge


class Outcome(NamedTuple):
    """Each image as it retired: its tally, abstentions first, and the class that led or the classes that tied."""

    counts: np.ndarray
    leaders: np.ndarray


def replay_fixed(votes: Votes, ceiling: int) -> Outcome:
    """Majority of each image's first votes."""
    counts = tallies_of(votes.subset(_rounds(votes) < ceiling))
    return Outcome(counts, counts[:, 1:] == counts[:, 1:].max(axis=1, keepdims=True))


def replay_adaptive(votes: Votes, rule: AdaptiveRule, on_step: Callable[[int], object] = lambda _: None) -> Outcome:
    """After each round, refit on the votes seen so far and judge the images that are still open.

    An image also retires when it has no more votes. `on_step` is told the round, again and again.
    """
    rounds, supply = _rounds(votes), np.bincount(votes.image, minlength=votes.images)
    seen, still_open = np.zeros(len(rounds), bool), np.ones(votes.images, bool)
    counts = np.zeros((votes.images, 1 + votes.classes), np.int64)
    leaders = np.ones((votes.images, votes.classes), bool)
    for number in range(rule.ceiling):
        if not still_open.any():
            break
        seen |= (rounds == number) & still_open[votes.image]
        known = _renumbered(votes.subset(seen))
        weights, counts = fit_weights(rule, known, partial(on_step, number)), tallies_of(known)
        verdicts = judge(weights.rule, counts[still_open], weights.shifts_of(known)[still_open])
        leaders[still_open] = verdicts.leaders
        still_open[still_open] = np.minimum(verdicts.needed, supply[still_open]) > number + 1
    return Outcome(counts, leaders)


def _rounds(votes: Votes) -> np.ndarray:
    """Each vote's place among those on its image, from 0."""
    order = np.argsort(votes.image, kind="stable")
    supply = np.bincount(votes.image, minlength=votes.images)
    rounds = np.empty(len(order), np.int32)
    rounds[order] = np.arange(len(order)) - np.repeat(np.cumsum(supply) - supply, supply)
    return rounds


def _renumbered(votes: Votes) -> Votes:
    """Drop the volunteers who have no vote yet: that they will come is knowledge of the future too."""
    present = np.bincount(votes.volunteer, minlength=votes.volunteers) > 0
    return replace(
        votes, volunteers=int(present.sum()), volunteer=np.cumsum(present, dtype=np.int32)[votes.volunteer] - 1
    )
