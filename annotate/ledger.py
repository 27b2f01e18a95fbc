"""The one place that changes an image's tally, leases, retirement and place in the queue.

Everyone at work in a project meets on the same few images at the front of its queue, so locks on those rows
would put them in line anyway. One lock per project does that with no risk of deadlock, on either database.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.db import connection

from annotate.core import tallies
from annotate.models import Image, ImportedTally, Project, ProjectQueue, Vote
from jobs.database import select_rows, update_rows, write_transaction

KEPT = ("tally", "counted", "leases", "retired", "withheld", "available", "turn")


@dataclass(slots=True)
class Entry:
    """An image's state in the ledger. Change `tally`, `leases` or `withheld`, and the rest follows."""

    id: int
    tally: str
    leases: int
    withheld: str
    available: bool
    turn: int | None
    rank: int
    file: str
    # Puts it in the side lane, so that volunteers who have passed it come back for it.
    offer_again: bool = False

    @property
    def counted(self) -> int:
        return tallies.total(self.tally)


class Ledger:
    """A project's images while its queue is locked. Changes reach the database at `save`."""

    def __init__(self, project: Project) -> None:
        self.project = project
        # On PostgreSQL the join locks both rows, and reads them afresh after any wait.
        lock = " FOR NO KEY UPDATE" if connection.features.has_select_for_no_key_update else ""
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT votes_needed, last_turn, gold_images FROM annotate_project "
                f"JOIN annotate_projectqueue ON project_id = id WHERE id = %s{lock}",
                [project.pk],
            )
            self.votes_needed, self.last_turn, self.gold_images = cursor.fetchone()
        self._entries: dict[int, Entry] = {}

    def read(self, image_ids: Collection[int]) -> list[Entry]:
        """Return the images as the database has them, only to look at."""
        columns = ("id", "tally", "leases", "withheld", "available", "turn", "rank", "file")
        return [Entry(*row) for row in select_rows(Image, columns, "id", image_ids)]

    def entries(self, image_ids: Collection[int]) -> list[Entry]:
        """Return the images, in the order given, to be changed and saved."""
        for entry in self.read([image_id for image_id in image_ids if image_id not in self._entries]):
            self._entries[entry.id] = entry
        return [self._entries[image_id] for image_id in image_ids]

    def needs_votes(self, entry: Entry) -> bool:
        return entry.counted < self.votes_needed

    def has_room(self, entry: Entry) -> bool:
        return bool(entry.file) and not entry.withheld and entry.counted + entry.leases < self.votes_needed

    def recount(self, image_ids: Collection[int]) -> None:
        """Rebuild tallies from the votes. An image that falls short uses its late votes before it reopens."""
        counted, late = read_votes(image_ids)
        promoted = []
        for entry in self.entries(image_ids):
            entry.tally, entry.offer_again = counted[entry.id], True
            for vote_id, label in late.get(entry.id, []):
                if self.needs_votes(entry):
                    entry.tally = tallies.add_vote(entry.tally, label)
                    promoted.append((Vote.Status.COUNTED.value, vote_id))
        update_rows(Vote, ["status"], promoted)

    def save(self) -> None:
        turn_before = self.last_turn
        rows = []
        for entry in sorted(self._entries.values(), key=lambda entry: entry.rank):
            available = self.has_room(entry)
            if not available:
                entry.turn = None
            elif entry.offer_again or not entry.available:
                self.last_turn += 1
                entry.turn = self.last_turn
            retired = not self.needs_votes(entry)
            rows.append(
                (
                    entry.tally,
                    entry.counted,
                    entry.leases,
                    retired,
                    entry.withheld,
                    available,
                    entry.turn,
                    entry.id,
                )
            )
        update_rows(Image, KEPT, sorted(rows, key=lambda row: row[-1]))
        self._entries.clear()
        if self.last_turn != turn_before:
            ProjectQueue.objects.filter(pk=self.project.pk).update(last_turn=self.last_turn)


@contextmanager
def open_ledger(project: Project) -> Iterator[Ledger]:
    """Lock the project's queue for one transaction."""
    with write_transaction():
        ledger = Ledger(project)
        yield ledger
        ledger.save()


def read_votes(image_ids: Collection[int]) -> tuple[dict[int, str], dict[int, list[tuple[int, int | None]]]]:
    """Return from the record each image's tally, and its late votes as (id, label), oldest first."""
    counted = dict.fromkeys(image_ids, "")
    for _, image_id, tally in sorted(select_rows(ImportedTally, ("id", "image_id", "tally"), "image_id", image_ids)):
        counted[image_id] = tally
    late: dict[int, list[tuple[int, int | None]]] = {}
    is_counted, is_late = Vote.Status.COUNTED.value, Vote.Status.LATE.value
    for vote_id, image_id, label, status in select_rows(
        Vote, ("id", "image_id", "label", "status"), "image_id", image_ids
    ):
        if status == is_counted:
            counted[image_id] = tallies.add_vote(counted[image_id], label)
        elif status == is_late:
            late.setdefault(image_id, []).append((vote_id, label))
    return counted, {image_id: sorted(votes) for image_id, votes in late.items()}
