"""Imports of votes that are under way. Readers of votes ask here, and so load none of the code that writes."""

from collections.abc import Collection

from django.db.models import Q, QuerySet

from annotate.models import Project, Vote
from files.errors import ConflictError
from jobs.models import Job
from jobs.rows import select_rows
from jobs.services import recover

ROLLBACK = "annotate.importers.storing.remove_import"  # As the job of every such import names it.


def unfinished_imports(project: Project) -> QuerySet[Job]:
    """The imports that are at work or waiting, and the jobs that have yet to take one back."""
    importing = Q(rollback=ROLLBACK, state__in=Job.ACTIVE)
    taking_back = Q(handler=ROLLBACK) & ~Q(state=Job.State.DONE)
    return Job.objects.filter(importing | taking_back, scope=project.scope)


def awaiting_import(project: Project, image_ids: Collection[int]) -> set[int]:
    """Return those of the images whose tallies may lag, since they have votes from an unfinished import."""
    jobs = {job.arguments["job_id"] if not job.rollback else job.pk for job in unfinished_imports(project)}
    votes = select_rows(Vote, ("image_id", "job_id"), "image_id", image_ids) if jobs else []
    return {image for image, job_id in votes if job_id in jobs}


def require_finished_imports(project: Project) -> None:
    """Refuse to draw conclusions from votes of which only a part may be there."""
    recover()
    if job := unfinished_imports(project).first():
        raise ConflictError(
            f"Job {job.pk} ({job.title}) is unfinished, so the votes are incomplete. "
            "Wait for it; if it was interrupted, start `crowdcut serve` or repeat the import to finish it."
        )
