"""The jobs of a cross-validation: one for each fold, and one that gathers their figures."""

import time
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from jobs.running import Claim
from jobs.spreading import Part, Spread
from mlrun.core import metrics
from mlrun.core.folds import combine_curves, summarise
from mlrun.core.recipe import Classifier
from mlrun.models import Run, Scoring
from mlrun.pixels import decoded_for
from mlrun.plan import Item, check_rounds, describe_groups, fold_seed, labels_of, make_fold, read_pool
from mlrun.recipes import load_recipe
from mlrun.training import about, fit, image_size_for, library_versions, settings_of, worst_mistakes

GALLERY_IMAGES = 25


def cross_validate(claim: Claim, run_id: int) -> dict[str, Any] | Spread:
    run = Run.objects.get(pk=run_id)
    done = set(run.scorings.values_list("fold", flat=True))
    parts = [
        Part(f"Model {number + 1} of {run.models_trained}", validate_fold, {"run_id": run.pk, "number": number})
        for number in range(run.models_trained)
        if number not in done
    ]
    items, left_out = read_pool(run)
    if parts:
        check_rounds(run, items)
        return Spread("Training the models", parts, len(done))
    scorings = list(run.scorings.order_by("fold"))
    result = {**_summary(run, items, scorings), "left_out": left_out}
    # In one round, each image is predicted once.
    first_round = scorings[: run.folds]
    by_id = {item.image_id: item for item in items}
    seen = [by_id[image_id] for scoring in first_round for image_id in scoring.image_ids.tolist()]
    probabilities = np.concatenate([scoring.probabilities for scoring in first_round])
    with claim.writing():
        Run.objects.filter(pk=run.pk).update(
            result=result,
            curves=combine_curves([scoring.curves for scoring in scorings]),
            mistakes={"held_out": worst_mistakes(run, seen, probabilities)},
            galleries=_galleries(run, seen, probabilities),
        )
    return result


def validate_fold(claim: Claim, run_id: int, number: int) -> dict[str, Any]:
    run = Run.objects.get(pk=run_id)
    if run.scorings.filter(fold=number).exists():  # The last worker was lost just before it ended the job.
        return {}
    claim.report("Preparing")
    recipe, items = load_recipe(run.recipe), read_pool(run)[0]
    training, validation, held_out = make_fold(run, items, number)
    size, truth = image_size_for(recipe, items, run.image_size), labels_of(held_out)
    decoded = decoded_for((run.pk, run.created_at))
    peeks: list[float] = []

    def peek(classifier: Classifier) -> None:
        with decoded.stacked(claim, held_out, classifier) as pixels:
            peeks.append(float(np.mean(classifier.predict(pixels).argmax(axis=1) == truth)))

    settings = replace(settings_of(run), seed=fold_seed(run, number))
    fitted = fit(
        claim, recipe, training, validation, settings, image_size=size, decoded=decoded, peek=peek if run.peek else None
    )
    with decoded.stacked(claim, held_out, fitted.classifier) as pixels:
        fitted.classifier.predict(pixels[:1])  # A network's first call includes its compiling.
        started, cpu_started = time.perf_counter(), time.process_time()
        probabilities = fitted.classifier.predict(pixels)
        seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    figures = {
        **metrics.score(truth, probabilities, run.classes),
        "training_images": len(training),
        "validation_images": len(validation),
        "image_size": size,
        "epochs": len(fitted.curves),
        "chosen_epoch": fitted.chosen_epoch,
        "parameters": fitted.parameters,
        "training_seconds": fitted.seconds,
        "training_cpu_seconds": fitted.cpu_seconds,
        "prediction_seconds": seconds,
        "prediction_cpu_seconds": cpu_seconds,
        "peeked_accuracy": max(peeks, default=None),
    }
    scoring = Scoring.of(run, Scoring.Part.HELD_OUT, held_out, probabilities)
    scoring.fold, scoring.figures, scoring.curves = number, figures, list(map(asdict, fitted.curves))
    with claim.writing():
        scoring.save()
        if number == 0:
            Run.objects.filter(pk=run.pk).update(details=fitted.details)
    return {}


def _summary(run: Run, items: list[Item], scorings: list[Scoring]) -> dict[str, Any]:
    folds = [scoring.figures for scoring in scorings]
    figures = summarise(folds, run.classes)
    return {
        "run": run.pk,
        "classes": run.classes,
        "positive": run.positive or None,
        **figures,
        "images": len(items),
        # Further rounds score the same images again, so they do not narrow it.
        "interval": list(metrics.wilson_interval(figures["accuracy"] * len(items), len(items))),
        **about(run.label_set),
        "folds": folds,
        "split": {
            "folds": run.folds,
            "repeats": run.repeats,
            "stratified": run.stratified,
            **describe_groups(run, items),
        },
        "recipe": run.recipe,
        "options": run.options,
        "seed": run.seed,
        "symmetric": run.symmetric,
        **{figure: folds[0][figure] for figure in ("image_size", "epochs", "parameters")},
        "versions": library_versions(load_recipe(run.recipe)),
    }


def _galleries(run: Run, items: list[Item], probabilities: np.ndarray) -> list[list[dict[str, Any]]]:
    order, predicted = np.random.default_rng(run.seed).permutation(len(items)), probabilities.argmax(axis=1)
    return [
        [
            {
                "image_id": items[row].image_id,
                "image": items[row].name,
                "label": items[row].label,
                "probability": float(probabilities[row, position]),
            }
            for row in order[predicted[order] == position][:GALLERY_IMAGES]
        ]
        for position in range(len(run.classes))
    ]
