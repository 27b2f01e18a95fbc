"""Dawid-Skene with priors that shrink each volunteer towards the crowd."""

from dataclasses import dataclass

import numpy as np

from aggregate.core.consensus.sparse import SparseVotes, has_settled
from aggregate.core.consensus.votes import OnStep, Votes

MAX_STEPS = 50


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
    probabilities = sparse.start()
    anchor = sparse.anchor(probabilities)
    for _ in range(MAX_STEPS):
        on_step()
        counts = sparse.reply_counts(probabilities)
        prior = np.stack([sparse.crowd_prior(truth, row, sparse.prior_answers) for truth, row in enumerate(counts)])
        class_shares = sparse.image_counts(probabilities) + anchor
        class_shares /= class_shares.sum()
        scores = np.empty_like(probabilities)
        for truth, row in enumerate(counts):
            answers = sparse.per_volunteer(row) + sparse.prior_answers
            scores[truth] = sparse.matrix @ np.log((row + prior[truth, sparse.label]) / answers[sparse.volunteer])
        before, probabilities = probabilities, sparse.posterior(scores, class_shares)
        if has_settled(before, probabilities):
            break
    return Fit(probabilities.T, class_shares, prior, sparse, counts)


def estimate(votes: Votes, on_step: OnStep = lambda: None) -> np.ndarray:
    return fit(votes, on_step).probabilities
