"""The order in which volunteers should see scored images."""

import math
from collections.abc import Iterator
from itertools import chain, repeat

import numpy as np

# The model is unsure where its two likeliest classes are closer than this: for two, from 20 to 80 %.
UNSURE_MARGIN = 0.6
# A certain image of the rare class is worth half as much as a toss-up.
RARE_WORTH = 0.5
# The lengths of stretches, in tasks. The first are short, because an early order is soon replaced. Long ones
# have few ends, where a volunteer whom gold has put out of step gets a mixed grid.
FIRST_STRETCHES, LONG_STRETCH = (2, 4, 8), 16


def rare_class(counts: np.ndarray) -> int | None:
    """The smallest class, if it has less than half of an even share."""
    return int(counts.argmin()) if 2 * len(counts) * counts.min() < counts.sum() else None


def margins(probabilities: np.ndarray) -> np.ndarray:
    second, first = np.sort(probabilities, axis=1)[:, -2:].T
    return first - second


def urgency(probabilities: np.ndarray, rare: int | None) -> np.ndarray:
    doubt = 1 - margins(probabilities.astype(np.float64))
    return doubt if rare is None else doubt + RARE_WORTH * probabilities[:, rare]


def stretches(probabilities: np.ndarray, features: np.ndarray, *, rare: int | None, size: int) -> list[np.ndarray]:
    """Give all rows, the urgent first, in stretches of whole tasks of `size`. Only the very last may be short.

    A grid holds one predicted class, and within a stretch neighbours look alike. Single images are not sorted by
    looks, since a run of one class would lead the volunteer on.
    """
    worth = urgency(probabilities, rare)
    if size == 1:
        return list(in_stretches(np.argsort(-worth, kind="stable"), 1))
    side = _whole_grids_per_class(probabilities, size)
    grids = []
    for label in np.unique(side):
        rows = np.flatnonzero(side == label)
        grids += np.split(rows[np.argsort(-worth[rows], kind="stable")], range(size, len(rows), size))
    grids.sort(key=lambda grid: (len(grid) < size, -worth[grid].mean()))
    ordered = []
    for stretch in in_stretches(np.concatenate(grids), size):
        runs = [stretch[side[stretch] == label] for label in dict.fromkeys(side[stretch].tolist())]
        runs.sort(key=lambda run: len(run) % size > 0)
        ordered.append(np.concatenate([run[by_looks(features[run], worth[run], size)] for run in runs]))
    return ordered


def in_stretches(rows: np.ndarray, size: int) -> Iterator[np.ndarray]:
    start = 0
    for tasks in chain(FIRST_STRETCHES, repeat(LONG_STRETCH)):
        if start >= len(rows):
            return
        yield rows[start : start + tasks * size]
        start += tasks * size


def _whole_grids_per_class(probabilities: np.ndarray, size: int) -> np.ndarray:
    """Give the predicted classes, after each but the largest has filled its last grid with its nearest misses."""
    predicted = probabilities.argmax(axis=1)
    *smaller, largest = np.argsort(np.bincount(predicted, minlength=probabilities.shape[1]), kind="stable")
    side = np.full(len(predicted), largest)
    for label in smaller:
        free = np.flatnonzero(side == largest)
        wanted = size * math.ceil((predicted[free] == label).sum() / size)
        side[free[np.argsort(-probabilities[free, label], kind="stable")[:wanted]]] = label
    return side


def by_looks(features: np.ndarray, worth: np.ndarray, size: int) -> np.ndarray:
    """Order rows so that each `size` of them are alike, by halving them again and again where they differ most.

    `worth` weighs as much as all features together, so that the doubtful cells, which take clicks, share grids.
    """
    looks = np.column_stack([_unit_spread(features), _unit_spread(worth[:, None])])

    def halve(rows: np.ndarray) -> np.ndarray:
        if len(rows) <= size:
            return rows
        centred = looks[rows] - looks[rows].mean(axis=0)
        along = centred @ np.linalg.svd(centred, full_matrices=False)[2][0]
        # The axis has no sign of its own. The more urgent half goes first.
        rows = rows[np.argsort(-along if along @ centred[:, -1] > 0 else along, kind="stable")]
        middle = size * (math.ceil(len(rows) / size) // 2)
        return np.concatenate([halve(rows[:middle]), halve(rows[middle:])])

    return halve(np.arange(len(looks)))


def _unit_spread(values: np.ndarray) -> np.ndarray:
    return values / (math.sqrt(values.var(axis=0).sum()) or 1)


def with_random_share(
    chosen: list[np.ndarray], drawn: np.ndarray, *, share: float, size: int, owed: float = 0
) -> np.ndarray:
    """Put whole tasks of `drawn`, in their order, before the stretches, so that they make up `share` of the whole.

    `owed` is the number of tasks by which the share has fallen behind. What is not needed of `drawn` is left out.
    """
    parts, used = [drawn[:0]], 0
    for stretch in chosen:
        owed += len(stretch) / size * share / (1 - share)
        tasks = max(0, min(round(owed), (len(drawn) - used) // size))
        parts += [drawn[used : used + tasks * size], stretch]
        owed, used = owed - tasks, used + tasks * size
    return np.concatenate(parts)
