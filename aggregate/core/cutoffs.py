"""The one cut-off rule: a minimum vote percentage per class or group, compared in integers."""

from collections.abc import Sequence

import numpy as np

UNLABELLED = -1


def votes_for(counts: np.ndarray, members: Sequence[int]) -> np.ndarray:
    """Sum some classes' votes. `counts` is (tallies, 1 + classes), with the abstentions first."""
    return counts[:, [member + 1 for member in members]].sum(axis=1)


def apply_minimums(
    counts: np.ndarray, members: Sequence[Sequence[int]], percents: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return each tally's label, and the share of its votes that back the label.

    A label is the position of the one minimum that the tally meets. With none or several it is UNLABELLED.
    """
    total = counts.sum(axis=1)
    votes = np.stack([votes_for(counts, classes) for classes in members], axis=1)
    meets = (100 * votes >= np.asarray(percents) * total[:, None]) & (total[:, None] > 0)
    labels = np.where(meets.sum(axis=1) == 1, meets.argmax(axis=1), UNLABELLED)
    return labels, (votes * meets).sum(axis=1) / np.maximum(total, 1)


def percentages(counts: np.ndarray, members: Sequence[int]) -> np.ndarray:
    return 100 * votes_for(counts, members) / np.maximum(counts.sum(axis=1), 1)


def percent_bins(counts: np.ndarray, members: Sequence[int]) -> np.ndarray:
    """Round each tally's percentage: to 5 where the tallies have many different ones, else to 1."""
    exact = percentages(counts, members)
    step = 1 if len(np.unique(exact.round())) <= 100 // 5 + 1 else 5
    return (np.floor(exact / step + 0.5) * step).astype(int)
