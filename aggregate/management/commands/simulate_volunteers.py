from typing import Any

from django.core.management.base import CommandParser

from aggregate.label_sets import find_label_set
from aggregate.simulation import start_vote_simulation
from annotate.projects import find_project
from jobs import command


class Command(command.JobCommand):
    help = "Let simulated volunteers vote on a label set's open images until they retire."

    def arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("--truth", required=True, metavar="NAME", help="the label set of true classes")
        parser.add_argument("--seed", type=int, default=0, metavar="N", help="picks the crowd (default: 0)")

    def perform(self, **options: Any) -> command.Result:
        truth = find_label_set(find_project(options["slug"]), options["truth"])
        return self.finish(start_vote_simulation(truth, seed=options["seed"], background=options["background"]))

    def describe(self, result: command.Result) -> str:
        if not result["counted"]:
            return "No image of this label set needs votes."
        return f"Counted {result['counted']:,} simulated votes."
