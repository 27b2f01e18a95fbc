from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from aggregate.importing import LabelOptions, start_label_import
from aggregate.management.wording import describe_label_set
from annotate.importers.wording import in_words
from annotate.management.options import ImportCommand
from annotate.projects import find_project
from files import sources
from jobs import command


class Command(ImportCommand):
    help = "Make a label set from a table (image,label), or from a folder with a subfolder per class."

    def arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("name", help="the label set's name")
        parser.add_argument("path", type=Path)
        parser.add_argument("--skip-unknown", action="store_true", help="leave out labels of unknown images")

    def perform(self, **options: Any) -> command.Result:
        job = start_label_import(
            find_project(options["slug"]),
            sources.from_path(options["path"], background=options["background"]),
            LabelOptions(options["name"], options["skip_unknown"], dict(options["map"]), options["columns"]),
            background=options["background"],
            dry_run=options["dry_run"],
        )
        return self.finish(job)

    def describe(self, result: command.Result) -> str:
        return in_words(describe_label_set(result), result)
