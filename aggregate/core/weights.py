"""Fitting what the adaptive rule needs to know: volunteers' weights, and how common each class is."""

from dataclasses import dataclass, replace

import numpy as np

from aggregate.core.consensus import shrunk
from aggregate.core.consensus.sparse import vote_weight
from aggregate.core.consensus.votes import OnStep, Votes
from aggregate.core.crowd import ABSTAIN
from aggregate.core.cutoffs import votes_for
from annotate.core import rates
from annotate.core.retirement import AdaptiveRule

CELLS_AT_ONCE = 2**20


@dataclass(frozen=True)
class Weights:
    """One entry per reply that occurs, which is one volunteer saying one class, in order of both."""

    rule: AdaptiveRule
    volunteer: np.ndarray
    label: np.ndarray
    # (replies, classes): what the reply adds to each class's score, beyond one plain vote.
    shifts: np.ndarray

    def shifts_of(self, votes: Votes) -> np.ndarray:
        """Sum the shifts for each image. All of the votes' replies must have been fitted."""
        votes = votes.without_abstentions()
        reply = np.searchsorted(_replies(self, votes.classes), _replies(votes, votes.classes))
        return np.stack([np.bincount(votes.image, column[reply], votes.images) for column in self.shifts.T], axis=1)


def fit_weights(rule: AdaptiveRule, votes: Votes, on_step: OnStep = lambda: None) -> Weights:
    """Fit the rule, of which only the ceiling and the protected cut-off are kept."""
    classes, counts = votes.classes, tallies_of(votes)
    unit, fit = vote_weight(counts[:, 1:]), shrunk.fit(votes, on_step)
    volunteer, label = np.divmod(np.unique(_replies(votes.without_abstentions(), classes)), classes)
    evidence = np.empty((len(label), classes), np.float32)
    step = max(1, CELLS_AT_ONCE // classes**2)
    for start in range(0, votes.volunteers, step):
        own = slice(*np.searchsorted(volunteer, [start, start + step]))
        evidence[own] = np.log(fit.confusion(start, start + step)[volunteer[own] - start, :, label[own]]) / unit
    evidence[np.arange(len(label)), label] -= 1
    shifts = evidence - evidence.mean(axis=1, keepdims=True)

    protection = rule.protection
    if protection:
        hits = votes_for(counts, protection.members)[:, None]
        spread = rates.fit_spreads(hits, counts.sum(axis=1), np.ones(len(counts)))[0]
        protection = replace(protection, spread=tuple(spread.tolist()))
    head_starts = np.log(fit.class_shares / fit.class_shares.min()) / unit
    return Weights(AdaptiveRule(rule.ceiling, protection, unit, head_starts), volunteer, label, shifts)


def tallies_of(votes: Votes) -> np.ndarray:
    """(images, 1 + classes), with the abstentions first."""
    abstentions = np.bincount(votes.image[votes.label == ABSTAIN], minlength=votes.images)
    if votes.tallies is not None:
        abstentions += votes.tallies[:, 0]
    return np.column_stack([abstentions, votes.counts()])


def _replies(of: Votes | Weights, classes: int) -> np.ndarray:
    return of.volunteer * np.int64(classes) + of.label
