"""What a vote percentage means: the share of the images at each that trusted labels call positive."""

from typing import Any

import numpy as np
from django.db.models import Count

from aggregate.census import as_counts, ready_among
from aggregate.core.cutoffs import percent_bins
from aggregate.models import LabelSet
from aggregate.vote_arrays import Joined
from annotate.classes import positive_and_rest
from annotate.models import Image, Project
from files.errors import InputError
from mlrun.core.metrics import wilson_interval
from mlrun.plan import covering
from mlrun.training import FALLIBLE_SOURCES


def trusted_sets(project: Project) -> list[LabelSet]:
    """The likeliest to give a fair picture come first: with votes, not drawn per class, by experts, the latest."""

    def order(label_set: LabelSet) -> tuple[bool, ...]:
        has_votes = label_set.labels.filter(image__counted__gt=0).exists()
        return not has_votes, _is_drawn_per_class(label_set), label_set.source != LabelSet.Source.EXPERT

    return sorted(project.label_sets.exclude(source__in=FALLIBLE_SOURCES).order_by("-pk"), key=order)


def _is_drawn_per_class(label_set: LabelSet) -> bool:
    return label_set.origin["method"] == "sample" and not label_set.origin.get("weighted")


def expert_shares(label_set: LabelSet, *, positive: str | None = None, min_votes: int | None = None) -> dict[str, Any]:
    """Where the set has sampling weights, shares are weighted and intervals take Kish's effective sample size."""
    project = label_set.project
    if label_set.source in FALLIBLE_SOURCES:
        raise InputError(
            f"The label set {label_set.name!r} comes from {label_set.get_source_display()}, so it cannot say what "
            "the votes are worth. Choose one that experts labelled."
        )
    chosen, rest = positive_and_rest(project, positive)
    sides = [covering([chosen.members, rest.members], members) for members in label_set.members]
    for name, side, count in zip(label_set.classes, sides, label_set.counts, strict=True):
        if count and side is None:
            raise InputError(
                f"The class {name} of the label set {label_set.name!r} is neither {chosen.name} nor the rest. "
                "Choose another label set, or another positive class."
            )
    tallies, labels, weights = _read_labelled(label_set, min_votes)
    percents = percent_bins(as_counts(project, tallies), chosen.members)
    is_positive = np.array([side == 0 for side in sides])[labels]
    bins = {percent: percents == percent for percent in np.flatnonzero(np.bincount(percents)).tolist()}
    return {
        "label_set": label_set.name,
        "positive": chosen.name,
        "simulated": label_set.simulated,
        "drawn_per_class": _is_drawn_per_class(label_set),
        "points": [{"percent": percent, **_share(is_positive[rows], weights[rows])} for percent, rows in bins.items()],
    }


def _read_labelled(label_set: LabelSet, min_votes: int | None) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Give the tally, label and weight of each of the set's images that has enough votes."""
    # Naming the project would make SQLite walk its index of tallies, and look up every image and label from there.
    labelled = ready_among(Image.objects.filter(labels__label_set=label_set, counted__gt=0), min_votes)
    by_weight = labelled.values_list("labels__weight").annotate(
        tallies=Joined("tally", " "), positions=Joined("labels__label"), images=Count("*")
    )
    rows = list(by_weight.order_by("labels__weight"))
    return (
        " ".join(tallies for _, tallies, _, _ in rows).split(),
        np.fromstring(",".join(labels for _, _, labels, _ in rows), np.int64, sep=","),
        np.repeat([weight or 1.0 for weight, *_ in rows], [images for *_, images in rows]),
    )


def _share(is_positive: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
    share = float(np.average(is_positive, weights=weights))
    effective = float(weights.sum() ** 2 / (weights**2).sum())
    return {
        "images": len(weights),
        "positives": int(is_positive.sum()),
        "share": share,
        "interval": list(wilson_interval(share * effective, effective)),
    }
