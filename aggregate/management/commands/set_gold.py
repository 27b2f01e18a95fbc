from typing import Any

from django.core.management.base import CommandParser

from aggregate.gold import choose_gold
from aggregate.label_sets import find_label_set
from annotate.projects import find_project
from jobs import command


class Command(command.Command):
    help = "Mix a label set's images into tasks, to teach volunteers and measure them."

    def arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")
        choice = parser.add_mutually_exclusive_group(required=True)
        choice.add_argument("name", nargs="?", help="the label set")
        choice.add_argument("--none", action="store_true", help="have no gold")

    def perform(self, **options: Any) -> command.Result:
        project = find_project(options["slug"])
        label_set = None if options["none"] else find_label_set(project, options["name"])
        return {"label_set": options["name"], "images": choose_gold(project, label_set)}

    def describe(self, result: command.Result) -> str:
        if not result["label_set"]:
            return "The project has no gold now."
        return f"{result['images']:,} images of {result['label_set']} are gold now, and gather no votes meanwhile."
