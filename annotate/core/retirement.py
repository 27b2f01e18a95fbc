"""The adaptive rule, as live votes and the replay both apply it.

A class's score is its votes, each shifted by what is known of the volunteer who gave it, in units of an average
vote. An image retires when the best score leads by more than the remaining votes are likely to undo.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from annotate.core import rates

TIE = -1
# Two people agree by chance too often, however good they are.
LEAST_VOTES = 3
# The lead needed, in standard deviations of the remaining votes if those were coin tosses, at a vote weight of 1.
MARGIN = 1.1
# Shifts and head starts come from Dawid-Skene, which takes votes to be independent and so is too sure where many
# people fall for the same images. It gets this share of the say, and the plain count of votes the rest.
TRUST = 0.25
# The lead needed when it has all the say, so that votes that are known to be worthless retire nothing.
LEAST_WEIGHTED_LEAD = 0.5
# The most that early retirement may lose of the images that would reach a protected cut-off.
PROTECTED_LOSS = 0.02


@dataclass(frozen=True)
class Protection:
    """A low cut-off that must still find its images: `percent` of the full number of votes for some classes."""

    members: tuple[int, ...]
    percent: int
    spread: tuple[float, ...] = tuple(rates.EVEN_SPREAD)


@dataclass(frozen=True)
class AdaptiveRule:
    """The defaults hold before anything is fitted: all volunteers and all classes are alike."""

    ceiling: int
    protection: Protection | None = None
    # The log odds that an average vote adds. The default is that of people who are right four times in five.
    vote_weight: float = math.log(4)
    # What each class gains by being common, in votes.
    head_starts: np.ndarray | float = 0.0


class Verdicts(NamedTuple):
    # The fewest votes with which each image is expected to retire. It is retired if it has them.
    needed: np.ndarray
    # Its leading class, or TIE, and that class's probability.
    labels: np.ndarray
    confidences: np.ndarray
    # (images, classes): True for the one class that leads, or for the several that tie.
    leaders: np.ndarray


def judge(rule: AdaptiveRule, counts: np.ndarray, shifts: np.ndarray) -> Verdicts:
    """`counts` is (images, 1 + classes), abstentions first. `shifts`, (images, classes), sums those of the votes."""
    evidence = counts[:, 1:] + TRUST * shifts
    named = counts[:, 1:].sum(axis=1)
    scores = evidence + TRUST * rule.head_starts
    best, label = scores.max(axis=1, keepdims=True), scores.argmax(axis=1)
    leaders = (scores >= best - 1e-6) | (named == 0)[:, None]
    # Being common never shortens the way: that would cost the rare classes their recall.
    lead = np.minimum(_lead(scores, label), _lead(evidence, label))
    shortfall = np.maximum(LEAST_VOTES - named, LEAST_WEIGHTED_LEAD - _lead(counts[:, 1:] + shifts, label))

    votes = counts.sum(axis=1)
    needed = np.full(len(counts), rule.ceiling)
    pending = np.flatnonzero(votes < rule.ceiling)
    # Where votes say little, it takes more of them.
    margin = MARGIN / np.sqrt(rule.vote_weight)
    for more in range(rule.ceiling):  # Supposing that they all go to the leader.
        pending = pending[votes[pending] + more < rule.ceiling]
        if not len(pending):
            break
        total = votes[pending] + more
        sure = (lead[pending] + more >= margin * np.sqrt(rule.ceiling - total)) & (more >= shortfall[pending])
        if protection := rule.protection:
            hits = counts[pending[:, None], np.add(protection.members, 1)].sum(axis=1)
            hits += more * np.isin(label[pending], protection.members)
            settled = _settled(protection, rule.ceiling)
            sure &= settled[total, np.minimum(hits, settled.shape[1] - 1)]
        needed[pending[sure]] = total[sure]
        pending = pending[~sure]
    confidences = 1 / np.exp(rule.vote_weight * (scores - best)).sum(axis=1)
    return Verdicts(needed, np.where(leaders.sum(axis=1) == 1, label, TIE), confidences, leaders)


def votes_to_reach(percent: int, total: int) -> int:
    return -(-percent * total // 100)


def _lead(scores: np.ndarray, label: np.ndarray) -> np.ndarray:
    own = np.arange(scores.shape[1]) == label[:, None]
    return scores[own] - np.where(own, -np.inf, scores).max(axis=1)


@lru_cache(maxsize=16)
def _settled(protection: Protection, ceiling: int) -> np.ndarray:
    """[votes, hits]: whether an image has reached the cut-off, or can be given up.

    If each image that is given up has at most a fraction of a fresh image's chance of reaching it, then at most
    that fraction of those that would reach it is lost.
    """
    goal = votes_to_reach(protection.percent, ceiling)
    chances = rates.chances_of_reaching(np.array(protection.spread), goal, ceiling)
    return (chances <= PROTECTED_LOSS * chances[0, 0]) | (np.arange(goal + 1) == goal)
