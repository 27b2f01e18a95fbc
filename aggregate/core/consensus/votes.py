"""What every consensus method reads. Images, volunteers and classes are positions, counted from 0."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from aggregate.core.crowd import ABSTAIN
from aggregate.core.cutoffs import UNLABELLED

# Called once per step of a fit, so that a job can show progress or stop.
OnStep = Callable[[], object]
# Probabilities that are closer than this differ only by rounding.
TIE = 1e-9


@dataclass(frozen=True)
class GoldAnswers:
    """One entry per answer that names a class. Each row of `truth`, (answers, classes), sums to 1."""

    volunteer: np.ndarray
    label: np.ndarray
    truth: np.ndarray


@dataclass(frozen=True)
class Votes:
    """`image`, `volunteer` and `label` have one entry per vote, and a label may be ABSTAIN."""

    images: int
    volunteers: int
    classes: int
    image: np.ndarray
    volunteer: np.ndarray
    label: np.ndarray
    # Votes that came without volunteers: (images, 1 + classes), with the abstentions first.
    tallies: np.ndarray | None = None
    gold: GoldAnswers | None = None
    # (images, classes): False for the classes that a gold image is known not to have.
    possible: np.ndarray | None = None

    def subset(self, kept: np.ndarray) -> Self:
        """The same images and volunteers with only some of the single votes."""
        return replace(self, image=self.image[kept], volunteer=self.volunteer[kept], label=self.label[kept])

    def without_abstentions(self) -> Self:
        named = self.label != ABSTAIN
        return self if named.all() else self.subset(named)

    def counts(self) -> np.ndarray:
        """Each image's votes per class, (images, classes), imported tallies included."""
        votes = self.without_abstentions()
        cells = votes.image * np.int64(self.classes)
        cells += votes.label
        counts = np.bincount(cells, minlength=self.images * self.classes).reshape(self.images, self.classes)
        if self.tallies is not None:
            counts += self.tallies[:, 1:]
        return counts


def likeliest(probabilities: np.ndarray) -> np.ndarray:
    """Mark in each row the class, or the tied classes, with the highest probability."""
    return probabilities >= probabilities.max(axis=1, keepdims=True) - TIE


def decide(votes: Votes, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each image's label and confidence. A tie, or an image with only abstentions, is UNLABELLED."""
    decided = (likeliest(probabilities).sum(axis=1) == 1) & votes.counts().any(axis=1)
    return np.where(decided, probabilities.argmax(axis=1), UNLABELLED), probabilities.max(axis=1)
