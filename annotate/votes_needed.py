"""Changing how many votes an image needs. Raising it reopens images, and lowering it retires them."""

from typing import Any

from django.db.models import Count, F, Q

from annotate.core import tallies
from annotate.ledger import open_ledger
from annotate.models import Project
from annotate.projects import check_project
from jobs.database import paced, stream_rows
from jobs.models import Job
from jobs.running import Claim
from jobs.services import create_job


def effect_of(project: Project, votes_needed: int) -> dict[str, int]:
    """Say how many images would reopen and retire. Late votes may keep a few of the first retired."""
    if votes_needed > project.votes_needed:
        by_tally = project.images.filter(retired=True).values_list("tally").annotate(Count("pk")).order_by()
        return {"reopen": sum(images for tally, images in by_tally if tallies.total(tally) < votes_needed), "retire": 0}
    return {"reopen": 0, "retire": project.images.filter(retired=False, counted__gte=votes_needed).count()}


def change_votes_needed(project: Project, votes_needed: int, *, background: bool = True) -> Job:
    """The number holds at once for every answer. The job brings the images that are at rest into line."""
    project.votes_needed = votes_needed
    check_project(project)
    with open_ledger(project):
        project.save(update_fields=["votes_needed"])
        title = f"Recount for {votes_needed} votes an image"
        return create_job(
            recount_project, {"project_id": project.pk}, title=title, scope=project.scope, background=background
        )


def recount_project(claim: Claim, *, project_id: int) -> dict[str, Any]:
    project = Project.objects.get(pk=project_id)
    needed = project.votes_needed
    full, has_room = Q(counted__gte=needed), Q(counted__lt=needed - F("leases"))
    waiting = Q(available=False, withheld="") & ~Q(file="")
    stale = project.images.filter(
        (Q(retired=False) & full) | (Q(retired=True) & ~full) | (Q(available=True) & ~has_room) | (waiting & has_room)
    )
    recounted = 0
    for rows in paced(claim.track(stream_rows(stale, "name", "pk"), "Recounting images", stale.count(), every=1000)):
        with claim.writing(), open_ledger(project) as ledger:
            ledger.recount([image_id for _, image_id in rows])
        recounted += len(rows)
    return {"recounted": recounted}
