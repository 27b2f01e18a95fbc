"""A project's votes and tallies as tables, read in batches. Volunteers appear under their pseudonyms."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, repeat
from typing import Any, TypeVar

from django.db.models import TextField
from django.db.models.functions import Cast

from annotate.importers.unfinished import ROLLBACK, require_finished_imports
from annotate.models import Image, Project, ProjectQueue, Vote
from annotate.vote_lists import STATUS_NAMES, settled_votes
from files.errors import ConflictError, InputError
from files.output import BATCH_ROWS, Rows, batched
from jobs.models import Job
from jobs.rows import stream_rows

T = TypeVar("T")
VOTE_COLUMNS: dict[str, type] = {"image": str, "volunteer": str, "label": str, "counted": bool, "created_at": str}
CHANGE_COLUMNS: dict[str, type] = {"id": int, "status": str, "cursor": int}


def vote_rows(project: Project, *, since: int | None = None) -> tuple[Rows, int]:
    """Return the votes and the cursor for the next export. An abstention has no label.

    Without `since`: every vote, in the order in which they were stored. With it: those that are new or changed since
    that cursor, in the order of their last change. A vote that changes during the export comes with the next one.
    """
    # Read first: every change up to it has been committed, and no vote up to it is from an import that starts later.
    cursor = ProjectQueue.objects.get(project=project).last_change
    votes = settled_votes(project).annotate(time=Cast("created_at", TextField()))
    if since is not None and not 0 <= since <= cursor:
        raise InputError(f"{since} is no cursor of {project.slug}, whose latest is {cursor}. Start again from 0.")

    project.refresh_from_db(fields=["classes"])  # A class may have been added along with the last votes.
    names: dict[int | None, str | None] = {None: None, **dict(enumerate(project.classes))}
    counted = Vote.Status.COUNTED.value
    read = ("image__name", "volunteer__pseudonym", "label", "status", "time")

    def usual(stored: Iterable[tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
        # Both databases spell a time in UTC alike up to its seconds. Parsing it would double an export's cost.
        spelt = latest = ""
        for _, image, volunteer, label, status, time in stored:
            if time != latest:
                spelt, latest = f"{time[:10]}T{time[11:19]}+00:00", time
            yield image, volunteer, names[label], status == counted, spelt

    if since is None:
        return Rows(VOTE_COLUMNS, usual(stream_rows(votes, "pk", *read))), cursor

    def changes(after: int) -> Iterator[tuple[Any, ...]]:
        # Each query has one lower bound, or SQLite might start every batch from `since`.
        for start in range(after, cursor, BATCH_ROWS):
            window = votes.filter(change__gt=start, change__lte=min(start + BATCH_ROWS, cursor)).order_by("change")
            stored = list(window.values_list("pk", *read, "change"))
            for row, (pk, *_, status, _, change) in zip(usual(row[:-1] for row in stored), stored, strict=True):
                yield (*row, pk, STATUS_NAMES[status], change)

    return Rows(VOTE_COLUMNS | CHANGE_COLUMNS, changes(since)), cursor


def between_imports(project: Project, rows: Iterable[T]) -> Iterator[T]:
    """Pass on rows that are drawn from tallies as they are read, for as long as no import of votes is at work.

    A tally does not say where its votes came from, and those of an unfinished import may yet be taken back.
    """
    imports = Job.objects.filter(scope=project.scope, rollback=ROLLBACK).exclude(started_at=None)
    before = set(imports.values_list("pk", "started_at"))
    require_finished_imports(project)

    def check() -> None:
        if not before.issuperset(imports.values_list("pk", "started_at")):
            raise ConflictError("An import of votes began during the export. Export again when it has ended.")

    def checked() -> Iterator[list[T]]:
        for batch in batched(rows, BATCH_ROWS):
            check()
            yield batch
        check()

    return chain.from_iterable(checked())


def tally_rows(project: Project) -> Rows:
    """In order of name. An image without votes has no percentages."""
    from annotate.core import tallies  # It loads NumPy, which an export of votes does without.

    columns: dict[str, type] = {"image": str, "state": str, "votes": int}
    for name in project.classes:
        if clash := columns.keys() & {name, f"{name}_percent"}:
            raise InputError(f"Two columns would be called {clash.pop()!r}. Reword the class of that name.")
        columns |= {name: int, f"{name}_percent": float}

    @lru_cache(maxsize=4096)
    def with_percent(count: int, total: int) -> tuple[int, float | None]:
        return count, round(100 * count / total, 4) if total else None

    @lru_cache(maxsize=4096)
    def cells(tally: str) -> tuple[Any, ...]:
        abstentions, *counts = tallies.decode(tally, len(project.classes))
        total = abstentions + sum(counts)
        return (total, *chain.from_iterable(map(with_percent, counts, repeat(total))), abstentions)

    archived = Image.Withheld.ARCHIVED.value
    stored = stream_rows(project.images.all(), "name", "retired", "withheld", "tally")
    rows = (
        (name, "retired" if retired and withheld != archived else withheld or "open", *cells(tally))
        for name, retired, withheld, tally in stored
    )
    return Rows({**columns, "abstain": int}, between_imports(project, rows))
