"""Dawid and Skene's model: a confusion matrix per volunteer, by maximum likelihood and without priors.

It starts, floors and stops as crowd-kit 1.4 does, so that the two give the same labels.
"""

import numpy as np

from aggregate.core.consensus.sparse import SparseVotes
from aggregate.core.consensus.votes import OnStep, Votes

FLOOR = 1e-10


def estimate(
    votes: Votes, on_step: OnStep = lambda: None, *, max_steps: int = 100, tolerance: float = 1e-5
) -> np.ndarray:
    sparse = SparseVotes(votes)
    probabilities, best = sparse.start(), -np.inf
    for step in range(max_steps):
        on_step()
        counts = sparse.reply_counts(probabilities)
        chances = counts.clip(FLOOR)
        for row in chances:
            row /= sparse.per_volunteer(row)[sparse.volunteer]
        log_chances = np.log(chances, out=chances)
        images = sparse.image_counts(probabilities)
        class_shares = (images / max(images.sum(), 1)).clip(FLOOR)
        if step:
            # crowd-kit counts the class shares once per vote. Its measure can therefore fall, which also ends the fit.
            joint = np.vdot(counts, log_chances) + counts.sum(axis=1) @ np.log(class_shares)
            entropy = -sum(row @ np.log(row.clip(FLOOR), dtype=np.float32) for row in probabilities)
            measure = (joint + entropy) / max(sparse.matrix.nnz, 1)
            if measure - best < tolerance:
                break
            best = measure
        del counts
        probabilities = sparse.posterior(sparse.scores(log_chances), class_shares)
    return probabilities.T
