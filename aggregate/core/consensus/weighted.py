"""A weighted vote: each volunteer has one accuracy, and errs as the typical volunteer does."""

import numpy as np

from aggregate.core.consensus.sparse import SparseVotes, chance_of_knowing
from aggregate.core.consensus.votes import Votes

# Where volunteers are all alike, each starts with this many answers per class, and the vote is a plain majority.
MOST_PRIOR_ANSWERS = 200
# Beyond this many votes, a volunteer has no more say in how much the crowd varies.
FULL_SAY_VOTES = 50


def vote(sparse: SparseVotes, probabilities: np.ndarray) -> np.ndarray:
    """Weigh by accuracy averaged over the classes, by which always giving the commonest answer earns nothing."""
    answers = float(np.clip(_prior_answers(sparse.votes), sparse.prior_answers, MOST_PRIOR_ANSWERS))
    accuracy, crowd = np.zeros(sparse.votes.volunteers), []
    for truth, counts in enumerate(sparse.reply_counts(probabilities)):
        prior = sparse.crowd_prior(truth, counts, answers)
        right = sparse.per_volunteer(counts * (sparse.label == truth)) + prior[truth]
        accuracy += right / (sparse.per_volunteer(counts) + answers) / sparse.classes
        crowd.append(prior)
    return sparse.weigh(accuracy, np.stack(crowd))


def _prior_answers(votes: Votes) -> float:
    """Empirical Bayes: the strength of the beta prior that varies as much as the volunteers' accuracies do.

    That variance shows in how alike two of one volunteer's votes are in agreeing with the others. It needs no fit,
    which would make volunteers look more different than they are.
    """
    counts = votes.counts()
    others = counts.sum(axis=1) - 1
    paired = (others > 0)[votes.image]
    volunteer = votes.volunteer[paired]
    own = np.bincount(volunteer)
    if votes.gold or votes.possible is not None or not (repeated := own > 1).any():
        return 0  # Gold can tell volunteers apart where agreement does not.
    agrees = ((counts - 1) / others.clip(1)[:, None])[votes.image[paired], votes.label[paired]]
    knows = chance_of_knowing(agrees.mean(), votes.classes)
    agrees -= agrees.mean()
    products = np.bincount(volunteer, agrees) ** 2 - np.bincount(volunteer, agrees**2)
    own = own[repeated]
    covariance = np.average(products[repeated] / (own * (own - 1)), weights=own.clip(max=FULL_SAY_VOTES) - 1)
    accuracy = knows + (1 - knows) / votes.classes
    return accuracy * (1 - accuracy) * knows**2 / covariance - 1 if covariance > 0 else np.inf
