"""The votes as a sweep froze them: the pool that its pairs draw from, and the label sets that they make."""

from array import array
from dataclasses import dataclass

import numpy as np

from aggregate.census import as_counts, ready_images
from aggregate.core import splits
from aggregate.core.cutoffs import UNLABELLED, votes_for
from aggregate.cutoffs import cutoff_rule
from aggregate.label_sets import LabelRow, free_name, save_label_set
from aggregate.models import LabelSet
from annotate.classes import positive_and_rest
from files.errors import InputError
from jobs.rows import stream_rows
from mlrun.core import draws
from mlrun.models import Run
from mlrun.pixels import readable
from mlrun.plan import BY_FOLDER, FEWER_GROUPS, Item, group_of, groups_of
from mlrun.recipes import load_recipe
from mlrun.sweep.models import DRAWN, TALLY, Sweep, SweepTallies


@dataclass(frozen=True)
class Snapshot:
    rows: np.ndarray  # TALLY, in order of id.
    pictures: np.ndarray  # For each row, a number that its copies share.
    groups: list[str | None]  # For each row, where groups are kept together.


def take_snapshot(run: Run, min_votes: int | None) -> Snapshot:
    """Read the images that have enough votes and what the run's recipe reads."""
    images = readable(ready_images(run.project, min_votes).exclude(file=""), load_recipe(run.recipe).reads)
    extra = {"": (), BY_FOLDER: ("name",)}.get(run.group_by, ("name", "metadata"))
    distinct: dict[str, int] = {}
    ids, kinds, pictures, groups = array("q"), array("q"), array("Q"), []
    for image_id, tally, pixel_hash, *about in stream_rows(images, "pk", "tally", "pixel_hash", *extra):
        ids.append(image_id)
        kinds.append(distinct.setdefault(tally, len(distinct)))
        pictures.append(_picture(pixel_hash))
        if about:
            groups.append(group_of(about[0], about[1] if about[1:] else {}, run.group_by))
    if not ids:
        raise InputError(
            "No image with pixels has enough votes for a sweep. Gather or import more votes, add the images' "
            "files, or take the images as they are with --min-votes 1."
        )
    counts = as_counts(run.project, list(distinct))
    rows = np.empty(len(ids), TALLY)
    rows["image_id"] = ids
    rows["counts"] = np.stack([counts[:, 0], *(votes_for(counts, members) for members in run.members)], axis=1)[kinds]
    return Snapshot(rows, np.asarray(pictures), groups)


def _picture(pixel_hash: str) -> int:
    return int(pixel_hash[:16], 16)


def make_pool(run: Run, snapshot: Snapshot, reserved: list[Item]) -> tuple[draws.Pool, np.ndarray, dict[str, int]]:
    """Give the pool, its rows of the snapshot, and how many images were left out of it."""
    others = ~np.isin(snapshot.pictures, np.array([_picture(item.pixel_hash) for item in reserved], "u8"))
    same_group = np.zeros_like(others)
    if reserved_groups := groups_of(reserved):
        same_group = others & np.array([group in reserved_groups for group in snapshot.groups])
    free = np.flatnonzero(others & ~same_group)
    if not len(free) and same_group.any():
        raise InputError(
            f"Every image that has enough votes is in the select or test set or shares a {run.group_by} with them, "
            f"so none is left to train on. {FEWER_GROUPS}"
        )
    if not len(free):
        raise InputError(
            "Every image that has enough votes is in the select or test set, so none is left to train on. "
            "Draw smaller sets with `crowdcut make_labels --sample FROM --per-class N`."
        )
    # One of each picture, ordered by its pixels, so that the draws do not depend on the order of import.
    different = free[np.unique(snapshot.pictures[free], return_index=True)[1]]
    chosen = np.random.default_rng(run.seed).permutation(different)
    groups = None
    if run.group_by:
        if not any(snapshot.groups):
            raise InputError(
                f"No image with votes has a value for {run.group_by!r}, so there are no groups to keep together. "
                f"Group by `{BY_FOLDER}` or by a column of the import's manifest, or leave grouping off."
            )
        groups = splits.bundle([snapshot.groups[row] for row in chosen])
    in_sets = int(np.isin(snapshot.rows["image_id"], [item.image_id for item in reserved]).sum())
    in_groups = int(same_group.sum())
    copies = len(snapshot.rows) - len(chosen) - in_sets - in_groups
    left_out = {"select_or_test": in_sets, "copies": copies, "same_group": in_groups}
    rows = snapshot.rows[chosen]
    return draws.Pool(_counts(rows), groups, seed=run.seed), rows, left_out


def _counts(rows: np.ndarray) -> np.ndarray:
    return rows["counts"].astype(np.int64)


def as_drawn(rows: np.ndarray) -> np.ndarray:
    """Turn TALLY into DRAWN. Abstentions count in the denominator, as in every percentage."""
    drawn = np.empty(rows.shape, DRAWN)
    drawn["image_id"] = rows["image_id"]
    drawn["share"] = rows["counts"][..., 1 + draws.POSITIVE] / np.maximum(rows["counts"].sum(axis=-1), 1)
    return drawn


def frozen_shares(sweep: Sweep, items: list[Item]) -> np.ndarray:
    rows = SweepTallies.objects.get(sweep=sweep).rows
    return as_drawn(rows[np.searchsorted(rows["image_id"], [item.image_id for item in items])])["share"]


def label_set_at(sweep: Sweep, x: int, y: int) -> LabelSet:
    """Give the label set of all the frozen tallies at one pair. It is made when it is first wanted."""
    project = sweep.project
    if made := project.label_sets.filter(origin__sweep=sweep.pk, origin__x=x, origin__y=y).first():
        return made
    origin = cutoff_rule(project, x, y, positive=sweep.positive, min_votes=sweep.min_votes).origin
    description = f"{origin['description']} The votes are those at the start of sweep {sweep.pk}."
    tallies = SweepTallies.objects.get(sweep=sweep)
    labels, confidences = draws.label(_counts(tallies.rows), x, y)
    columns = (tallies.rows["image_id"], labels, confidences.round(4))
    return save_label_set(
        project,
        free_name(project, f"sweep-{sweep.pk}-x{x}-y{y}"),
        positive_and_rest(project, sweep.positive),
        map(LabelRow, *(column[labels != UNLABELLED].tolist() for column in columns)),
        source=LabelSet.Source.CROWD,
        origin={**origin, "sweep": sweep.pk, "description": description},
        considered=len(labels),
        voted=tallies.voted,
    )
