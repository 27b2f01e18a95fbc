"""The plain average of three models that go wrong in different ways. It takes no settings.

The subtypes model corrects volunteers' biases, but can misplace the border between two classes. A weighted vote
trusts the skilled and corrects no bias. The vote shares trust nobody in particular. Either model overrules a clear
majority only with the other's help.
"""

import numpy as np

from aggregate.core.consensus import subtypes
from aggregate.core.consensus.sparse import SparseVotes
from aggregate.core.consensus.votes import OnStep, Votes


def estimate(votes: Votes, on_step: OnStep = lambda: None) -> np.ndarray:
    sparse = SparseVotes(votes)
    probabilities = subtypes.fit(sparse, on_step)
    probabilities += _weighted_vote(sparse, probabilities)
    probabilities += sparse.shares
    probabilities /= 3
    return probabilities.T


def _weighted_vote(sparse: SparseVotes, probabilities: np.ndarray) -> np.ndarray:
    """Weigh by accuracy averaged over the classes, by which always giving the commonest answer earns nothing."""
    accuracy, crowd = np.zeros(sparse.votes.volunteers), []
    for truth, counts in enumerate(sparse.reply_counts(probabilities)):
        prior = sparse.crowd_prior(truth, counts)
        right = sparse.per_volunteer(counts * (sparse.label == truth)) + prior[truth]
        accuracy += right / (sparse.per_volunteer(counts) + sparse.prior_answers) / sparse.classes
        crowd.append(prior)
    return sparse.weigh(accuracy, np.stack(crowd))
