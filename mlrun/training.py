"""The job that trains a run's model and scores it."""

import platform
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np

from aggregate.models import LabelSet
from files import storage
from jobs.running import Claim
from mlrun.core import metrics
from mlrun.core.recipe import Classifier, Epoch, Examples, Fitted, Progress, Recipe, Settings
from mlrun.fairness import corrections
from mlrun.models import Run
from mlrun.pixels import on_disk, predict_items, read_inputs
from mlrun.plan import Item, Plan, labels_of, make_plan
from mlrun.recipes import load_recipe

MISTAKES_KEPT = 24
# Labels from these sources can be wrong in ways that a model copies, so a score on them is only agreement.
FALLIBLE_SOURCES = (LabelSet.Source.CROWD, LabelSet.Source.MODEL)


def train(claim: Claim, run_id: int) -> dict[str, Any]:
    run = Run.objects.get(pk=run_id)
    if run.result:  # The last worker was lost between saving the model and ending the job.
        return run.result
    started = time.monotonic()
    _save(claim, run, curves=[])
    claim.report("Preparing")
    plan = make_plan(run)
    recipe = load_recipe(run.recipe)
    fitted = fit(
        claim,
        recipe,
        plan.training,
        plan.validation,
        Settings(run.classes, run.symmetric, run.epochs, run.seed),
        image_size=run.image_size,
        after_epoch=lambda curves: _save(claim, run, curves=list(map(asdict, curves))),
    )
    figures, mistakes = _score(claim, run, fitted.classifier, plan)
    result = {
        "run": run.pk,
        "classes": run.classes,
        "positive": run.positive or None,
        **figures,
        "split": plan.split,
        "left_out": plan.left_out,
        "recipe": run.recipe,
        "seed": run.seed,
        "symmetric": run.symmetric,
        "image_size": fitted.classifier.image_size,
        "epochs": len(fitted.curves),
        "chosen_epoch": fitted.chosen_epoch,
        "parameters": fitted.parameters,
        "versions": {**_own_versions(), **recipe.library_versions()},
        "seconds": round(time.monotonic() - started, 1),
    }
    model_file = store_model(fitted.classifier, recipe.model_suffix)
    curves = list(map(asdict, fitted.curves))
    _save(claim, run, result=result, mistakes=mistakes, model_file=model_file, curves=curves)
    return result


def _save(claim: Claim, run: Run, **fields: Any) -> None:
    with claim.writing():
        Run.objects.filter(pk=run.pk).update(**fields)


def fit(
    claim: Claim,
    recipe: Recipe,
    training: list[Item],
    validation: list[Item],
    settings: Settings,
    *,
    image_size: int | None,
    after_epoch: Callable[[list[Epoch]], None] | None = None,
) -> Fitted:
    size = image_size or recipe.choose_image_size(np.array([item.longer_side for item in training]))
    epochs_seen = 0

    def watch(progress: Progress) -> None:
        nonlocal epochs_seen
        claim.report("Training", progress.step, progress.steps)
        if after_epoch and len(progress.curves) > epochs_seen:
            after_epoch(progress.curves)
            epochs_seen = len(progress.curves)

    with on_disk(read_inputs(claim, training + validation, size, "Reading images"), size) as pixels:
        first, second = pixels[: len(training)], pixels[len(training) :]
        return recipe.fit(
            Examples(first, labels_of(training)), Examples(second, labels_of(validation)), settings, watch
        )


def _score(claim: Claim, run: Run, classifier: Classifier, plan: Plan) -> tuple[dict[str, Any], dict[str, Any]]:
    """Give the figures, with the held-out part's at the top level, and the worst mistakes."""

    def evaluate(items: list[Item], label_set: LabelSet, what: str) -> tuple[dict[str, Any], np.ndarray]:
        probabilities = predict_items(claim, classifier, items, f"Scoring on the {what}")
        score = metrics.score(labels_of(items), probabilities, run.classes)
        return {**score, **_about(label_set), **corrections(run, label_set, items, probabilities)}, probabilities

    figures, probabilities = evaluate(plan.held_out, run.label_set, "held-out part")
    mistakes = {"held_out": _mistakes(run, plan.held_out, probabilities)}
    boundary = None
    if run.select_set:
        figures["select"], probabilities = evaluate(plan.select, run.select_set, "select set")
        if run.positive:
            boundary = metrics.pure_boundary(labels_of(plan.select), probabilities)
    if run.test_set:
        figures["test"], probabilities = evaluate(plan.test, run.test_set, "test set")
        mistakes["test"] = _mistakes(run, plan.test, probabilities)
        if run.positive and len(set(labels_of(plan.test))) == 2:
            figures["test"] |= metrics.purity(labels_of(plan.test), probabilities, boundary)
    return {**figures, "pure_boundary": boundary}, mistakes


def _about(label_set: LabelSet) -> dict[str, Any]:
    return {
        "label_set": label_set.name,
        "measure": "agreement" if label_set.source in FALLIBLE_SOURCES else "accuracy",
        "kept_share": label_set.kept_share,
        "simulated": label_set.simulated,
    }


def _mistakes(run: Run, items: list[Item], probabilities: np.ndarray) -> list[dict[str, Any]]:
    return [
        {
            "image_id": items[row].image_id,
            "image": items[row].name,
            "label": run.classes[items[row].label],
            "predicted": run.classes[probabilities[row].argmax()],
            "probability": float(probabilities[row].max()),
        }
        for row in metrics.worst_mistakes(labels_of(items), probabilities, MISTAKES_KEPT)
    ]


def store_model(classifier: Classifier, suffix: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"model{suffix}")
        classifier.save(path)
        key = storage.store(path, folder="models", extension=suffix)
    storage.flush()
    return key


def _own_versions() -> dict[str, str]:
    try:
        crowdcut = version("crowdcut")
    except PackageNotFoundError:
        crowdcut = "checkout"
    return {"crowdcut": crowdcut, "python": platform.python_version(), "pillow": version("pillow")}
