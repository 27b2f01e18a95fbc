from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotate.importers.votes import start_vote_import
from annotate.management.options import add_table_options
from jobs import command

REMARKS = {
    "repeats": "repeats, which the project had already",
    "uncounted": "stored but not counted, as the file says",
    "dropped": "dropped by --map",
    "skipped": "skipped, on unknown images",
    "new_images": "images recorded without pixels",
    "times_not_read": "times unreadable or ambiguous, and replaced by now (write them as 2024-02-01 14:30)",
}


class Command(command.JobCommand):
    help = "Import votes: one row per vote (image,volunteer,label), or one per image with a count per class."

    def arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("file", type=Path)
        unknown = parser.add_mutually_exclusive_group()
        unknown.add_argument("--create-missing", action="store_true", help="record unknown images, and the project")
        unknown.add_argument("--skip-unknown", action="store_true", help="leave out votes on unknown images")
        add_table_options(parser)

    def perform(self, **options: Any) -> command.Result:
        job = start_vote_import(
            options["slug"],
            options["file"],
            create_missing=options["create_missing"],
            skip_unknown=options["skip_unknown"],
            renames=dict(options["map"]),
            columns=options["columns"],
            background=options["background"],
        )
        return self.finish(job)

    def describe(self, result: command.Result) -> str:
        remarks = [f"{result[key]:,} {words}." for key, words in REMARKS.items() if result.get(key)]
        return "\n".join([f"Counted {result['counted']:,} votes.", *remarks])
