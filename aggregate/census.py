"""A project's distinct tallies, and how many images have each. Rules, histograms and figures work on those."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from django.db.models import Count, QuerySet

from aggregate.core.completion import complete, fit_completion
from annotate.core.tallies import decode_tallies, encode
from annotate.models import Image, Project, ProjectQueue
from annotate.models.images import ImageQuerySet
from files.errors import InputError

KEPT_S, KEPT_WITHIN = 60, 0.001
# Up to this many images, a page takes its census afresh.
FEW_IMAGES = 20_000


@dataclass(frozen=True)
class Census:
    """Row by row: a tally as it was `cast`, its `counts` as `as_counts` gives them, and the `images` that have it."""

    cast: np.ndarray
    counts: np.ndarray
    images: np.ndarray

    @property
    def considered(self) -> int:
        return int(self.images.sum())

    @property
    def tallies(self) -> list[str]:
        return [encode(row) for row in self.cast.tolist()]


def ready_images(project: Project, min_votes: int | None) -> QuerySet[Image]:
    return ready_among(project.images.all(), min_votes)


def ready_among(images: ImageQuerySet, min_votes: int | None) -> QuerySet[Image]:
    """The retired images, or those with `min_votes`."""
    if min_votes is None:
        return images.unarchived().filter(retired=True)
    _check_min_votes(min_votes)
    return images.unarchived().filter(counted__gte=min_votes)


def _ready_parts(project: Project, min_votes: int | None) -> list[QuerySet[Image]]:
    """Where ready images are, in parts that an index gives by tally. The tally says if they have `min_votes`."""
    _check_min_votes(min_votes)
    retired, started = project.images.unarchived().voted_parts()
    return [retired] if min_votes is None else [retired, started]


def _check_min_votes(min_votes: int | None) -> None:
    if min_votes is not None and min_votes < 1:
        raise InputError(f"The least number of votes must be 1 or more, not {min_votes}.")


def as_counts(project: Project, tallies: Sequence[str]) -> np.ndarray:
    """The tallies as percentages are taken from them: in an adaptive project, completed to the full number."""
    return _completed(project, decode_tallies(tallies, len(project.classes)))


def _completed(project: Project, cast: np.ndarray) -> np.ndarray:
    if project.is_adaptive and (cast.sum(axis=1) < project.votes_needed).any():
        return complete(cast, _completion(project, _moment(project, _totals(project))), project.votes_needed)
    return cast


def take_census(project: Project, min_votes: int | None) -> Census:
    cast, images = _count_tallies(project, min_votes)
    return Census(cast, _completed(project, cast), images)


def recent_census(project: Project, min_votes: int | None) -> Census:
    """For pages. A large project's is kept for up to a minute, while its totals stay within a thousandth."""
    totals = _totals(project)
    if totals.images <= FEW_IMAGES:
        return take_census(project, min_votes)
    return _kept_census(project, min_votes, _moment(project, totals))


def first_images(
    project: Project, min_votes: int | None, census: Census, rows: np.ndarray, wanted: int
) -> list[tuple[int, Image]]:
    """Go through these rows of the census for `wanted` images, and return each with its row."""
    rows = rows[: np.searchsorted(census.images[rows].cumsum(), wanted) + 1]
    row_of = {encode(census.cast[row].tolist()): row for row in rows.tolist()}
    tallies = list(row_of)
    found: list[Image] = []
    # Only the last tally can have more images than are wanted, and there the index saves sorting them.
    for some, order in ((tallies[:-1], ("tally", "rank")), (tallies[-1:], ("rank",))):
        for part in _ready_parts(project, min_votes):
            if some and len(found) < wanted:
                found += part.filter(tally__in=some).defer("metadata").order_by(*order)[: wanted - len(found)]
    place = {tally: number for number, tally in enumerate(tallies)}
    return [(row_of[image.tally], image) for image in sorted(found, key=lambda image: place[image.tally])]


def _count_tallies(project: Project, min_votes: int | None) -> tuple[np.ndarray, np.ndarray]:
    found: dict[str, int] = {}
    for part in _ready_parts(project, min_votes):
        counted = dict(part.values_list("tally").annotate(images=Count("*")).order_by("tally"))
        found, smaller = sorted([counted, found], key=len, reverse=True)
        for tally, images in smaller.items():
            found[tally] = found.get(tally, 0) + images
    cast, images = decode_tallies(list(found), len(project.classes)), np.fromiter(found.values(), np.int64)
    if min_votes is None or (enough := cast.sum(axis=1) >= min_votes).all():
        return cast, images
    return np.asfortranarray(cast[enough]), images[enough]


def _totals(project: Project) -> ProjectQueue:
    return ProjectQueue.objects.get(project=project)


def _moment(project: Project, totals: ProjectQueue) -> tuple[Any, ...]:
    """A key that changes every KEPT_S, with the project's rules, and as a total moves by the share KEPT_WITHIN."""
    steps = [int(math.log1p(total) / KEPT_WITHIN) for total in (totals.votes, totals.retired)]
    rules = (project.created_at, len(project.classes), project.votes_needed, project.retirement)
    return (time.monotonic() // KEPT_S, *steps, *rules)


@lru_cache(maxsize=2)
def _kept_census(project: Project, min_votes: int | None, moment: tuple[Any, ...]) -> Census:
    return take_census(project, min_votes)


@lru_cache(maxsize=16)
def _completion(project: Project, moment: tuple[Any, ...]) -> np.ndarray:
    """Fitted to open images too, since the retired ones alone are the easy ones."""
    return fit_completion(*_count_tallies(project, 1))
