"""Stars and flags."""

from typing import Any

from django.db.models import Count, Exists, Max, OuterRef, QuerySet

from annotate.access import Visitor, visible_projects
from annotate.models import Project
from community.models import Mark
from files.errors import InputError
from jobs.database import write_transaction
from people.models import Volunteer


def set_mark(project: Project, volunteer: Volunteer, *, task_id: int, index: int, kind: str, on: bool) -> None:
    """Raises Task.DoesNotExist for a task that was not handed to this volunteer."""
    task = project.tasks.get(pk=task_id, participation__volunteer=volunteer)
    if not 0 <= index < len(task.image_ids):
        raise InputError(f"`index` takes a position from 0 to {len(task.image_ids) - 1}.")
    mark = {"project": project, "image_id": task.image_ids[index], "kind": kind}
    with write_transaction():
        if on:
            volunteer.marks.get_or_create(**mark)
        else:
            volunteer.marks.filter(**mark).delete()


def stars_of(volunteer: Volunteer, user: Visitor) -> QuerySet[Mark]:
    """Newest first, without those in projects that the person may no longer see."""
    stars = volunteer.marks.filter(kind=Mark.Kind.STAR, project__in=visible_projects(user))
    return stars.select_related("project").order_by("-pk")


def remove_stars(volunteer: Volunteer, **only: Any) -> None:
    with write_transaction():
        volunteer.marks.filter(kind=Mark.Kind.STAR, **only).delete()


def move_marks(guest: Volunteer, account: Volunteer) -> None:
    twin = account.marks.filter(image=OuterRef("image"), kind=OuterRef("kind"))
    with write_transaction():
        guest.marks.filter(Exists(twin)).delete()
        guest.marks.update(volunteer=account)


def flagged_images(project: Project, *, reviewed: bool) -> QuerySet[Any, Any]:
    """One row per image and kind of flag, the most flagged first."""
    flags = project.marks.exclude(kind=Mark.Kind.STAR).filter(reviewed=reviewed)
    rows = flags.values("image", "image__name", "kind").annotate(count=Count("pk"), newest=Max("pk"))
    return rows.order_by("-count", "-newest")


def review_flags(project: Project, *, newest: int, reviewed: bool) -> None:
    """Settle a row of `flagged_images`. Flags raised since it was read still wait for review."""
    flags = project.marks.exclude(kind=Mark.Kind.STAR)
    with write_transaction():
        if flag := flags.filter(pk=newest).first():
            flags.filter(image=flag.image_id, kind=flag.kind, pk__lte=newest).update(reviewed=reviewed)
