"""What all of Crowdcut's commands share: --json, errors without a traceback, and progress bars."""

import json
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from tqdm import tqdm

from files.errors import InputError
from jobs.models import Job
from jobs.outages import outage_of
from jobs.running import run, see_through
from jobs.services import NO_WORKER, RETRYABLE, lacks_worker, retry_job

T = TypeVar("T")
Result = dict[str, Any]
BAR_STYLE = {"unit": "", "leave": False, "delay": 1, "mininterval": 0.5}


def add_json_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


def columns(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """Lay out a table for the terminal: the first column to the left, and the figures to the right."""
    table = list(rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for first, *cells in table:
        yield "  ".join([first.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])


class Command(BaseCommand):
    """Subclasses add `arguments`, do the work in `perform`, and word its result in `describe`."""

    requires_system_checks = []
    suppressed_base_arguments = {
        *("--force-color", "--no-color", "--pythonpath", "--settings"),
        *("--traceback", "--verbosity", "--version"),
    }

    def arguments(self, parser: CommandParser) -> None:
        """Add the command's own arguments."""

    def perform(self, **options: Any) -> Result:
        raise NotImplementedError

    def describe(self, result: Result) -> str:
        raise NotImplementedError

    def add_arguments(self, parser: CommandParser) -> None:
        self.arguments(parser)
        add_json_argument(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            result = self.perform(**options)
        except KeyboardInterrupt:
            raise CommandError("Stopped.", returncode=130) from None
        except Exception as error:
            if sentence := explain(error):
                raise CommandError(sentence) from error
            raise
        self.stdout.write(json.dumps(result) if options["json"] else self.in_words(result, options))

    def in_words(self, result: Result, options: dict[str, Any]) -> str:
        if options.get("background"):
            return f"Job {result['job']} is queued for the workers."
        return self.describe(result)

    def warn(self, message: str) -> None:
        self.stderr.write(message, self.style.WARNING)


class JobCommand(Command):
    """A command whose work is a job. `perform` makes the job and returns `self.finish(job)`."""

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--background", action="store_true", help="hand the work to the workers")

    def finish(self, job: Job) -> Result:
        """Run a job that was made for the foreground, or say where a queued one stands."""
        if job.state == Job.State.QUEUED:
            if lacks_worker(job):
                self.warn(NO_WORKER)
            return {"job": job.pk}
        with ProgressBar() as bar:
            return run(job, bar.show)

    def resume(self, job: Job, *, background: bool = False) -> Result:
        """Like `finish`, for the job of an earlier command, whatever has become of it."""
        if job.state in RETRYABLE:
            job = retry_job(job)
        if background and job.is_active:
            return {"job": job.pk}
        with ProgressBar() as bar:
            return see_through(job, bar.show)


class ProgressBar:
    """One bar per stage, on standard error. Work that takes under a second shows none."""

    def __init__(self) -> None:
        self._bar = tqdm(disable=True)
        self._stage = ""

    def show(self, stage: str, done: int, total: int | None) -> None:
        if stage != self._stage:
            self._bar.close()
            self._stage = stage
            self._bar = tqdm(desc=stage, total=total, **BAR_STYLE)
        self._bar.update(done - self._bar.n)

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *error: object) -> None:
        self._bar.close()


def counting(items: Iterable[T], stage: str, *, every: int | None = None) -> Iterable[T]:
    """Show the items going by, for work that is not a job. For quick ones, look at the clock only `every` so many."""
    return tqdm(items, desc=stage, miniters=every, **BAR_STYLE)


def explain(error: Exception) -> str:
    """Word an error for the terminal. A fault in the code gets "", and keeps its traceback."""
    if not isinstance(error, InputError) and (outage := outage_of(error)):
        return outage.explain(error)
    if isinstance(error, InputError | OSError):
        return str(error)
    if not isinstance(error, DatabaseError):
        return ""
    try:
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            name = connection.settings_dict["NAME"]
            return f"The database {name} is new or out of date. Run `crowdcut migrate`, or check CROWDCUT_DATA."
    except DatabaseError:
        pass
    return f"The database refused: {error}"
