"""What imports of votes and of labels share: their job, and a check that hands its questions to a page."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db.models import QuerySet

from annotate.importers.names import AnswerMap, UndecidedError
from annotate.models import Project
from files.errors import InputError
from jobs.models import Job
from jobs.running import Claim, ClaimLostError
from jobs.services import Handler, create_job, dotted_path

REPORT_EVERY_ROWS = 2000


def create_import_job(
    handler: Handler,
    arguments: dict[str, Any],
    *,
    what: str,
    scope: str,
    background: bool,
    rollback: Handler | None = None,
) -> Job:
    """A dry run in the foreground leaves not even a job behind: its job is never saved."""
    dry_run = arguments["dry_run"]
    title = f"{'Check' if dry_run else 'Import'} {what} from {arguments['source']['name']}"
    if dry_run and not background:
        return Job(handler=dotted_path(handler), arguments=arguments, title=title, scope=scope)
    return create_job(
        handler, arguments, title=title, scope=scope, background=background, rollback=None if dry_run else rollback
    )


def imports_of(project: Project, handler: Handler) -> QuerySet[Job]:
    return Job.objects.filter(scope=project.scope, handler=dotted_path(handler))


@contextmanager
def few_collections() -> Iterator[None]:
    """Batches of rows hold no cycles, yet would set off Python's search for some many times each."""
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def read_through(claim: Claim, lines: Iterator[int]) -> None:
    reported = -REPORT_EVERY_ROWS
    for line in lines:
        if line - reported >= REPORT_EVERY_ROWS:
            claim.report("Checking the file", reported := line)


def with_findings(check: Callable[[dict[str, Any]], dict[str, Any]], answers: AnswerMap) -> dict[str, Any]:
    """Run a dry run, and return as well what it found to choose from, even if it ended at a `problem`."""
    findings: dict[str, Any] = {}
    try:
        result = check(findings)
    except ClaimLostError:
        raise
    except InputError as error:
        result = {"problem": error.request if isinstance(error, UndecidedError) else str(error)}
    return {**result, "findings": {**findings, "answers": answers.meanings}}
