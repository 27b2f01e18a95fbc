"""Images' rows, with pixels or without. An import of votes needs these, and no decoder."""

from collections.abc import Iterable, Sequence
from typing import Any

from annotate.lanes import new_ranks
from annotate.ledger import Ledger
from annotate.models import Image, Project
from jobs.models import Job
from jobs.rows import insert_rows, select_rows

PIXEL_COLUMNS = ("name", "file", "pixel_hash", "width", "height", "metadata")
NO_PIXELS = ("", "", 0, 0)


def insert_images(ledger: Ledger, rows: Sequence[Sequence[Any]], *, job: Job | None = None) -> None:
    """Insert rows of PIXEL_COLUMNS. Those that have a file enter the queue."""
    project = ledger.project
    state = ("project_id", "job_id", "tally", "counted", "leases", "retired", "withheld", "available", "rank")
    ranked = zip(rows, new_ranks(project, len(rows)), strict=True)
    values = [(*row, project.pk, job and job.pk, "", 0, 0, False, "", bool(row[1]), rank) for row, rank in ranked]
    insert_rows(Image, (*PIXEL_COLUMNS, *state), values)
    ledger.totals.update(images=len(rows), open=sum(bool(row[1]) for row in rows))


def image_ids(project: Project, names: Iterable[str]) -> dict[str, int]:
    return dict(select_rows(Image, ("name", "id"), "name", names, project_id=project.pk))
