"""A project's votes and tallies as tables, read in batches. Volunteers appear under their pseudonyms."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from annotate.core import tallies
from annotate.models import Project, Vote
from files.output import Rows
from jobs.database import stream_rows


def vote_rows(project: Project) -> Rows:
    """In the order in which they were stored. An abstention has no label."""
    names = dict(enumerate(project.classes))
    votes = project.votes.exclude(status=Vote.Status.UNSEEN)
    stored = stream_rows(votes, "pk", "image__name", "volunteer__pseudonym", "label", "status", "created_at")
    counted = Vote.Status.COUNTED.value
    rows = (
        (image, volunteer, names.get(label), status == counted, created_at.isoformat(timespec="seconds"))
        for _, image, volunteer, label, status, created_at in stored
    )
    return Rows({"image": str, "volunteer": str, "label": str, "counted": bool, "created_at": str}, rows)


def tally_rows(project: Project) -> Rows:
    """In order of name. An image without votes has no percentages."""
    columns: dict[str, type] = {"image": str, "state": str, "votes": int}
    for name in project.classes:
        columns |= {name: int, f"{name}_percent": float}

    @lru_cache(maxsize=4096)
    def cells(tally: str) -> tuple[Any, ...]:
        abstentions, *counts = tallies.decode(tally, len(project.classes))
        total = tallies.total(tally)
        pairs = ((count, round(100 * count / total, 4) if total else None) for count in counts)
        return (total, *(cell for pair in pairs for cell in pair), abstentions)

    def rows() -> Iterator[tuple[Any, ...]]:
        for name, retired, withheld, tally in stream_rows(project.images.all(), "name", "retired", "withheld", "tally"):
            yield (name, "retired" if retired else withheld or "open", *cells(tally))

    return Rows({**columns, "abstain": int}, rows())
