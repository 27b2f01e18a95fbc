from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from aggregate.dataset import stream_dataset
from aggregate.exports import label_rows
from aggregate.label_sets import find_label_set
from annotate.exports import tally_rows, vote_rows
from annotate.models import Project
from annotate.projects import find_project
from files.errors import InputError
from files.output import Rows, format_of, write_stream, write_table
from jobs import command
from mlrun.predicting import prediction_rows
from mlrun.services import find_run

# What each export is of, where that is not the whole project.
SUBJECTS = {"votes": "", "tallies": "", "labels": "a label set", "dataset": "a label set", "predictions": "a run"}


class Command(command.Command):
    help = "Write a project's votes or tallies, a label set's labels or dataset, or a run's predictions."

    def arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("what", choices=SUBJECTS)
        parser.add_argument("name", nargs="?", metavar="NAME|RUN")
        parser.add_argument(
            "-o",
            "--output",
            type=Path,
            required=True,
            metavar="FILE",
            help=".csv, .jsonl or .parquet; .zip for a dataset",
        )

    def perform(self, **options: Any) -> command.Result:
        project, what, name, path = find_project(options["slug"]), options["what"], options["name"], options["output"]
        if bool(name) != bool(SUBJECTS[what]):
            raise InputError(f"`export {project.slug} {what}` takes {SUBJECTS[what] or 'no name'} after it.")
        if what == "dataset":
            format_of(path, ["zip"])
            label_set = find_label_set(project, name)
            write_stream(command.counting(stream_dataset(label_set), "Writing the zip"), path)
            return {"rows": label_set.size, "file": str(path)}
        table = _table(project, what, name)
        table.rows = command.counting(table.rows, "Writing rows")
        return {"rows": write_table(table, path), "file": str(path)}

    def describe(self, result: command.Result) -> str:
        return f"Wrote {result['rows']:,} rows to {result['file']}."


def _table(project: Project, what: str, name: str) -> Rows:
    if what == "labels":
        return label_rows(find_label_set(project, name))
    if what == "predictions":
        return prediction_rows(find_run(name, project))
    return vote_rows(project) if what == "votes" else tally_rows(project)
