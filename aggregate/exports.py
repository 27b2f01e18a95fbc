"""Labels as tables, in order of the images' names."""

from collections.abc import Iterator
from typing import Any

from aggregate.cutoffs import Rule, require_fair_labels
from aggregate.models import LabelSet
from annotate.exports import between_imports
from files.output import Rows, batched
from jobs.rows import select_rows, stream_rows

COLUMNS: dict[str, type] = {"image": str, "label": str, "confidence": float}


def labelled_images(label_set: LabelSet, *columns: str) -> Iterator[tuple[Any, ...]]:
    """Yield (the image's name, its class, confidence, weight, *the image's `columns`), in order of name."""
    # Walking the project's index of names needs no sorting, however large the set is.
    for batch in batched(stream_rows(label_set.project.images.all(), "name", "pk", *columns), 5000):
        wanted = ("image_id", "label", "confidence", "weight")
        found = select_rows(
            label_set.labels.model, wanted, "image_id", [row[1] for row in batch], label_set_id=label_set.pk
        )
        labels = {image: (label_set.classes[label], *figures) for image, label, *figures in found}
        yield from ((name, *labels[image], *more) for name, image, *more in batch if image in labels)


def label_columns(label_set: LabelSet) -> dict[str, type]:
    return {**COLUMNS, "weight": float} if label_set.origin.get("weighted") else COLUMNS


def label_rows(label_set: LabelSet) -> Rows:
    columns = label_columns(label_set)
    return Rows(columns, (row[: len(columns)] for row in labelled_images(label_set)))


def rule_rows(rule: Rule) -> Rows:
    """The labels that the rule gives now."""
    require_fair_labels(rule)
    names = [category.name for category in rule.minimums]
    rows = ((image, names[label], share) for image, label, share in rule.label_images("name"))
    return Rows(COLUMNS, between_imports(rule.project, rows))
