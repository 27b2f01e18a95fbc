"""The class with the most votes. Its probability is its share of the votes that name a class."""

import numpy as np

from aggregate.core.consensus.votes import OnStep, Votes


def estimate(votes: Votes, on_step: OnStep = lambda: None) -> np.ndarray:
    counts = votes.counts()
    counts[~counts.any(axis=1)] = 1
    return counts / counts.sum(axis=1, keepdims=True)
