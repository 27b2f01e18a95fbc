"""The plain average of three models that go wrong in different ways. It takes no settings.

The subtypes model corrects volunteers' biases, but can misplace the border between two classes. A weighted vote
trusts the skilled and corrects no bias. The vote shares trust nobody in particular. Either model overrules a clear
majority only with the other's help.
"""

import numpy as np

from aggregate.core.consensus import subtypes, weighted
from aggregate.core.consensus.sparse import SparseVotes
from aggregate.core.consensus.votes import OnStep, Votes


def estimate(votes: Votes, on_step: OnStep = lambda: None) -> np.ndarray:
    sparse = SparseVotes(votes)
    probabilities = subtypes.fit(sparse, on_step)
    probabilities += weighted.vote(sparse, probabilities)
    probabilities += sparse.shares
    probabilities /= 3
    return probabilities.T
