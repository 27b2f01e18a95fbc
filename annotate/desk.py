"""What a volunteer's request starts from. It is read in the round trip that takes the project's lock."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter

from django.db import connection
from django.utils import timezone

from annotate.ledger import Ledger, lock_queue
from annotate.models import Participation, Project, Task
from annotate.record import stamp
from jobs.database import write_transaction
from jobs.rows import fetch, fetch_later
from jobs.statements import batching, send
from people.models import Volunteer

# After a long pause many leases are overdue. Each request frees a bounded share of them.
LAPSES_PER_REQUEST = 100
PARTICIPATION = "project_id = %s AND volunteer_id = %s"
PARTICIPATION_ID = f"(SELECT id FROM annotate_participation WHERE {PARTICIPATION})"
HELD = f"state = '{Task.State.HELD}' AND participation_id = {PARTICIPATION_ID}"
OVERDUE = f"project_id = %s AND expires_at < %s ORDER BY expires_at LIMIT {LAPSES_PER_REQUEST}"


@dataclass
class Desk:
    ledger: Ledger
    participation: Participation
    held: list[Task]  # In the order in which they are shown, and without the one that was asked for.
    _asked: Task | None
    _overdue: Callable[[], list[Task]]

    @property
    def task(self) -> Task:
        """The one that was asked for. Raises Task.DoesNotExist unless it was handed to this volunteer."""
        if self._asked is None or self._asked.participation_id != self.participation.pk:
            raise Task.DoesNotExist
        return self._asked

    def overdue_of_others(self) -> list[Task]:
        return [task for task in self._overdue() if task.participation_id != self.participation.pk]


@contextmanager
def open_desk(project: Project, volunteer: Volunteer, task_id: int | None = None) -> Iterator[Desk]:
    """Like `open_ledger`, for one request of a volunteer. It ends with `hand_out`, which saves the ledger."""
    with write_transaction(), batching():
        _keep_to_indexes()
        queue = lock_queue(project)
        known = fetch_later(Participation, PARTICIPATION, project.pk, volunteer.pk)
        asked = fetch_later(Task, "id = %s", task_id) if task_id else list
        held = fetch_later(Task, HELD, project.pk, volunteer.pk)
        overdue = fetch_later(Task, OVERDUE, project.pk, stamp(timezone.now()))
        ledger = Ledger(project, queue())
        participation = _known_or_new(known(), project, volunteer)
        others = sorted((task for task in held() if task.pk != task_id), key=attrgetter("handed_at", "pk"))
        yield Desk(ledger, participation, others, next(iter(asked()), None), overdue)


def participation_of(project: Project, volunteer: Volunteer) -> Participation:
    """Call it with the ledger open."""
    return _known_or_new(fetch(Participation, PARTICIPATION, project.pk, volunteer.pk), project, volunteer)


def _known_or_new(known: list[Participation], project: Project, volunteer: Volunteer) -> Participation:
    return known[0] if known else Participation.objects.create(project=project, volunteer=volunteer)


def _keep_to_indexes() -> None:
    """Every query of a request has an index that leads straight to its rows. Order rows only as an index does.

    PostgreSQL's statistics lag behind a new project and a fast queue. Where it expects few rows, it would rather
    read and sort a whole lane. A bitmap scan never marks dead entries, and so reads them again each time.
    """
    if connection.vendor == "postgresql":
        for option in ("enable_sort", "enable_seqscan", "enable_bitmapscan", "jit"):
            send(f"SET LOCAL {option} = off")
