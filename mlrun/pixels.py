"""From image files to a model's input and output, a batch at a time."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

from files import storage
from files.errors import InputError
from files.images import decode
from files.output import batched
from jobs.running import Claim
from mlrun.core.pictures import to_square
from mlrun.core.recipe import Classifier
from mlrun.plan import Item

Key = TypeVar("Key")
BATCH_IMAGES = 64


def as_input(data: bytes, image_size: int) -> np.ndarray:
    return to_square(decode(data).picture, image_size)


def stored_input(name: str, file: str, image_size: int) -> np.ndarray:
    try:
        return as_input(storage.read(file), image_size)
    except (InputError, FileNotFoundError):
        raise InputError(
            f"The stored file of the image {name!r} is missing or damaged ({file}). Restore it from a backup."
        ) from None


@contextmanager
def on_disk(inputs: Iterable[np.ndarray], image_size: int) -> Iterator[np.ndarray]:
    """Stack the inputs in a temporary file, so that a set larger than the memory can still be trained on."""
    with tempfile.TemporaryFile() as file:
        file.writelines(pixels.tobytes() for pixels in inputs)
        file.flush()
        yield np.memmap(file, np.uint8, "r").reshape(-1, image_size, image_size, 3)


def read_inputs(claim: Claim, items: Sequence[Item], image_size: int, stage: str) -> Iterator[np.ndarray]:
    for item in claim.track(items, stage, len(items)):
        yield stored_input(item.name, item.file, image_size)


def predict_items(claim: Claim, classifier: Classifier, items: Sequence[Item], stage: str) -> np.ndarray:
    inputs = enumerate(read_inputs(claim, items, classifier.image_size, stage))
    return np.array([row for _, row in classify(classifier, inputs)]).reshape(len(items), len(classifier.classes))


def classify(classifier: Classifier, inputs: Iterable[tuple[Key, np.ndarray]]) -> Iterator[tuple[Key, np.ndarray]]:
    """Turn (key, pixels) into (key, probabilities)."""
    for batch in batched(inputs, BATCH_IMAGES):
        keys, pixels = zip(*batch, strict=True)
        yield from zip(keys, classifier.predict(np.stack(pixels)), strict=True)
