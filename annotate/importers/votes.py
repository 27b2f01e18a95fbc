"""Importing votes: the whole file is checked, then written in short transactions, and taken back on failure."""

from pathlib import Path
from typing import Any

from annotate.classes import ABSTAIN_WORDS
from annotate.importers.ballots import BallotReader
from annotate.importers.names import Columns
from annotate.importers.storing import remove_import, store_ballots
from annotate.importers.vote_tables import read_tallies, read_votes
from annotate.models import Project, scope_of
from annotate.projects import check_slug, create_project, find_project
from files.errors import InputError
from jobs.models import Job
from jobs.running import Claim
from jobs.services import create_job


def start_vote_import(
    slug: str,
    path: Path,
    *,
    create_missing: bool = False,
    skip_unknown: bool = False,
    renames: dict[str, str] | None = None,
    columns: dict[str, str] | None = None,
    background: bool = False,
) -> Job:
    check_slug(slug)
    if not create_missing:
        find_project(slug)
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    arguments = {
        "slug": slug,
        "path": str(path.absolute()),
        "columns": columns or {},
        "renames": renames or {},
        "create_missing": create_missing,
        "skip_unknown": skip_unknown,
    }
    return create_job(
        import_votes,
        arguments,
        title=f"Import votes from {path.name}",
        scope=scope_of(slug),
        background=background,
        rollback=remove_import,
    )


def import_votes(claim: Claim, *, slug: str, path: str, columns: dict[str, str], **options: Any) -> dict[str, Any]:
    project = Project.objects.filter(slug=slug).first()
    reader = BallotReader(project, **options)
    ballots = reader.ballots
    found = Columns(Path(path), columns, expected=[*ballots.classes, *ABSTAIN_WORDS, *options["renames"]])
    one_row_per_vote = found.find("volunteer") is not None or found.find("label") is not None
    for _ in claim.track(
        (read_votes if one_row_per_vote else read_tallies)(found, reader), "Checking rows", every=5000
    ):
        pass
    if not (ballots.images or ballots.tallies or ballots.left_out):
        raise InputError(f"{found.table.name} has a header, but no votes.")
    if project is None:
        with claim.writing():
            # With one vote needed, every image that the file has votes for is retired.
            project = create_project(
                slug, kind=Project.Kind.TAG, classes=ballots.classes, votes_needed=1, classes_in_order=False
            )
    return store_ballots(claim, project, ballots)
