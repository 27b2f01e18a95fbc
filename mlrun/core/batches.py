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


def vary(pixels: np.ndarray, *, symmetric: bool, rng: np.random.Generator) -> np.ndarray:
    """Shift each square image by up to a sixteenth of its side and, if `symmetric`, flip and turn it."""
    side = pixels.shape[1]
    reach = side // 16
    padded = np.pad(pixels, ((0, 0), (reach, reach), (reach, reach), (0, 0)), mode="edge")
    varied = np.empty_like(pixels)
    corners = rng.integers(2 * reach + 1, size=(len(pixels), 2))
    views = rng.integers(8 if symmetric else 1, size=len(pixels))
    for row, ((top, left), view) in enumerate(zip(corners, views, strict=True)):
        image = padded[row, top : top + side, left : left + side]
        varied[row] = np.rot90(image[:, ::-1] if view >= 4 else image, view % 4)
    return varied


def epoch_batches(
    examples: Examples, *, batches: int, batch_size: int, symmetric: bool, rng: np.random.Generator
) -> Iterator[Examples]:
    """Yield batches of one size, so that the training step is compiled once."""
    for rows in epoch_order(examples.labels, batches * batch_size, rng).reshape(batches, batch_size):
        yield Examples(vary(examples.pixels[rows], symmetric=symmetric, rng=rng), examples.labels[rows])
