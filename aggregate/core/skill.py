"""Figures on single volunteers: how their answers compare with a reference, how fast they are, and what looks blind.

A confusion matrix is (classes, 1 + classes): a row per reference class, and the abstentions in the first column.
"""

from collections.abc import Iterator

import numpy as np

from aggregate.core.crowd import ABSTAIN

NO_REFERENCE = -1
# A sign needs this many images on which a blind clicker and a careful volunteer would answer differently.
TELLING_IMAGES = 30
SAME_ANSWER_SHARE = 0.95
CHANCE_KAPPA = 0.1
TIMED_TASKS = 10
# Too fast is under a quarter of the typical volunteer's time, or under what a glance at each image takes.
FAST_SHARE = 0.25
REACTION_S, GLANCE_S = 0.3, 0.03


def others_majority(counts: np.ndarray, image: np.ndarray, own: np.ndarray) -> np.ndarray:
    """For each vote, the class that leads once its `own` label is taken out of `counts`, (images, classes).

    An `own` of ABSTAIN takes nothing out. A tie, or no other vote, gives NO_REFERENCE.
    """
    reference = _leader(counts)[image]
    # A vote for a class behind the first two can neither make nor break a lead.
    for rival in np.argsort(-counts, axis=1)[:, :2].T:
        without = counts.copy()
        without[np.arange(len(counts)), rival] -= 1
        affected = rival.astype(np.int16)[image] == own
        reference[affected] = _leader(without)[image[affected]]
    return reference


def _leader(counts: np.ndarray) -> np.ndarray:
    leads = counts == counts.max(axis=1, keepdims=True)
    decided = (leads.sum(axis=1) == 1) & counts.any(axis=1)
    return np.where(decided, leads.argmax(axis=1), NO_REFERENCE).astype(np.int16)


def confusions(
    volunteer: np.ndarray, reference: np.ndarray, label: np.ndarray, *, volunteers: int, classes: int
) -> Iterator[np.ndarray]:
    """Yield each volunteer's confusion matrix in turn, so that only one is in memory."""
    size = classes * (1 + classes)
    keys = volunteer * np.int64(classes)
    keys += reference
    keys *= 1 + classes
    keys += label
    keys -= ABSTAIN
    keys = keys[reference != NO_REFERENCE]
    keys.sort()
    ends = np.searchsorted(keys, np.arange(volunteers + 1) * size)
    for number in range(volunteers):
        own = keys[ends[number] : ends[number + 1]] - number * size
        yield np.bincount(own, minlength=size).reshape(classes, 1 + classes)


def accuracy(confusion: np.ndarray) -> float | None:
    """The share of right answers among those that name a class."""
    named = confusion[:, 1:]
    return float(named.trace() / named.sum()) if named.any() else None


def kappa(confusion: np.ndarray) -> float | None:
    """Cohen's kappa, without abstentions: 1 is always right, and 0 what the same answers give in a random order."""
    named = confusion[:, 1:].astype(float)
    total, by_chance = named.sum(), named.sum(axis=0) @ named.sum(axis=1)
    if np.count_nonzero(named.any(axis=1)) < 2:
        return None
    return float((total * named.trace() - by_chance) / (total**2 - by_chance))


def gives_one_answer(confusion: np.ndarray) -> bool:
    """Where a class is rare everyone nearly always gives one answer, so it must also go to the other images."""
    usual = confusion.sum(axis=0).argmax()
    others = confusion[np.arange(len(confusion)) != usual - 1]
    return bool(
        others.sum() >= TELLING_IMAGES
        and all(part[:, usual].sum() >= SAME_ANSWER_SHARE * part.sum() for part in (confusion, others))
    )


def is_at_chance(confusion: np.ndarray) -> bool | None:
    """None where there are too few images outside the commonest class to tell."""
    images = confusion[:, 1:].sum(axis=1)
    if images.sum() - images.max() < TELLING_IMAGES:
        return None
    return (kappa(confusion) or 0) < CHANCE_KAPPA


def task_seconds(handed_s: np.ndarray, answered_s: np.ndarray) -> np.ndarray:
    """How long each task took, given in order of answer. One fetched ahead comes into view at the previous answer.

    The first is left out, since the answer before it is not known.
    """
    return answered_s[1:] - np.maximum(handed_s[1:], answered_s[:-1])


def too_fast_s(typical_s: float | None, *, images_per_task: int) -> float:
    return max(FAST_SHARE * (typical_s or 0), REACTION_S + GLANCE_S * images_per_task)
