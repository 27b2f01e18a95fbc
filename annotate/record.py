"""The one place that adds votes or changes them. Reach it as `ledger.votes`, with the project's queue locked."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from itertools import compress
from typing import Any

from django.db import connection

from annotate.core import tallies
from annotate.models import DailyVotes, ImportedTally, Project, Vote
from jobs.rows import insert_columns, select_rows, update_rows
from jobs.statements import send

# The image, the volunteer, the label, the status, and the time as `stamp` gives it.
NewVote = tuple[int, int, int | None, int, Any]
LateVotes = dict[int, list[tuple[int, int | None]]]

COLUMNS = ("image_id", "volunteer_id", "label", "status", "created_at")
STANDS = dict.fromkeys(Vote.STANDING, True)


def stamp(moment: datetime) -> Any:
    """Prepare a time in UTC for the database."""
    return connection.ops.adapt_datetimefield_value(moment)


class Record:
    def __init__(self, project: Project, last_change: int) -> None:
        self._project_id = project.pk
        self.last_change = last_change

    def add(self, votes: Sequence[NewVote], *, task_id: int | None = None, job_id: int | None = None) -> None:
        if votes:
            self.add_columns(dict(zip(COLUMNS, zip(*votes, strict=True), strict=True)), task_id=task_id, job_id=job_id)

    def add_columns(
        self, votes: Mapping[str, Sequence[Any]], *, task_id: int | None = None, job_id: int | None = None
    ) -> None:
        """Like `add`, for a sequence of cells for each of COLUMNS, and perhaps of ids."""
        standing = list(map(STANDS.get, votes["status"]))
        changes = range(self.last_change + 1, self.last_change + 1 + len(standing))
        self.last_change += len(standing)
        columns = {**votes, "standing": standing, "change": changes}
        insert_columns(Vote, columns, project_id=self._project_id, task_id=task_id, job_id=job_id)
        self._count_days(compress(votes["created_at"], standing), +1)

    def set_status(self, vote_ids: Collection[int], status: Vote.Status) -> None:
        """A vote that no longer stands never does again. Recount their images afterwards."""
        if status not in STANDS:
            self._uncount(vote_ids)
        rows = [(status.value, STANDS.get(status), change, vote_id) for change, vote_id in self._numbered(vote_ids)]
        update_rows(Vote, ("status", "standing", "change"), rows)

    def set_volunteer(self, vote_ids: Collection[int], volunteer_id: int) -> None:
        rows = [(volunteer_id, change, vote_id) for change, vote_id in self._numbered(vote_ids)]
        update_rows(Vote, ("volunteer_id", "change"), rows)

    def delete(self, vote_ids: Collection[int]) -> None:
        """Only for the votes of an import that did not finish. Recount their images afterwards."""
        self._uncount(vote_ids)
        Vote.objects.filter(pk__in=vote_ids).delete()
        self.last_change += len(vote_ids)  # What was worked out from them is stale, even if no tally held them yet.

    def _numbered(self, items: Collection[Any]) -> "enumerate[Any]":
        self.last_change += len(items)
        return enumerate(items, self.last_change - len(items) + 1)

    def _uncount(self, vote_ids: Collection[int]) -> None:
        rows = select_rows(Vote, ("created_at", "standing"), "id", vote_ids)
        self._count_days((moment for moment, standing in rows if standing), -1)

    def _count_days(self, moments: Iterable[Any], sign: int) -> None:
        table, days = DailyVotes._meta.db_table, Counter[str]()
        for moment, votes in Counter(moments).items():
            days[str(moment)[:10]] += votes
        for day, votes in days.items():
            send(
                f"INSERT INTO {table} (project_id, day, votes) VALUES (%s, %s, %s) "
                f"ON CONFLICT (project_id, day) DO UPDATE SET votes = {table}.votes + excluded.votes",
                [self._project_id, day, sign * votes],
            )


def read_votes(image_ids: Collection[int]) -> tuple[dict[int, str], LateVotes]:
    """Return from the record each image's tally, and its late votes as (id, label), oldest first."""
    counted = dict.fromkeys(image_ids, "")
    for _, image_id, tally in sorted(select_rows(ImportedTally, ("id", "image_id", "tally"), "image_id", image_ids)):
        counted[image_id] = tally
    late: LateVotes = {}
    is_counted, is_late = Vote.Status.COUNTED.value, Vote.Status.LATE.value
    for vote_id, image_id, label, status in select_rows(
        Vote, ("id", "image_id", "label", "status"), "image_id", image_ids
    ):
        if status == is_counted:
            counted[image_id] = tallies.add_vote(counted[image_id], label)
        elif status == is_late:
            late.setdefault(image_id, []).append((vote_id, label))
    return counted, {image_id: sorted(votes) for image_id, votes in late.items()}
