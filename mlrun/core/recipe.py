"""What a recipe must offer. Importing this module loads no machine-learning library."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Examples:
    pixels: np.ndarray  # (images, side, side, 3) uint8; may be a memory map, so read it in batches.
    labels: np.ndarray  # (images,) positions in the list of classes.

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True)
class Settings:
    classes: list[str]
    symmetric: bool = False  # Flips and quarter turns keep an image's class.
    epochs: int | None = None  # None leaves the choice to the recipe.
    seed: int = 0


@dataclass(frozen=True)
class Epoch:
    """One point of the learning curves."""

    number: int
    loss: float
    accuracy: float
    validation_loss: float
    validation_accuracy: float


@dataclass(frozen=True)
class Progress:
    step: int
    steps: int
    epochs: int
    curves: list[Epoch]  # The epochs finished so far.


# Called after every step. It stops the training by raising.
Watcher = Callable[[Progress], None]


class Classifier(ABC):
    classes: list[str]
    image_size: int

    @abstractmethod
    def predict(self, pixels: np.ndarray) -> np.ndarray:
        """Turn (images, image_size, image_size, 3) uint8 pixels into (images, classes) probabilities."""

    def describe(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the probabilities, and (images, features) numbers that are close where images look alike."""
        probabilities = self.predict(pixels)
        return probabilities, probabilities

    @abstractmethod
    def save(self, path: Path) -> None:
        """Write one file that holds all that prediction needs."""


@dataclass(frozen=True)
class Fitted:
    classifier: Classifier
    curves: list[Epoch]
    chosen_epoch: int
    parameters: int


class Recipe(ABC):
    """A named way to make a classifier. Register a subclass in the setting `RECIPES`."""

    model_suffix: str

    @abstractmethod
    def choose_image_size(self, longer_sides: np.ndarray) -> int:
        """Pick the input's side, in pixels, from the longer side of each training image."""

    @abstractmethod
    def fit(self, training: Examples, validation: Examples, settings: Settings, watch: Watcher) -> Fitted:
        """Learn from `training`, and make every choice on `validation`."""

    @abstractmethod
    def load(self, path: Path) -> Classifier:
        """Read a file written by this recipe's classifier."""

    @abstractmethod
    def library_versions(self) -> dict[str, str]:
        """Name the libraries whose versions can change a result."""
