"""Shrunk Dawid-Skene in which each class has subtypes, such as its clear and its confusing images.

Dawid-Skene takes volunteers' mistakes as independent, so an image that fools several at once convinces it. Here each
volunteer has a row of chances per subtype, which explains such images. The fit is variational, and a subtype that
the votes do not need fades away. The subtypes are the idea of Li, Rubinstein and Cohn's EBCC (2019).
"""

import numpy as np
from scipy.special import digamma

from aggregate.core.consensus.sparse import SparseVotes, has_settled
from aggregate.core.consensus.votes import OnStep

MAX_STEPS = 30


def fit(sparse: SparseVotes, on_step: OnStep) -> np.ndarray:
    probabilities = sparse.start()
    # Starting from how far an image's voters agree, not at random, keeps the fit repeatable and a tie a tie.
    clear = ((sparse.shares.max(axis=0) * sparse.classes - 1) / (sparse.classes - 1)).clip(0, 1)
    states = np.stack([(1 - clear) ** 2, 2 * clear * (1 - clear), clear**2])[:, None] * probabilities
    anchor = sparse.anchor(probabilities)
    for _ in range(MAX_STEPS):
        images = sparse.image_counts(states) + 1 / len(states)
        within_class = images / images.sum(axis=0)
        for truth in range(sparse.classes):
            on_step()
            _score_subtypes(sparse, truth, states[:, truth], within_class[:, truth])
        sparse.posterior(states, within_class * (images.sum(axis=0) + anchor))
        before, probabilities = probabilities, states.sum(axis=0)
        if has_settled(before, probabilities):
            break
    return probabilities


def _score_subtypes(sparse: SparseVotes, truth: int, states: np.ndarray, within_class: np.ndarray) -> None:
    """Replace one class's (subtypes, images) probabilities with their scores. A class at a time saves memory."""
    counts = np.stack([row @ sparse.matrix for row in states])
    if sparse.gold is not None:
        counts += within_class[:, None] * sparse.gold[truth]
    # The digamma function falls steeply towards zero, so that a tiny prior would make a rare slip a veto.
    prior = sparse.crowd_prior(truth, counts.sum(axis=0), sparse.prior_answers) + 1 / sparse.classes
    for subtype, row in enumerate(counts):
        answers = digamma(sparse.per_volunteer(row) + prior.sum())
        states[subtype] = sparse.matrix @ (digamma(row + prior[sparse.label]) - answers[sparse.volunteer])
