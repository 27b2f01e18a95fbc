"""Putting images at the front of the part of the main lane that nobody has reached.

An order is nothing but consecutive ranks, so handing out a task knows nothing of it. Started images keep their
places before it, all volunteers meet it in the same sequence, and no image ever moves behind a cursor.
"""

from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from django.db.models import Count, QuerySet

from annotate.lanes import frontier, new_ranks
from annotate.ledger import open_ledger
from annotate.models import Image, Placing, Project
from jobs.database import paced
from jobs.rows import insert_rows, select_rows, update_rows

# Entered around each transaction. A job passes `claim.writing`.
Guard = Callable[[], AbstractContextManager[Any]]
LARGEST_BATCH = 2000


def unreached(project: Project) -> QuerySet[Image]:
    """The images that an order can move."""
    return project.images.filter(available=True, rank__gt=frontier(project))


def still_unreached(project: Project, image_ids: Collection[int]) -> set[int]:
    reached = frontier(project)
    rows = select_rows(Image, ("id", "project_id", "available", "rank"), "id", image_ids)
    return {pk for pk, owner, available, rank in rows if owner == project.pk and available and rank > reached}


def put_first(project: Project, order: Iterable[tuple[int, str]], *, round: int, guard: Guard = nullcontext) -> int:
    """Replace the last order with these (image id, reason), and return how many were placed.

    Images that volunteers have reached meanwhile are passed over. The lane is sound after each transaction.
    """
    placed = end = 0
    for batch in paced(order, largest=LARGEST_BATCH):
        with guard(), open_ledger(project):
            free = still_unreached(project, [image_id for image_id, _ in batch])
            start = max(end, frontier(project)) + 1
            rows = [(*row, rank) for rank, row in enumerate((row for row in batch if row[0] in free), start)]
            end = start + len(rows) - 1
            in_the_way = {
                *project.images.filter(available=True, rank__range=(start, end)).values_list("pk", flat=True),
                *project.placings.filter(rank__range=(start, end)).values_list("pk", flat=True),
            }
            _scatter(project, in_the_way - free, beyond=end)
            Placing.objects.filter(pk__in=free).delete()
            update_rows(Image, ("rank",), [(rank, image_id) for image_id, _, rank in rows])
            columns = ("image_id", "reason", "rank", "project_id", "round")
            insert_rows(Placing, columns, [(*row, project.pk, round) for row in rows])
            placed += len(rows)
    withdraw(project, beyond=end, guard=guard)
    return placed


def withdraw(project: Project, *, beyond: int = 0, guard: Guard = nullcontext) -> None:
    """Mix the placed images that nobody has reached among the others again."""
    while True:
        with guard(), open_ledger(project):
            last_kept = max(beyond, frontier(project))
            waiting = project.placings.filter(rank__gt=last_kept).order_by("-rank")
            image_ids = list(waiting.values_list("pk", flat=True)[:LARGEST_BATCH])
            _scatter(project, image_ids, beyond=last_kept)
        if len(image_ids) < LARGEST_BATCH:
            return


def _scatter(project: Project, image_ids: Collection[int], *, beyond: int) -> None:
    update_rows(Image, ("rank",), zip(new_ranks(project, len(image_ids), beyond=beyond), image_ids, strict=True))
    Placing.objects.filter(pk__in=image_ids).delete()


def waiting(project: Project) -> QuerySet[Placing]:
    return project.placings.filter(rank__gt=frontier(project))


def served(project: Project) -> QuerySet[Placing]:
    return project.placings.filter(rank__lte=frontier(project))


def count_reasons(placings: QuerySet[Placing]) -> dict[str, int]:
    counts = dict(placings.values_list("reason").annotate(Count("rank")).order_by())
    return {reason: counts.get(reason, 0) for reason in Placing.Reason.values}
