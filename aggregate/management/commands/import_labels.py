from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from aggregate.importing import import_labels
from aggregate.management.wording import describe_label_set
from annotate.management.options import add_table_options
from annotate.projects import find_project
from jobs import command


class Command(command.Command):
    help = "Make a label set from a table (image,label), or from a folder with a subfolder per class."

    def arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("name", help="the label set's name")
        parser.add_argument("path", type=Path)
        parser.add_argument("--skip-unknown", action="store_true", help="leave out labels of unknown images")
        add_table_options(parser)

    def perform(self, **options: Any) -> command.Result:
        return import_labels(
            find_project(options["slug"]),
            options["name"],
            options["path"],
            skip_unknown=options["skip_unknown"],
            renames=dict(options["map"]),
            columns=options["columns"],
        )

    def describe(self, result: command.Result) -> str:
        return describe_label_set(result)
