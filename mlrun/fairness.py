"""Correcting a score for the way in which its images were picked."""

from typing import Any

import numpy as np

from aggregate.models import LabelSet
from annotate.lanes import frontier
from annotate.models import Placing
from jobs.rows import select_rows
from mlrun.core import metrics
from mlrun.loop.share import finished_part
from mlrun.models import Loop, Run
from mlrun.plan import Item, covering, labels_of

# Sets from these sources hold the images that volunteers have got to.
FOLLOW_THE_QUEUE = (LabelSet.Source.CROWD, LabelSet.Source.EXPERT)


def corrections(run: Run, label_set: LabelSet, items: list[Item], probabilities: np.ndarray) -> dict[str, Any]:
    """Give those of `weighted`, `model_chosen` and `random_share` that apply."""
    figures: dict[str, Any] = {}
    truth, limited = labels_of(items), run.per_class if label_set == run.label_set else None
    if label_set.origin.get("weighted"):
        weights = np.array([item.weight or 1 for item in items], np.float64)
        if limited:  # The limit drew once more, within each class.
            sizes = np.zeros(len(run.classes))
            for members, count in zip(label_set.members, label_set.counts, strict=True):
                sizes[covering(run.members, members) or 0] += count
            weights *= np.maximum(sizes / limited, 1)[truth]
        figures["weighted"] = metrics.weighted_score(truth, probabilities, weights, run.classes)
    loop = Loop.objects.filter(project=run.project).first()
    if loop and (chosen := _chosen_by_model(label_set, items)):
        figures |= {"model_chosen": chosen, "random_share": None}
        fair = set() if limited or _was_picked_over(label_set) else set(finished_part(loop))
        rows = [row for row, item in enumerate(items) if item.image_id in fair]
        if rows:
            figures["random_share"] = metrics.score(truth[rows], probabilities[rows], run.classes)
    return figures


def _was_picked_over(label_set: LabelSet) -> bool:
    """A draw by class or by votes, or a review of only what a model doubted, biases the random share too."""
    origin = label_set.origin
    return origin["method"] == "sample" or bool(origin.get("weighted") or origin.get("reviewed"))


def _chosen_by_model(label_set: LabelSet, items: list[Item]) -> int:
    project, image_ids = label_set.project, [item.image_id for item in items]
    if label_set.origin.get("reviewed") == "only":
        return len(items)
    if label_set.source not in FOLLOW_THE_QUEUE or _covers_project(label_set):
        return 0
    reached = frontier(project)
    placings = select_rows(Placing, ("reason", "rank"), "image_id", image_ids)
    return sum(reason in Placing.BY_MODEL and rank <= reached for reason, rank in placings)


def _covers_project(label_set: LabelSet) -> bool:
    """Once every image has had its turn, their order no longer matters."""
    return label_set.size + label_set.unlabelled >= label_set.project.images.showable().count()
