"""What the experiments' commands for simulated images share."""

from typing import Any

from django.core.management.base import CommandParser

from aggregate.management.wording import describe_label_set
from aggregate.simulated_images import DEFAULT_TRUTH, Simulator, start_image_simulation
from jobs import command


class SimulateImagesCommand(command.JobCommand):
    def simulator(self, **options: Any) -> Simulator:
        raise NotImplementedError

    def arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("slug", help="the project, which is made if it is missing")
        add("--images", type=int, required=True, metavar="N")
        add("--seed", type=int, default=0, metavar="N", help="another seed gives other images (default: 0)")
        add("--truth", default=DEFAULT_TRUTH, metavar="NAME", help="the true labels' set (default: %(default)s)")

    def perform(self, **options: Any) -> command.Result:
        job = start_image_simulation(
            options["slug"],
            self.simulator(**options),
            images=options["images"],
            truth=options["truth"],
            background=options["background"],
        )
        return self.finish(job)

    def describe(self, result: command.Result) -> str:
        added = "Added {added:,} simulated images; {already_there:,} were already there.".format(**result)
        return f"{added}\n{describe_label_set(result)}"
