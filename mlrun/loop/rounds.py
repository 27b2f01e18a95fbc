"""The loop's one job, and when it is due."""

from datetime import timedelta
from typing import Any

from django.core.files.storage import default_storage
from django.db.models import Q

from annotate import ordering
from annotate.importers.unfinished import require_finished_imports
from annotate.lanes import frontier
from annotate.models import Project, ProjectQueue
from files.errors import InputError
from jobs.models import Job, Queue
from jobs.periodic import queue_once
from jobs.running import Claim
from jobs.services import is_resting, jobs_of
from mlrun.core.recipe import Classifier
from mlrun.loop.arranging import arrange
from mlrun.loop.labels import categories_of, read_labels
from mlrun.loop.learning import FOLDS, shortfall, train_round
from mlrun.models import Loop, Round
from mlrun.predicting import load_model

TITLE = "Update the model in the loop"
# A round is due when the retired images have grown by this share, and by this many.
GROWTH, LEAST_GROWTH = 0.25, 50
# More images are scored when less than this share of the last order is left.
RUNNING_LOW = 0.25
PAUSE_AFTER_FAILURE = timedelta(minutes=30)


def advance(claim: Claim, project_id: int) -> dict[str, Any]:
    """The job: train if that is due, and order the queue. It works out what is missing, so it can start again."""
    loop = Loop.objects.select_related("project").get(project=project_id)
    project = loop.project
    if not loop.on:
        ordering.withdraw(project, guard=claim.writing)
        with claim.writing():
            Loop.objects.filter(pk=loop.pk).update(placed=0)
        return {"round": None, "trained": False, "placed": 0, "waiting_for": ""}
    require_finished_imports(project)
    claim.report("Reading labels")
    totals, last = ProjectQueue.objects.get(project=project), latest_round(project)
    number = last.number if last else 0
    labels = read_labels(loop, seed=number)
    usable = _has_model(loop, last) and default_storage.exists(loop.model_file)
    due = not usable or loop.retrain or _round_is_due(loop, totals)
    waiting_for = shortfall(labels) if due else ""
    classifier: Classifier | None
    if trained := due and not waiting_for:
        number += 1
        classifier = train_round(claim, loop, labels, number=number, totals=totals)
    else:
        classifier = load_model(loop.recipe, loop.model_file) if usable else None
    with claim.writing():
        # If the job stops among its next writes, these say that there is an order to finish or to withdraw.
        Loop.objects.filter(pk=loop.pk).update(retired=None, placed=max(loop.placed, 1))
    placed = arrange(claim, loop, labels, classifier, number=number)
    with claim.writing():
        Loop.objects.filter(pk=loop.pk).update(
            retired=totals.retired, waiting_for=waiting_for, prevalence=labels.prevalence(), placed=placed
        )
    return {"round": number or None, "trained": trained, "placed": placed, "waiting_for": waiting_for}


def latest_round(project: Project) -> Round | None:
    return project.rounds.order_by("-number").first()


def _has_model(loop: Loop, last: Round | None) -> bool:
    """A model is of no use once the classes are other ones."""
    members = [list(category.members) for category in categories_of(loop)]
    return bool(loop.model_file and last and last.members == members)


def next_round_at(retired: int) -> int:
    return retired + max(LEAST_GROWTH, int(GROWTH * retired))


def _has_moved(since: int, totals: ProjectQueue) -> bool:
    """Fewer count too: raising the number of votes reopens images. So do a project's last few."""
    change = abs(totals.retired - since)
    return since + change >= next_round_at(since) or (change > 0 and not totals.open)


def _round_is_due(loop: Loop, totals: ProjectQueue) -> bool:
    recent = list(loop.project.rounds.order_by("-number").values_list("retired", flat=True)[:FOLDS])
    # A finished project gets a round for each fold, so that every label has been checked.
    unchecked = not totals.open and recent.count(totals.retired) < FOLDS
    return not recent or _has_moved(recent[0], totals) or unchecked


def is_due(loop: Loop) -> bool:
    project = loop.project
    if not loop.on:
        return loop.placed > 0
    if loop.retired is None:
        return True
    totals = ProjectQueue.objects.get(project=project)
    if _has_moved(loop.retired, totals) if loop.waiting_for else (loop.retrain or _round_is_due(loop, totals)):
        return True
    end = project.placings.order_by("-rank").values_list("rank", flat=True).first() or 0
    reached = frontier(project)
    unplaced = project.images.filter(available=True, rank__gt=max(end, reached))
    return end - reached <= RUNNING_LOW * loop.placed and unplaced.exists()


def latest_job(project: Project) -> Job | None:
    return jobs_of(advance, project.scope).first()


def queue_job(project: Project) -> Job:
    return queue_once(advance, {"project_id": project.pk}, title=TITLE, scope=project.scope, queue=Queue.TRAINING)


def find_work() -> None:
    """Called every so often by the workers."""
    loops = Loop.objects.filter(Q(on=True) | Q(placed__gt=0)).select_related("project")
    for loop in loops.exclude(project__status__in=(Project.Status.ARCHIVED, Project.Status.DELETING)):
        job = latest_job(loop.project)
        if job and (job.is_active or is_resting(job, PAUSE_AFTER_FAILURE)):
            continue
        try:
            require_finished_imports(loop.project)
        except InputError:
            continue
        if is_due(loop):
            queue_job(loop.project)
