"""Handing out tasks, and the leases that keep a crowd from piling onto the same images."""

import math
import random
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from operator import attrgetter
from typing import Any

from django.utils import timezone

from annotate import gold
from annotate.bursts import join_burst
from annotate.desk import Desk, open_desk
from annotate.lanes import any_open_to, take_images
from annotate.ledger import Ledger
from annotate.models import Participation, Project, Task
from annotate.task_rows import save_tasks
from jobs.rows import fetch, update_rows
from people.models import Volunteer

LEASE = timedelta(minutes=10)
MAX_HELD = 2
LONGEST_WAIT_S = 10
TASKS_TRIED_FIRST = 10  # When looking for a lease that is worth waiting for.
# What changes in a participation as its volunteer works.
MOVING = ("rank_cursor", "turn_cursor", "gold_cursor", "answers", "votes", "last_answered", "clear_at_s")


@dataclass
class Handout:
    """What a volunteer has to do now, and what their last answer came to."""

    tasks: list[Task]  # The current one first.
    votes: int
    retry_after_s: int | None
    closed: bool  # The project is not live.
    counted: int = 0
    feedback: list[dict[str, Any]] = field(default_factory=list)


def next_tasks(project: Project, volunteer: Volunteer, *, ahead: bool = False, network: str = "") -> Handout:
    """A volunteer who comes with a `network` and is new to the project joins that network's burst."""
    with open_desk(project, volunteer) as desk:
        if network and desk.participation.burst_id is None and not desk.participation.answers:
            join_burst(desk.participation, network)
        return hand_out(desk, desk.held, ahead=ahead)


def hand_out(desk: Desk, held: list[Task], *, ahead: bool, ended: Task | None = None) -> Handout:
    """Renew the tasks that are `held`, and add to them if they are too few.

    It saves them, the desk, and the task that has just `ended` in an answer or an undo.
    """
    ledger, participation = desk.ledger, desk.participation
    tasks, wanted = list(held), MAX_HELD if ahead else 1
    if ledger.is_live:
        for task in tasks:
            task.expires_at = timezone.now() + LEASE
        if len(tasks) < wanted:
            release(ledger, desk.overdue_of_others())
        while len(tasks) < wanted and (new := _new_task(ledger, participation, tasks)):
            tasks.append(new)
    update_rows(Participation, MOVING, [attrgetter(*MOVING, "pk")(participation)])
    ledger.save()
    save_tasks([ended, *tasks] if ended else tasks)  # Last, so that one round trip takes all the writes.
    if not ledger.is_live:
        return Handout([], participation.votes, None, closed=True)
    wait_s = None if tasks else _wait_for_leases(participation)
    return Handout(tasks[:wanted], participation.votes, wait_s, closed=False)


def hold(ledger: Ledger, task: Task) -> Task:
    """Lease the images of a new or lapsed task. `hand_out` stores it."""
    task.state, task.expires_at = Task.State.HELD, timezone.now() + LEASE
    for entry in ledger.entries(task.leased_ids):
        entry.leases += 1
    return task


def release(ledger: Ledger, tasks: Iterable[Task]) -> None:
    """Give the images of held tasks back to everyone, their holders included."""
    lapsing = list(tasks)
    for entry in ledger.entries([image_id for task in lapsing for image_id in task.leased_ids]):
        entry.leases -= 1
        entry.offer_again = True
    for task in lapsing:
        task.state, task.expires_at = Task.State.LAPSED, None
    save_tasks(lapsing)


def _new_task(ledger: Ledger, participation: Participation, held: list[Task]) -> Task | None:
    ledger.save_images()  # The lanes are read from the database.
    size = ledger.project.task_size
    gold_count = gold.count_for_task(participation, size=size, gold_images=ledger.gold_images)
    busy = [image_id for task in held for image_id in task.image_ids]
    cursors = participation.rank_cursor, participation.turn_cursor
    image_ids = take_images(ledger, participation, max(size - gold_count, 1), held=busy)
    if not image_ids:
        return None
    if gold_count == size:
        # The one image taken only showed that there is work left, so that gold is worth the volunteer's time.
        image_ids = []
        participation.rank_cursor, participation.turn_cursor = cursors
    right_classes = gold.take(participation, gold_count, gold_images=ledger.gold_images)
    image_ids += right_classes
    random.shuffle(image_ids)
    task = Task(
        project_id=participation.project_id,
        participation_id=participation.pk,
        image_ids=image_ids,
        gold=[[image_ids.index(image_id), classes] for image_id, classes in right_classes.items()],
        handed_at=timezone.now(),
    )
    return hold(ledger, task)


def _wait_for_leases(participation: Participation) -> int | None:
    """Say when to ask again, if an image that the volunteer could vote on is only waiting for others."""
    held = "project_id = %s AND expires_at IS NOT NULL ORDER BY expires_at"
    # Near a project's end the whole crowd asks this, and for nearly all of them the first few tasks settle it.
    for limit in (f" LIMIT {TASKS_TRIED_FIRST}", ""):
        others = fetch(Task, held + limit, participation.project_id)
        if any_open_to(participation, {image_id for task in others for image_id in task.leased_ids}):
            first_expiry = min(task.expires_at for task in others if task.expires_at)
            return max(1, min(math.ceil((first_expiry - timezone.now()).total_seconds()), LONGEST_WAIT_S))
        if len(others) < TASKS_TRIED_FIRST:
            break
    return None
