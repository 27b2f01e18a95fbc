from typing import Any

from django.core.management.base import CommandParser

from jobs import command
from mlrun.management.commands import train
from mlrun.management.options import add_recipe_arguments, given_options
from mlrun.sweep.services import FRACTIONS, find_sweep, start_final_training


class Command(train.Command):
    help = "Train the final model at full size, on the votes as a sweep froze them."

    def arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("sweep", help="the sweep's number")
        add("--choice", metavar=f"X,Y|{FRACTIONS}", help="default: the sweep's winner")
        add("--per-class", type=int, metavar="N", help="default: as many as the smaller class has")
        add("--recipe", metavar="R", help="default: the sweep's")
        for setting in ("--image-size", "--epochs", "--seed"):
            add(setting, type=int, metavar="N", help="default: the sweep's")
        add_recipe_arguments(parser)

    def perform(self, **options: Any) -> command.Result:
        run = start_final_training(
            find_sweep(options["sweep"]),
            options["choice"],
            options=given_options(options),
            **{key: options[key] for key in ("per_class", "recipe", "image_size", "epochs", "seed", "background")},
        )
        return self.finish_training(run)
