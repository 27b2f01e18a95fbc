"""The two steps of expectation-maximisation as sparse products, for the methods that weigh volunteers.

A *reply* is one volunteer saying one class. Only the replies that occur get a column, so that memory follows
the votes and not volunteers × classes². Arrays here have the true class first: (classes, images or replies).
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from aggregate.core.consensus.votes import Votes

# Called once per step, so that a job can show progress or stop.
OnStep = Callable[[], object]


class SparseVotes:
    def __init__(self, votes: Votes) -> None:
        self.votes = votes = votes.without_abstentions()
        self.classes = classes = votes.classes
        cells = votes.volunteer * np.int32(classes) + votes.label
        occurs = np.zeros(votes.volunteers * classes, bool)
        occurs[cells] = True
        if votes.gold:
            gold_cells = votes.gold.volunteer * classes + votes.gold.label
            occurs[gold_cells] = True
        column = np.cumsum(occurs, dtype=np.int32) - 1
        self.volunteer, self.label = np.divmod(np.flatnonzero(occurs), classes)
        self.matrix = _by_image(votes.image, column[cells], (votes.images, len(self.label)))
        self._transposed = self.matrix.T
        self._gold = None
        if votes.gold:
            self._gold = [np.bincount(column[gold_cells], truth, len(self.label)) for truth in votes.gold.truth.T]
        self.has_votes = np.diff(self.matrix.indptr) > 0
        self._without_votes = np.flatnonzero(~self.has_votes)

        counts = votes.counts()
        self._tally_weight = 0.0 if votes.tallies is None else vote_weight(counts)
        self.shares = np.ascontiguousarray(counts.T, float)
        if votes.possible is not None:
            self.shares *= votes.possible.T
        unvoted = ~self.shares.any(axis=0)
        self.shares[:, unvoted] = 1 if votes.possible is None else votes.possible[unvoted].T
        self.shares /= self.shares.sum(axis=0)

    def reply_counts(self, probabilities: np.ndarray) -> np.ndarray:
        """How often each reply was given to images of each class, answers to gold included."""
        counts = np.empty((self.classes, len(self.label)))
        for truth, row in enumerate(probabilities):
            counts[truth] = self._transposed @ row
            if self._gold:
                counts[truth] += self._gold[truth]
        return counts

    def per_volunteer(self, of_replies: np.ndarray) -> np.ndarray:
        """Sum one row of replies for each volunteer."""
        return np.bincount(self.volunteer, of_replies, self.votes.volunteers)

    def class_counts(self, probabilities: np.ndarray) -> np.ndarray:
        """The expected number of images of each class, among those with single votes."""
        return probabilities.sum(axis=1, where=self.has_votes if len(self._without_votes) else True)

    def scores(self, log_chances: np.ndarray) -> np.ndarray:
        """Sum for each image the log chance of its replies under each class."""
        scores = np.empty((self.classes, self.votes.images))
        for truth, row in enumerate(log_chances):
            scores[truth] = self.matrix @ row
        return scores

    def posterior(self, scores: np.ndarray, class_shares: np.ndarray) -> np.ndarray:
        """Turn scores into probabilities, in place, with what the imported tallies and the gold say.

        Nothing is known of the people behind a tally, so an image that has nothing else follows its majority.
        """
        scores += np.log(class_shares)[:, None]
        scores[:, self._without_votes] = 0
        if self.votes.tallies is not None:
            scores += self._tally_weight * self.votes.tallies.T[1:]
        if self.votes.possible is not None:
            scores[~self.votes.possible.T] = -np.inf
        scores -= scores.max(axis=0)
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=0)
        return scores


def vote_weight(counts: np.ndarray) -> float:
    """The log odds that one average vote adds, from how often two votes on one image agree.

    Voters who are right with chance p, and else pick any other class, agree with chance p² + (1 − p)² / (K − 1).
    """
    classes, totals = counts.shape[1], counts.sum(axis=1, dtype=float)
    alike = np.einsum("ik,ik->", counts, counts, dtype=float) - totals.sum()
    agreement = (alike + 1 + 1 / classes) / (totals @ (totals - 1) + 2)
    # The floor keeps a crowd that agrees no more than chance from turning every image into a tie.
    knows = np.sqrt(max((classes * agreement - 1) / (classes - 1), 0.01))
    return float(np.log1p(classes * knows / (1 - knows)))


def _by_image(image: np.ndarray, column: np.ndarray, shape: tuple[int, int]) -> csr_array:
    if (image[1:] < image[:-1]).any():
        order = np.argsort(image, kind="stable")
        image, column = image[order], column[order]
    starts = np.searchsorted(image, np.arange(shape[0] + 1, dtype=image.dtype)).astype(np.int32)
    return csr_array((np.ones(len(column)), column, starts), shape=shape)
