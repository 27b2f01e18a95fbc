from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotate.importers.votes import VoteOptions, start_vote_import
from annotate.importers.wording import in_words
from annotate.management.options import ImportCommand, comma_list
from files import sources
from files.errors import InputError
from jobs import command


class Command(ImportCommand):
    help = (
        "Import votes: a table with one row per vote (image,volunteer,label) or one per image with a count per "
        "class, a Zooniverse classification export, or Label Studio's JSON export."
    )

    def arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("file", type=Path)
        unknown = parser.add_mutually_exclusive_group()
        unknown.add_argument("--create-missing", action="store_true", help="record unknown images, and the project")
        unknown.add_argument("--skip-unknown", action="store_true", help="leave out votes on unknown images")
        exports = parser.add_argument_group("Zooniverse and Label Studio (a file with a choice lists its options)")
        exports.add_argument("--workflow", default="", metavar="ID")
        exports.add_argument("--question", default="", metavar="KEY", help="a task's key, or a control's name")
        exports.add_argument("--versions", default=[], type=comma_list, metavar="V,…", help="of the workflow")
        exports.add_argument("--image-key", default="", metavar="KEY", help="the field with the image's file name")
        exports.add_argument("--pool", action="store_true", help="add to votes that came from another question")

    def perform(self, **options: Any) -> command.Result:
        if options["file"].is_dir():
            raise InputError(f"{options['file']} is a folder. Name a file of votes.")
        names = ("create_missing", "skip_unknown", "columns", "workflow", "question", "versions", "image_key", "pool")
        job = start_vote_import(
            options["slug"],
            sources.from_path(options["file"], background=options["background"]),
            VoteOptions(renames=dict(options["map"]), **{name: options[name] for name in names}),
            background=options["background"],
            dry_run=options["dry_run"],
            may_make_project=options["create_missing"],
        )
        return self.finish(job)

    def describe(self, result: command.Result) -> str:
        return in_words(f"Counted {result['counted']:,} votes.", result)
