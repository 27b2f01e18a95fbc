"""Which images a run learns from and is scored on. Making the plan checks all that can be checked early."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from aggregate.core import splits
from aggregate.models import LabelSet
from annotate.classes import Category, default_positive, positive_and_rest
from files.errors import InputError
from jobs.rows import stream_rows
from mlrun.models import Run

PARTS = ("training", "validation", "held_out")
BY_FOLDER = "folder"
# Of the images outside a test fold, these shares are for training and for choosing the checkpoint.
FOLD_SHARES = (0.85, 0.15)
FEWER_GROUPS = "Take the select and test sets from fewer groups, or leave grouping off."


class Item(NamedTuple):
    image_id: int
    name: str
    file: str
    pixel_hash: str
    longer_side: int
    group: str | None
    label: int  # A position in the run's classes.
    weight: float | None = None
    kind: int | None = None  # A position in its label set's classes, where those may be finer.


@dataclass(frozen=True)
class Plan:
    training: list[Item]
    validation: list[Item]
    held_out: list[Item]
    select: list[Item]
    test: list[Item]
    left_out: dict[str, int]
    split: dict[str, Any]


def labels_of(items: list[Item]) -> np.ndarray:
    return np.array([item.label for item in items], np.int64)


def groups_of(items: Sequence[Item]) -> set[str]:
    return {item.group for item in items if item.group is not None}


def covering(classes: Sequence[Sequence[int]], members: Sequence[int]) -> int | None:
    """Give the position of the narrowest of a model's classes that covers all these classes of the project."""
    found = [at for at, covered in enumerate(classes) if set(members) <= set(covered)]
    return min(found, key=lambda at: len(classes[at]), default=None)


def choose_classes(label_set: LabelSet, positive: str | None) -> tuple[list[Category], str]:
    """Give the model's classes and, where it is known, the positive one, which is then the first of two."""
    if positive:
        chosen, rest = positive_and_rest(label_set.project, positive)
        return [chosen, rest], chosen.name
    categories = label_set.categories
    if len(categories) < 2:
        raise InputError(
            f"The label set {label_set.name!r} has only the class {categories[0].name}, and a model needs "
            "two or more. Make a label set that also has images of another class."
        )
    implied = label_set.origin.get("positive") or default_positive(label_set.project) or ""
    if len(categories) == 2 and implied in label_set.classes:
        return sorted(categories, key=lambda category: category.name != implied), implied
    return categories, ""


def make_plan(run: Run) -> Plan:
    """The same run always gets the same plan."""
    select, test = read_reserved(run)
    items, left_out = read_pool(run, reserved=select + test)
    (training, validation, held_out), split = _divide(run, items)
    return Plan(training, validation, held_out, select, test, left_out, split)


def read_reserved(run: Run) -> tuple[list[Item], list[Item]]:
    """Give the images of the select set and of the test set."""
    select, test = read_items(run, run.select_set), read_items(run, run.test_set)
    _check_select(run, select, test)
    return select, test


def read_pool(run: Run, *, reserved: Sequence[Item] = ()) -> tuple[list[Item], dict[str, int]]:
    """Give the images of the run's label set that it may use, and the counts of those that it leaves out."""
    items = read_items(run, run.label_set)
    reserved_ids, reserved_groups = {item.image_id for item in reserved}, groups_of(reserved)
    reserved_hashes = {item.pixel_hash for item in reserved}
    in_both = sum(item.image_id in reserved_ids for item in items)
    others = [item for item in items if item.pixel_hash not in reserved_hashes]
    free = [item for item in others if item.group not in reserved_groups]
    same_group = len(others) - len(free)
    _check_class_sizes(run, free, reserved=len(items) - len(others), same_group=same_group)
    drawn = free
    if run.per_class:
        drawn = [free[row] for row in splits.limit_per_class(labels_of(free), run.per_class, seed=run.seed)]
    return drawn, {
        "select_or_test": in_both,
        "copies": len(items) - len(others) - in_both,
        "same_group": same_group,
        "over_per_class": len(free) - len(drawn),
    }


def make_fold(run: Run, items: list[Item], number: int) -> tuple[list[Item], list[Item], list[Item]]:
    """Give the training, validation and test images of a cross-validation's model. They do not depend on the recipe."""
    assert run.folds
    labels, bundles = labels_of(items), bundles_of(items, run.group_by)
    repeat, fold = divmod(number, run.folds)
    tested = _deal(run, labels, bundles, repeat) == fold
    parts = np.full(len(items), splits.HELD_OUT)
    others = np.unique(bundles[~tested], return_inverse=True)[1]
    parts[~tested] = splits.split(labels[~tested], others, seed=fold_seed(run, number), shares=FOLD_SHARES)
    if any(len(set(labels[parts == part])) < len(run.classes) for part in (splits.TRAINING, splits.VALIDATION)):
        raise _too_few_for_folds(run)
    training, validation, held_out = ([items[row] for row in np.flatnonzero(parts == part)] for part in range(3))
    return training, validation, held_out


def check_rounds(run: Run, items: list[Item]) -> None:
    """Refuse before the first model what would otherwise fail in a late round."""
    labels, bundles = labels_of(items), bundles_of(items, run.group_by)
    for repeat in range(run.repeats or 0):
        _deal(run, labels, bundles, repeat)


def _deal(run: Run, labels: np.ndarray, bundles: np.ndarray, repeat: int) -> np.ndarray:
    """Give each image's fold in a round. None may be empty, or leave fewer than two bundles of a class."""
    assert run.folds
    strata = labels if run.stratified else np.zeros_like(labels)
    folds = splits.split(strata, bundles, seed=fold_seed(run, repeat), shares=[1 / run.folds] * run.folds)
    distinct = np.unique(bundles * len(run.classes) + labels, return_index=True)[1]
    held = np.zeros((run.folds, len(run.classes)), int)
    np.add.at(held, (folds[distinct], labels[distinct]), 1)
    if not held.any(axis=1).all() or (held.sum(axis=0) - held).min() < len(FOLD_SHARES):
        raise _too_few_for_folds(run)
    return folds


def _too_few_for_folds(run: Run) -> InputError:
    kept = f"groups by {run.group_by}" if run.group_by else "different images"
    return InputError(
        f"The label set {run.label_set.name!r} has too few {kept} for {run.folds} folds: each model needs some "
        "to be tested on, and two of every class beside them. Use other folds, or label more images."
    )


def fold_seed(run: Run, number: int) -> int:
    """Mixed, so that runs with neighbouring seeds share no round."""
    return int(np.random.SeedSequence([run.seed, number]).generate_state(1)[0])


def read_items(run: Run, label_set: LabelSet | None) -> list[Item]:
    if label_set is None:
        return []
    positions = _positions(run, label_set)
    columns = [f"image__{column}" for column in ("name", "file", "pixel_hash", "width", "height")]
    if run.group_by not in ("", BY_FOLDER):
        columns.append("image__metadata")
    items = []
    for image_id, label, weight, name, file, pixel_hash, width, height, *metadata in stream_rows(
        label_set.labels.all(), "image_id", "label", "weight", *columns
    ):
        group = group_of(name, metadata[0] if metadata else {}, run.group_by)
        items.append(Item(image_id, name, file, pixel_hash, max(width, height), group, positions[label], weight, label))
    if blank := [item.name for item in items if not item.file]:
        raise InputError(
            f"{len(blank):,} of the {len(items):,} images in the label set {label_set.name!r} have no pixels, "
            f"such as {blank[0]!r}. Add their files with `crowdcut import_images`."
        )
    # By name, so that the same images and seed give the same split however they were imported.
    return sorted(items, key=lambda item: item.name)


def _positions(run: Run, label_set: LabelSet) -> dict[int, int]:
    """Map each class of the label set that has images to the narrowest of the run's classes that covers it."""
    positions = {}
    for label, category in enumerate(label_set.categories):
        if (position := covering(run.members, category.members)) is not None:
            positions[label] = position
        elif label_set.counts[label]:
            raise InputError(
                f"The class {category.name} of the label set {label_set.name!r} fits none of the model's "
                f"classes ({', '.join(run.classes)}). Choose another label set, or another positive class."
            )
    return positions


def _check_select(run: Run, select: list[Item], test: list[Item]) -> None:
    if run.select_set is None:
        return
    tested = {item.pixel_hash for item in test}
    if run.test_set and (shared := [item.name for item in select if item.pixel_hash in tested]):
        raise InputError(
            f"The select set {run.select_set.name!r} and the test set {run.test_set.name!r} share "
            f"{len(shared):,} images or copies of them, such as {shared[0]!r}, which would flatter the score. "
            "Draw one of them with `crowdcut make_labels --sample FROM --exclude OTHER`."
        )
    if run.positive and len({item.label for item in select}) < 2:
        raise InputError(
            f"The select set {run.select_set.name!r} needs images of both {' and '.join(run.classes)} "
            "to choose a boundary. Choose another."
        )


def _check_class_sizes(run: Run, items: list[Item], *, reserved: int, same_group: int) -> None:
    sizes = Counter(label for label, _ in {(item.label, item.pixel_hash) for item in items})
    for label, name in enumerate(run.classes):
        if sizes[label] >= len(PARTS):
            continue
        amount = f"too few different images ({sizes[label]})" if sizes[label] else "no images"
        cause, advice = "", "Gather more votes, loosen the cut-offs, or make a label set without that class."
        if same_group:
            cause = (
                f" once the images of the select and test sets, and the {same_group:,} that share a {run.group_by} "
                "with them, are left out"
            )
            advice = FEWER_GROUPS
        elif reserved:
            cause = f" once the {reserved:,} that are in the select or test set are left out"
            advice = "Train on a label set that has other images than those."
        raise InputError(
            f"The label set {run.label_set.name!r} has {amount} of the class {name}{cause}. "
            f"Training needs at least {len(PARTS)} of each class. {advice}"
        )


def group_of(name: str, metadata: dict[str, Any], group_by: str) -> str | None:
    value = name.rpartition("/")[0] if group_by == BY_FOLDER else metadata.get(group_by)
    return None if value in (None, "") else str(value)


def bundles_of(items: Sequence[Item], group_by: str) -> np.ndarray:
    """Number the items so that those that must stay in one part share a number."""
    groups = [item.group for item in items]
    if group_by and not any(groups):
        missing = "lies in a folder" if group_by == BY_FOLDER else f"has {group_by!r} in its metadata"
        raise InputError(
            f"No image of the label set {missing}, so there are no groups to keep together. "
            f"Group by `{BY_FOLDER}` or by a column of the import's manifest, or leave grouping off."
        )
    return splits.bundle([item.pixel_hash for item in items], groups)


def describe_groups(run: Run, items: Sequence[Item]) -> dict[str, Any]:
    return {
        "group_by": run.group_by or None,
        "groups": len(groups_of(items)),
        "without_group": sum(item.group is None for item in items) if run.group_by else 0,
    }


def _divide(run: Run, items: list[Item]) -> tuple[list[list[Item]], dict[str, Any]]:
    labels = labels_of(items)
    parts = splits.split(labels, bundles_of(items, run.group_by), seed=run.seed)
    counts = np.zeros((len(PARTS), len(run.classes)), int)
    np.add.at(counts, (parts, labels), 1)
    if not counts.all():
        kept = f"images of one {run.group_by}" if run.group_by else "copies of an image"
        raise InputError(
            f"The class {run.classes[counts.min(axis=0).argmin()]} cannot be spread over the training, "
            f"validation and held-out parts while {kept} stay together. Label more images of it, "
            "from more groups, or leave grouping off."
        )
    description = {
        **{
            part: dict(zip(run.classes, sizes, strict=True)) for part, sizes in zip(PARTS, counts.tolist(), strict=True)
        },
        "copies": len(items) - len({item.pixel_hash for item in items}),
        **describe_groups(run, items),
    }
    return [[items[row] for row in np.flatnonzero(parts == part)] for part in range(len(PARTS))], description
