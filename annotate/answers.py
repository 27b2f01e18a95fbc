"""Storing an answer, and taking it back."""

import math
from collections.abc import Collection, Sequence
from datetime import timedelta
from operator import attrgetter

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext_lazy

from annotate import gold
from annotate.classes import parse_labels
from annotate.core import tallies
from annotate.desk import open_desk
from annotate.handout import MAX_HELD, Handout, hand_out, hold, release
from annotate.lanes import not_voted_on
from annotate.ledger import Ledger
from annotate.models import Participation, Project, Task, Vote
from annotate.record import NewVote, stamp
from files.errors import ConflictError, InputError
from people.limits import Limit
from people.models import Volunteer

# So many seconds' worth of answers may come at once, as after a spell offline.
SAVED_UP_S = 12
# A grid takes longer to look at, and so counts as one answer for each so many images.
IMAGES_PER_ANSWER = 12
TOO_FAST = gettext_lazy("Answers are coming faster than the site takes them, so there is a short wait.")


def answer(
    project: Project,
    volunteer: Volunteer,
    *,
    task_id: int,
    labels: Sequence[str | None],
    unseen: Collection[int] = (),
    ahead: bool = False,
    limited: bool = False,
) -> Handout:
    """Store the votes, retire the images that are complete, and hand out the next task, all or nothing.

    `unseen` holds the positions of the images that did not load. Raises Task.DoesNotExist for a task that was
    not handed to this volunteer, and RateLimitedError for a `limited` one's new answer that comes too fast.
    """
    with open_desk(project, volunteer, task_id) as desk:
        ledger, participation, task, held = desk.ledger, desk.participation, desk.task, desk.held
        if task.state in (Task.State.HELD, Task.State.LAPSED):
            if limited:
                _count_answer(participation, task)
            parsed = parse_labels(project, labels, images=len(task.image_ids))
            if any(not 0 <= position < len(parsed) for position in unseen):
                raise InputError(f"`unseen` takes positions from 0 to {len(parsed) - 1}.")
            if task.state == Task.State.LAPSED:
                held = _resume(ledger, participation, task, held)
            pairs = enumerate(zip(task.image_ids, parsed, strict=True))
            _store(ledger, participation, task, dict(pair for position, pair in pairs if position not in unseen))
        handout = hand_out(desk, held, ahead=ahead, ended=task)
    handout.counted, handout.feedback = task.counted, task.feedback
    return handout


def _count_answer(participation: Participation, task: Task) -> None:
    """The count lies in a row that each answer reads and writes anyway, so it costs no query."""
    limit = Limit("answers", settings.CROWDCUT_ANSWERS_PER_SECOND * SAVED_UP_S, SAVED_UP_S, TOO_FAST)
    participation.clear_at_s = limit.after(participation.clear_at_s, math.ceil(len(task.image_ids) / IMAGES_PER_ANSWER))


def _resume(ledger: Ledger, participation: Participation, task: Task, held: list[Task]) -> list[Task]:
    """The volunteer is back from a long break, and their page still has the lapsed task and the one after it.

    Returns the tasks that they now hold.
    """
    if held:
        return _keep_apart_from(ledger, task, held, most=MAX_HELD)
    lapsed = participation.tasks.filter(state=Task.State.LAPSED, handed_at__gt=task.handed_at)
    if following := min(lapsed, key=attrgetter("handed_at"), default=None):
        voters = Vote.objects.filter(image__in=following.leased_ids).values_list("volunteer", flat=True)
        if set(task.leased_ids).isdisjoint(following.image_ids) and participation.volunteer_id not in voters:
            return [hold(ledger, following)]
    return []


def _keep_apart_from(ledger: Ledger, task: Task, held: list[Task], *, most: int) -> list[Task]:
    """Return up to `most` of the held tasks that share no image with `task`, and release the others."""
    kept = [other for other in held if set(task.leased_ids).isdisjoint(other.image_ids)][:most]
    release(ledger, [other for other in held if other not in kept])
    return kept


def _store(ledger: Ledger, participation: Participation, task: Task, seen: dict[int, int | None]) -> None:
    now = timezone.now()
    volunteer_id, image_ids, created_at = participation.volunteer_id, task.leased_ids, stamp(now)
    # A lapsed task's images may have come round again, and a guest's votes may have joined these.
    first_votes = not_voted_on(ledger, participation, image_ids)
    votes: list[NewVote] = []
    counted, was_held = Vote.Status.COUNTED.value, task.state == Task.State.HELD
    for entry in ledger.entries(image_ids):
        if entry.id not in seen:
            status = Vote.Status.UNSEEN.value
        elif entry.id not in first_votes:
            status = Vote.Status.REPEAT.value
        elif participation.excluded:
            status = Vote.Status.EXCLUDED.value
        elif ledger.needs_votes(entry):
            status, entry.tally = counted, tallies.add_vote(entry.tally, seen[entry.id])
            task.counted += 1
        else:
            status = Vote.Status.LATE.value
        if was_held:
            entry.leases -= 1
        votes.append((entry.id, volunteer_id, seen.get(entry.id), status, created_at))
    ledger.votes.add(votes, task_id=task.pk)

    # The gold of an undone task has had its feedback, so the first answer to it stands.
    if task.gold and task.replaces_id is None:
        task.feedback = gold.mark(ledger.project, task, seen)
    task.state, task.expires_at, task.answered_at = Task.State.ANSWERED, None, now
    participation.answers += 1
    participation.votes += len(seen.keys() & image_ids) + len(task.feedback)
    participation.last_answered = task.pk


def undo(project: Project, volunteer: Volunteer, *, task_id: int, ahead: bool = False) -> Handout:
    """Take back the volunteer's last answer. Its images return to them as a new task."""
    with open_desk(project, volunteer, task_id) as desk:
        ledger, participation, task, held = desk.ledger, desk.participation, desk.task, desk.held
        if task.state != Task.State.UNDONE:  # Else this is a resend.
            held = _take_back(ledger, participation, task, held)
        return hand_out(desk, held, ahead=ahead, ended=task)


def _take_back(ledger: Ledger, participation: Participation, task: Task, held: list[Task]) -> list[Task]:
    """Returns the tasks that the volunteer now holds."""
    if task.pk != participation.last_answered:
        raise ConflictError("Only your last answer can be undone.")
    if not task.leased_ids:
        raise ConflictError("This was a practice image, and you have seen its class, so your answer stands.")
    if not ledger.is_live:
        raise ConflictError("The project is not taking votes now, so your answer stands.")
    votes = Vote.objects.filter(image__in=task.leased_ids, task=task)
    votes.filter(status=Vote.Status.UNSEEN).delete()
    vote_ids = list(votes.values_list("pk", flat=True))
    ledger.votes.set_status(vote_ids, Vote.Status.UNDONE)
    participation.votes -= len(vote_ids)
    participation.answers -= 1
    participation.last_answered = None
    task.state, task.counted, task.feedback = Task.State.UNDONE, 0, []
    ledger.recount(task.leased_ids)

    kept = _keep_apart_from(ledger, task, held, most=MAX_HELD - 1)
    again = Task(project=ledger.project, participation=participation, image_ids=task.image_ids, gold=task.gold)
    again.replaces = task
    # Held tasks are shown in order of this time, and the undone one comes first.
    again.handed_at = min(other.handed_at for other in [task, *kept]) - timedelta.resolution
    return [hold(ledger, again), *kept]
