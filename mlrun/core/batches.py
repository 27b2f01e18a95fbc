"""Drawing and varying the batches that a network learns from."""

from collections.abc import Iterator

import numpy as np

from mlrun.core.recipe import Examples


def epoch_order(labels: np.ndarray, length: int, rng: np.random.Generator) -> np.ndarray:
    """Draw `length` rows, giving each class a share in proportion to the square root of its size.

    That is halfway to equal shares: a rare class is met often enough to be learnt, and a common one
    still looks common. Within a class, no image comes again before all the others have come.
    """
    classes, sizes = np.unique(labels, return_counts=True)
    shares = np.ceil(length * np.sqrt(sizes) / np.sqrt(sizes).sum()).astype(int)
    rows = [
        np.resize(rng.permutation(np.flatnonzero(labels == label)), share)
        for label, share in zip(classes, shares, strict=True)
    ]
    return rng.permutation(np.concatenate(rows))[:length]


def flip_and_turn(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Show each square image in one of its eight views."""
    views = rng.integers(8, size=len(pixels))
    return np.stack(
        [np.rot90(image[:, ::-1] if view >= 4 else image, view % 4) for image, view in zip(pixels, views, strict=True)]
    )


def shift(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Move each square image by up to a sixteenth of its side."""
    side = pixels.shape[1]
    reach = side // 16
    padded = np.pad(pixels, ((0, 0), (reach, reach), (reach, reach), (0, 0)), mode="edge")
    corners = rng.integers(2 * reach + 1, size=(len(pixels), 2))
    return np.stack(
        [image[top : top + side, left : left + side] for image, (top, left) in zip(padded, corners, strict=True)]
    )


def epoch_batches(
    examples: Examples, *, batches: int, batch_size: int, symmetric: bool, rng: np.random.Generator
) -> Iterator[Examples]:
    """Yield batches of one size, so that the training step is compiled once."""
    # Eight views are variety enough: in a schedule this short, shifts on top only slow the learning.
    vary = flip_and_turn if symmetric else shift
    for rows in epoch_order(examples.labels, batches * batch_size, rng).reshape(batches, batch_size):
        yield Examples(vary(examples.pixels[rows], rng), examples.labels[rows])
