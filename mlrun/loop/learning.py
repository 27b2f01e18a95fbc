"""A round: training the loop's model, scoring it, and finding the labels that it doubts."""

from collections import Counter
from typing import Any

import numpy as np
from django.core.files.storage import default_storage

from annotate.models import ProjectQueue
from jobs.running import Claim
from mlrun.core import metrics
from mlrun.core.recipe import Classifier, Settings
from mlrun.loop.labels import Labels
from mlrun.loop.review import record_doubts
from mlrun.models import Loop, Round, Run
from mlrun.pixels import predict_items
from mlrun.plan import Item, labels_of
from mlrun.recipes import load_recipe
from mlrun.training import fit, store_model

LEAST_PER_CLASS = 10
FOLDS = 5
ROUNDS_KEPT = 100


def shortfall(labels: Labels) -> str:
    """Say why a model cannot be trained yet, if so."""
    counts = zip(labels.classes, labels.count(labels.learning), strict=True)
    short = ", ".join(f"{name} has {count}" for name, count in counts if count < LEAST_PER_CLASS)
    return short and f"Each class needs {LEAST_PER_CLASS} labelled images outside the random share, but {short}."


def split_off_fold(items: list[Item], number: int) -> tuple[list[Item], list[Item]]:
    """Give the training images and the round's fold. The folds take turns, and copies stay together."""
    folds: dict[str, int] = {}
    dealt: Counter[int] = Counter()
    for item in sorted(items, key=lambda item: item.pixel_hash):
        if item.pixel_hash not in folds:
            folds[item.pixel_hash] = dealt[item.label] % FOLDS
            dealt[item.label] += 1
    fold = number % FOLDS
    return (
        [item for item in items if folds[item.pixel_hash] != fold],
        [item for item in items if folds[item.pixel_hash] == fold],
    )


def train_round(claim: Claim, loop: Loop, labels: Labels, *, number: int, totals: ProjectQueue) -> Classifier:
    """The round, its model and its doubts appear together or not at all."""
    project, recipe = loop.project, load_recipe(loop.recipe)
    training, fold = split_off_fold(labels.learning, number)
    settings = Settings(labels.classes, project.symmetric, loop.epochs, number)
    classifier = fit(claim, recipe, training, fold, settings, image_size=loop.image_size).classifier
    unseen = labels.sample + fold
    probabilities = predict_items(claim, classifier, unseen, "Checking labels")
    score = _score(labels, probabilities[: len(labels.sample)])
    earlier, loop.model_file = loop.model_file, store_model(classifier, recipe.model_suffix)
    try:
        with claim.writing():
            loop.retrain = False
            loop.save(update_fields=["model_file", "retrain"])
            Round.objects.create(
                project=project,
                number=number,
                retired=totals.retired,
                votes=totals.votes,
                members=[category.members for category in labels.categories],
                learnt=dict(zip(labels.classes, labels.count(labels.learning), strict=True)),
                score=score,
            )
            project.rounds.filter(number__lte=number - ROUNDS_KEPT).delete()
            record_doubts(project, labels.categories, unseen, probabilities, round=number)
    finally:
        # Only the one that the loop's row does not name goes: the new one, if the job was cancelled just now.
        discard_model(earlier)
        discard_model(loop.model_file)
    return classifier


def _score(labels: Labels, probabilities: np.ndarray) -> dict[str, Any] | None:
    if not labels.sample:
        return None
    score = metrics.score(labels_of(labels.sample), probabilities, labels.classes)
    kept_share = len(labels.sample) / labels.sample_size
    return {**score, "balanced": metrics.balanced_accuracy(score), "kept_share": kept_share, "measure": "agreement"}


def discard_model(file: str) -> None:
    """Files are stored by content, so another model may have the same one."""
    if file and not any(table.objects.filter(model_file=file).exists() for table in (Loop, Run)):
        default_storage.delete(file)
