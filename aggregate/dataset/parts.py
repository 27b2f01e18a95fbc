"""A dataset's optional division into train, validation and test."""

import math
from dataclasses import dataclass

import numpy as np

from aggregate.core import splits
from aggregate.exports import labelled_images
from aggregate.models import LabelSet
from files.errors import InputError

PARTS = ("train", "validation", "test")
MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Division:
    percents: dict[str, float]  # Of the parts that were asked for.
    seed: int
    parts: np.ndarray  # Each image's position in `percents`, in order of the images' names.

    @property
    def sizes(self) -> dict[str, int]:
        return dict(zip(self.percents, np.bincount(self.parts, minlength=len(self.percents)).tolist(), strict=True))


def divide(label_set: LabelSet, split: str, seed: int) -> Division:
    """Give each class the percentages in `split`, as nearly as keeping the copies of a picture together allows."""
    percents = _parse(split)
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"The seed must be from 0 to {MAX_SEED:,}, not {seed}.")
    positions = {name: position for position, name in enumerate(label_set.classes)}
    pictures = ((positions[row[1]], row[-1]) for row in labelled_images(label_set, "pixel_hash"))
    table = np.fromiter(pictures, [("label", np.int64), ("hash", "S32")])
    bundles = np.unique(table["hash"], return_inverse=True)[1]
    shares = [percent / 100 for percent in percents.values()]
    division = Division(percents, seed, splits.split(table["label"], bundles, seed=seed, shares=shares))
    for part, size in division.sizes.items():
        if not size:
            raise InputError(f"{label_set.name} has too few different pictures to give {part} any. Use fewer parts.")
    return division


def _parse(split: str) -> dict[str, float]:
    try:
        percents = [float(number) for number in split.split(",")]
    except ValueError:
        percents = []
    in_range = all(percent == 0 or 0.001 <= percent <= 100 for percent in percents)
    if len(percents) != len(PARTS) or not in_range or not math.isclose(sum(percents), 100):
        raise InputError(
            f"A split is the percentages for train, validation and test, adding up to 100, not {split!r}. "
            "Try 70,15,15, or 80,0,20 for two parts."
        )
    return {part: percent for part, percent in zip(PARTS, percents, strict=True) if percent}
