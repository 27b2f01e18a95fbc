from typing import Any

from django.core.management.base import CommandParser

from aggregate.management.simulating import SimulateImagesCommand
from veritas.core.events import MUON_SHARE
from veritas.simulation import MuonSimulator


class Command(SimulateImagesCommand):
    help = "Add simulated muon rings and showers, with their true labels. Repeating it adds only what is missing."

    def arguments(self, parser: CommandParser) -> None:
        super().arguments(parser)
        parser.add_argument(
            "--muon-share",
            type=float,
            default=MUON_SHARE,
            metavar="S",
            help="the fraction of images that hold a ring (default: %(default)s)",
        )

    def simulator(self, **options: Any) -> MuonSimulator:
        return MuonSimulator(seed=options["seed"], muon_share=options["muon_share"])
