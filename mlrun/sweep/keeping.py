"""The runs that come of a sweep: its best models as they are, and a model of vote fractions at full size."""

import time
from copy import copy
from typing import Any

from jobs.running import Claim
from mlrun.core.recipe import Epoch, Fitted
from mlrun.models import Run
from mlrun.pixels import Decoded, predict_items
from mlrun.plan import PARTS, Plan, describe_groups, labels_of, make_plan, read_pool, read_reserved
from mlrun.predicting import load_model
from mlrun.recipes import load_recipe
from mlrun.sweep.models import Sweep, Trial
from mlrun.sweep.tallies import frozen_shares, label_set_at
from mlrun.sweep.trials import adopt_boundary, both_shares, decoded_of, items_of, parts_of, run_for
from mlrun.training import fit_run, record


def keep_as_run(claim: Claim, trial_id: int) -> dict[str, Any]:
    """Make a run of the very model that was chosen. Only now is anything scored on the test set."""
    trial = Trial.objects.get(pk=trial_id)
    if trial.run and trial.run.result:  # The last worker was lost just before it ended the job.
        return trial.run.result
    sweep = trial.sweep
    claim.report("Freezing its label set")
    run = trial.run or run_for(sweep, label_set_at(sweep, trial.x, trial.y))
    with claim.writing():
        run.job = claim.job
        run.save()
        Trial.objects.filter(pk=trial.pk).update(run=run)
    curves = [Epoch(**epoch) for epoch in trial.fitted["curves"]]
    fitted = Fitted(load_model(run.recipe, trial.model_file), **trial.fitted | {"curves": curves})
    extra = {
        "sweep": sweep.pk,
        **({"vote_boundary": (trial.figures or {})["vote_boundary"]} if trial.fractions else {}),
    }
    plan, recipe = _plan(run, trial), load_recipe(run.recipe)
    return record(claim, run, plan, recipe, fitted, seconds=fitted.seconds, decoded=decoded_of(sweep), **extra)


def _plan(run: Run, trial: Trial) -> Plan:
    select, test = read_reserved(run)
    unlimited = copy(run)
    unlimited.per_class = None
    pool, left_out = read_pool(unlimited, reserved=select + test)
    parts = parts_of(trial.drawn)
    drawn = set(trial.drawn["image_id"].ravel().tolist())
    split = {
        **{name: dict.fromkeys(run.classes, part.shape[1]) for name, part in zip(PARTS, parts, strict=True)},
        "copies": 0,
        **describe_groups(run, [item for item in pool if item.image_id in drawn]),
    }
    training, validation, held_out = map(items_of, parts)
    left_out["over_per_class"] = len(pool) - len(drawn)
    return Plan(training, validation, held_out, select, test, left_out, split)


def train_on_fractions(claim: Claim, run_id: int) -> dict[str, Any]:
    """Like `mlrun.training.train`, for a label set of a sweep, whose frozen tallies give the shares."""
    run = Run.objects.get(pk=run_id)
    if run.result:
        return run.result
    started = time.monotonic()
    claim.report("Preparing")
    sweep = Sweep.objects.get(pk=run.label_set.origin["sweep"])
    plan, recipe, decoded = make_plan(run), load_recipe(run.recipe), Decoded()
    shares = both_shares(frozen_shares(sweep, plan.training + plan.validation))
    fitted = fit_run(claim, run, plan, recipe, shares)
    chances = predict_items(claim, fitted.classifier, plan.select, "Choosing the boundary", decoded)[:, 0]
    extra = {"sweep": sweep.pk, "vote_boundary": adopt_boundary(fitted.classifier, labels_of(plan.select), chances)}
    return record(claim, run, plan, recipe, fitted, seconds=time.monotonic() - started, decoded=decoded, **extra)
