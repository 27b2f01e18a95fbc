from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotate.exports import tally_rows, vote_rows
from annotate.models import Project
from annotate.projects import find_project
from files.errors import InputError
from files.output import BATCH_ROWS, Rows, format_of, write_stream, write_table
from jobs import command

# What each export is of, where that is not the whole project.
SUBJECTS = {"votes": "", "tallies": "", "labels": "a label set", "dataset": "a label set", "predictions": "a run"}
# Each option, and the export that it goes with.
OPTIONS = {"since": "votes", "split": "dataset", "seed": "dataset", "boundary": "predictions"}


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
        parser.add_argument(
            "--since",
            type=int,
            metavar="CURSOR",
            help="only votes that are new or changed since the export that gave this cursor; 0 for all",
        )
        parser.add_argument("--split", metavar="70,15,15", help="a dataset's percentages for train, validation, test")
        parser.add_argument("--seed", type=int, metavar="N", help="for --split (default 0)")
        parser.add_argument("--boundary", metavar="pure|P", help="the probability above which a prediction is positive")

    def perform(self, **options: Any) -> command.Result:
        project, what, name, path = find_project(options["slug"]), options["what"], options["name"], options["output"]
        if bool(name) != bool(SUBJECTS[what]):
            raise InputError(f"`export {project.slug} {what}` takes {SUBJECTS[what] or 'no name'} after it.")
        for option, export in OPTIONS.items():
            if options[option] is not None and what != export:
                raise InputError(f"--{option} goes with `export {project.slug} {export}`.")
        if what == "dataset":
            return {"rows": _write_dataset(project, name, path, options["split"], options["seed"]), "file": str(path)}
        more = {}
        if what == "votes":
            table, more["cursor"] = vote_rows(project, since=options["since"])
        else:
            table = _table(project, what, name, options["boundary"])
        table.rows = command.counting(table.rows, "Writing rows", every=BATCH_ROWS)
        return {"rows": write_table(table, path), "file": str(path), **more}

    def describe(self, result: command.Result) -> str:
        later = f" For later changes, add --since {result['cursor']}." if "cursor" in result else ""
        return f"Wrote {result['rows']:,} rows to {result['file']}.{later}"


# These two import what they need themselves, so that an export of votes starts without it.
def _table(project: Project, what: str, name: str, boundary: str | None) -> Rows:
    if what == "labels":
        from aggregate.exports import label_rows
        from aggregate.label_sets import find_label_set

        return label_rows(find_label_set(project, name))
    if what == "predictions":
        from mlrun.predicting import find_boundary, prediction_rows
        from mlrun.services import find_run

        run = find_run(name, project)
        return prediction_rows(run, boundary=find_boundary(run, boundary))
    return tally_rows(project)


def _write_dataset(project: Project, name: str, path: Path, split: str | None, seed: int | None) -> int:
    from aggregate.dataset.archive import stream_dataset
    from aggregate.label_sets import find_label_set

    format_of(path, ["zip"])
    label_set = find_label_set(project, name)
    write_stream(command.counting(stream_dataset(label_set, split=split, seed=seed), "Writing the zip"), path)
    return label_set.size
