"""Dawid-Skene with priors that shrink each volunteer towards the crowd."""

from dataclasses import dataclass

import numpy as np

from aggregate.core.consensus.sparse import OnStep, SparseVotes
from aggregate.core.consensus.votes import Votes

MAX_STEPS = 50
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Fit:
    probabilities: np.ndarray  # (images, classes)
    class_shares: np.ndarray  # (classes,)
    # [true class, answer]: the imagined answers with which every volunteer starts.
    prior: np.ndarray
    _sparse: SparseVotes
    _counts: np.ndarray

    @property
    def crowd(self) -> np.ndarray:
        """[true class, answer]: the chances for a volunteer of whom nothing is known."""
        return self.prior / self.prior.sum(axis=1, keepdims=True)

    def confusion(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """[volunteer, true class, answer]: the chances for a range of volunteers, by default for all."""
        sparse = self._sparse
        stop = sparse.votes.volunteers if stop is None else min(stop, sparse.votes.volunteers)
        own = slice(*np.searchsorted(sparse.volunteer, [start, stop]))
        counts = np.tile(self.prior, (stop - start, 1, 1))
        counts[sparse.volunteer[own] - start, :, sparse.label[own]] += self._counts[:, own].T
        return counts / counts.sum(axis=2, keepdims=True)


def fit(votes: Votes, on_step: OnStep = lambda: None) -> Fit:
    sparse = SparseVotes(votes)
    classes, probabilities = votes.classes, sparse.shares
    for _ in range(MAX_STEPS):
        on_step()
        counts = sparse.reply_counts(probabilities)
        pooled = np.stack([np.bincount(sparse.label, row, classes) for row in counts]) + 1 + np.eye(classes)
        prior = 2 * classes * pooled / pooled.sum(axis=1, keepdims=True)
        totals = np.stack([sparse.per_volunteer(row) for row in counts]) + 2 * classes
        class_shares = sparse.class_counts(probabilities) + 1
        class_shares /= class_shares.sum()
        chances = (counts + prior[:, sparse.label]) / totals[:, sparse.volunteer]
        before, probabilities = probabilities, sparse.posterior(sparse.scores(np.log(chances)), class_shares)
        if np.abs(probabilities - before).sum() <= TOLERANCE * votes.images:
            break
    return Fit(probabilities.T, class_shares, prior, sparse, counts)


def estimate(votes: Votes, on_step: OnStep = lambda: None) -> np.ndarray:
    return fit(votes, on_step).probabilities
