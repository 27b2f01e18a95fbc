"""Points for right answers, corrected for chance so that ignoring the pictures earns none.

A volunteer is compared with someone who gives the very same answers, but to the images in a random order. Any
strategy that ignores the pictures does as well as that on average, whatever its mix of answers and however
common each class is.
"""

import math
from typing import NamedTuple

import numpy as np

POINTS_PER_RIGHT_ANSWER = 10


class Merit(NamedTuple):
    """Both add up over separate batches of answers."""

    excess: float  # Right answers beyond those of the shuffled copy.
    variance: float  # Of the excess, over all shuffles.


def merit(labels: np.ndarray, rightness: np.ndarray, repeats: np.ndarray) -> Merit:
    """Measure one volunteer's answers.

    Row i stands for `repeats[i]` answers of class `labels[i]`. `rightness`, shape (rows, classes), says from 0
    to 1 how right each class is for those images, and must not depend on the answer.
    """
    answers = repeats.sum()
    if answers < 2:
        return Merit(0.0, 0.0)
    mix = np.bincount(labels, repeats, rightness.shape[1]) / answers
    surprise = rightness - repeats @ rightness / answers
    surprise -= (surprise @ mix)[:, None]
    excess = repeats @ surprise[np.arange(len(labels)), labels]
    return Merit(float(excess), float(repeats @ surprise**2 @ mix * answers / (answers - 1)))


def crowd_merit(labels: np.ndarray, tallies: np.ndarray, counted: np.ndarray, repeats: np.ndarray) -> Merit:
    """Measure votes against the other volunteers' votes. Images that nobody else has voted on are left out.

    `tallies`, shape (rows, classes), include the volunteer's own vote where `counted` is true.
    """
    others = tallies.astype(float)
    others[np.arange(len(labels)), labels] -= counted
    total = others.sum(axis=1)
    known = total > 0
    return merit(labels[known], others[known] / total[known, None], repeats[known])


def points(excess: float, variance: float) -> int:
    """Luck grows with the number of clicks, so one standard deviation of it is taken off."""
    return max(0, round(POINTS_PER_RIGHT_ANSWER * (excess - math.sqrt(variance))))
