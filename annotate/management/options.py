"""Command-line spellings that several commands share, and the base of the commands that import tables."""

from argparse import ArgumentTypeError

from django.core.management.base import CommandParser
from django.utils.module_loading import import_string

from jobs import command
from jobs.models import Job
from jobs.running import Claim, Watcher


def pair(text: str) -> tuple[str, str]:
    left, equals, right = text.rpartition("=")
    if not equals:
        raise ArgumentTypeError(f"{text!r} lacks an equals sign")
    return left.strip(), right.strip()


def comma_list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]


def pairs(text: str) -> dict[str, str]:
    found = [pair(item) for item in comma_list(text)]
    if len(dict(found)) < len(found):
        raise ArgumentTypeError(f"{text!r} names something twice")
    return dict(found)


class _Unrecorded(Claim):
    """The claim on a job that was never saved. It shows progress, and cannot write."""

    def __init__(self, job: Job, watcher: Watcher) -> None:
        super().__init__(job)
        self._show = watcher

    def report(self, stage: str, done: int = 0, total: int | None = None) -> None:
        self._show(stage, done, total)


class ImportCommand(command.JobCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--map",
            action="append",
            default=[],
            type=pair,
            metavar="FROM=TO",
            help="read the answer FROM as the class TO; FROM= drops it, and '*=TO' takes all other answers",
        )
        parser.add_argument(
            "--columns", default={}, type=pairs, metavar="ROLE=NAME,…", help="as in image=A,volunteer=B,label=C"
        )
        parser.add_argument("--dry-run", action="store_true", help="say what would happen, and write nothing")

    def finish(self, job: Job) -> command.Result:
        if job.pk is not None:
            return super().finish(job)
        with command.ProgressBar() as bar:
            return import_string(job.handler)(_Unrecorded(job, bar.show), **job.arguments)
