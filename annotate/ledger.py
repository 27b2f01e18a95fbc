"""The one place that changes an image's tally, leases, verdict, retirement and place in the queue.

Everyone at work in a project meets on the same few images at the front of its queue, so locks on those rows
would put them in line anyway. One lock per project does that with no risk of deadlock, on either database.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress
from operator import attrgetter
from typing import Any

from django.db import connection

from annotate.core import tallies
from annotate.judging import Judge
from annotate.models import Image, Project, ProjectQueue, Vote
from annotate.record import Record, read_votes
from jobs.database import write_transaction
from jobs.rows import select_rows, update_rows
from jobs.statements import Rows, query, send

# The columns of an image that the ledger keeps, and those of the project's queue that sum them up.
KEPT = ("tally", "counted", "leases", "retired", "withheld", "available", "turn")
READ = ("id", "tally", "leases", "retired", "withheld", "available", "turn", "rank", "file")
TOTALS = ("images", "retired", "open", "votes", "votes_on_open")


@dataclass(slots=True)
class Entry:
    """An image's state in the ledger. Change `tally`, `leases`, `withheld` or `file`, and the rest follows."""

    id: int
    tally: str
    leases: int
    retired: bool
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

    @property
    def can_be_shown(self) -> bool:
        return bool(self.file) and not self.withheld


class Ledger:
    """A project's images while its queue is locked. Changes reach the database at `save`."""

    def __init__(self, project: Project, locked: Rows) -> None:
        """`locked` is what `lock_queue` gave."""
        self.project = project
        [(status, rule, self.votes_needed, self.gold_images, *self._queue)] = locked
        self.is_live = status == Project.Status.LIVE
        self.judge = Judge(project.pk) if rule == Project.Retirement.ADAPTIVE else None
        self.last_turn, last_change, *totals = self._queue
        self.votes = Record(project, last_change)
        self.totals = Counter(dict(zip(TOTALS, totals, strict=True)))
        self._entries: dict[int, Entry] = {}

    def read(self, image_ids: Collection[int]) -> list[Entry]:
        """Return the images as the database has them, only to look at."""
        return self._entries_of(select_rows(Image, READ, "id", image_ids))

    def entries(self, image_ids: Collection[int]) -> list[Entry]:
        """Return the images, in the order given, to be changed and saved."""
        if missing := set(image_ids).difference(self._entries):
            self._keep(self.read(missing))
        return [self._entries[image_id] for image_id in image_ids]

    def entries_where(self, condition: str, values: list[int]) -> list[Entry]:
        """Like `entries`, for a condition in SQL. It sees only what has been saved."""
        rows = query(f"SELECT {', '.join(READ)} FROM annotate_image WHERE {condition}", values)
        self._keep(self._entries_of([row for row in rows if row[0] not in self._entries]))
        return [self._entries[row[0]] for row in rows]

    def _entries_of(self, rows: list[tuple[Any, ...]]) -> list[Entry]:
        if self.judge:
            self.judge.load([row[0] for row in rows])
        return [Entry(*row) for row in rows]

    def _keep(self, entries: list[Entry]) -> None:
        self._entries |= {entry.id: entry for entry in entries}
        self.totals.subtract(_totals_of(entries))

    def needs_votes(self, entry: Entry) -> bool:
        return entry.counted < self._needed(entry)

    def has_room(self, entry: Entry) -> bool:
        return entry.can_be_shown and entry.counted + entry.leases < self._needed(entry)

    def _needed(self, entry: Entry) -> int:
        if self.judge and (ruling := self.judge.ruling(entry.id, entry.tally)):
            return min(ruling.needed, self.votes_needed)
        return self.votes_needed

    def recount(self, image_ids: Collection[int]) -> None:
        """Rebuild tallies from the votes. An image that falls short uses its late votes before it reopens."""
        counted, late = read_votes(image_ids)
        entries = self.entries(list(counted))
        for entry in entries:
            entry.tally, entry.offer_again = counted[entry.id], True
        while entries:  # One vote an image at a time, since each may be the one that settles it.
            self._judge_changed(entries)
            entries = [entry for entry in entries if late.get(entry.id) and self.needs_votes(entry)]
            promoted = [late[entry.id].pop(0) for entry in entries]
            for entry, (_, label) in zip(entries, promoted, strict=True):
                entry.tally = tallies.add_vote(entry.tally, label)
            self.votes.set_status([vote_id for vote_id, _ in promoted], Vote.Status.COUNTED)

    def reconsider(self, image_ids: Collection[int]) -> None:
        """Judge those of the images that are open by today's weights."""
        if self.judge:
            self.judge.decide({entry.id: entry.tally for entry in self.entries(image_ids) if self.needs_votes(entry)})

    def _judge_changed(self, entries: list[Entry]) -> None:
        if judge := self.judge:
            judge.decide({entry.id: entry.tally for entry in entries if not judge.ruling(entry.id, entry.tally)})

    def save_images(self) -> None:
        if not self._entries:
            return
        entries = sorted(self._entries.values(), key=attrgetter("rank"))
        if self.judge:
            self._judge_changed(entries)
            # An imported vote can unsettle a retired image, which may have late votes to use.
            self.recount([entry.id for entry in entries if entry.retired and self.needs_votes(entry)])
        for entry in entries:
            available = self.has_room(entry)
            if not available:
                entry.turn = None
            elif entry.offer_again or not entry.available:
                self.last_turn += 1
                entry.turn = self.last_turn
            entry.retired, entry.available = not self.needs_votes(entry), available
        update_rows(Image, KEPT, map(attrgetter(*KEPT, "id"), sorted(entries, key=attrgetter("id"))))
        self.totals.update(_totals_of(entries))
        self._entries.clear()

    def save(self) -> None:
        self.save_images()
        queue = [self.last_turn, self.votes.last_change, *(self.totals[name] for name in TOTALS)]
        if queue != self._queue:
            update_rows(ProjectQueue, ("last_turn", "last_change", *TOTALS), [(*queue, self.project.pk)])
            self._queue = queue


def _totals_of(entries: list[Entry]) -> dict[str, int]:
    counted = [tallies.total(entry.tally) for entry in entries]
    still_open = list(compress(counted, [entry.can_be_shown and not entry.retired for entry in entries]))
    return {
        "retired": sum(entry.retired for entry in entries),
        "open": len(still_open),
        "votes": sum(counted),
        "votes_on_open": sum(still_open),
    }


def lock_queue(project: Project) -> Callable[[], Rows]:
    # On PostgreSQL the join locks both rows, and reads them afresh after any wait.
    lock = " FOR NO KEY UPDATE" if connection.features.has_select_for_no_key_update else ""
    return send(
        f"SELECT status, retirement, votes_needed, gold_images, last_turn, last_change, {', '.join(TOTALS)} "
        f"FROM annotate_project JOIN annotate_projectqueue ON project_id = id WHERE id = %s{lock}",
        [project.pk],
    )


@contextmanager
def open_ledger(project: Project) -> Iterator[Ledger]:
    """Lock the project's queue for one transaction. A ledger around another of the same project may only read."""
    with write_transaction():
        ledger = Ledger(project, lock_queue(project)())
        yield ledger
        ledger.save()
