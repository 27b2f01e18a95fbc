"""What the home page and a project's page show of its images: progress and a few pictures."""

from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

from django.core.cache import cache
from django.utils import timezone

from annotate.models import Project
from annotate.progress import Progress, progress_of
from community.background import queue_refresh
from community.models import StoredSummary
from jobs.database import write_transaction
from jobs.running import Claim

COVER_PICTURES = 8
CACHE_S = 5
# Up to this many images, counting them takes a few milliseconds.
SMALL_PROJECT_IMAGES = 10_000
RECOUNT_AFTER = timedelta(seconds=30)


@dataclass(frozen=True)
class Summary:
    progress: Progress
    cover: list[int]  # Image ids.


def summary_of(project: Project) -> Summary:
    key = f"summary:{project.pk}"
    summary = cache.get(key)
    if summary is None:
        large = project.images.values("pk")[SMALL_PROJECT_IMAGES:].exists()
        summary = _stored(project) if large else _count(project)
        if summary.progress.open:  # Images that were just imported should be on offer at once.
            cache.set(key, summary, CACHE_S)
    return summary


def recount_job(claim: Claim) -> dict[str, Any]:
    stale = list(StoredSummary.objects.filter(counted_at__lt=timezone.now() - RECOUNT_AFTER))
    for row in stale:
        summary = _count(row.project)
        with claim.writing():
            _store(row.project, summary)
    return {"projects": len(stale)}


def _stored(project: Project) -> Summary:
    row = StoredSummary.objects.filter(project=project).first()
    if row is None:
        summary = _count(project)
        with write_transaction():
            _store(project, summary)
        return summary
    if timezone.now() - row.counted_at > RECOUNT_AFTER:
        queue_refresh(recount_job, title="Count the progress of large projects")
    return Summary(Progress(**row.progress), row.cover)


def _store(project: Project, summary: Summary) -> None:
    StoredSummary.objects.update_or_create(project=project, defaults={**asdict(summary), "counted_at": timezone.now()})


def _count(project: Project) -> Summary:
    # The end of the queue is a random sample that stays the same until the project is nearly done. It has no gold.
    cover = list(project.images.filter(available=True).order_by("-rank").values_list("pk", flat=True)[:COVER_PICTURES])
    if len(cover) < COVER_PICTURES:
        others = project.images.filter(withheld="").exclude(file="").order_by("-rank")
        cover = list(others.values_list("pk", flat=True)[:COVER_PICTURES])
    return Summary(progress_of(project), cover)
