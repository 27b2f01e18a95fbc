"""What the votes say so far: how common each class is, and how far volunteers agree."""

from dataclasses import dataclass

import numpy as np

from aggregate.core.agreement import krippendorff_alpha
from aggregate.cutoffs import as_cast, take_census
from annotate.models import Project


@dataclass(frozen=True)
class Balance:
    # It covers the retired images or, until there is one, all that have a vote.
    of_retired: bool
    images: int
    leading: list[tuple[str, int]]  # Each class, and the images on which it has the most votes.
    undecided: int  # Ties, and images with nothing but abstentions.
    alpha: float | None


def balance_of(project: Project) -> Balance:
    census = take_census(project, None)
    of_retired = bool(census.considered)
    if not of_retired:
        census = take_census(project, 1)
    cast = as_cast(project, census.tallies)
    votes = cast[:, 1:]
    leads = votes == votes.max(axis=1, keepdims=True)
    decided = leads.sum(axis=1) == 1
    leading = census.images[decided] @ leads[decided].astype(np.int64)
    return Balance(
        of_retired=of_retired,
        images=census.considered,
        leading=list(zip(project.classes, leading.tolist(), strict=True)),
        undecided=int(census.images[~decided].sum()),
        alpha=krippendorff_alpha(cast, census.images),
    )
