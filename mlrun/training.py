"""The job that trains a run's model and scores it."""

import platform
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np

from aggregate.models import LabelSet
from files import storage
from jobs.running import Claim
from mlrun.core import metrics
from mlrun.core.model_file import KERAS_SUFFIX
from mlrun.core.recipe import Classifier, Epoch, Examples, Fitted, Progress, Recipe, Settings
from mlrun.fairness import corrections
from mlrun.models import Run, Scoring
from mlrun.pixels import Decoded, Intake, predict_items
from mlrun.plan import Item, Plan, describe_groups, groups_of, labels_of, make_plan
from mlrun.recipes import import_libraries, load_recipe

MISTAKES_KEPT = 24
# Labels from these sources can be wrong in ways that a model copies, so a score on them is only agreement.
FALLIBLE_SOURCES = (LabelSet.Source.CROWD, LabelSet.Source.MODEL)


def train(claim: Claim, run_id: int) -> dict[str, Any]:
    run = Run.objects.get(pk=run_id)
    if run.result:  # The last worker was lost between saving the model and ending the job.
        return run.result
    started = time.monotonic()
    claim.report("Preparing")
    plan, recipe = make_plan(run), load_recipe(run.recipe)
    fitted = fit_run(claim, run, plan, recipe)
    return record(claim, run, plan, recipe, fitted, seconds=time.monotonic() - started)


def fit_run(claim: Claim, run: Run, plan: Plan, recipe: Recipe, shares: np.ndarray | None = None) -> Fitted:
    """Fit the run's model, and save its curves as they grow."""
    _save(claim, run, curves=[])
    return fit(
        claim,
        recipe,
        plan.training,
        plan.validation,
        settings_of(run),
        image_size=run.image_size,
        shares=shares,
        after_epoch=lambda curves: _save(claim, run, curves=list(map(asdict, curves))),
    )


def record(
    claim: Claim,
    run: Run,
    plan: Plan,
    recipe: Recipe,
    fitted: Fitted,
    *,
    seconds: float,
    decoded: Decoded | None = None,
    **extra: Any,
) -> dict[str, Any]:
    """Score a model, store it, and give the run its result. `seconds` is what the run has taken so far."""
    started = time.monotonic() - seconds
    with _saved(fitted.classifier, recipe.model_suffix) as path:
        # Scored by what will predict, since a pure boundary holds only to the last bit.
        figures, mistakes, scorings = _score(claim, run, _as_predictor(fitted.classifier, path), plan, decoded)
        model_file = _store(path)
    result = {
        "run": run.pk,
        "classes": run.classes,
        "positive": run.positive or None,
        **figures,
        "split": plan.split,
        "left_out": plan.left_out,
        "recipe": run.recipe,
        "options": run.options,
        "seed": run.seed,
        "symmetric": run.symmetric,
        "image_size": fitted.classifier.image_size,
        "epochs": len(fitted.curves),
        "chosen_epoch": fitted.chosen_epoch,
        "parameters": fitted.parameters,
        "versions": library_versions(recipe),
        "seconds": round(time.monotonic() - started, 1),
        "training_seconds": fitted.seconds,
        "training_cpu_seconds": fitted.cpu_seconds,
        **extra,
    }
    curves = list(map(asdict, fitted.curves))
    with claim.writing():
        Scoring.objects.bulk_create(scorings)
        _save(
            claim, run, result=result, mistakes=mistakes, model_file=model_file, curves=curves, details=fitted.details
        )
    return result


def _save(claim: Claim, run: Run, **fields: Any) -> None:
    with claim.writing():
        Run.objects.filter(pk=run.pk).update(**fields)


def settings_of(run: Run) -> Settings:
    return Settings(run.classes, run.symmetric, run.epochs, run.seed, run.options)


def image_size_for(recipe: Recipe, items: Sequence[Item], chosen: int | None) -> int:
    return chosen or recipe.choose_image_size(np.array([item.longer_side for item in items]))


def fit(
    claim: Claim,
    recipe: Recipe,
    training: list[Item],
    validation: list[Item],
    settings: Settings,
    *,
    image_size: int | None,
    decoded: Decoded | None = None,
    shares: np.ndarray | None = None,
    after_epoch: Callable[[list[Epoch]], None] | None = None,
    peek: Callable[[Classifier], None] | None = None,
) -> Fitted:
    """`shares` has a row for each image of `training` and then of `validation`. `peek` sees each epoch's model."""
    items, epochs_seen = training + validation, 0
    settings = replace(
        settings, options={name: option.default for name, option in recipe.options.items()} | dict(settings.options)
    )
    peeking = np.zeros(2)

    def watch(progress: Progress) -> None:
        nonlocal epochs_seen, peeking
        claim.report("Training", progress.step, progress.steps)
        if after_epoch and len(progress.curves) > epochs_seen:
            after_epoch(progress.curves)
            epochs_seen = len(progress.curves)
        if peek and progress.just_validated:
            peeking -= _clocks()
            peek(progress.just_validated)
            peeking += _clocks()

    intake = Intake(recipe, image_size_for(recipe, training, image_size))
    with (decoded or Decoded()).stacked(claim, items, intake) as pixels:
        kinds = np.array([item.label if item.kind is None else item.kind for item in items], np.int64)
        first, second = (
            Examples(pixels[rows], labels_of(items[rows]), kinds[rows], None if shares is None else shares[rows])
            for rows in (slice(len(training)), slice(len(training), None))
        )
        import_libraries(recipe)
        started = _clocks()
        fitted = recipe.fit(first, second, settings, watch)
    seconds, cpu_seconds = (_clocks() - started - peeking).tolist()
    return replace(fitted, seconds=seconds, cpu_seconds=cpu_seconds)


def _clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def _score(
    claim: Claim, run: Run, classifier: Classifier, plan: Plan, decoded: Decoded | None
) -> tuple[dict[str, Any], dict[str, Any], list[Scoring]]:
    """Give the figures, with the held-out part's at the top level, the worst mistakes, and all the predictions."""
    scorings = []

    def evaluate(part: str, label_set: LabelSet, what: str) -> tuple[dict[str, Any], np.ndarray]:
        items = getattr(plan, part)
        probabilities = predict_items(claim, classifier, items, f"Scoring on the {what}", decoded)
        scorings.append(Scoring.of(run, part, items, probabilities))
        score = metrics.score(labels_of(items), probabilities, run.classes)
        return {**score, **about(label_set), **corrections(run, label_set, items, probabilities)}, probabilities

    figures, probabilities = evaluate(Scoring.Part.HELD_OUT, run.label_set, "held-out part")
    mistakes = {"held_out": worst_mistakes(run, plan.held_out, probabilities)}
    boundary = None
    if run.select_set:
        figures["select"], probabilities = evaluate(Scoring.Part.SELECT, run.select_set, "select set")
        if run.positive:
            boundary = metrics.pure_boundary(labels_of(plan.select), probabilities)
    if run.test_set:
        figures["test"], probabilities = evaluate(Scoring.Part.TEST, run.test_set, "test set")
        mistakes["test"] = worst_mistakes(run, plan.test, probabilities)
        if run.group_by:
            # Training saw none of its groups, but the select set may have, and an image may lack one.
            shared = groups_of(plan.test) & groups_of(plan.select)
            figures["test"]["grouping"] = {**describe_groups(run, plan.test), "also_in_select": len(shared)}
        if run.positive and len(set(labels_of(plan.test))) == 2:
            figures["test"] |= metrics.purity(labels_of(plan.test), probabilities, boundary)
    return {**figures, "pure_boundary": boundary}, mistakes, scorings


def about(label_set: LabelSet) -> dict[str, Any]:
    return {
        "label_set": label_set.name,
        "measure": "agreement" if label_set.source in FALLIBLE_SOURCES else "accuracy",
        "kept_share": label_set.kept_share,
        "simulated": label_set.simulated,
    }


def worst_mistakes(run: Run, items: list[Item], probabilities: np.ndarray) -> list[dict[str, Any]]:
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
    with _saved(classifier, suffix) as path:
        return _store(path)


@contextmanager
def _saved(classifier: Classifier, suffix: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"model{suffix}")
        classifier.save(path)
        yield path


def _store(path: Path) -> str:
    key = storage.store(path, folder="models", extension=path.suffix)
    storage.flush([key])
    return key


def _as_predictor(classifier: Classifier, path: Path) -> Classifier:
    """Add to a saved model what makes it predict faster, and give what `load_predictor` then will."""
    if path.suffix != KERAS_SUFFIX:
        return classifier
    from mlrun.core import litert  # It imports Keras.

    return litert.add_copy(classifier, path)


def library_versions(recipe: Recipe) -> dict[str, str]:
    try:
        crowdcut = version("crowdcut")
    except PackageNotFoundError:
        crowdcut = "checkout"
    packages = {name: version(name) for name in ("pillow", *recipe.libraries)}
    return {"crowdcut": crowdcut, "python": platform.python_version(), **packages}
