"""Switching the loop on and off, and saying how it stands. The page, the API and the command come through here."""

from collections.abc import Sequence
from typing import Any

from annotate import ordering
from annotate.classes import name_of, positive_and_rest
from annotate.ledger import open_ledger
from annotate.models import Project
from annotate.projects import find_preset
from files.errors import ConflictError, InputError
from jobs.database import write_transaction
from jobs.models import Job, Queue
from jobs.services import cancel_job, create_job, recover
from mlrun.loop.labels import rule_of
from mlrun.loop.learning import discard_model
from mlrun.loop.review import pending
from mlrun.loop.rounds import TITLE, advance, latest_job, next_round_at, queue_job
from mlrun.models import Loop
from mlrun.recipes import DEFAULT_RECIPE, check_recipe
from mlrun.services import LIMITS as RUN_LIMITS
from mlrun.services import check_limits

LIMITS = {
    "random_percent": ("The random share, in per cent,", 5, 95),
    "image_size": RUN_LIMITS["image_size"],
    "epochs": RUN_LIMITS["epochs"],
}
# A change to one of these calls for a new model.
MODEL_SETTINGS = ("cutoffs", "positive", "recipe", "image_size", "epochs")


def loop_of(project: Project) -> Loop:
    """The project's loop or, unsaved, the one that it would get: by its preset's cut-offs if it has two classes."""
    loop = Loop.objects.filter(project=project).first() or Loop(project_id=project.pk, recipe=DEFAULT_RECIPE)
    if loop.pk is None and project.preset and len(project.classes) == 2:
        loop.cutoffs, loop.positive = list(find_preset(project.preset).cutoffs), [0]
    return loop


def switch_on(project: Project, **settings: Any) -> Loop:
    """Switch the loop on, or change it. Settings that are not given stay.

    They are those of LIMITS, `recipe`, `cutoffs` (None for the majority) and, with cut-offs, `positive`.
    """
    with write_transaction():
        _stop_job(project)
        with open_ledger(project):
            loop = loop_of(project)
            before, recipe = [getattr(loop, name) for name in MODEL_SETTINGS], loop.recipe
            rule = loop.cutoffs, loop.positive
            _set_rule(loop, settings.pop("cutoffs", loop.cutoffs), settings.pop("positive", None))
            if rule != (loop.cutoffs, loop.positive):  # The crowd's labels are others now.
                project.reviews.filter(decided_at=None).delete()
            for name, value in settings.items():
                setattr(loop, name, value)
            check_recipe(loop.recipe)
            check_limits(loop, LIMITS)
            loop.retrain |= before != [getattr(loop, name) for name in MODEL_SETTINGS]
            unreadable = loop.model_file if loop.recipe != recipe else ""
            loop.on, loop.retired, loop.model_file = True, None, "" if unreadable else loop.model_file
            loop.save()
        queue_job(project)
    discard_model(unreadable)
    return loop


def _set_rule(loop: Loop, cutoffs: Sequence[int] | None, positive: str | None) -> None:
    if cutoffs is None:
        if positive:
            raise InputError("A positive class goes with cut-offs. The majority takes all the project's classes.")
        loop.cutoffs = loop.positive = None
        return
    if positive or loop.positive is None:
        loop.positive = list(positive_and_rest(loop.project, positive)[0].members)
    loop.cutoffs = list(cutoffs)
    rule_of(loop)


def switch_off(project: Project) -> None:
    """The queue returns to random order. Started images keep their places, and the rounds and reviews stay."""
    with write_transaction():
        _stop_job(project)
        Loop.objects.filter(project=project).update(on=False)
    ordering.withdraw(project)
    with write_transaction():
        Loop.objects.filter(project=project, on=False).update(placed=0)


def _stop_job(project: Project) -> None:
    """A stopped job is also removed: it is no failure to show, or to pause after."""
    if job := latest_job(project):
        cancel_job(job)
        job.delete()


def start_round(project: Project, *, background: bool = True) -> Job:
    """Train now, whether or not the labels have grown. Without `background` the caller must run the job."""
    recover()
    with write_transaction():
        job = latest_job(project)
        if job and job.state == Job.State.RUNNING:
            raise ConflictError(f"The model is being updated already, by job {job.pk}. Wait for it to end.")
        if not Loop.objects.filter(project=project, on=True).update(retrain=True):
            raise ConflictError(
                f"The model in the loop is off. Switch it on first: `crowdcut model_loop {project.slug} on`."
            )
        _stop_job(project)
        if background:
            return queue_job(project)
        arguments = {"project_id": project.pk}
        return create_job(advance, arguments, title=TITLE, scope=project.scope, queue=Queue.TRAINING, background=False)


def status_of(project: Project) -> dict[str, Any]:
    loop = loop_of(project)
    columns = ("number", "created_at", "retired", "votes", "learnt", "score")
    rounds = [
        {**row, "created_at": row["created_at"].isoformat()}
        for row in project.rounds.order_by("-number").values(*columns)
    ]
    scheduled = loop.on and rounds and not loop.waiting_for and project.images.filter(available=True).exists()
    return {
        **{name: getattr(loop, name) for name in ("on", "cutoffs", "recipe", *LIMITS)},
        "positive": loop.positive and name_of(project, loop.positive),
        "simulated": project.simulated,
        "waiting_for": loop.waiting_for if loop.on else "",
        "next_round_at": next_round_at(rounds[0]["retired"]) if scheduled else None,
        "prevalence": loop.prevalence,
        "score": rounds[0]["score"] if rounds else None,
        "served": ordering.count_reasons(ordering.served(project)),
        "queued": ordering.count_reasons(ordering.waiting(project)),
        "to_review": pending(project).count(),
        "rounds": rounds,
    }
